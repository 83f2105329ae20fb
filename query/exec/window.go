package exec

import (
	"context"
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/query/window"
)

const onePartition = "one partition of a window"

// windowing is a Window at work. If the Sort under it fits in memory, the cores share its partitions. Otherwise it holds rows
// as they come, until their partition is complete.
type windowing struct {
	run     *Run
	node    *plan.Node
	exprs   []*expr.Expr
	feeders *shares[*feeder]

	batches []*vector.Batch
	bytes   int64
	keys    []value.Value // of the last partition in batches
	memory  holding
}

func (r *Run) window(ctx context.Context, n *plan.Node, out sink) (err error) {
	w := &windowing{run: r, node: n, exprs: window.Needs(n), feeders: feeders(ctx, out), memory: holding{budget: &r.memory}}
	defer w.memory.release()
	add := func(f *vector.Frame, mask column.Bitmap) error { return w.add(ctx, f, mask) }
	if input := n.Inputs[0]; input.Op == plan.Sort && input.Limit == plan.NoLimit {
		spilled, done := r.profile(input, func() vector.Consumer { return add })
		err = r.sortAll(ctx, input, w.exprs, spilled, func(stack *vector.Stack, rows []int32) error {
			done()
			r.update(input, func(p *Profile) { p.Rows += int64(len(rows)) })
			stretches := window.Cut(n, stack, rows, selectedRows)
			return r.inTurns(ctx, len(stretches), func(ctx context.Context, i int) error { return w.compute(ctx, stack, stretches[i]) })
		})
	} else {
		err = r.produceInOrder(ctx, input, add)
	}
	if err != nil {
		return err
	}
	return r.job.Run(func() error { return w.flush(ctx) })
}

// add takes rows that come in order.
func (w *windowing) add(ctx context.Context, f *vector.Frame, mask column.Bitmap) error {
	rows := mask.Rows()
	keysAt := func(i int) []value.Value {
		f.Seek(int(rows[i]))
		return expr.Map(w.node.Exprs, func(e *expr.Expr) value.Value { return e.Eval(f).Normalized().Clone() })
	}
	if last := keysAt(len(rows) - 1); !slices.Equal(last, w.keys) {
		start := int(rows[sort.Search(len(rows), func(i int) bool { return slices.Equal(keysAt(i), last) })])
		earlier := f.Clone(mask)
		earlier.ClearRange(start, f.Rows())
		mask.ClearRange(0, start)
		if err := w.hold(f, earlier); err != nil {
			return err
		}
		if err := w.flush(ctx); err != nil {
			return err
		}
		w.keys = last
	}
	if err := w.hold(f, mask); err != nil {
		return err
	}
	if w.bytes > vector.MaxStackBytes {
		return w.run.tooLarge(onePartition)
	}
	return w.run.require(ctx, &w.memory, w.bytes, onePartition)
}

func (w *windowing) hold(f *vector.Frame, mask column.Bitmap) error {
	if mask.Empty() {
		return nil
	}
	b, failure := f.HoldComputed(w.exprs, mask)
	if err := w.run.Raise(w.node.Inputs[0].Identity, f, failure); err != nil {
		return err
	}
	w.batches, w.bytes = append(w.batches, b), w.bytes+2*b.Bytes // a stack copies its columns once more
	return nil
}

// flush computes the batches that are held, whose partitions are complete.
func (w *windowing) flush(ctx context.Context) error {
	if w.batches == nil {
		return nil
	}
	defer w.memory.release()
	stack := vector.NewStack(w.exprs, w.batches, 0)
	rows := make([]int32, stack.Rows)
	for row := range rows {
		rows[row] = int32(row)
	}
	w.batches, w.bytes = nil, 0
	return w.compute(ctx, stack, rows)
}

// compute passes on the rows of some whole partitions. The caller holds a core.
func (w *windowing) compute(ctx context.Context, stack *vector.Stack, rows []int32) error {
	memory := holding{budget: &w.run.memory}
	defer memory.release()
	beyondBatch := int64(max(len(rows)-column.MaxRows, 0))
	if err := w.run.require(ctx, &memory, beyondBatch*window.RowBytes(w.node), onePartition); err != nil {
		return err
	}
	result := window.Compute(w.node, stack, rows, func() bool { return ctx.Err() == nil })
	for first := 0; first < len(rows); first += 2 * selectedRows {
		count := min(2*selectedRows, len(rows)-first)
		if err := w.feeders.use(func(p *feeder) error { return p.feed(result.Part(first, count), count, nil) }); err != nil {
			return err
		}
		w.run.job.Yield()
	}
	return nil
}
