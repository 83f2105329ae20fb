package lsm

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/sstable"
)

// budget shares the memory for memtables among trees, each of which has an account. The block cache borrows what the memtables
// are not using.
//
// With a limit of 128 MiB, the largest memtables are sealed whenever the active ones pass 64 MiB. The other half lets writes go
// on while those are flushed. Writers wait only when active and sealed ones together reach the limit, or their own tree has a
// backlog of compactions.
//
// Queries and other long work borrow from the cache in turn. With the shares of a setting of 1,000 MB, the cache has 650 MB less
// what the memtables hold. Long work takes its first 100 MB from the room that is left for garbage, and the rest from the cache,
// which keeps at least 50 MB. So it may have its full 500 MB beside 200 MB of memtables, and 300 MB when those are full.
type budget struct {
	cache      *sstable.Cache
	cacheBytes int64 // its own share

	work      *sched.Memory
	workLimit int64
	working   atomic.Int64 // what work holds

	limit  int64
	total  atomic.Int64
	active atomic.Int64 // the part of total that is not yet sealed for a flush
	pinned atomic.Int64 // flushed, but held by slow reads; not in total
	stalls atomic.Int64

	sealing sync.Mutex

	mu       sync.Mutex // taken last, after any tree's locks
	accounts map[*account]struct{}
	changed  chan struct{} // closed and replaced when a waiter should look again
}

func newBudget(limit, cacheBytes, workLimit int64) *budget {
	b := &budget{
		cache: sstable.NewCache(cacheBytes + limit), cacheBytes: cacheBytes, workLimit: workLimit,
		limit: limit, accounts: map[*account]struct{}{}, changed: make(chan struct{}),
	}
	b.work = sched.NewMemory(b)
	return b
}

// add counts memory that memtables have taken or, if negative, given back.
func (b *budget) add(bytes int64) {
	b.total.Add(bytes)
	b.resizeCache()
}

// pin is add for memtables that are flushed but still being read. It reports whether some should be spilled.
func (b *budget) pin(bytes int64) (tooMany bool) {
	if bytes != 0 {
		b.update(func() { b.pinned.Add(bytes) })
		b.resizeCache()
	}
	return b.pinned.Load() > min(b.limit/2, b.spareCache()/2)
}

// Take implements sched.Pool.
func (b *budget) Take(bytes int64) {
	b.working.Add(bytes)
	b.resizeCache()
}

// Available implements sched.Pool.
func (b *budget) Available() int64 {
	return max(min(b.workLimit, b.besideMemtables()-b.leastCache()+b.freeWork()), b.workLimit/2)
}

func (b *budget) resizeCache() {
	b.cache.Resize(max(b.besideMemtables()-max(b.working.Load()-b.freeWork(), 0), b.leastCache()))
}

func (b *budget) besideMemtables() int64 {
	return b.cacheBytes + max(b.limit-b.total.Load(), 0) - b.pinned.Load()
}
func (b *budget) leastCache() int64 { return b.cacheBytes / 5 }
func (b *budget) spareCache() int64 { return b.cacheBytes - b.leastCache() }
func (b *budget) freeWork() int64   { return b.workLimit / 5 }

func (b *budget) hasRoom() bool {
	return b.total.Load()+max(b.pinned.Load()-b.spareCache(), 0) < b.limit
}

// wait returns once there is room and the tree has no backlog, or with the error of a flush that should have made some.
func (a *account) wait(ctx context.Context) error {
	b := a.budget
	if b.hasRoom() && !a.backlog.Load() {
		return nil
	}
	b.stalls.Add(1)
	for {
		b.sealLargest()
		changed, failure := b.watch()
		if b.hasRoom() && !a.backlog.Load() {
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
	for a := range b.accounts {
		if a.flushFailure != nil {
			return b.changed, a.flushFailure
		}
	}
	return b.changed, nil
}

// update makes a change under b.mu, and wakes the waiters.
func (b *budget) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

// sealLargest seals the largest memtables while too much is active. The caller holds no tree's lock.
func (b *budget) sealLargest() {
	for b.active.Load() > b.limit/2 && b.sealing.TryLock() {
		largest := b.largest()
		sealed := largest != nil && largest.sealMemtables()
		b.sealing.Unlock()
		if !sealed {
			return
		}
	}
}

func (b *budget) largest() (largest *account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var most int64
	for a := range b.accounts {
		if bytes := a.active.Load(); bytes > most {
			largest, most = a, bytes
		}
	}
	return largest
}

// busyTrees counts those that have background work.
func (b *budget) busyTrees() (busy int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for a := range b.accounts {
		if a.work.Running() > 0 {
			busy++
		}
	}
	return busy
}

// account is one tree's part of a budget. Its bytes are charged, then sealed, and released once they are in files.
type account struct {
	budget        *budget
	work          *task.Group
	sealMemtables func() bool // reports whether there were any

	active, sealed atomic.Int64
	backlog        atomic.Bool
	flushFailure   error // of the last flush; under budget.mu
}

func (b *budget) open(work *task.Group, sealMemtables func() bool) *account {
	a := &account{budget: b, work: work, sealMemtables: sealMemtables}
	b.update(func() { b.accounts[a] = struct{}{} })
	return a
}

func (a *account) bytes() int64 { return a.active.Load() + a.sealed.Load() }

func (a *account) charge(bytes int64) {
	a.active.Add(bytes)
	a.budget.active.Add(bytes)
	a.budget.add(bytes)
}

// seal counts all the active bytes as sealed, and returns them.
func (a *account) seal() (bytes int64) {
	bytes = a.active.Swap(0)
	a.sealed.Add(bytes)
	a.budget.active.Add(-bytes)
	return bytes
}

// release gives back sealed bytes. Waiters learn of it from reportFlush.
func (a *account) release(bytes int64) {
	a.sealed.Add(-bytes)
	a.budget.add(-bytes)
}

func (a *account) reportFlush(failure error) { a.budget.update(func() { a.flushFailure = failure }) }

// reportBacklog says whether writers should wait for the tree's compactions.
func (a *account) reportBacklog(backlog bool) {
	if a.backlog.Load() != backlog {
		a.budget.update(func() { a.backlog.Store(backlog) })
	}
}

// close gives back all that the account holds.
func (a *account) close() {
	a.seal()
	a.release(a.sealed.Load())
	a.backlog.Store(false)
	a.budget.update(func() { delete(a.budget.accounts, a) })
}
