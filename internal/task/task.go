// Package task runs the background goroutines of a component, so that closing the component leaves none behind.
package task

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Group owns some goroutines. Once its context has ended it starts no more, so any goroutine may call Go at any time,
// even during Close.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running atomic.Int64

	mu   sync.Mutex // orders Go against Stop, so that nothing is added to done while Close waits for it
	done sync.WaitGroup
}

// NewGroup returns a group that also stops when parent ends. It must be closed.
func NewGroup(parent context.Context) *Group {
	g := new(Group)
	g.ctx, g.cancel = context.WithCancel(parent)
	return g
}

// Context ends when the group stops. Work that can take long must watch it.
func (g *Group) Context() context.Context { return g.ctx }

// Stopped reports whether the group's context has ended.
func (g *Group) Stopped() bool { return g.ctx.Err() != nil }

// Running counts the goroutines that have not returned.
func (g *Group) Running() int { return int(g.running.Load()) }

// Go runs work on a new goroutine. If the group has stopped, it does nothing and reports false.
func (g *Group) Go(work func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Stopped() {
		return false
	}
	g.running.Add(1)
	g.done.Add(1)
	go func() {
		defer g.done.Done()
		defer g.running.Add(-1)
		work()
	}()
	return true
}

// Every runs chore until the group stops, with a pause of interval before each run.
func (g *Group) Every(interval time.Duration, chore func(context.Context)) {
	g.Go(func() {
		for Sleep(g.ctx, interval) == nil {
			chore(g.ctx)
		}
	})
}

// Stop ends the group's context without waiting, so the group's own goroutines may call it.
func (g *Group) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel()
}

// Close stops the group and waits for its goroutines. It may be called again, but not by one of them.
func (g *Group) Close() {
	g.Stop()
	g.done.Wait()
}

// Sleep waits for the duration. It returns the context's error if that ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err()
}
