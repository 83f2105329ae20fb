package lsm

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// About what a read spends on each run beyond its first.
const (
	keyOverhead   = 100 * time.Nanosecond // a Bloom filter turns it away
	rangeOverhead = time.Microsecond      // a seek
	coldOverhead  = 10 * time.Microsecond // the same in a block that is not cached
	rowOverhead   = 25 * time.Nanosecond  // the merge of each row
)

// About what a read loses by rebuilding rows from columns or from several layers, and to a tombstone in its way.
const (
	layeredRowLoss  = 2 * time.Microsecond
	rebuildSeekLoss = time.Microsecond
	rebuildRowLoss  = 200 * time.Nanosecond
	rebuildMissLoss = 100 * time.Microsecond // for each chunk that is not cached
	tombstoneLoss   = 400 * time.Nanosecond
	leastTombstones = 16 // for a read to report them
)

// One read in overheadSampling reports its costs for all of them, but one of leastUnsampled rows always reports its own.
const (
	overheadSampling = 64
	leastUnsampled   = 4096
)

// weight returns how many reads like it a finished read reports for, which is mostly none.
func (r *reader) weight() time.Duration {
	switch {
	case r.stats.RowsSeen >= leastUnsampled:
		return 1
	case rand.N(overheadSampling) == 0:
		return overheadSampling
	}
	return 0
}

// charge tells the tree what a finished read of so many keys and ranges has lost to the way that its families are stored. If it
// was not for whole rows, but a part of a query's scan, it says nothing for the row layout.
func (t *Tree) charge(r *reader, keys, ranges int, wholeRows bool) {
	weight := r.weight()
	for _, scanner := range r.scanners {
		if crossed := scanner.Crossed(); crossed >= leastTombstones && wholeRows {
			t.chargeTombstones(scanner.stack, time.Duration(crossed)*tombstoneLoss)
		}
		if weight == 0 {
			continue
		}
		if wholeRows && r.stats.RowsSeen < leastUnsampled { // a long scan, such as an export, is about as quick from columns
			t.advisor.noteReads(r, scanner, weight, keys+ranges)
		}
		if rows := scanner.Layered(); rows > 0 && wholeRows {
			t.advisor.noteLayeredRows(scanner.stack, t.Clock(), weight*time.Duration(rows)*layeredRowLoss)
		}
		if runs := scanner.stack.Runs(); len(runs) > 1 {
			seek := rangeOverhead
			if scanner.Cost().CacheMisses > 0 {
				seek = coldOverhead
			}
			each := time.Duration(keys)*keyOverhead + time.Duration(ranges)*seek + time.Duration(r.stats.RowsSeen)*rowOverhead
			runs[0].Run.ReadOverhead.Add(weight*time.Duration(len(runs)-1)*each, time.Now())
			if _, due := compaction.ForReads(runs); due {
				t.compactor.tryStartIfDue()
			}
		}
	}
}

// chargeTombstones counts towards a merge, and towards the flush that must come first if some are in a memtable.
func (t *Tree) chargeTombstones(stack *family.Stack, lost time.Duration) {
	var unflushed time.Duration
	if slices.ContainsFunc(stack.Layers, func(l family.Layer) bool { return l.Memtable != nil && l.Memtable.HasTombstones() }) {
		unflushed = lost
	}
	t.advisor.noteLoss(stack, unflushed, lost, t.idleness.idle())
}

// noteReads counts weight reads like the one that a scanner has just served.
func (a *advisor) noteReads(r *reader, scanner *rowScanner, weight time.Duration, seeks int) {
	a.noteDemand(scanner.stack, func(known *advice, now time.Time) {
		var lost time.Duration
		if known.choice.Layout == model.LayoutColumn {
			lost = time.Duration(seeks)*rebuildSeekLoss + time.Duration(r.stats.RowsSeen)*rebuildRowLoss +
				time.Duration(scanner.Cost().CacheMisses)*rebuildMissLoss
		}
		known.demand.AddReads(weight*lost, now)
	})
}

// noteWriteRead counts a read that a write has made, as an increment does. The advisor may be nil.
func (a *advisor) noteWriteRead(r *reader) {
	if weight := r.weight(); weight > 0 && a != nil {
		for _, scanner := range r.scanners {
			a.noteReads(r, scanner, weight, 1)
		}
	}
}

// noteCondition counts the reads of a write's condition.
func (a *advisor) noteCondition(test *rowTest) {
	if test.reader != nil {
		a.noteWriteRead(test.reader)
	}
	for i := range test.parts {
		a.noteCondition(&test.parts[i])
	}
}
