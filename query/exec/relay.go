package exec

import (
	"context"
	"sync"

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

// mostEmptyJobs is how far jobs may get ahead of the consumer while they yield no rows, as under a selective filter.
const mostEmptyJobs = 64

// relaying is the state of one relay.
type relaying struct {
	run          *Run
	count, width int
	outputs      chan *output // in the order of the jobs

	mu      sync.Mutex
	room    sync.Cond
	next    int   // job
	pending int   // jobs that have begun, and whose rows have not all been passed on
	copied  int64 // the bytes of the batches on their way
}

type output struct {
	batches chan *vector.Batch
	err     error // set before batches is closed
}

// relay does jobs on other goroutines, and passes on copies of some of their columns on this one, job after job. It
// reads ahead only while memory is plentiful.
func (r *Run) relay(ctx context.Context, columns []*expr.Expr, count, width int, out sink, do job) error {
	s := &relaying{run: r, count: count, width: width, outputs: make(chan *output, min(count, max(width, mostEmptyJobs)))}
	s.room.L = &s.mu
	feeder := newFeeder(ctx, out())
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		s.change(func() { s.next = count })
		running.Wait()
		r.memory.shared.Add(-s.copied)
	}()
	for range min(count, width) {
		running.Go(func() { s.work(ctx, columns, do) })
	}
	for range count {
		o := <-s.outputs
		for b := range o.batches {
			if err := r.push(feeder, b); err != nil {
				return err
			}
			s.hold(-b.Bytes)
		}
		if o.err != nil {
			return o.err
		}
		s.change(func() { s.pending-- })
	}
	return nil
}

func (s *relaying) change(step func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step()
	s.room.Broadcast()
}

func (s *relaying) hold(bytes int64) {
	s.run.memory.shared.Add(bytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copied += bytes
}

func (s *relaying) work(ctx context.Context, columns []*expr.Expr, do job) {
	for i, o := s.begin(); o != nil; i, o = s.begin() {
		send := holder(columns, func(b *vector.Batch) error {
			b.Bytes++ // so that a batch with no columns counts too
			s.hold(b.Bytes)
			return s.run.send(ctx, o.batches, b)
		})
		o.err = guarded(func() error { return do(ctx, i, func() vector.Consumer { return send }) })
		if close(o.batches); o.err != nil {
			s.change(func() { s.next = s.count })
		}
	}
}

func (s *relaying) mayReadAhead() bool {
	return s.run.memory.plentiful() && (s.pending < s.width || (s.copied == 0 && s.pending < mostEmptyJobs))
}

// begin waits until the next job may start. It returns nil if there is none.
func (s *relaying) begin() (i int, o *output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.next < s.count && s.pending > 0 && !s.mayReadAhead() {
		s.room.Wait()
	}
	if s.next == s.count {
		return 0, nil
	}
	i, o = s.next, &output{batches: make(chan *vector.Batch, bufferedBatches)}
	s.next, s.pending = i+1, s.pending+1
	s.outputs <- o
	return i, o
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
		b := f.Hold(columns, mask.Rows())
		if f.Err() != nil {
			return f.Err()
		}
		return take(b)
	}
}
