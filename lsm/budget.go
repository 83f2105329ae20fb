package lsm

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/sstable"
)

// budget shares the memory for memtables among trees. Half is for those that take writes, and the rest lets writes go on
// while others are flushed. The block cache borrows what the memtables are not using.
type budget struct {
	cache      *sstable.Cache
	cacheBytes int64 // its own share

	limit  int64
	total  atomic.Int64
	active atomic.Int64 // the part of total that is not yet sealed for a flush
	behind atomic.Int64 // trees whose compaction has a backlog
	stalls atomic.Int64

	relieving sync.Mutex

	mu      sync.Mutex      // taken last, after any tree's locks
	trees   map[*Tree]error // each with the failure of its last flush, or nil
	changed chan struct{}   // closed and replaced when a waiter should look again
}

func newBudget(limit, cacheBytes int64) *budget {
	return &budget{
		cache: sstable.NewCache(cacheBytes + limit), cacheBytes: cacheBytes,
		limit: limit, trees: map[*Tree]error{}, changed: make(chan struct{}),
	}
}

// add counts memory that memtables have taken or, if negative, given back.
func (b *budget) add(bytes int64) { b.cache.Resize(b.cacheBytes + max(b.limit-b.total.Add(bytes), 0)) }

func (b *budget) hasRoom() bool { return b.total.Load() < b.limit && b.behind.Load() == 0 }

func (b *budget) wait(ctx context.Context) error {
	if b.hasRoom() {
		return nil
	}
	b.stalls.Add(1)
	for {
		b.relieve()
		changed, failure := b.watch()
		if b.hasRoom() {
			return nil
		}
		if failure != nil && b.total.Load() >= b.limit {
			return failure
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *budget) watch() (changed <-chan struct{}, flushFailure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, failure := range b.trees {
		if failure != nil {
			return b.changed, failure
		}
	}
	return b.changed, nil
}

// update changes the set of trees, and wakes the waiters.
func (b *budget) update(change func(trees map[*Tree]error)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(b.trees)
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *budget) report(t *Tree, flushFailure error) {
	b.update(func(trees map[*Tree]error) { trees[t] = flushFailure })
}

func (b *budget) forget(t *Tree) { b.update(func(trees map[*Tree]error) { delete(trees, t) }) }

func (b *budget) addBehind(trees int64) { b.update(func(map[*Tree]error) { b.behind.Add(trees) }) }

// relieve seals the largest memtables while too much is active. The caller holds no tree's lock.
func (b *budget) relieve() {
	for b.active.Load() > b.limit/2 && b.relieving.TryLock() {
		largest := b.largest()
		sealed := largest != nil && largest.sealForMemory()
		b.relieving.Unlock()
		if !sealed {
			return
		}
	}
}

func (b *budget) largest() (largest *Tree) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var most int64
	for t := range b.trees {
		if bytes := t.activeBytes.Load(); bytes > most {
			largest, most = t, bytes
		}
	}
	return largest
}

func (b *budget) busyTrees() (busy int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for t := range b.trees {
		if t.running.Load() > 0 {
			busy++
		}
	}
	return busy
}
