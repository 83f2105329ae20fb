package exec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/vector"
)

// bufferedBatches is how far a job may get ahead of the consumer of its rows.
const bufferedBatches = 2

// job is one of several sources of rows.
type job func(ctx context.Context, i int, out sink) error

// inOrder does jobs 0 to count-1, up to width of them at once, and passes on their rows as if they had run one by one. The
// first runs alone, since under a LIMIT it is often enough. Each must yield its own rows in order, on its own goroutine.
func (r *Run) inOrder(ctx context.Context, columns []*expr.Expr, count, width int, out sink, do job) error {
	if count == 0 {
		return nil
	}
	if err := do(ctx, 0, out); err != nil || count == 1 {
		return err
	}
	return r.relay(ctx, columns, count-1, width, out, func(ctx context.Context, i int, out sink) error { return do(ctx, i+1, out) })
}

// relay does jobs on other goroutines, and passes on copies of some of their columns on this one, job after job. It
// reads ahead only while memory is plentiful.
func (r *Run) relay(ctx context.Context, columns []*expr.Expr, count, width int, out sink, do job) error {
	type output struct {
		batches chan *vector.Batch
		err     error // set before batches is closed
	}
	feeder := newFeeder(ctx, out())
	var running sync.WaitGroup
	var copied atomic.Int64 // the bytes of the batches on their way
	hold := func(bytes int64) {
		copied.Add(bytes)
		r.memory.shared.Add(bytes)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() { hold(-copied.Load()) }()
	defer running.Wait()
	defer cancel()
	var queue []*output
	for next := 0; next < count || len(queue) > 0; queue = queue[1:] {
		for ; next < count && len(queue) < width && (len(queue) == 0 || r.memory.plentiful()); next++ {
			i, o := next, &output{batches: make(chan *vector.Batch, bufferedBatches)}
			queue = append(queue, o)
			send := holder(columns, func(b *vector.Batch) error {
				hold(b.Bytes)
				return r.send(ctx, o.batches, b)
			})
			running.Go(func() {
				defer close(o.batches)
				o.err = guarded(func() error { return do(ctx, i, func() vector.Consumer { return send }) })
			})
		}
		for b := range queue[0].batches {
			if err := r.push(feeder, b); err != nil {
				return err
			}
			hold(-b.Bytes)
		}
		if err := queue[0].err; err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) send(ctx context.Context, batches chan<- *vector.Batch, b *vector.Batch) error {
	return r.job.Wait(func() error {
		select {
		case batches <- b:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// holder returns a consumer that copies some columns of its rows. It has no state of its own.
func holder(columns []*expr.Expr, take func(*vector.Batch) error) vector.Consumer {
	return func(f *vector.Frame, mask column.Bitmap) error {
		b := f.Hold(columns, mask.AppendRows(nil, 0, f.Rows()))
		if f.Err() != nil {
			return f.Err()
		}
		return take(b)
	}
}
