// Package retry paces the attempts at a request that keeps being refused.
package retry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/internal/task"
)

const (
	// defaultPatience is how long a request is refused before it fails, if its own deadline is not sooner.
	defaultPatience = 10 * time.Second
	firstPause      = 100 * time.Microsecond
	maxPause        = 40 * time.Millisecond
	// replyMargin is left before a deadline, so that the reason for a failure reaches the caller in time.
	replyMargin = 50 * time.Millisecond
)

// Backoff doubles the pause between the attempts at one request. The zero value is ready to use.
type Backoff struct {
	Patience time.Duration // how long to keep trying; 0 is ten seconds

	pauses int
	giveUp time.Time
}

// Pauses counts the calls of Pause.
func (b *Backoff) Pauses() int { return b.pauses }

// Pause waits before the next attempt. Once time is up it returns refusal instead, which tells the caller more than a
// deadline would.
func (b *Backoff) Pause(ctx context.Context, refusal error) error {
	now := task.Now(ctx)
	if b.pauses == 0 {
		b.giveUp = now.Add(cmp.Or(b.Patience, defaultPatience))
		if deadline, limited := ctx.Deadline(); limited && deadline.Before(b.giveUp) {
			b.giveUp = deadline.Add(-min(replyMargin, deadline.Sub(now)/4))
		}
	}
	wait := min(firstPause<<min(b.pauses, 10), maxPause)
	b.pauses++
	if now.Add(wait).After(b.giveUp) {
		return refusal
	}
	err := task.Sleep(ctx, wait)
	if errors.Is(err, context.DeadlineExceeded) {
		return refusal
	}
	return err
}
