package scan

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable"
)

// masks say what deletes and expiry have done to a row group. A scan finds them once, from keys and timestamps alone.
//
// Say that a group has the rows a to f, under a rule that hides what is older than 20, and that the column x is wanted:
//
//	                 a       b       c        d          e          f
//	its timestamps   25 25   10 15   10 25    25 25      25 25      25 25
//	a newer layer                             deletes d  deletes x  deletes one version of x
//	so it is         whole   gone    partly   gone       cleared    partly
//
// A row that is gone counts as not being in the group, and a cleared value as absent, so each costs a query one bit.
type masks struct {
	once         sync.Once
	gone, partly column.Bitmap   // disjoint; each is nil if it has no row
	cleared      []column.Bitmap // for each of the family's wanted qualifiers; nil if none has a row, and so is each that has none
	err          error
}

func (o *openGroup) findMasks(now int64) error {
	gone, partly, err := o.expired(now)
	if err != nil {
		return err
	}
	var cuts []sstable.Cut
	for _, s := range o.family.stores {
		if s.hasTombstones && s.age < o.store.age && o.meets(s) {
			deleted, err := o.deletedBy(s)
			if err != nil {
				return err
			}
			include(&gone, deleted.Covered)
			for _, cut := range deleted.Cuts {
				if cut.Whole || (cut.Qualifiers != model.Range{} && !slices.ContainsFunc(o.family.qualifiers, cut.Qualifiers.Contains)) {
					cuts = append(cuts, cut)
				} else {
					include(&partly, cut.Rows)
				}
			}
		}
	}
	remain, err := o.rowsOutlast(cuts)
	for _, cut := range cuts {
		if remain {
			o.clear(cut)
		} else {
			include(&partly, cut.Rows)
		}
	}
	if partly != nil {
		partly.AndNot(gone)
	}
	o.gone, o.partly = gone.OrNil(), partly.OrNil()
	return err
}

// rowsOutlast reports whether there are cuts, and every row has a column that none of them reaches.
func (o *openGroup) rowsOutlast(cuts []sstable.Cut) (bool, error) {
	if len(cuts) == 0 || o.stored == nil {
		return false, nil
	}
	if err := o.loadContents(); err != nil {
		return false, err
	}
	return slices.ContainsFunc(o.contents.Chunks, func(chunk *sstable.Chunk) bool {
		return chunk.Stats.Count == o.rows &&
			!slices.ContainsFunc(cuts, func(cut sstable.Cut) bool { return cut.Qualifiers.Contains(chunk.Qualifier) })
	}), nil
}

func (o *openGroup) clear(cut sstable.Cut) {
	for i, qualifier := range o.family.qualifiers {
		if cut.Qualifiers.Contains(qualifier) {
			if o.cleared == nil {
				o.cleared = make([]column.Bitmap, len(o.family.qualifiers))
			}
			include(&o.cleared[i], cut.Rows)
		}
	}
}

// clearedOf returns the rows from which a wanted column has been deleted, or nil.
func (p *rowGroup) clearedOf(qualifier string) column.Bitmap {
	if p.cleared == nil {
		return nil
	}
	return p.cleared[sort.SearchStrings(p.family.qualifiers, qualifier)]
}

func (o *openGroup) deletedBy(s *store) (sstable.Deleted, error) {
	if o.stored != nil && s.file != nil {
		touched, err := o.stored.TouchedBy(s.file, o.access)
		return touched.Deleted, err
	}
	keys, err := o.keys()
	if err != nil {
		return sstable.Deleted{}, err
	}
	deleted, err := sstable.RowsDeleted(keys, s.tombstones(o.access))
	if s.file == nil {
		tombstones := deleted.Covered.Stretches() // a range of rows is one, however many it reaches
		for _, cut := range deleted.Cuts {
			tombstones += cut.Rows.Count()
		}
		o.family.lostToMemtables.Add(int64(tombstones) * int64(memtableRowCost))
	}
	return deleted, err
}

// expired returns the rows in which a rule hides every column, and those in which it may hide any. Each may be nil.
func (o *openGroup) expired(now int64) (whole, some column.Bitmap, err error) {
	hidden := func(timestamp int64) bool { return o.family.hides(o.store.age, timestamp, now) }
	switch {
	case !hidden(o.oldest):
		return nil, nil, nil
	case o.stored != nil && hidden(o.newest):
		return column.FullBitmap(o.rows), nil, nil
	}
	firstKept := o.oldest + int64(sort.Search(int(math.MaxInt64-o.oldest), func(i int) bool { return !hidden(o.oldest + int64(i)) }))
	if some, err = o.olderThan(firstKept); err != nil || o.stored == nil {
		return nil, some, err
	}
	times, err := o.contents.Times(o.access)
	if err != nil {
		return nil, nil, err
	}
	latest, err := o.contents.Latest(o.access)
	if err != nil || latest == times {
		return some, nil, err
	}
	whole = column.FullBitmap(o.rows)
	latest.KeepRange(whole, o.oldest, firstKept-1)
	return whole, some, nil
}

// olderThan returns the rows in which some column's newest version may be before a timestamp, which is after o.oldest.
func (o *openGroup) olderThan(timestamp int64) (column.Bitmap, error) {
	rows := column.FullBitmap(o.rows)
	if o.stored == nil {
		column.KeepBetween(rows, o.cells.times, o.oldest, timestamp-1)
		return rows, nil
	}
	if err := o.loadContents(); err != nil {
		return nil, err
	}
	times, err := o.contents.Times(o.access)
	if err == nil {
		times.KeepRange(rows, o.oldest, timestamp-1)
	}
	return rows, err
}
