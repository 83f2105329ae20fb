package group

import (
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/vector"
)

// batch is the rows that are being added, and the room that folds share while they add them.
type batch struct {
	*vector.Frame
	mask      column.Bitmap
	scattered bool    // the groups are too many for the cache, and come in no order
	count     int     // of mask
	groups    []int32 // by row; nil if there is no GROUP BY
	few       int     // the number of groups, if there is a GROUP BY and they fit in lanes

	sizes  [fewGroups]int64 // if they are few, each group's rows in mask
	sized  bool             // sizes are those of this batch
	lanes  lanes            // all zero between uses
	picked [vector.WindowRows]int32
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	int32s.release(&b.groups)
	*b = batch{}
	batches.Put(b)
}

// whole reports whether mask has every row, so that statistics are exact.
func (b *batch) whole() bool { return b.count == b.Rows() }

func (b *batch) groupOf(row int) int32 {
	if b.groups == nil {
		return 0
	}
	return b.groups[row]
}

func (b *batch) groupsOf(w *vector.Window) []int32 {
	if b.groups == nil {
		return b.picked[:w.Len] // which is then never written
	}
	return w.Pick(b.groups, b.picked[:])
}

// countRows adds each group's rows to its counter.
func (b *batch) countRows(counters []int64) {
	switch {
	case b.groups == nil:
		counters[0] += int64(b.count)
	case b.few == 0:
		b.tally(counters, b.mask, 1)
	default:
		b.addSizes(counters)
	}
}

func (b *batch) addSizes(counters []int64) {
	if !b.sized {
		b.sized = true
		clear(b.sizes[:b.few])
		b.tally(b.sizes[:], b.mask, 1)
	}
	for group, size := range b.sizes[:b.few] {
		counters[group] += size
	}
}

// countSome is countRows for a part of the mask. It counts the other part if that is less work.
func (b *batch) countSome(counters []int64, some column.Bitmap) {
	if b.few == 0 || 2*some.Count() <= b.count {
		b.tally(counters, some, 1)
		return
	}
	others := b.Clone(b.mask)
	others.AndNot(some)
	b.addSizes(counters)
	b.tally(counters, others, -1)
}

// tally counts rows by group. Its sign is negative only if the groups are few.
func (b *batch) tally(counters []int64, rows column.Bitmap, sign int64) {
	if b.groups == nil {
		counters[0] += int64(rows.Count())
		return
	}
	for w := range b.Windows(rows) {
		groups := b.groupsOf(w)
		if b.few > 0 {
			b.lanes.increment(groups)
		} else {
			increment(counters, groups)
		}
		for entry := range w.Holes() {
			counters[groups[entry]] -= sign
		}
	}
	for group := range b.few {
		counters[group] += sign * b.lanes.take(group)
	}
}
