package query

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/tartandb/tartan/model"
)

// regionsAtOnce is how many regions a query visits together when their order does not matter. Most wait on the network.
const regionsAtOnce = 16

// cores has a place for each morsel that may be worked on at once, so that many queries take turns and leave the
// scheduler's queues short for gets and for Raft. Nobody waits for a client while holding one.
type cores chan struct{}

func (c cores) acquire() { c <- struct{}{} }
func (c cores) release() { <-c }

// without runs a step that may wait, on behalf of a caller that holds a core.
func (c cores) without(step func() error) error {
	c.release()
	defer c.acquire()
	return step()
}

// guarded turns a panic into an error, so that one query cannot take down the node.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = bug(cause)
		}
	}()
	return work()
}

func bug(cause any) error {
	slog.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
	return model.ErrInternal.Errorf("the query hit a bug: %v", cause)
}

// emitter takes encoded rows.
type emitter func(rows string) error

// inOrder does jobs 0 to count-1, up to width of them at once, and passes on what they emit as if they had run one by
// one. The first runs alone, since under a LIMIT it is often enough.
func inOrder(ctx context.Context, count, width int, emit emitter, job func(ctx context.Context, i int, emit emitter) error) error {
	const bufferedParts = 4
	if count == 0 {
		return nil
	}
	if err := job(ctx, 0, emit); err != nil || count == 1 {
		return err
	}
	type output struct {
		parts chan string
		err   error // set before parts is closed
	}
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer running.Wait()
	defer cancel()
	var queue []*output
	for next := 1; next < count || len(queue) > 0; queue = queue[1:] {
		for ; next < count && len(queue) < width; next++ {
			i, out := next, &output{parts: make(chan string, bufferedParts)}
			queue = append(queue, out)
			running.Go(func() {
				defer close(out.parts)
				out.err = guarded(func() error { return job(ctx, i, sendTo(ctx, out.parts)) })
			})
		}
		for rows := range queue[0].parts {
			if err := emit(rows); err != nil {
				return err
			}
		}
		if err := queue[0].err; err != nil {
			return err
		}
	}
	return nil
}

func sendTo(ctx context.Context, parts chan<- string) emitter {
	return func(rows string) error {
		select {
		case parts <- rows:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
