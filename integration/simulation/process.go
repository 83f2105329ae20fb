package simulation

import (
	"context"
	"errors"
	"slices"
	"time"
)

// epoch is the time at which every run starts.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// process is the task.Scheduler of one start of one node. Its threads are woken only by its own steps, so another process
// reaches it through after.
type process struct {
	loop        *loop
	waiting     []*waiter
	pausedUntil time.Duration
	maxIOTime   time.Duration
	steps       int
	afterStep   func() // may be nil
}

// waiter is a thread that is blocked on a channel or a context, or until a time.
type waiter struct {
	thread      *thread
	ready, done <-chan struct{}
	woken       bool
	received    bool // from ready
}

const (
	usualIOTime    = 2 * time.Millisecond
	maxWakeupDelay = 100 * time.Microsecond
)

func (l *loop) newProcess() *process { return &process{loop: l, maxIOTime: usualIOTime} }

// after runs a step in this process, which must not block.
func (p *process) after(delay time.Duration, step func()) { p.loop.schedule(p.loop.now+delay, p, step) }

func (p *process) resumeSoon(t *thread) { p.after(between(p.loop.random, 0, maxWakeupDelay), t.resume) }

// endStep wakes the threads that the last step has unblocked.
func (p *process) endStep() {
	if p.steps++; p.afterStep != nil {
		p.afterStep()
	}
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		if !w.woken && w.unblocked() {
			w.woken = true
			p.resumeSoon(w.thread)
		}
		return w.woken
	})
}

func (w *waiter) unblocked() bool {
	w.received = receive(w.ready)
	return w.received || receive(w.done)
}

func receive(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (p *process) Now() time.Time { return epoch.Add(p.loop.now) }
func (p *process) IntN(n int) int { return p.loop.random.IntN(n) }
func (p *process) Go(work func()) { p.resumeSoon(p.loop.newThread(work)) }
func (p *process) Yield()         {} // a thread is always woken late

func (p *process) Interleave() {
	t := p.loop.current
	p.after(between(p.loop.random, 0, p.maxIOTime), t.resume)
	t.suspend()
}

func (p *process) Wait(ctx context.Context, ready <-chan struct{}) error {
	w := &waiter{thread: p.loop.current, ready: ready, done: ctx.Done()}
	if !w.unblocked() {
		p.waiting = append(p.waiting, w)
		w.thread.suspend()
	}
	if w.received {
		return nil
	}
	return ctx.Err()
}

func (p *process) Sleep(ctx context.Context, duration time.Duration) error {
	w := &waiter{thread: p.loop.current, done: ctx.Done()}
	p.waiting = append(p.waiting, w)
	p.after(max(duration, 0), func() {
		if !w.woken {
			w.woken = true
			w.thread.resume()
		}
	})
	w.thread.suspend()
	return ctx.Err()
}

func (p *process) WithTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	p.after(timeout, func() { cancel(context.DeadlineExceeded) })
	deadline := p.Now().Add(timeout)
	if sooner, limited := parent.Deadline(); limited && sooner.Before(deadline) {
		deadline = sooner
	}
	return timeoutContext{Context: ctx, deadline: deadline}, func() { cancel(nil) }
}

// timeoutContext has a deadline on the simulation's clock.
type timeoutContext struct {
	context.Context
	deadline time.Time
}

func (c timeoutContext) Deadline() (time.Time, bool) { return c.deadline, true }

func (c timeoutContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}
