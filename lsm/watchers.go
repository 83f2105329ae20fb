package lsm

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
)

// watchers hands each entry's records to the subscriptions that have caught up. It never waits for one: a subscription whose
// queue is full is marked as behind, loses the queue, and later reads the history instead.
type watchers struct {
	count atomic.Int64 // spares an entry the lock while there are none

	mu      sync.Mutex // also guards the queue of each subscription
	index   watcherIndex
	clock   int64 // of the last entry that was handed over
	outline outline
}

// outline is what a subscription has checked before it catches up. When it changes, each must check again.
type outline struct {
	keys    model.Range
	schema  *model.Table
	rewound int64
}

func (w *watchers) add(s *Subscription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.index.add(s)
	w.count.Add(1)
}

func (w *watchers) remove(s *Subscription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.index.remove(s)
	w.count.Add(-1)
}

// publish is called under the draft's lock after each change to it, with the records that it made.
func (w *watchers) publish(d *draft, records []record) {
	if w.count.Load() == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock = d.clock
	now := outline{d.keys, d.schema, d.history.Rewound}
	if now != w.outline || (len(records) > 0 && records[0].kind != model.ChangeRow) {
		w.outline = now
		w.interrupt()
		return
	}
	for _, r := range records {
		cloned := false
		w.index.visit(r.key, func(s *Subscription) {
			if s.queuedBytes += r.size(); s.behind || s.queuedBytes > s.maxBytes {
				s.fallBehind()
				return
			}
			if !cloned { // or the queue would keep the whole entry alive
				r.key, r.body, cloned = strings.Clone(r.key), strings.Clone(r.body), true
			}
			if s.queue = append(s.queue, r); len(s.queue) == 1 {
				s.signal()
			}
		})
	}
}

// close wakes every subscription of a tree that has stopped.
func (w *watchers) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.interrupt()
}

func (w *watchers) interrupt() {
	for _, s := range w.index.sorted {
		s.fallBehind()
	}
}

// watcherIndex finds the subscriptions whose keys hold a key, in logarithmic time for each that it finds.
//
// It is an interval tree in an array. The subscriptions are sorted by their first key, and the middle of any stretch is the root
// of that stretch. With [a, c) [b, z) [d, e), the root [b, z) knows that all three end by z, and its left child that it ends by
// c. So a search for d passes over the left child without looking inside.
type watcherIndex struct {
	sorted []*Subscription
	reach  []model.Range // for each root, from the first key of its stretch to the furthest end; empty after a change
}

func (x *watcherIndex) add(s *Subscription) {
	i, _ := slices.BinarySearchFunc(x.sorted, s.keys.Start, func(other *Subscription, start string) int {
		return strings.Compare(other.keys.Start, start)
	})
	x.sorted, x.reach = slices.Insert(x.sorted, i, s), x.reach[:0]
}

func (x *watcherIndex) remove(s *Subscription) {
	x.sorted, x.reach = slices.DeleteFunc(x.sorted, func(other *Subscription) bool { return other == s }), x.reach[:0]
}

func (x *watcherIndex) visit(key string, found func(*Subscription)) {
	if len(x.reach) < len(x.sorted) {
		x.reach = slices.Grow(x.reach, len(x.sorted))[:len(x.sorted)]
		x.build(0, len(x.sorted))
	}
	x.search(0, len(x.sorted), key, found)
}

// build fills in the reach of a stretch that is not empty, and returns its end.
func (x *watcherIndex) build(from, to int) (end string) {
	root := (from + to) / 2
	end = x.sorted[root].keys.End
	for _, side := range [...][2]int{{from, root}, {root + 1, to}} {
		if side[0] < side[1] {
			if other := x.build(side[0], side[1]); end != "" && (other == "" || other > end) {
				end = other
			}
		}
	}
	x.reach[root] = model.Range{Start: x.sorted[from].keys.Start, End: end}
	return end
}

func (x *watcherIndex) search(from, to int, key string, found func(*Subscription)) {
	for root := (from + to) / 2; from < to && x.reach[root].Contains(key); root = (from + to) / 2 {
		x.search(from, root, key, found)
		if s := x.sorted[root]; s.keys.Contains(key) {
			found(s)
		}
		from = root + 1
	}
}
