package task

import (
	"context"
	"math/rand/v2"
	"runtime"
	"time"
)

// Scheduler is time, chance and concurrency as some code sees them. It travels in a context, as a deadline does. A context
// without one gets the Go runtime's; the simulation supplies one that runs a single task at a time, in an order drawn
// from a seed.
//
// Code can be simulated if it starts goroutines, blocks, and reads the time only through this package, holds no mutex
// while it blocks, and does nothing in the order of a map.
type Scheduler interface {
	// Now is for measuring durations. It is not the wall clock that stamps cells.
	Now() time.Time
	// IntN returns a random number below n.
	IntN(n int) int
	// Go runs work concurrently.
	Go(work func())
	// Yield is runtime.Gosched.
	Yield()
	// Interleave marks a place where code may be held up for long, as by a disk. A simulation runs other tasks there.
	Interleave()
	// Wait receives from ready. It returns the context's error if that ends first.
	Wait(ctx context.Context, ready <-chan struct{}) error
	// Sleep waits for the duration. It returns the context's error if that ends first.
	Sleep(ctx context.Context, duration time.Duration) error
	// WithTimeout is context.WithTimeout.
	WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc)
}

type schedulerKey struct{}

// WithScheduler returns a context whose work runs on a scheduler. A nil one is the Go runtime's.
func WithScheduler(ctx context.Context, scheduler Scheduler) context.Context {
	return context.WithValue(ctx, schedulerKey{}, scheduler)
}

// SchedulerOf returns the scheduler of a context. Code on a hot path asks once, and keeps it.
func SchedulerOf(ctx context.Context) Scheduler {
	if scheduler, found := ctx.Value(schedulerKey{}).(Scheduler); found {
		return scheduler
	}
	return goRuntime{}
}

// Now is the context's Scheduler.Now.
func Now(ctx context.Context) time.Time { return SchedulerOf(ctx).Now() }

// IntN is the context's Scheduler.IntN.
func IntN(ctx context.Context, n int) int { return SchedulerOf(ctx).IntN(n) }

// Wait is the context's Scheduler.Wait.
func Wait(ctx context.Context, ready <-chan struct{}) error { return SchedulerOf(ctx).Wait(ctx, ready) }

// Sleep is the context's Scheduler.Sleep.
func Sleep(ctx context.Context, duration time.Duration) error {
	return SchedulerOf(ctx).Sleep(ctx, duration)
}

// WithTimeout is the context's Scheduler.WithTimeout.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return SchedulerOf(ctx).WithTimeout(ctx, timeout)
}

type goRuntime struct{}

func (goRuntime) Now() time.Time { return time.Now() }
func (goRuntime) IntN(n int) int { return rand.IntN(n) }
func (goRuntime) Go(work func()) { go work() }
func (goRuntime) Yield()         { runtime.Gosched() }
func (goRuntime) Interleave()    {}

func (goRuntime) Wait(ctx context.Context, ready <-chan struct{}) error {
	done := ctx.Done()
	if done == nil { // spares a select
		<-ready
		return nil
	}
	select {
	case <-ready:
		return nil
	case <-done:
		return ctx.Err()
	}
}

func (goRuntime) Sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return ctx.Err()
}

func (goRuntime) WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, timeout)
}
