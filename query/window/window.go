// Package window computes window functions over rows that are sorted by partition and then by the window's order.
package window

import (
	"slices"
	"sort"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// Needs returns the expressions that a stack must hold for a Window.
func Needs(n *plan.Node) []*expr.Expr {
	passed := slices.DeleteFunc(slices.Clone(n.Carries), func(e *expr.Expr) bool { return n.Position(e.Index) >= 0 })
	return expr.Distinct(passed, slices.DeleteFunc(n.OwnExprs(), func(e *expr.Expr) bool { return e.Op == expr.Const && !e.Failed() }))
}

// RowBytes is about the memory that Compute needs for each row.
func RowBytes(n *plan.Node) int64 {
	bytes := int64(24)
	for _, call := range n.Calls {
		if bytes += 8; call.Function == plan.Folded {
			bytes += 56
		}
	}
	return bytes
}

// Cut divides sorted rows into stretches of whole partitions, each but the last with at least so many rows.
func Cut(n *plan.Node, stack *vector.Stack, rows []int32, least int) (stretches [][]int32) {
	for len(rows) > least {
		end := least + sort.Search(len(rows)-least, func(i int) bool {
			return slices.ContainsFunc(n.Exprs, func(e *expr.Expr) bool {
				c, kind := columnOf(stack, e), e.Type.Kind()
				return c.Value(kind, int(rows[least-1])).Compare(c.Value(kind, int(rows[least+i]))) != 0
			})
		})
		stretches, rows = append(stretches, rows[:end]), rows[end:]
	}
	if len(rows) > 0 {
		stretches = append(stretches, rows)
	}
	return stretches
}

// Result is a stretch with the columns of a Window's calls.
type Result struct {
	node *plan.Node
	vector.Selection
	calls []results
	first int // of the stretch's rows, the first of the selection
}

// results returns a call's column for some neighbouring rows of a stretch.
type results func(first, count int) vector.Column

// Compute takes the sorted rows of some whole partitions. It may stop early once goOn reports false.
func Compute(n *plan.Node, stack *vector.Stack, rows []int32, goOn func() bool) Result {
	s := newStretch(n, stack, rows, goOn)
	r := Result{node: n, Selection: vector.Selection{Stack: stack, Rows: rows}}
	for i := range n.Calls {
		r.calls = append(r.calls, s.compute(&n.Calls[i]))
	}
	return r
}

// Part returns some of the rows, as a vector.Source.
func (r Result) Part(first, count int) Result {
	r.first, r.Rows = first, r.Rows[first:first+count]
	return r
}

// Column implements vector.Source.
func (r Result) Column(index int) (vector.Column, error) {
	if call := r.node.Position(index); call >= 0 {
		return r.calls[call](r.first, len(r.Rows)), nil
	}
	return r.Selection.Column(index)
}
