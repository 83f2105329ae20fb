package exec

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/sorter"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/query/vector"
)

// selectedRows is the most rows of a stack that are passed on as one batch.
const selectedRows = 8192

func (r *Run) sort(ctx context.Context, n *plan.Node, out sink) error {
	if input := n.Inputs[0]; sorter.IsTop(n) {
		return r.top(ctx, n, out, func(into sink) error {
			if input.Op != plan.Scan || isSerial(input) {
				return r.produce(ctx, input, into)
			}
			top := *n
			top.Offset = 0
			top.Carries = input.Carries // this node sorts the rows again, so it needs the columns of their keys
			return r.gather(ctx, &top, input, into, nil)
		})
	}
	return r.sortAll(ctx, n, nil, out, func(stack *vector.Stack, rows []int32) error {
		feeder, count := newFeeder(ctx, out()), int64(len(rows))
		for some := range slices.Chunk(rows[min(n.Offset, count):min(n.Limit, count)], selectedRows) {
			if err := r.job.Run(func() error { return feeder.feed(vector.Selection{Stack: stack, Rows: some}, len(some), nil) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// sorting is a Sort of all its rows at work.
type sorting struct {
	run   *Run
	node  *plan.Node
	exprs []*expr.Expr // that its batches hold
	disk  overflow

	mu      sync.Mutex
	batches []*vector.Batch
	memory  holding
	full    bool // it spills each batch as it comes
}

// sortAll gives sorted all the rows, with the values of some more expressions, and their order. If they do not fit in memory
// it gives them to out instead.
func (r *Run) sortAll(ctx context.Context, n *plan.Node, more []*expr.Expr, out sink, sorted func(*vector.Stack, []int32) error) error {
	s := &sorting{run: r, node: n, exprs: expr.Distinct(n.Carries, expr.Exprs(n.Order), more), disk: overflow{run: r}, memory: holding{budget: &r.memory}}
	defer s.disk.close()
	defer s.memory.release()
	err := r.produce(ctx, n.Inputs[0], func() vector.Consumer {
		return func(f *vector.Frame, mask column.Bitmap) error { return s.add(ctx, f, mask) }
	})
	switch {
	case err != nil:
		return err
	case s.full:
		return r.yieldSpilled(ctx, n, s.disk.sorter, out)
	}
	stack := vector.NewStack(s.exprs, s.batches, 0)
	rows, err := sorter.Order(stack, n.Order, r.spread(ctx))
	if err != nil {
		return err
	}
	return sorted(stack, rows)
}

func (s *sorting) add(ctx context.Context, f *vector.Frame, mask column.Bitmap) error {
	b, failure := f.HoldComputed(s.exprs, mask)
	if err := s.run.Raise(s.node.Inputs[0].Identity, f, failure); err != nil {
		return err
	}
	for _, b := range s.hold(b) {
		for key, columns := range sorter.Encode(s.node, b) {
			if err := spill.Add(ctx, s.disk.get(), key, columns); err != nil {
				return err
			}
		}
	}
	return nil
}

// hold takes a batch, and returns those that must be spilled.
func (s *sorting) hold(b *vector.Batch) (spilled []*vector.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = append(s.batches, b)
	bytes := s.memory.bytes + 2*b.Bytes + int64(b.Rows)*sorter.RowBytes // a stack copies its columns once more
	if s.full = s.full || !s.memory.fits(bytes) || bytes > vector.MaxStackBytes; s.full {
		spilled, s.batches = s.batches, nil
		s.memory.release()
	}
	return spilled
}

func (r *Run) yieldSpilled(ctx context.Context, n *plan.Node, disk *spill.Sorter, out sink) error {
	r.noteSpill(n)
	c := disk.Sorted(ctx)
	err := r.yieldRecords(ctx, n, out, func(yield func(string) bool) {
		for c.Valid() && yield(c.Value()) {
			c.Next()
		}
	})
	if err != nil {
		return err
	}
	return c.Err()
}

// yieldRecords passes on the first of a Sort's encoded rows, from its offset up to its limit.
func (r *Run) yieldRecords(ctx context.Context, n *plan.Node, out sink, encoded iter.Seq[string]) error {
	const batchRows, batchBytes = 1024, 1 << 20
	feeder, skip, left := newFeeder(ctx, out()), n.Offset, n.Limit
	return r.job.Run(func() error {
		var rows []string
		bytes := 0
		for row := range encoded {
			if left--; left < 0 {
				break
			}
			if skip--; skip >= 0 {
				continue
			}
			if rows, bytes = append(rows, row), bytes+len(row); len(rows) == batchRows || bytes >= batchBytes {
				if err := feeder.feed(sorter.Decode(n, rows), len(rows), nil); err != nil {
					return err
				}
				rows, bytes = rows[:0], 0
				r.job.Yield()
			}
		}
		if len(rows) == 0 {
			return nil
		}
		return feeder.feed(sorter.Decode(n, rows), len(rows), nil)
	})
}
