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

// subtractFrom removes the rows that h holds from a set of the owner's.
func (h *overlap) subtractFrom(rows column.Bitmap) {
	if h.aligned {
		clear(rows)
	}
	rows.AndNot(h.Own)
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
	default:
		var own, theirs *column.Strings
		if own, err = o.keys(); err != nil {
			return h, err
		}
		if theirs, err = other.keys(); err == nil {
			h.Shared = sstable.Intersect(own, theirs)
		}
	}
	return h, err
}

// pairs yields each shared row's position in the owner and in the overlap.
func (h *overlap) pairs(yield func(own, other int) bool) {
	if !h.aligned {
		h.Pairs(yield)
		return
	}
	for row := range h.rows {
		if !yield(row, row) {
			return
		}
	}
}
