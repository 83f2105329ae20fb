package query

import (
	"context"
	"time"

	"github.com/tartandb/tartan/model"
)

// timeLimit cancels a query that has had its time. The time that its caller takes over the result does not count.
type timeLimit struct {
	timer *time.Timer // nil if there is no limit
	ends  time.Time
}

// start returns a context that ends at the limit. A caller's own deadline takes the place of the limit.
func (l *timeLimit) start(ctx context.Context, limit time.Duration) (_ context.Context, stop func()) {
	_, hasDeadline := ctx.Deadline()
	ctx, cancel := context.WithCancelCause(ctx)
	if hasDeadline {
		return ctx, func() { cancel(nil) }
	}
	l.ends = time.Now().Add(limit)
	l.timer = time.AfterFunc(limit, func() {
		cancel(model.ErrDeadlineExceeded.Errorf("the query ran for its limit of %s (--request-timeout)", limit))
	})
	return ctx, func() {
		l.timer.Stop()
		cancel(nil)
	}
}

// pause stops the clock until the returned function is called.
func (l *timeLimit) pause() (resume func()) {
	if l.timer == nil || !l.timer.Stop() {
		return func() {}
	}
	left := time.Until(l.ends)
	return func() {
		l.ends = time.Now().Add(left)
		l.timer.Reset(left)
	}
}
