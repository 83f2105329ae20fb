// Package task runs the background goroutines of a component, so that closing the component leaves none behind. It runs
// them on a Scheduler, which a simulation can replace.
package task

import (
	"context"
	"sync/atomic"
	"time"
)

// Group owns some goroutines. Once its context has ended it starts no more, so any goroutine may call Go at any time,
// even during Close.
type Group struct {
	ctx       context.Context
	cancel    context.CancelFunc
	scheduler Scheduler

	// state counts what is running, and has the bit sealed once Stop is called. One word orders Add against Stop
	// without a lock.
	state    atomic.Int64
	finished chan struct{} // closed once the group is sealed and nothing runs
}

const sealed = 1 << 62

// NewGroup returns a group that also stops when parent ends, and that runs on parent's Scheduler. It must be closed.
func NewGroup(parent context.Context) *Group {
	g := &Group{scheduler: SchedulerOf(parent), finished: make(chan struct{})}
	g.ctx, g.cancel = context.WithCancel(parent)
	return g
}

// Context ends when the group stops. Work that can take long must watch it.
func (g *Group) Context() context.Context { return g.ctx }

// Stopped reports whether the group's context has ended.
func (g *Group) Stopped() bool { return g.ctx.Err() != nil }

// Running counts the work that has not ended.
func (g *Group) Running() int { return int(g.state.Load() &^ sealed) }

// Go runs work on a new goroutine. If the group has stopped, it does nothing and reports false.
func (g *Group) Go(work func()) bool {
	if !g.Add() {
		return false
	}
	g.scheduler.Go(func() {
		defer g.Done()
		work()
	})
	return true
}

// Add makes Close wait for work that another goroutine will do, and end with Done. It reports false if the group has stopped.
func (g *Group) Add() bool {
	for !g.Stopped() {
		if state := g.state.Load(); state&sealed == 0 && g.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
	return false
}

// Done ends the work of a successful Add.
func (g *Group) Done() {
	if g.state.Add(-1) == sealed {
		close(g.finished)
	}
}

// Every runs chore until the group stops, with a pause of interval before each run.
func (g *Group) Every(interval time.Duration, chore func(context.Context)) {
	g.Go(func() {
		for g.scheduler.Sleep(g.ctx, interval) == nil {
			chore(g.ctx)
		}
	})
}

// Stop ends the group's context without waiting, so the group's own goroutines may call it.
func (g *Group) Stop() {
	g.cancel()
	if g.state.Or(sealed) == 0 {
		close(g.finished)
	}
}

// Close stops the group and waits for its work. It may be called again, but not by that work.
func (g *Group) Close() {
	g.Stop()
	_ = g.scheduler.Wait(context.Background(), g.finished) // fails only when its context ends
}

// Each calls work for every i below count, at most limit at a time, and returns when all have. The caller's goroutine
// does a share, so a count of one starts no other.
func Each(ctx context.Context, count, limit int, work func(i int)) {
	var next atomic.Int64
	share := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	helpers := NewGroup(context.WithoutCancel(ctx))
	defer helpers.Close()
	for range min(count, limit) - 1 {
		helpers.Go(share)
	}
	share()
}

// Semaphore limits how many goroutines do something at once. With one place it is a lock that may be held while blocking.
type Semaphore struct{ free chan struct{} }

// NewSemaphore returns a semaphore with so many places.
func NewSemaphore(places int) Semaphore {
	s := Semaphore{free: make(chan struct{}, places)}
	for range places {
		s.Release()
	}
	return s
}

// Acquire takes a place. It returns the context's error if that ends first.
func (s Semaphore) Acquire(ctx context.Context) error { return Wait(ctx, s.free) }

// Release gives a place back.
func (s Semaphore) Release() { s.free <- struct{}{} }
