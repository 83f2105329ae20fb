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
//	memtable                                      price         delete row    delete a version of city
//	new file, at 20                 price
//	old file, at 10   price, city   price, city   price, city   price, city   price, city
//
// The memtable owns c, the new file's group owns b, and the old file's owns a and e. Nothing owns d, which is gone. Then:
//
//   - a is direct. Only the old file has it, so its vectors serve as they are, under a mask. Had the new file both columns
//     in every row, it would replace the old one, and b would be direct too.
//   - b is filled. The new file's vector of cities is filled in from the old file's. Files never change, so that vector is
//     cached, and from the second query on b costs what a does.
//   - c is overlaid: each of its values is copied from the newest row group that has one.
//   - e is merged, since it is partly hidden. So would be a row that has loose cells, and b if its timestamp were below some
//     in the old file's group, since the newest layer might then not have the newest cell.

// mergePlan sorts the rows that a row group owns by how they can be read.
type mergePlan struct {
	owner *openGroup
	// Each row that it owns is in one of these. All but direct are nil until they have a row.
	direct   column.Bitmap // each family has it in at most one row group that matters
	filled   column.Bitmap // likewise, but that older files of the owner's family have columns which the owner lacks
	overlaid column.Bitmap // its columns come from several row groups of a family, the newest first
	merged   column.Bitmap // it needs the ordinary merge
	// mayDiffer marks the rows whose values in the owner's family may differ from the owner's.
	mayDiffer column.Bitmap
	overlaps  [][]overlap // for each family, from new to old
	unlisted  bool        // those of the owner's family lack its older files, until listOlder is called

	// While a family's overlaps are added: the owner's rows to which those before the last give every wanted column, and those
	// to which they may give just some.
	complete, partial column.Bitmap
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
		if f == owner.family && owner.amongPlainFiles() && owner.oldest >= owner.store.newestBelow {
			err = c.fillFromOlder()
		} else {
			err = r.findOverlaps(c, f)
		}
		if err != nil {
			return nil, err
		}
		if err := c.findLoose(f); err != nil {
			return nil, err
		}
		if f == owner.family {
			include(&c.mayDiffer, c.merged)
			include(&c.mayDiffer, c.overlaid)
			include(&c.mayDiffer, c.filled)
			for _, rows := range owner.cleared {
				include(&c.mayDiffer, rows)
			}
		}
	}
	for _, slower := range [...]*column.Bitmap{&c.merged, &c.overlaid, &c.filled} {
		slower.And(c.direct)
		c.direct.AndNot(*slower)
	}
	if c.filled != nil && c.filled.Count()*minJoinedShare < owner.rows {
		include(&c.overlaid, c.filled)
		c.filled = nil
	}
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

