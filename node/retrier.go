package node

import (
	"cmp"
	"context"
	"errors"
	"time"
)

const (
	// patience is how long a request is refused before it fails, if its own deadline is not sooner.
	patience = 10 * time.Second
	maxPause = 40 * time.Millisecond
	// replyMargin is left before a deadline, so that the reason for a failure reaches the caller in time.
	replyMargin = 50 * time.Millisecond
)

// retrier paces the attempts at one request.
type retrier struct {
	patience time.Duration // 0 for the default
	attempts int
	giveUp   time.Time
}

// pause waits before the next attempt, or returns the refusal once time is up.
func (r *retrier) pause(ctx context.Context, refusal error) error {
	if r.attempts == 0 {
		r.giveUp = time.Now().Add(cmp.Or(r.patience, patience))
		if deadline, limited := ctx.Deadline(); limited && deadline.Before(r.giveUp) {
			r.giveUp = deadline.Add(-min(replyMargin, time.Until(deadline)/4))
		}
	}
	wait := min(100*time.Microsecond<<min(r.attempts, 10), maxPause)
	r.attempts++
	if time.Now().Add(wait).After(r.giveUp) {
		return refusal
	}
	err := sleep(ctx, wait)
	if errors.Is(err, context.DeadlineExceeded) {
		return refusal
	}
	return err
}
