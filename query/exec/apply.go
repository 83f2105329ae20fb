package exec

import (
	"cmp"
	"context"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/join"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// application runs the subquery of an Apply for the rows of its input, and is the source of the rows that it yields.
type application struct {
	run    *Run
	node   *plan.Node
	known  map[string][]value.Value // by the encoded outer values
	memory holding

	frame   *vector.Frame
	results [][]value.Value // by row
}

func (r *Run) apply(ctx context.Context, n *plan.Node, out sink) error {
	a := &application{run: r, node: n, known: map[string][]value.Value{}, memory: holding{budget: &r.memory}}
	defer a.memory.release()
	feeder := newFeeder(ctx, out())
	return r.produceInOrder(ctx, n.Inputs[0], func(f *vector.Frame, mask column.Bitmap) error {
		const rowsAtOnce = 64 // a LIMIT above may need few, and each is costly
		a.frame, a.results = f, make([][]value.Value, f.Rows())
		for !mask.Empty() {
			some, count := f.NewSet(), 0
			for row := range f.Each(mask) {
				if err := a.compute(ctx, row); err != nil {
					return err
				}
				some.Set(row)
				if count++; count == rowsAtOnce {
					break
				}
			}
			mask.AndNot(some)
			if err := f.Err(); err != nil {
				return err
			}
			if err := feeder.feed(a, f.Rows(), some); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *application) compute(ctx context.Context, row int) (err error) {
	var key []byte
	outer := expr.Map(a.node.Outer, func(e *expr.Expr) *expr.Expr {
		v := e.Eval(a.frame)
		key = v.Append(key)
		return expr.Constant(e.Type, v, e.Span)
	})
	if a.results[row] = a.known[string(key)]; a.results[row] != nil {
		return nil
	}
	err = cmp.Or(a.frame.Err(), a.run.Wait(func() error {
		a.results[row], err = a.answer(ctx, outer)
		return err
	}))
	bytes := a.memory.bytes + int64(len(key)+64)
	for _, v := range a.results[row] {
		bytes += int64(v.Size())
	}
	if a.known[string(key)] = a.results[row]; !a.memory.fits(bytes) {
		clear(a.known)
		a.memory.release()
	}
	return err
}

// answer runs the subquery with constants in place of the outer columns.
func (a *application) answer(ctx context.Context, outer []*expr.Expr) ([]value.Value, error) {
	substitute := func(e *expr.Expr) *expr.Expr { return e.Substitute(a.node.Outer, outer) }
	exprs := expr.Map(a.node.Exprs, substitute)
	n, err := a.run.Optimize(ctx, a.node.Subquery.Rewrite(substitute), exprs)
	if err != nil {
		return nil, err
	}
	results, found := make([]value.Value, len(exprs)), false
	return results, a.run.produceInOrder(ctx, n, func(f *vector.Frame, mask column.Bitmap) error {
		for range f.Each(mask) {
			if found {
				return a.run.Raise(nil, f, value.Failure(join.TooManyRows).At(a.node.Span))
			}
			found = true
			for i, e := range exprs {
				if results[i] = e.Eval(f).Clone(); results[i].Failed() {
					return a.run.Raise(n.Identity, f, results[i])
				}
			}
		}
		return nil
	})
}

func (a *application) Column(index int) (vector.Column, error) {
	position := a.node.Position(index)
	if position < 0 {
		return a.frame.Column(index), a.frame.Err()
	}
	return vector.Column{At: func(row int) value.Value {
		if a.results[row] == nil {
			return value.Null
		}
		return a.results[row][position]
	}}, nil
}

func (*application) Stats(int) *column.Stats { return nil }
