package scan

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
)

// This file decides, for each row that a row group owns, the cheapest way to read it that gives the ordinary merge's answer.
// It looks at keys, counts and the bounds of timestamps, and reads no value.
//
// Say that a query wants the columns price and city of a family that has three layers:
//
//	                  a             b             c             d             e
//	memtable                                                    delete
//	new file, at 20                 price         price, city
//	old file, at 10   price, city   price, city   price, city   price, city   price, city
//
// The new file's group owns b and c, and the old file's owns a, d and e. Then:
//
//   - a and e are direct. Only the old file has them, so its vectors serve as they are, under a mask.
//   - b and c are overlaid. The new file lacks a city in some row, so each value is copied from the newest group that has
//     one. If it had both columns in every row, it would replace the old file, and b and c would be direct too.
//   - d is merged, since a tombstone reaches it. So would be a row that may have expired, one that has loose cells, and b and
//     c if the new file's timestamps reached below the old one's, since the newest layer might then not have the newest cell.

// mergePlan sorts the rows that a row group owns by how they can be read.
type mergePlan struct {
	owner *openGroup
	// Each row that it owns is in one of these. All but direct are nil until they have a row.
	direct   column.Bitmap // each family has it in at most one row group that matters
	overlaid column.Bitmap // its columns come from several row groups of a family, the newest first
	merged   column.Bitmap // it needs the ordinary merge
	// mayDiffer marks the rows whose values in the owner's family may differ from the owner's.
	mayDiffer column.Bitmap
	overlaps  [][]overlap // for each family, from new to old
}

// planMerge returns nil if the row group owns no row within the ranges.
func (r *reader) planMerge(owner *openGroup, ranges []model.Range) (*mergePlan, error) {
	if owner.rows == 0 {
		return nil, nil
	}
	owned, err := r.ownedRows(owner, ranges)
	if err != nil || owned.Empty() {
		return nil, err
	}
	c := &mergePlan{owner: owner, direct: owned, overlaps: make([][]overlap, len(r.families))}
	for _, f := range r.families {
		if f != owner.family && len(f.qualifiers) == 0 {
			continue
		}
		if err := r.findOverlaps(c, f); err != nil {
			return nil, err
		}
		if err := c.findTouched(f); err != nil {
			return nil, err
		}
		if f == owner.family {
			include(&c.mayDiffer, c.merged)
			include(&c.mayDiffer, c.overlaid)
		}
	}
	if c.merged.And(owned); c.overlaid != nil {
		c.overlaid.And(owned)
		c.overlaid.AndNot(c.merged)
	}
	c.direct.AndNot(c.merged)
	c.direct.AndNot(c.overlaid)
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

// ownedRows returns the rows within the ranges that no earlier row group has.
func (r *reader) ownedRows(owner *openGroup, ranges []model.Range) (column.Bitmap, error) {
	owned, err := owner.within(ranges, r.scratch)
	if err != nil {
		return nil, err
	}
	first, last := owner.bounds()
	for _, f := range r.families[:owner.family.number+1] {
		for earlier := range f.rowGroupsBetween(first, last) {
			if earlier.rank >= owner.rank || owned.Empty() {
				break
			}
			other, err := r.open(earlier)
			if err != nil {
				return nil, err
			}
			h, err := owner.overlapWith(other)
			if err != nil {
				return nil, err
			}
			h.subtractFrom(owned)
		}
	}
	return owned, nil
}

// findOverlaps finds the row groups of a family that matter to the owner's rows.
func (r *reader) findOverlaps(c *mergePlan, f *familyPlan) error {
	first, last := c.owner.bounds()
	for p := range f.rowGroupsBetween(first, last) {
		if p.rank < c.owner.rank || (p != c.owner.rowGroup && len(f.qualifiers) == 0) {
			continue
		}
		other := c.owner
		if p != c.owner.rowGroup {
			var err error
			if other, err = r.open(p); err != nil {
				return err
			}
		}
		if other.rows == 0 || slices.ContainsFunc(c.overlaps[f.number], func(h overlap) bool { return h.aligned && h.replaces(other) }) {
			continue
		}
		if err := other.loadContents(); err != nil {
			return err
		}
		if other != c.owner && other.allCounts(0) {
			continue
		}
		h, err := c.owner.overlapWith(other)
		if err != nil {
			return err
		}
		if h.empty() {
			continue
		}
		if err := c.addOverlap(f, h, r.view.Clock()); err != nil {
			return err
		}
	}
	return nil
}

// replaces reports whether, in the rows that h holds, nothing that is wanted can come from an older row group.
func (h *overlap) replaces(older *openGroup) bool {
	return h.oldest >= older.newest && h.allCounts(h.rows)
}

// addOverlap adds a family's next older row group, and moves the rows that it shares with newer ones to a slower path if
// they need one.
func (c *mergePlan) addOverlap(f *familyPlan, h overlap, now int64) error {
	for _, newer := range c.overlaps[f.number] {
		if newer.oldest < h.newest {
			include(&c.merged, h.intersect(newer.intersect(c.direct)))
		} else if !newer.replaces(h.openGroup) {
			include(&c.overlaid, h.intersect(newer.intersect(c.direct)))
		}
	}
	c.overlaps[f.number] = append(c.overlaps[f.number], h)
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

// findTouched marks the rows for which a family has loose cells, or a tombstone above a row group that holds them.
func (c *mergePlan) findTouched(f *familyPlan) error {
	first, last := c.owner.bounds()
	for _, s := range f.stores {
		loose := len(s.loose) > 0 && len(f.qualifiers) > 0 && s != c.owner.store
		hasTombstones := s.hasTombstones && slices.ContainsFunc(c.overlaps[f.number], func(h overlap) bool { return h.store.age > s.age })
		if (!loose && !hasTombstones) || s.bounds.Start > last || (s.bounds.End != "" && s.bounds.End <= first) {
			continue
		}
		touched, err := c.owner.touchedBy(s)
		if err != nil {
			return err
		}
		if loose {
			include(&c.merged, touched.Loose)
		}
		for _, h := range c.overlaps[f.number] {
			if touched.Deleted != nil && h.store.age > s.age {
				include(&c.merged, h.intersect(touched.Deleted))
			}
		}
	}
	return nil
}
