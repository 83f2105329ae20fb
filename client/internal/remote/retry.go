package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tartandb/tartan/model"
)

const (
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 250 * time.Millisecond
	// maxRetrying keeps every retry well within the time for which a row remembers a write's token.
	maxRetrying = model.TokenLifetime / 3
)

var errUnreachable = errors.New("cannot reach")

// transient reports whether err is a failure that did nothing, and that another attempt may not meet.
func transient(err error) bool {
	code := model.CodeOf(err)
	return code == model.ErrUnavailable || code == model.ErrBusy
}

// outcomeUnknown is the error of a change that was sent and never answered. It keeps only the text of its cause, so
// that errors.Is cannot mistake it for a refusal.
func outcomeUnknown(cause error) error {
	return model.ErrOutcomeUnknown.Errorf("the change may or may not have been made: %v%.0w", cause, errUnreachable)
}

// backoff paces the attempts of one call.
type backoff struct {
	ctx     context.Context
	began   time.Time
	timeout time.Duration
	delay   time.Duration // none before the second attempt, which usually goes to another node
	reason  error         // why the last finished attempt failed
}

func (s *Store) newBackoff(ctx context.Context) backoff {
	timeout := maxRetrying
	if _, bounded := ctx.Deadline(); !bounded || s.retryTimeout <= 0 {
		timeout = min(timeout, s.retryTimeout)
	}
	return backoff{ctx: ctx, began: time.Now(), timeout: timeout}
}

// wait reports, after a pause, whether there is time for another attempt.
func (b *backoff) wait(reason error) bool {
	timeout := b.timeout
	if b.reason == nil && timeout > 0 && errors.Is(reason, errUnreachable) {
		timeout = maxRetrying // noticing that a node has vanished may itself have taken all the time
	}
	b.reason = reason
	select {
	case <-b.ctx.Done():
	case <-time.After(b.delay/2 + rand.N(b.delay/2+1)):
	}
	b.delay = min(max(2*b.delay, firstBackoff), maxBackoff)
	return b.ctx.Err() == nil && time.Since(b.began) < timeout
}

// explain returns the error with which the call gives up. If its context ended, that says both so and what was wrong.
func (b *backoff) explain(err error) error {
	code := model.CodeOf(err)
	switch {
	case b.reason == nil:
		return err
	case code == model.ErrCanceled || code == model.ErrDeadlineExceeded:
		return fmt.Errorf("%w, until %w", b.reason, err)
	case transient(err) && b.ctx.Err() != nil:
		return fmt.Errorf("%w, until %w", err, contextError(b.ctx))
	}
	return err
}

// retry repeats attempt while its failure is transient and there is time.
func (s *Store) retry(ctx context.Context, attempt func() error) error {
	pace := s.newBackoff(ctx)
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if !transient(err) || !pace.wait(err) {
			return pace.explain(err)
		}
	}
}

// contextError gives a code to the error of a context that has ended.
func contextError(ctx context.Context) error {
	return model.CodeOf(ctx.Err()).Errorf("%w", ctx.Err())
}
