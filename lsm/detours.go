package lsm

import (
	"math/rand/v2"
	"time"

	"github.com/tartandb/tartan/compaction"
)

// About what a read spends on each run beyond its first.
const (
	keyDetour   = 100 * time.Nanosecond // a Bloom filter turns it away
	rangeDetour = time.Microsecond      // a seek
	coldDetour  = 10 * time.Microsecond // the same in a block that is not cached
	rowDetour   = 25 * time.Nanosecond  // the merge of each row
)

// One read in detourSample reports its detours for all of them.
const detourSample = 64

// noteDetours charges a finished read to the families that made it visit several runs, and starts a compaction once
// that has become worth its cost.
func (t *Tree) noteDetours(r *reader, s *state, keys, ranges int) {
	if rand.N(detourSample) != 0 {
		return
	}
	for _, scanner := range r.scanners {
		layers := s.files.layers[scanner.stack.Family.ID]
		if len(layers) < 2 || layers[0].Run == nil {
			continue
		}
		seek := rangeDetour
		if scanner.Cost().CacheMisses > 0 {
			seek = coldDetour
		}
		each := time.Duration(keys)*keyDetour + time.Duration(ranges)*seek + time.Duration(r.stats.RowsSeen)*rowDetour
		layers[0].Run.Detours.Add(detourSample*time.Duration(len(layers)-1)*each, time.Now())
		if _, due := compaction.ForReads(layers); due && t.mu.TryLock() { // a later read will try again
			t.startCompacting()
			t.mu.Unlock()
		}
	}
}
