package scan

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
)

// census sorts the rows that a piece owns by how they can be read.
type census struct {
	owner *openPiece
	// Each row that the piece owns is in one of these. All but plain are nil until they have a row.
	plain   column.Bitmap // each family has it in at most one piece that matters
	layered column.Bitmap // its columns come from several pieces of a family, the newest first
	merged  column.Bitmap // it needs the ordinary merge
	// unsure marks the rows whose values in the owner's family may differ from the owner's.
	unsure  column.Bitmap
	holders [][]holder // for each family, from new to old
}

// takeCensus returns nil if the piece owns no row within the ranges.
func (r *reader) takeCensus(owner *openPiece, ranges []model.Range) (*census, error) {
	if owner.rows == 0 {
		return nil, nil
	}
	owned, err := r.ownedRows(owner, ranges)
	if err != nil || owned.Empty() {
		return nil, err
	}
	c := &census{owner: owner, plain: owned, holders: make([][]holder, len(r.families))}
	for _, f := range r.families {
		if f != owner.family && len(f.qualifiers) == 0 {
			continue
		}
		if err := r.findHolders(c, f); err != nil {
			return nil, err
		}
		if err := c.findTouched(f); err != nil {
			return nil, err
		}
		if f == owner.family {
			include(&c.unsure, c.merged)
			include(&c.unsure, c.layered)
		}
	}
	if c.merged.And(owned); c.layered != nil {
		c.layered.And(owned)
		c.layered.AndNot(c.merged)
	}
	c.plain.AndNot(c.merged)
	c.plain.AndNot(c.layered)
	return c, nil
}

// include adds rows, which may be nil, to a set that may be too.
func include(set *column.Bitmap, rows column.Bitmap) {
	if *set == nil {
		*set = slices.Clone(rows)
	} else {
		set.Or(rows)
	}
}

func (r *reader) ownedRows(owner *openPiece, ranges []model.Range) (column.Bitmap, error) {
	owned, err := owner.within(ranges, r.room)
	if err != nil {
		return nil, err
	}
	first, last := owner.bounds()
	for _, f := range r.families[:owner.family.number+1] {
		for earlier := range f.piecesBetween(first, last) {
			if earlier.rank >= owner.rank || owned.Empty() {
				break
			}
			h, err := owner.share(r.open(earlier))
			if err != nil {
				return nil, err
			}
			h.dropHeld(owned)
		}
	}
	return owned, nil
}

// findHolders finds the pieces of a family that matter to the owner's rows.
func (r *reader) findHolders(c *census, f *familyPlan) error {
	first, last := c.owner.bounds()
	for p := range f.piecesBetween(first, last) {
		if p.rank < c.owner.rank || (p != c.owner.piece && len(f.qualifiers) == 0) {
			continue
		}
		other := c.owner
		if p != c.owner.piece {
			other = r.open(p)
		}
		if other.rows == 0 || slices.ContainsFunc(c.holders[f.number], func(h holder) bool { return h.aligned && h.replaces(other) }) {
			continue
		}
		if err := other.describe(); err != nil {
			return err
		}
		if other != c.owner && other.allCounts(0) {
			continue
		}
		h, err := c.owner.share(other)
		if err != nil {
			return err
		}
		if h.holdsNone() {
			continue
		}
		if err := c.addHolder(f, h, r.view.Clock()); err != nil {
			return err
		}
	}
	return nil
}

// replaces reports whether, in the rows that h holds, nothing that is wanted can come from an older piece.
func (h *holder) replaces(older *openPiece) bool {
	return h.oldest >= older.newest && h.allCounts(h.rows)
}

func (c *census) addHolder(f *familyPlan, h holder, now int64) error {
	for _, newer := range c.holders[f.number] {
		if newer.oldest < h.newest {
			include(&c.merged, h.held(newer.held(c.plain)))
		} else if !newer.replaces(h.openPiece) {
			include(&c.layered, h.held(newer.held(c.plain)))
		}
	}
	c.holders[f.number] = append(c.holders[f.number], h)
	expired, err := h.expired(now)
	if expired != nil {
		rows := column.NewBitmap(c.owner.rows)
		for own, other := range h.pairs {
			if expired.Has(other) {
				rows.Set(own)
			}
		}
		include(&c.merged, rows)
	}
	return err
}

// findTouched marks the rows for which a family has loose cells, or a tombstone above a piece that holds them.
func (c *census) findTouched(f *familyPlan) error {
	first, last := c.owner.bounds()
	for _, s := range f.stores {
		loose := len(s.loose) > 0 && len(f.qualifiers) > 0 && s != c.owner.store
		masks := s.masks && slices.ContainsFunc(c.holders[f.number], func(h holder) bool { return h.store.age > s.age })
		if (!loose && !masks) || s.bounds.Start > last || (s.bounds.End != "" && s.bounds.End <= first) {
			continue
		}
		touched, err := c.owner.touchedBy(s)
		if err != nil {
			return err
		}
		if loose {
			include(&c.merged, touched.Loose)
		}
		for _, h := range c.holders[f.number] {
			if touched.Deleted != nil && h.store.age > s.age {
				include(&c.merged, h.held(touched.Deleted))
			}
		}
	}
	return nil
}
