package lsm

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// state is a tree at one instant.
type state struct {
	keys    model.Range
	schema  *model.Table
	expires bool // some family has an age rule
	clock   int64
	stacks  []family.Stack // one for each of the schema's families, in order
	files   *fileSet
	progress
}

// progress is how far a tree's memtables have come since it was opened.
type progress struct {
	seals   int64 // and so the Generation of the active ones
	flushes int64 // those of a lower Generation are in files
	churn   int64 // bytes of them that were replaced
}

func (s *state) stack(name string) (*family.Stack, error) {
	if _, err := s.schema.Family(name); err != nil {
		return nil, err
	}
	return &s.stacks[familyIndex(s.schema, name)], nil
}

func (s *state) empty() bool {
	return !slices.ContainsFunc(s.stacks, func(stack family.Stack) bool { return len(stack.Layers) > 0 })
}

func (s *state) covers(read *model.Read) bool {
	if n := len(read.Keys); n > 0 {
		return s.keys.Contains(read.Keys[0]) && s.keys.Contains(read.Keys[n-1])
	}
	n := len(read.Ranges)
	return n == 0 || s.keys.Covers(model.Range{Start: read.Ranges[0].Start, End: read.Ranges[n-1].End})
}

// readState holds the immutable state that reads use, and decides when to take a new one from the draft.
//
// Taking one is cheap, but it shares the memtables' B-trees, so the next entry must copy each node that it changes. A tree
// that is being read pays that after every entry, and its reads take no lock. A tree that nobody has read for a second or
// two only marks the state as stale. So a bulk load of a million entries takes no snapshot, and the first get after it takes
// the writer's lock once, to refresh.
//
// The methods that take a draft need the lock that guards it. The others are safe from any goroutine.
type readState struct {
	current atomic.Pointer[state]
	clock   atomic.Int64 // the draft's, even while current is stale
	stale   atomic.Bool  // current lacks some entries

	readNow     atomic.Bool // there has been a read in this period
	readBefore  bool        // and in the one before
	periodStart int64       // by the tree's clock
}

const readPeriod = time.Second

func (r *readState) load() *state { return r.current.Load() }

// noteRead is called before each read. If it reports true, the read needs a refresh to see every applied entry.
func (r *readState) noteRead() (stale bool) {
	if !r.readNow.Load() { // a store on every read would make cores contend
		r.readNow.Store(true)
	}
	return r.stale.Load()
}

// noteEntry is called after each entry.
func (r *readState) noteEntry(d *draft) {
	if d.clock-r.periodStart > readPeriod.Microseconds() || d.clock < r.periodStart {
		r.periodStart, r.readBefore = d.clock, r.readNow.Swap(false)
	}
	slices.Sort(d.changed)
	if d.changed = slices.Compact(d.changed); r.readBefore || r.readNow.Load() {
		r.refresh(d)
	} else {
		r.stale.Store(true)
	}
	r.clock.Store(d.clock)
}

// refresh lets reads see the draft's clock and active memtables.
func (r *readState) refresh(d *draft) {
	next := *r.load()
	next.clock, next.churn = d.clock, d.churn
	if len(d.changed) > 0 {
		next.stacks = slices.Clone(next.stacks)
		for _, i := range d.changed {
			next.stacks[i] = d.snapshot(i)
		}
		d.changed = d.changed[:0]
	}
	r.current.Store(&next)
	r.stale.Store(false)
}

// replace lets reads see all of a draft whose stacks were rebuilt.
func (r *readState) replace(d *draft) {
	next := d.state
	next.stacks = make([]family.Stack, len(d.schema.Families))
	for i := range next.stacks {
		next.stacks[i] = d.snapshot(i)
	}
	r.current.Store(&next)
	r.clock.Store(d.clock)
}
