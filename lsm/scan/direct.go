package scan

import (
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
)

// This file reads one owner, and serves its direct rows from stored vectors with no copy.
//
// The rows of a batch must take each family's values from one row group, so the direct rows are split into partitions. If
// the owner has rows a to z of one family, and a second family has a to m in one group and n to z in the next, there are two.
// Each is a batch with the owner's positions, in which Live marks its rows. A group with just the owner's keys lends its
// vectors as they are, and any other has them moved to the owner's positions first.

// minJoinedShare is the least share of a row group's rows, as a divisor, for which lining up another row group's whole vectors
// with it is quicker than copying the values.
const minJoinedShare = 32

var scratches = sync.Pool{New: func() any { return new(column.NewBitmap(column.MaxRows)) }}

func (r *reader) readRowGroups(rowGroups []*rowGroup) error {
	scratch := scratches.Get().(*column.Bitmap)
	defer scratches.Put(scratch)
	r.scratch = *scratch
	for _, p := range rowGroups {
		if err := r.readRowGroup(p, r.ranges); err != nil {
			return err
		}
	}
	return nil
}

// readRowGroup yields the rows that a row group owns within the ranges.
func (r *reader) readRowGroup(p *rowGroup, ranges []model.Range) error {
	owner, err := r.open(p)
	if err != nil {
		return r.failed(err)
	}
	if skip, err := r.ruledOut(owner); skip || err != nil {
		r.counts.BlocksSkipped++
		return r.failed(err)
	}
	c, err := r.planMerge(owner, ranges)
	if c == nil {
		return r.failed(err)
	}
	if err := r.dropRuledOut(c); err != nil {
		return r.failed(err)
	}
	r.noteLosses(c)
	for _, partition := range c.split() {
		source := &directSource{r, c, partition}
		b := r.newBatch(owner.rows, partition.rows, source)
		if err := r.useStatistics(b, source); err != nil {
			return r.failed(err)
		}
		r.counts.RowsScanned += int64(b.Live.Count())
		if err := r.emit(b); err != nil {
			return err
		}
	}
	if err := r.readOverlaid(c); err != nil || c.merged.Empty() {
		return err
	}
	keys, err := c.owner.keys()
	if err != nil {
		return r.failed(err)
	}
	var merged []string
	for row := range c.merged.All() {
		merged = append(merged, keys.At(row))
	}
	return r.readKeys(merged, len(merged) > c.owner.rows/4)
}

// ruledOut reports whether statistics show that no row of a row group passes the conditions, and no other layer could give
// one of its rows another value. It costs far less than a merge plan.
func (r *reader) ruledOut(p *openGroup) (bool, error) {
	if p.stored == nil || len(r.request.Conditions) == 0 || len(p.store.loose) > 0 {
		return false, nil
	}
	for _, other := range p.family.stores {
		if other != p.store && (other.file != nil || !other.memtable.Empty()) && p.stored.Meets(other.bounds) {
			return false, nil
		}
	}
	err := p.loadContents()
	return err == nil && slices.ContainsFunc(r.request.Conditions, func(c Condition) bool {
		if c.MayMatch == nil || r.familyOf[c.Column] != p.family {
			return false
		}
		chunk := p.chunk(r.request.Columns[c.Column].Qualifier)
		return chunk != nil && !c.MayMatch(&chunk.Stats)
	}), err
}

// dropRuledOut removes the rows that the owner's own values rule out: those that a projection did not choose, and, as
// they are slow to read, the merged rows that fail a condition.
func (r *reader) dropRuledOut(c *mergePlan) error {
	keepPossible := func(rows, kept column.Bitmap) {
		possible := column.NewBitmap(c.owner.rows)
		possible.Or(c.mayDiffer)
		possible.Or(kept)
		rows.And(possible)
	}
	if c.owner.projected {
		for _, rows := range []column.Bitmap{c.direct, c.filled, c.overlaid, c.merged} {
			keepPossible(rows, c.owner.chosen)
		}
	}
	if len(r.request.Conditions) == 0 || c.merged.Empty() {
		return nil
	}
	// With a condition, only the first family has owners.
	b := r.newBatch(c.owner.rows, slices.Clone(c.merged), &directSource{r, c, partition{overlaps: []*overlap{&c.overlaps[0][0]}}})
	b.Live.AndNot(c.mayDiffer)
	err := b.narrow(func(col int) bool { return r.familyOf[col] == c.owner.family })
	keepPossible(c.merged, b.Live)
	return err
}

// partition is direct or filled rows that take each family's values from the same row group.
type partition struct {
	rows     column.Bitmap
	overlaps []*overlap // for each family; nil if it has none of the rows
	filled   bool
}

