package scan

import (
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// piece is a run of one layer's rows that can be read as vectors: a file's group, or a slice of a memtable.
type piece struct {
	first, last string // bound its keys
	group       *sstable.Group
	memory      *memoryRows
	family      *familyPlan
	store       *store
	rank        int // by family and then from new to old; a row belongs to the lowest that holds it

	// If projected, a projection has answered for the rows that no other layer of the family bears on, and of those only
	// the chosen are still to be read here.
	projected bool
	alone     bool // it is projected, and all its rows are such
	chosen    column.Bitmap
}

// weight is about how many rows a piece has.
func (p *piece) weight() int {
	if p.group == nil {
		return memoryPieceRows
	}
	return p.group.Rows
}

// openPiece is a piece as one goroutine reads it.
type openPiece struct {
	*piece
	access         *layer.Access
	rows           int
	oldest, newest int64
	contents       *sstable.Contents // of a group, once it is described
}

func (r *reader) open(p *piece) *openPiece {
	o := &openPiece{piece: p, access: &r.access}
	if g := p.group; g != nil {
		o.rows, o.oldest, o.newest = g.Rows, g.Oldest, g.Newest
		return o
	}
	m := p.memory
	m.once.Do(func() { m.load(p.store.memtable, p.family.qualifiers) })
	if m.keys != nil {
		o.rows, o.oldest, o.newest = m.keys.Len(), m.oldest, m.newest
	}
	return o
}

// describe must precede chunk, count, expired and vector.
func (o *openPiece) describe() (err error) {
	if o.group != nil && o.contents == nil {
		o.contents, err = o.group.Contents(o.access)
	}
	return err
}

func (o *openPiece) keys() (*column.Strings, error) {
	if o.group != nil {
		return o.group.Keys(o.access)
	}
	return o.memory.keys, nil
}

// bounds returns the first and last key of a piece that has rows.
func (o *openPiece) bounds() (first, last string) {
	if o.group != nil {
		return o.first, o.last
	}
	return o.memory.keys.At(0), o.memory.keys.At(o.rows - 1)
}

func (o *openPiece) chunk(qualifier string) *sstable.Chunk {
	if o.group == nil {
		return nil
	}
	return o.contents.Find(qualifier)
}

// count returns how many rows have a wanted qualifier, or -1 if that is not known.
func (o *openPiece) count(qualifier string) int {
	if o.group == nil {
		return len(o.memory.columns[sort.SearchStrings(o.family.qualifiers, qualifier)].rows)
	}
	if chunk := o.chunk(qualifier); chunk != nil {
		return chunk.Stats.Count
	}
	if o.contents.Lacks(qualifier) {
		return 0
	}
	return -1
}

// allCounts reports whether each wanted qualifier is in exactly this many rows.
func (o *openPiece) allCounts(rows int) bool {
	return !slices.ContainsFunc(o.family.qualifiers, func(qualifier string) bool { return o.count(qualifier) != rows })
}

func (o *openPiece) vector(qualifier string) (*column.Vector, error) {
	if o.group != nil {
		return o.contents.Vector(qualifier, o.access)
	}
	return o.memory.vector(sort.SearchStrings(o.family.qualifiers, qualifier)), nil
}

// within returns the rows that lie in sorted, disjoint ranges. It reuses the memory of room, which may be nil.
func (o *openPiece) within(ranges []model.Range, room column.Bitmap) (column.Bitmap, error) {
	rows, at := room.Reset(o.rows), 0
	first, last := o.bounds()
	ranges = ranges[sort.Search(len(ranges), func(i int) bool { return ranges[i].End == "" || ranges[i].End > first }):]
	if len(ranges) > 0 && ranges[0].Contains(first) && ranges[0].Contains(last) {
		rows.SetRange(0, o.rows)
		return rows, nil
	}
	if len(ranges) == 0 || ranges[0].Start > last {
		return rows, nil
	}
	keys, err := o.keys()
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(ranges) && at < o.rows; i++ {
		start := keys.SearchFrom(ranges[i].Start, at)
		if at = o.rows; ranges[i].End != "" {
			at = keys.SearchFrom(ranges[i].End, start)
		}
		rows.SetRange(start, at)
	}
	return rows, nil
}

// expired returns the rows in which a rule may hide a column, or nil.
func (o *openPiece) expired(now int64) (column.Bitmap, error) {
	hidden := func(timestamp int64) bool { return o.family.hides(o.store.age, timestamp, now) }
	if !hidden(o.oldest) {
		return nil, nil
	}
	rows := column.FullBitmap(o.rows)
	if o.group == nil || hidden(o.newest) {
		return rows, nil
	}
	times, err := o.contents.Times(o.access)
	if err != nil {
		return nil, err
	}
	span := sort.Search(int(o.newest-o.oldest), func(i int) bool { return !hidden(o.oldest + int64(i)) })
	times.KeepRange(rows, o.oldest, o.oldest+int64(span)-1)
	return rows, nil
}

// touchedBy returns the rows for which a store has loose cells or tombstones.
func (o *openPiece) touchedBy(s *store) (touched sstable.Touched, err error) {
	if o.group != nil && s.file != nil {
		return o.group.TouchedBy(s.file, o.access)
	}
	keys, err := o.keys()
	if err == nil && len(s.loose) > 0 {
		touched.Loose, err = sstable.RowsHeld(keys, s.cursor(o.access), s.loose)
	}
	if err == nil && s.masks {
		touched.Deleted, err = sstable.RowsReached(keys, s.tombstones(o.access))
	}
	return touched, err
}

// holder is a piece that holds some of the rows of the piece that is being read, its owner.
type holder struct {
	*openPiece
	aligned bool // it has the same rows as the owner, so Shared is left empty
	sstable.Shared
}

func (h *holder) holdsNone() bool { return !h.aligned && h.Own == nil }

// held returns those of the owner's rows that are in a set and that h holds.
func (h *holder) held(rows column.Bitmap) column.Bitmap {
	if rows = slices.Clone(rows); !h.aligned {
		rows.And(h.Own)
	}
	return rows
}

// dropHeld removes the rows that h holds from a set of the owner's.
func (h *holder) dropHeld(rows column.Bitmap) {
	if h.aligned {
		clear(rows)
	}
	rows.AndNot(h.Own)
}

// share returns other as a holder of o's rows, perhaps of none.
func (o *openPiece) share(other *openPiece) (h holder, err error) {
	h.openPiece = other
	switch {
	case other.rows == 0:
	case o.piece == other.piece || (o.group != nil && other.group != nil && o.group.SameRows(other.group)):
		h.aligned = true
	case o.group != nil && other.group != nil:
		h.Shared, err = o.group.Shares(other.group, o.access)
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

// pairs yields each shared row's position in the owner and in the holder.
func (h *holder) pairs(yield func(own, other int) bool) {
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
