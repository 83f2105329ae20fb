package group

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// cutoff drops rows whose groups cannot be among the first few by one key, as in GROUP BY day ORDER BY day DESC LIMIT 7. Once it
// has seen seven days, a row of any earlier day is of no use. Groups past the cutoff may then lack rows, but none is returned.
type cutoff struct {
	node    *plan.Node
	key     int           // among the node's Exprs
	leading []value.Value // its distinct values that come first, in order
	reaches *expr.Expr    // nil until there are enough of them
}

// newCutoff returns nil if every group is wanted.
func newCutoff(n *plan.Node) *cutoff {
	if len(n.Order) == 0 || n.Limit == 0 {
		return nil
	}
	if key := slices.IndexFunc(n.Exprs, n.Order[0].Expr.Equal); key >= 0 {
		return &cutoff{node: n, key: key}
	}
	return nil
}

// narrow returns the rows of mask that may count. It keeps those that may fail, so that no error depends on the order of rows.
func (c *cutoff) narrow(f *vector.Frame, mask column.Bitmap) column.Bitmap {
	if c == nil || c.reaches == nil {
		return mask
	}
	kept := f.Clone(mask)
	kept.Or(f.Filter(c.reaches, kept))
	keepOdd := func(e *expr.Expr) {
		if e != nil && e.Fallible {
			kept.Or(f.Presence(e, mask).Odd)
		}
	}
	for _, key := range c.node.Exprs {
		keepOdd(key)
	}
	for _, a := range c.node.Aggregates {
		keepOdd(a.Arg)
		keepOdd(a.Meaning)
	}
	kept.And(mask)
	return kept
}

// note takes the keys of the groups from one on.
func (c *cutoff) note(x *index, first int) {
	if c == nil {
		return
	}
	order, limit, moved := c.node.Order[0], int(c.node.Limit), false
	compare := value.Value.Compare
	if order.Descending {
		compare = func(a, b value.Value) int { return b.Compare(a) }
	}
	for group := first; group < x.table.count; group++ {
		v := x.dictionary.valueOf(order.Expr.Type, x.table.tuple(group)[c.key])
		if v.IsNull() || (len(c.leading) == limit && compare(v, c.leading[limit-1]) >= 0) {
			continue
		}
		if at, found := slices.BinarySearchFunc(c.leading, v, compare); !found {
			c.leading, moved = slices.Insert(c.leading[:min(len(c.leading), limit-1)], at, v), true
		}
	}
	if moved && len(c.leading) == limit {
		c.reaches = expr.Reaches(c.node.Order, c.leading[limit-1:])
	}
}