// split divides the direct and the filled rows into partitions. It moves those of small partitions among the overlaid.
func (c *mergePlan) split() (partitions []partition) {
	for i, rows := range [...]column.Bitmap{c.direct, c.filled} {
		if !rows.Empty() {
			partitions = append(partitions, partition{rows, make([]*overlap, len(c.overlaps)), i > 0})
		}
	}
	for f := range c.overlaps {
		if len(c.overlaps[f]) == 0 {
			continue
		}
		var finer []partition
		for _, p := range partitions {
			finer = c.splitPartition(finer, p, f)
		}
		partitions = finer
	}
	return partitions
}

func (c *mergePlan) splitPartition(partitions []partition, whole partition, f int) []partition {
	overlaps, first := c.overlaps[f], len(partitions)
	if len(overlaps) == 1 || overlaps[0].aligned {
		whole.overlaps[f] = &overlaps[0]
		return append(partitions, whole)
	}
	for i := range overlaps {
		held := overlaps[i].intersect(whole.rows)
		whole.rows.AndNot(held)
		if count := held.Count(); count*minJoinedShare < c.owner.rows {
			include(&c.overlaid, held)
			continue
		}
		partitions = append(partitions, partition{held, slices.Clone(whole.overlaps), whole.filled})
		partitions[len(partitions)-1].overlaps[f] = &overlaps[i]
	}
	// What is left is in no row group of the family, so it is absent whichever row group is asked.
	if len(partitions) > first {
		partitions[first].rows.Or(whole.rows)
	} else if !whole.rows.Empty() {
		partitions = append(partitions, whole)
	}
	return partitions
}

// useStatistics narrows a batch of direct rows by what statistics, Bloom filters and bitmap indexes say.
func (r *reader) useStatistics(b *Batch, source *directSource) error {
	overlaps := source.overlaps
	for _, condition := range r.request.Conditions {
		if source.fills(condition.Column) {
			continue
		}
		may, err := r.mayMatch(&condition, overlaps[r.familyOf[condition.Column].number])
		if err != nil || !may {
			r.counts.BlocksSkipped++
			clear(b.Live)
			return err
		}
	}
	for i, condition := range r.request.Conditions {
		if h := overlaps[r.familyOf[condition.Column].number]; condition.Narrow != nil && source.asStored(condition.Column) {
			if err := r.useBitmapIndex(b, i, h); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) mayMatch(condition *Condition, h *overlap) (bool, error) {
	qualifier := r.request.Columns[condition.Column].Qualifier
	if h == nil || h.count(qualifier) == 0 {
		return false, nil
	}
	chunk := h.chunk(qualifier)
	if chunk == nil {
		return true, nil
	}
	if condition.MayMatch != nil && !condition.MayMatch(&chunk.Stats) {
		return false, nil
	}
	if condition.Equals != nil && chunk.HasBloom() {
		if values := condition.Equals(&chunk.Stats); values != nil {
			return chunk.MayHold(values, &r.access)
		}
	}
	return true, nil
}

// directSource serves a partition in the positions of its owner.
type directSource struct {
	reader *reader
	plan   *mergePlan
	partition
}

// fills reports whether a column's values are other than its chunk's.
func (s *directSource) fills(col int) bool {
	owner := s.plan.owner
	return s.filled && s.reader.familyOf[col] == owner.family && owner.count(s.reader.request.Columns[col].Qualifier) != owner.rows
}

func (s *directSource) find(col int) (_ *overlap, qualifier string) {
	return s.overlaps[s.reader.familyOf[col].number], s.reader.request.Columns[col].Qualifier
}

// asStored reports whether a column is one row group's, with nothing moved, added or deleted.
func (s *directSource) asStored(col int) bool {
	h, qualifier := s.find(col)
	return h != nil && h.aligned && !s.fills(col) && h.clearedOf(qualifier) == nil
}

func (s *directSource) vector(col int) (v *column.Vector, err error) {
	h, qualifier := s.find(col)
	if h == nil {
		return column.Absent(s.plan.owner.rows), nil
	}
	if s.fills(col) {
		v, err = s.plan.filledVector(qualifier)
	} else {
		v, err = s.aligned(h, qualifier)
	}
	if err != nil {
		return nil, err
	}
	return v.Without(h.inOwner(h.clearedOf(qualifier))), nil
}

// aligned returns an overlap's column in the positions of the owner.
func (s *directSource) aligned(h *overlap, qualifier string) (*column.Vector, error) {
	if chunk := h.chunk(qualifier); chunk != nil && !h.aligned && s.plan.owner.stored != nil {
		return s.plan.owner.stored.Aligned(h.stored, chunk, &s.reader.access)
	}
	v, err := h.vector(qualifier)
	if err != nil || h.aligned {
		return v, err
	}
	return h.Align(v, s.plan.owner.rows), nil
}

func (s *directSource) keys() (*column.Vector, error) {
	keys, err := s.plan.owner.keys()
	if err != nil {
		return nil, err
	}
	return column.Sorted(keys), nil
}

func (s *directSource) stats(col int) *column.Stats {
	if h, qualifier := s.find(col); s.asStored(col) {
		if chunk := h.chunk(qualifier); chunk != nil {
			return &chunk.Stats
		}
	}
	return nil
}