// ownedRows returns the rows within the ranges that no earlier row group has. It may return nil for none.
func (r *reader) ownedRows(owner *openGroup, ranges []model.Range) (column.Bitmap, error) {
	var held column.Bitmap
	if owner.amongPlainFiles() {
		var err error
		if held, err = owner.stored.HeldBy(owner.store.above, owner.access); err != nil || held.Count() == owner.rows {
			r.lose(owner.family, overlapCost)
			return nil, err
		}
	}
	owned, err := owner.within(ranges, r.scratch)
	if err != nil {
		return nil, err
	}
	owned.AndNot(owner.gone)
	owned.AndNot(held)
	first, last := owner.bounds()
	for _, f := range r.families[:owner.family.number+1] {
		for earlier := range f.rowGroupsBetween(first, last) {
			if earlier.rank >= owner.rank {
				break
			}
			if r.lose(f, overlapCost); owned.Empty() {
				return owned, nil
			}
			if f == owner.family && earlier.stored != nil && owner.amongPlainFiles() {
				continue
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

// amongPlainFiles reports whether a row group is in a file of a family that nothing masks. What it shares with the files above
// or below it then depends on those files alone, and is cached as one set.
func (o *openGroup) amongPlainFiles() bool { return o.stored != nil && !o.family.masked }

// fillFromOlder is findOverlaps for the family of an owner that is amongPlainFiles, with only earlier timestamps below it.
func (c *mergePlan) fillFromOlder() error {
	owner := c.owner
	c.overlaps[owner.family.number] = []overlap{{openGroup: owner, aligned: true}}
	if err := owner.loadContents(); err != nil || owner.allCounts(owner.rows) {
		return err
	}
	held, err := owner.stored.HeldBy(owner.store.below, owner.access)
	include(&c.filled, held)
	c.unlisted = held != nil
	return err
}

// listOlder finds the overlaps that fillFromOlder did without.
func (r *reader) listOlder(c *mergePlan) error {
	if !c.unlisted {
		return nil
	}
	listed := mergePlan{owner: c.owner, direct: c.direct, overlaps: c.overlaps}
	c.overlaps[c.owner.family.number], c.unlisted = nil, false
	return r.findOverlaps(&listed, c.owner.family)
}

// findOverlaps finds the row groups of a family that matter to the owner's rows.
func (r *reader) findOverlaps(c *mergePlan, f *familyPlan) error {
	first, last := c.owner.bounds()
	c.complete, c.partial = nil, nil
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
		if err := c.addOverlap(f, h); err != nil {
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
func (c *mergePlan) addOverlap(f *familyPlan, h overlap) error {
	mixed, gone := &c.overlaid, h.inOwner(h.gone)
	if f == c.owner.family && c.owner.stored != nil && h.stored != nil { // an ingested file may lie above a memtable
		mixed = &c.filled
	}
	if newer := c.overlaps[f.number]; len(newer) > 0 {
		c.noteColumns(&newer[len(newer)-1])
		if c.partial != nil {
			include(mixed, h.intersect(c.partial))
		}
		if gone != nil {
			gone.AndNot(c.complete)
		}
	}
	for i := range c.overlaps[f.number] {
		if newer := &c.overlaps[f.number][i]; newer.oldest < h.newest && newer.store != h.store {
			if err := c.mergeIfEarlier(newer, &h); err != nil {
				return err
			}
		}
	}
	c.overlaps[f.number] = append(c.overlaps[f.number], h)
	if h.openGroup != c.owner {
		include(&c.overlaid, gone)
	}
	include(&c.merged, h.inOwner(h.partly))
	if mixed == &c.filled && h.openGroup != c.owner {
		return c.overlayCleared(&h)
	}
	return nil
}

// overlayCleared marks the rows that must not be filled from an older overlap, since a value that the owner lacks is cleared there.
func (c *mergePlan) overlayCleared(older *overlap) error {
	for i, cleared := range older.cleared {
		qualifier, rows := older.family.qualifiers[i], older.inOwner(cleared)
		if rows == nil || c.owner.count(qualifier) == c.owner.rows {
			continue
		}
		own, err := c.owner.vector(qualifier)
		if err != nil {
			return err
		}
		if own.Present != nil {
			rows.AndNot(own.Present)
			include(&c.overlaid, rows)
		}
	}
	return nil
}

// noteColumns adds an overlap's rows to complete and partial.
func (c *mergePlan) noteColumns(h *overlap) {
	held := h.intersect(c.direct)
	switch held.AndNot(c.complete); {
	case h.allCounts(h.rows):
		include(&c.complete, held)
	case h.cells == nil:
		include(&c.partial, held)
	default:
		partial := h.inOwner(h.cells.partial)
		partial.And(held)
		held.AndNot(partial)
		include(&c.complete, held)
		include(&c.partial, partial)
	}
}

// mergeIfEarlier marks the rows of two overlaps in which the newer layer may have the earlier timestamp.
func (c *mergePlan) mergeIfEarlier(newer, older *overlap) error {
	if !newer.aligned && !older.aligned && !newer.Own.Meets(older.Own) {
		return nil
	}
	early, err := newer.olderThan(older.newest)
	if early = newer.inOwner(early); early != nil {
		include(&c.merged, older.intersect(early))
	}
	return err
}

// findLoose marks the rows for which a family has loose cells that may be wanted.
func (c *mergePlan) findLoose(f *familyPlan) error {
	for _, s := range f.stores {
		if len(s.loose) > 0 && !s.lacking && s != c.owner.store && c.owner.meets(s) {
			loose, err := c.owner.looseIn(s)
			if err != nil {
				return err
			}
			include(&c.merged, loose)
		}
	}
	return nil
}
