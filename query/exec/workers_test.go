package exec

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tartandb/tartan/model"
)

func TestWorkerPoolDoesEachJobOnce(t *testing.T) {
	c := newWorkerPool(3)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for count := range 200 {
				done := make([]int, 2*count)
				err := c.each(t.Context(), 2, 2, func(ctx context.Context, half int) error {
					return c.each(ctx, count, 3, func(_ context.Context, i int) error {
						done[half*count+i]++
						return nil
					})
				})
				for i, times := range done {
					if times != 1 || err != nil {
						t.Errorf("job %d of %d was done %d times: %v", i, len(done), times, err)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestWorkerPoolStopsAtAFailure(t *testing.T) {
	for want, fail := range map[error]func() error{
		model.ErrBusy:     func() error { return model.ErrBusy },
		model.ErrInternal: func() error { panic("a test's own") },
	} {
		var started, ended atomic.Int64
		waiting := make(chan struct{})
		err := newWorkerPool(2).each(t.Context(), 100, 2, func(ctx context.Context, i int) error {
			started.Add(1)
			defer ended.Add(1)
			if i == 0 {
				<-waiting
				return fail()
			}
			close(waiting)
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, want) || started.Load() != 2 || ended.Load() != 2 {
			t.Errorf("got %v, want %v; %d jobs started and %d ended", err, want, started.Load(), ended.Load())
		}
	}
}
