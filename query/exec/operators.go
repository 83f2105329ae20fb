package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// filter passes on the rows for which all conditions hold. Before it raises a failure it passes on the rows that come
// first, so a LIMIT that they reach hides the failure however the rows are cut into batches.
func (r *Run) filter(identity, conditions []*expr.Expr, backwards bool, next vector.Consumer) vector.Consumer {
	if len(conditions) == 0 {
		return next
	}
	return func(f *vector.Frame, mask column.Bitmap) error {
		return r.keep(identity, conditions, backwards, f, mask, next)
	}
}

func (r *Run) keep(identity, conditions []*expr.Expr, backwards bool, f *vector.Frame, mask column.Bitmap, next vector.Consumer) error {
	failed := f.FilterAll(conditions, mask)
	var failure error
	if failed != nil {
		rows := failed.Rows()
		row := int(rows[0])
		if backwards {
			row = int(rows[len(rows)-1])
			mask.ClearRange(0, row)
		} else {
			mask.ClearRange(row, f.Rows())
		}
		f.Seek(row)
		failure = r.Raise(identity, f, expr.Connect(expr.All, value.Span{}, conditions...).Eval(f))
	}
	if f.Err() == nil && !mask.Empty() {
		if err := next(f, mask); err != nil {
			return err
		}
	}
	return failure
}

// projection is the rows of a frame with some more columns, each of which is computed when it is first read.
type projection struct {
	run   *Run
	node  *plan.Node
	input *plan.Node
	exprs []*expr.Expr
	frame *vector.Frame
	mask  column.Bitmap
}

func (p *projection) Column(index int) (vector.Column, error) {
	position := p.node.Position(index)
	if position < 0 {
		return p.frame.Column(index), p.frame.Err()
	}
	c, failure := p.frame.Compute(p.exprs[position], p.mask)
	return c, p.run.Raise(p.input.Identity, p.frame, failure)
}

func (p *projection) Stats(index int) *column.Stats {
	if p.node.Position(index) >= 0 {
		return nil
	}
	return p.frame.Stats(index)
}

func (r *Run) project(n, input *plan.Node, exprs []*expr.Expr, next vector.Consumer) vector.Consumer {
	p, feeder := &projection{run: r, node: n, input: input, exprs: exprs}, &feeder{consume: next}
	return func(f *vector.Frame, mask column.Bitmap) error {
		p.frame, p.mask, feeder.frame.Canceled = f, f.Clone(mask), f.Canceled
		return feeder.feed(p, f.Rows(), mask)
	}
}

func (r *Run) union(ctx context.Context, n *plan.Node, out sink) error {
	for i, input := range n.Inputs {
		if err := r.produce(ctx, input, func() vector.Consumer { return r.project(n, input, n.Rows[i], out()) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) values(ctx context.Context, n *plan.Node, out sink) error {
	const batchRows = 4096
	feeder, row := newFeeder(ctx, out()), &vector.Frame{}
	for rows := range slices.Chunk(n.Rows, batchRows) {
		b := &vector.Batch{Rows: len(rows), Inputs: n.Defines}
		for i := range n.Defines {
			values := expr.Map(rows, func(exprs []*expr.Expr) value.Value { return exprs[i].Value })
			if at := slices.IndexFunc(values, value.Value.Failed); at >= 0 {
				return r.Raise(nil, row, values[at])
			}
			b.Columns = append(b.Columns, vector.Listed(values))
		}
		if err := r.push(feeder, b); err != nil {
			return err
		}
	}
	return nil
}

// limiter passes on some rows after skipping others, and then returns enough.
func limiter(skip, left int64, enough error, next vector.Consumer) vector.Consumer {
	return func(f *vector.Frame, mask column.Bitmap) error {
		if count := int64(mask.Count()); skip == 0 && count <= left {
			left -= count
		} else {
			for row := range mask.All() {
				switch {
				case skip > 0:
					skip--
					mask.Clear(row)
				case left > 0:
					left--
				default:
					mask.Clear(row)
				}
			}
		}
		if !mask.Empty() {
			if err := next(f, mask); err != nil {
				return err
			}
		}
		if left == 0 {
			return enough
		}
		return nil
	}
}

func (r *Run) limit(ctx context.Context, n *plan.Node, out sink) error {
	if n.Limit == 0 {
		return nil
	}
	enough, input, skip := errEnough(), n.Inputs[0], n.Offset
	if input.Op == plan.Sort { // it can skip rows without decoding them
		input = input.With(input.Inputs...)
		input.Offset, skip = skip, 0
	}
	return unless(enough, r.produceInOrder(ctx, input, limiter(skip, n.Limit, enough, out())))
}

func unless(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
