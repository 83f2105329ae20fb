package scan

import (
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
)

// minJoinedShare is the least share of a piece's rows, as a divisor, for which lining up another piece's whole vectors
// with it is quicker than copying the values.
const minJoinedShare = 32

var rooms = sync.Pool{New: func() any { return new(column.NewBitmap(column.MaxRows)) }}

func (r *reader) readPieces(pieces []*piece) error {
	room := rooms.Get().(*column.Bitmap)
	defer rooms.Put(room)
	r.room = *room
	for _, p := range pieces {
		if err := r.readPiece(p, r.ranges); err != nil {
			return err
		}
	}
	return nil
}

// readPiece yields the rows that a piece owns within the ranges.
func (r *reader) readPiece(p *piece, ranges []model.Range) error {
	owner := r.open(p)
	if skip, err := r.ruledOut(owner); skip || err != nil {
		r.counts.BlocksSkipped++
		return r.failed(err)
	}
	c, err := r.takeCensus(owner, ranges)
	if c == nil {
		return r.failed(err)
	}
	if err := r.dropRuledOut(c); err != nil {
		return r.failed(err)
	}
	for _, part := range c.split() {
		b := r.newPlainBatch(c.owner, part)
		if err := r.usePartStatistics(b, part.holders); err != nil {
			return r.failed(err)
		}
		r.counts.RowsScanned += int64(b.Live.Count())
		if err := r.emit(b); err != nil {
			return err
		}
	}
	if err := r.readLayered(c); err != nil || c.merged.Empty() {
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

// ruledOut reports whether statistics show that no row of a piece passes the conditions, and no other layer could give
// one of its rows another value. It costs far less than a census.
func (r *reader) ruledOut(p *openPiece) (bool, error) {
	if p.group == nil || len(r.request.Conditions) == 0 || len(p.store.loose) > 0 {
		return false, nil
	}
	for _, other := range p.family.stores {
		if other != p.store && (other.file != nil || !other.memtable.Empty()) && p.group.Meets(other.bounds) {
			return false, nil
		}
	}
	err := p.describe()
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
func (r *reader) dropRuledOut(c *census) error {
	keepUnsureAnd := func(rows, kept column.Bitmap) {
		possible := column.NewBitmap(c.owner.rows)
		possible.Or(c.unsure)
		possible.Or(kept)
		rows.And(possible)
	}
	if c.owner.projected {
		for _, rows := range []column.Bitmap{c.plain, c.layered, c.merged} {
			keepUnsureAnd(rows, c.owner.chosen)
		}
	}
	if len(r.request.Conditions) == 0 || c.merged.Empty() {
		return nil
	}
	// With a condition, only the first family has owners.
	b := r.newPlainBatch(c.owner, part{slices.Clone(c.merged), []*holder{&c.holders[0][0]}})
	b.Live.AndNot(c.unsure)
	err := b.narrow(func(col int) bool { return r.familyOf[col] == c.owner.family })
	keepUnsureAnd(c.merged, b.Live)
	return err
}

// part is plain rows that take each family's values from the same piece.
type part struct {
	rows    column.Bitmap
	holders []*holder // for each family; nil if it has none of the rows
}

// split divides the plain rows into parts. It moves those of small parts among the layered.
func (c *census) split() []part {
	if c.plain.Empty() {
		return nil
	}
	parts := []part{{c.plain, make([]*holder, len(c.holders))}}
	for f := range c.holders {
		if len(c.holders[f]) == 0 {
			continue
		}
		var finer []part
		for _, p := range parts {
			finer = c.splitPart(finer, p, f)
		}
		parts = finer
	}
	return parts
}

func (c *census) splitPart(parts []part, whole part, f int) []part {
	holders, first := c.holders[f], len(parts)
	if len(holders) == 1 || holders[0].aligned {
		whole.holders[f] = &holders[0]
		return append(parts, whole)
	}
	for i := range holders {
		held := holders[i].held(whole.rows)
		whole.rows.AndNot(held)
		if count := held.Count(); count*minJoinedShare < c.owner.rows {
			include(&c.layered, held)
			continue
		}
		parts = append(parts, part{held, slices.Clone(whole.holders)})
		parts[len(parts)-1].holders[f] = &holders[i]
	}
	// What is left is in no piece of the family, so it is absent whichever piece is asked.
	if len(parts) > first {
		parts[first].rows.Or(whole.rows)
	} else if !whole.rows.Empty() {
		parts = append(parts, whole)
	}
	return parts
}

// usePartStatistics narrows a batch of plain rows by what statistics, Bloom filters and bitmap indexes say.
func (r *reader) usePartStatistics(b *Batch, holders []*holder) error {
	for _, condition := range r.request.Conditions {
		may, err := r.mayMatch(&condition, holders[r.familyOf[condition.Column].number])
		if err != nil || !may {
			r.counts.BlocksSkipped++
			clear(b.Live)
			return err
		}
	}
	for i, condition := range r.request.Conditions {
		if h := holders[r.familyOf[condition.Column].number]; h.aligned && condition.Narrow != nil {
			if err := r.useBitmapIndex(b, i, h); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) mayMatch(condition *Condition, h *holder) (bool, error) {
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

// plainSource serves a part in the positions of its owner.
type plainSource struct {
	reader  *reader
	owner   *openPiece
	holders []*holder
}

func (r *reader) newPlainBatch(owner *openPiece, p part) *Batch {
	return r.newBatch(owner.rows, p.rows, &plainSource{r, owner, p.holders})
}

func (s *plainSource) find(col int) (_ *holder, qualifier string) {
	return s.holders[s.reader.familyOf[col].number], s.reader.request.Columns[col].Qualifier
}

func (s *plainSource) vector(col int) (*column.Vector, error) {
	h, qualifier := s.find(col)
	if h == nil {
		return column.Absent(s.owner.rows), nil
	}
	if chunk := h.chunk(qualifier); chunk != nil && !h.aligned && s.owner.group != nil {
		return s.owner.group.Aligned(h.group, chunk, &s.reader.access)
	}
	v, err := h.vector(qualifier)
	if err != nil || h.aligned {
		return v, err
	}
	return h.Align(v, s.owner.rows), nil
}

func (s *plainSource) keys() (*column.Vector, error) {
	keys, err := s.owner.keys()
	if err != nil {
		return nil, err
	}
	return column.Sorted(keys), nil
}

func (s *plainSource) stats(col int) *column.Stats {
	if h, qualifier := s.find(col); h != nil && h.aligned {
		if chunk := h.chunk(qualifier); chunk != nil {
			return &chunk.Stats
		}
	}
	return nil
}
