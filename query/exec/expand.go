package exec

import (
	"context"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// expand repeats each row of its input, in order.
func (r *Run) expand(ctx context.Context, n *plan.Node, out sink) error {
	const batchRows = 1024
	feeder, columns := newFeeder(ctx, out()), make([][]value.Value, len(n.Carries))
	rows := 0
	flush := func() error {
		b := &vector.Batch{Rows: rows, Inputs: n.Carries}
		for i, values := range columns {
			b.Columns, columns[i] = append(b.Columns, vector.Listed(values)), nil
		}
		if rows = 0; b.Rows == 0 {
			return nil
		}
		return feeder.feed(b, b.Rows, nil)
	}
	return r.produceInOrder(ctx, n.Inputs[0], func(f *vector.Frame, mask column.Bitmap) error {
		for range f.Each(mask) {
			copies := n.Exprs[0].Eval(f)
			if err := r.Raise(n.Inputs[0].Identity, f, copies); err != nil {
				return err
			}
			for ordinal := range copies.Int() {
				for i, c := range n.Carries {
					v := value.Int(ordinal + 1)
					if c.Index != n.Defines[0].Index {
						v = f.Value(c)
					}
					columns[i] = append(columns[i], v)
				}
				if rows++; rows < batchRows {
					continue
				}
				if err := flush(); err != nil {
					return err
				}
				if err := r.Wait(ctx.Err); err != nil { // a long series must not keep the core
					return err
				}
			}
		}
		if err := f.Err(); err != nil {
			return err
		}
		return flush()
	})
}
