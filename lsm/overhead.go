package lsm

import (
	"math/rand/v2"
	"time"

	"github.com/tartandb/tartan/compaction"
)

// About what a read spends on each run beyond its first.
const (
	keyOverhead   = 100 * time.Nanosecond // a Bloom filter turns it away
	rangeOverhead = time.Microsecond      // a seek
	coldOverhead  = 10 * time.Microsecond // the same in a block that is not cached
	rowOverhead   = 25 * time.Nanosecond  // the merge of each row
)

// One read in overheadSample reports its overhead for all of them.
const overheadSample = 64

// chargeOverhead charges a finished read to the families that made it visit several runs. It reports whether merging some
// has become worth its cost.
func (r *reader) chargeOverhead(files *fileSet, keys, ranges int) (mergeDue bool) {
	if rand.N(overheadSample) != 0 {
		return false
	}
	for _, scanner := range r.scanners {
		layers := files.layers[scanner.stack.Family.ID]
		if len(layers) < 2 || layers[0].Run == nil {
			continue
		}
		seek := rangeOverhead
		if scanner.Cost().CacheMisses > 0 {
			seek = coldOverhead
		}
		each := time.Duration(keys)*keyOverhead + time.Duration(ranges)*seek + time.Duration(r.stats.RowsSeen)*rowOverhead
		layers[0].Run.ReadOverhead.Add(overheadSample*time.Duration(len(layers)-1)*each, time.Now())
		_, due := compaction.ForReads(layers)
		mergeDue = mergeDue || due
	}
	return mergeDue
}
