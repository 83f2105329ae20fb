package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/tartandb/tartan/model"
)

// watchAfter is how long a statement runs before its connection is watched, which takes a goroutine.
const watchAfter = time.Second

// running ends the statement that a session is running: when the client asks, when it hangs up, and at statement_timeout.
// Statements share one context until it has been canceled, since a portal's query outlives the message that starts it.
type running struct {
	parent  context.Context
	conn    *conn
	watch   *time.Timer
	watched chan struct{}

	mu     sync.Mutex
	ctx    context.Context
	end    context.CancelCauseFunc
	active bool
}

func newRunning(parent context.Context, c *conn) *running {
	r := &running{parent: parent, conn: c, watched: make(chan struct{})}
	r.ctx, r.end = context.WithCancelCause(parent)
	r.watch = time.AfterFunc(time.Hour, func() {
		if c.awaitHangUp() {
			r.cancel(model.ErrCanceled.Errorf("%w", errHungUp))
		}
		r.watched <- struct{}{}
	})
	r.watch.Stop()
	return r
}

// cancel does nothing between statements. Any goroutine may call it.
func (r *running) cancel(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active {
		r.end(cause)
	}
}

func (r *running) setActive(active bool) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active = active; r.ctx.Err() != nil {
		r.ctx, r.end = context.WithCancelCause(r.parent)
	}
	return r.ctx
}

// do runs a statement, which must not read from the connection. The last message's body is not valid afterwards.
func (r *running) do(timeout time.Duration, work func(context.Context) error) error {
	ctx := r.setActive(true)
	defer r.setActive(false)
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() {
			r.cancel(model.ErrDeadlineExceeded.Errorf("the statement ran for its limit of %s (statement_timeout)", timeout))
		}).Stop()
	}
	r.conn.readUntil(time.Time{})
	r.watch.Reset(watchAfter)
	defer func() {
		if !r.watch.Stop() {
			r.conn.readUntil(longAgo)
			<-r.watched
		}
	}()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
