package scan

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/sstable"
)

// overlap is a row group that holds some of the rows of the row group that is being read, its owner.
type overlap struct {
	*openGroup
	aligned bool // it has the same rows as the owner, so Shared is left empty
	sstable.Shared
}

func (h *overlap) empty() bool { return !h.aligned && h.Own == nil }

// intersect returns those of the owner's rows that are in a set and that h holds.
func (h *overlap) intersect(rows column.Bitmap) column.Bitmap {
	if rows = slices.Clone(rows); !h.aligned {
		rows.And(h.Own)
	}
	return rows
}

// subtractFrom removes from a set of the owner's rows those that h holds, unless they are gone from it.
func (h *overlap) subtractFrom(rows column.Bitmap) {
	gone := h.inOwner(h.gone)
	if gone != nil {
		gone.And(rows)
	}
	if h.aligned {
		clear(rows)
	}
	rows.AndNot(h.Own)
	rows.Or(gone)
}

// inOwner returns a new set of the owner's rows for a set of h's own, which may be nil. It may return nil for none.
func (h *overlap) inOwner(rows column.Bitmap) column.Bitmap {
	if h.aligned {
		return slices.Clone(rows)
	}
	if !rows.Meets(h.Other) {
		return nil
	}
	moved := make(column.Bitmap, len(h.Own))
	for own, other := range h.PairsAmong(h.Own) {
		if rows.Has(other) {
			moved.Set(own)
		}
	}
	return moved
}

// overlapWith returns other as an overlap of o's rows, perhaps of none.
func (o *openGroup) overlapWith(other *openGroup) (h overlap, err error) {
	h.openGroup = other
	switch {
	case other.rows == 0:
	case o.rowGroup == other.rowGroup || (o.stored != nil && other.stored != nil && o.stored.SameRows(other.stored)):
		h.aligned = true
	case o.stored != nil && other.stored != nil:
		h.Shared, err = o.stored.Shares(other.stored, o.access)
	case o.cells != nil && (other.cells == nil || o.rank < other.rank):
		h.Shared, err = o.cells.sharedWith(other)
	default:
		h.Shared, err = other.cells.sharedWith(o)
		h.Own, h.Other = h.Other, h.Own
	}
	return h, err
}

func (m *memtableRows) sharedWith(other *openGroup) (shared sstable.Shared, err error) {
	if known, found := m.shares.Load(other.rowGroup); found {
		return known.(sstable.Shared), nil
	}
	if other.stored == nil {
		shared = sstable.Intersect(m.keys, other.cells.keys)
	} else if shared, err = other.stored.SharedBy(m.keys, other.access); err != nil {
		return shared, err
	}
	m.shares.Store(other.rowGroup, shared)
	return shared, nil
}
