package client

import (
	"slices"
	"sort"
	"time"

	"github.com/tartandb/tartan/model"
)

const (
	bulkBatchBytes     = 900 << 10 // once encoded, a batch fits gRPC's pooled buffers of 1 MiB
	bulkBatchMutations = 20_000
	bulkLinger         = 100 * time.Millisecond // the longest that a row waits for its batch to fill, if there is one lane

	bulkLaneRegions   = 32
	bulkMostLanes     = 32
	bulkLaneRows      = 2048 // in a batch, when there are several lanes to keep in memory
	bulkSurveyBatches = 1024 // between looks at the regions, which split as a load goes on
)

// bulkLanes cut a table's keys into ranges that each fill batches of their own. Each region that a batch touches costs the
// database as much as several rows do, so a batch should have many rows for few regions.
type bulkLanes []*bulkLane

type bulkLane struct {
	start   string
	filling *bulkBuffer
	linger  *time.Timer // runs while that has a row
}

// newBulkLanes takes regions in order of key.
func newBulkLanes(regions []model.Region) bulkLanes {
	lanes := make(bulkLanes, min(max(len(regions)/bulkLaneRegions, 1), bulkMostLanes))
	for i := range lanes {
		if lanes[i] = (&bulkLane{filling: new(bulkBuffer)}); i > 0 {
			lanes[i].start = regions[i*len(regions)/len(lanes)].Range.Start
			lanes[i].filling.mutations = make([]Mutation, 0, bulkBatchMutations) // the writes would keep each outgrown array alive
		}
	}
	return lanes
}

func (l bulkLanes) of(key string) *bulkLane {
	return l[sort.Search(len(l)-1, func(i int) bool { return key < l[i+1].start })]
}

func (l bulkLanes) mostRows() int {
	if len(l) > 1 {
		return bulkLaneRows
	}
	return bulkBatchMutations
}

// linger is longer with more lanes, since each fills more slowly.
func (l bulkLanes) linger() time.Duration { return bulkLinger * time.Duration(1+len(l)/8) }

// bulkBuffer is the reusable memory of a batch.
type bulkBuffer struct {
	writes    []Write
	indexes   []int64 // of each write, as in RowError
	mutations []Mutation
	size      int
}

// fits gives a write that is over a limit a batch to itself, so that it alone is refused.
func (b *bulkBuffer) fits(write *Write, size, mostRows int) bool {
	return len(b.writes) == 0 || (len(b.writes) < mostRows && b.size+size <= bulkBatchBytes &&
		len(b.mutations)+len(write.Mutations)+len(write.Else) <= bulkBatchMutations)
}

func (b *bulkBuffer) add(write *Write, size int, index int64) {
	kept := Write{Key: write.Key, Mutations: b.keep(write.Mutations), Else: b.keep(write.Else), Token: write.Token}
	if write.If != nil {
		kept.If = new(*write.If)
	}
	b.writes, b.indexes, b.size = append(b.writes, kept), append(b.indexes, index), b.size+size
}

func (b *bulkBuffer) keep(mutations []Mutation) []Mutation {
	start := len(b.mutations)
	b.mutations = append(b.mutations, mutations...)
	return slices.Clip(b.mutations[start:])
}

func (b *bulkBuffer) reset() {
	clear(b.writes)
	clear(b.mutations)
	*b = bulkBuffer{writes: b.writes[:0], indexes: b.indexes[:0], mutations: b.mutations[:0]}
}

// bulkBatch is what later batches need to know of one that is under way.
type bulkBatch struct {
	keys     []string
	min, max string
	done     chan struct{}
}

func newBulkBatch(writes []Write) *bulkBatch {
	b := &bulkBatch{keys: make([]string, len(writes)), done: make(chan struct{})}
	for i := range writes {
		b.keys[i] = writes[i].Key
	}
	b.min, b.max = slices.Min(b.keys), slices.Max(b.keys)
	return b
}

func (b *bulkBatch) finished() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// awaitSharedRows waits for each earlier batch that writes one of this batch's rows.
func (b *bulkBatch) awaitSharedRows(earlier []*bulkBatch) {
	var own map[string]bool
	for _, other := range earlier {
		if other.max < b.min || b.max < other.min || other.finished() {
			continue
		}
		if own == nil {
			own = make(map[string]bool, len(b.keys))
			for _, key := range b.keys {
				own[key] = true
			}
		}
		if slices.ContainsFunc(other.keys, func(key string) bool { return own[key] }) {
			<-other.done
		}
	}
}
