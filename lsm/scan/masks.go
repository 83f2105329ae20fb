package scan

import (
	"math"
	"sort"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/sstable"
)

// masks say what deletes and expiry have done to a row group. A scan finds them once, from keys and timestamps alone.
//
// Say that a group has the rows a to d, under a rule that hides what is older than 20:
//
//	                 a       b       c               d
//	its timestamps   25 25   10 15   10 25           25 25
//	a newer layer                                    deletes the row
//	so it is         whole   gone    partly hidden   gone
//
// A row that is gone counts as not being in the group, so it costs a query one bit.
type masks struct {
	once         sync.Once
	gone, partly column.Bitmap // disjoint; each is nil if it has no row
	err          error
}

func (o *openGroup) findMasks(now int64) error {
	var gone, partly column.Bitmap
	for _, s := range o.family.stores {
		if s.hasTombstones && s.age < o.store.age && o.meets(s) {
			deleted, err := o.deletedBy(s)
			if err != nil {
				return err
			}
			include(&gone, deleted.Covered)
			include(&partly, deleted.Reached)
		}
	}
	whole, some, err := o.expired(now)
	include(&gone, whole)
	include(&partly, some)
	if partly != nil {
		partly.AndNot(gone)
	}
	o.gone, o.partly = gone.OrNil(), partly.OrNil()
	return err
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
	if s.file == nil { // a range of rows is one tombstone, however many it reaches
		o.family.lostToMemtables.Add(int64(deleted.Reached.Stretches()) * int64(memtableRowCost))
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
