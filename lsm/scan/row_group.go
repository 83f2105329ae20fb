package scan

import (
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// rowGroup is a run of one layer's rows that can be read as vectors: a file's group, or a slice of a memtable.
type rowGroup struct {
	first, last string         // bound its keys
	stored      *sstable.Group // if it is in a file
	cells       *memtableRows  // if it is in a memtable
	family      *familyPlan
	store       *store
	rank        int // a row belongs to the lowest that has it; see planner.addFamily
	masks

	// If projected, a projection has answered for the rows that no other layer of the family bears on, and of those only
	// the chosen are still to be read here.
	projected bool
	isolated  bool // it is projected, and no other layer bears on any of its rows
	chosen    column.Bitmap
}

// estimatedRows is about how many rows a row group has.
func (p *rowGroup) estimatedRows() int {
	if p.stored == nil {
		return memtableGroupRows
	}
	return p.stored.Rows
}

// openGroup is a row group as one goroutine reads it.
type openGroup struct {
	*rowGroup
	access         *layer.Access
	rows           int
	oldest, newest int64
	contents       *sstable.Contents // of a group, once loadContents has run
}

func (r *reader) open(p *rowGroup) (*openGroup, error) {
	o := &openGroup{rowGroup: p, access: &r.access}
	if g := p.stored; g != nil {
		o.rows, o.oldest, o.newest = g.Rows, g.Oldest, g.Newest
	} else {
		m := p.cells
		m.once.Do(func() {
			m.load(p.store.memtable, p.family.qualifiers)
			p.family.lostToMemtables.Add(int64(len(m.times)) * int64(memtableRowCost))
		})
		if m.err != nil || m.keys == nil {
			return o, m.err
		}
		o.rows, o.oldest, o.newest = m.keys.Len(), m.oldest, m.newest
	}
	if p.family.masked {
		p.once.Do(func() { p.err = o.findMasks(r.view.Clock()) })
	}
	return o, p.err
}

// loadContents must precede chunk, count and vector.
func (o *openGroup) loadContents() (err error) {
	if o.stored != nil && o.contents == nil {
		o.contents, err = o.stored.Contents(o.access)
	}
	return err
}

func (o *openGroup) keys() (*column.Strings, error) {
	if o.stored != nil {
		return o.stored.Keys(o.access)
	}
	return o.cells.keys, nil
}

// bounds returns the first and last key of a row group that has rows.
func (o *openGroup) bounds() (first, last string) {
	if o.stored != nil {
		return o.first, o.last
	}
	return o.cells.keys.At(0), o.cells.keys.At(o.rows - 1)
}

func (o *openGroup) chunk(qualifier string) *sstable.Chunk {
	if o.stored == nil {
		return nil
	}
	return o.contents.Find(qualifier)
}

// count returns how many rows have a wanted qualifier, or -1 if that is not known.
func (o *openGroup) count(qualifier string) int {
	if o.stored == nil {
		return len(o.cells.columns[sort.SearchStrings(o.family.qualifiers, qualifier)].rows)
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
func (o *openGroup) allCounts(rows int) bool {
	return !slices.ContainsFunc(o.family.qualifiers, func(qualifier string) bool { return o.count(qualifier) != rows })
}

func (o *openGroup) vector(qualifier string) (*column.Vector, error) {
	if o.stored != nil {
		return o.contents.Vector(qualifier, o.access)
	}
	return o.cells.vector(sort.SearchStrings(o.family.qualifiers, qualifier)), nil
}

// within returns the rows that lie in sorted, disjoint ranges. It reuses the memory of room, which may be nil.
func (o *openGroup) within(ranges []model.Range, scratch column.Bitmap) (column.Bitmap, error) {
	rows, at := scratch.Reset(o.rows), 0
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

// meets reports whether a store may bear on the rows of a row group that has some.
func (o *openGroup) meets(s *store) bool {
	first, last := o.bounds()
	return s.bounds.Start <= last && (s.bounds.End == "" || s.bounds.End > first)
}

// looseIn returns the rows for which a store has loose cells, or nil.
func (o *openGroup) looseIn(s *store) (column.Bitmap, error) {
	if o.stored != nil && s.file != nil {
		touched, err := o.stored.TouchedBy(s.file, o.access)
		return touched.Loose, err
	}
	keys, err := o.keys()
	if err != nil {
		return nil, err
	}
	return sstable.RowsHeld(keys, s.cursor(o.access), s.loose)
}
