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

	mu    sync.Mutex
	ctx   context.Context
	end   context.CancelCauseFunc
	depth int // of calls of do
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
	if r.depth > 0 {
		r.end(cause)
	}
}

// enter adds to the depth of work, and returns the context for it.
func (r *running) enter(levels int) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.depth == 0 && r.ctx.Err() != nil {
		r.ctx, r.end = context.WithCancelCause(r.parent)
	}
	r.depth += levels
	return r.ctx
}

// do runs a statement, or describes one. The work may call do again.
func (r *running) do(timeout time.Duration, work func(context.Context) error) error {
	ctx := r.enter(1)
	defer r.enter(-1)
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() {
			r.cancel(model.ErrDeadlineExceeded.Errorf("the statement ran for its limit of %s (statement_timeout)", timeout))
		}).Stop()
	}
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchConnection cancels the statement if the client hangs up. Until stop, nothing may read from the connection, and afterwards
// the last message's body is not valid.
func (r *running) watchConnection() (stop func()) {
	r.conn.readUntil(time.Time{})
	r.watch.Reset(watchAfter)
	return func() {
		if !r.watch.Stop() {
			r.conn.readUntil(longAgo)
			<-r.watched
		}
	}
}
