package bind

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
)

// pipeline is the rows of a SELECT, as far as they have been built, and the subqueries that are still to be joined to them.
type pipeline struct {
	*binder
	node       *plan.Node
	ties       []expr.SortKey // the order in which the rows of node come, if they have one
	subqueries []*subquery
}

// filter applies the conditions that need no subquery first, so that they stay near their tables.
func (k *pipeline) filter(condition *expr.Expr) {
	conditions := expr.Conjuncts(condition)
	if len(k.subqueries) == 0 {
		k.node = k.node.Filtered(conditions)
		return
	}
	var pending expr.Columns
	for _, s := range k.subqueries {
		pending = pending.Union(expr.Inputs(s.defines...))
	}
	k.node = k.node.Filtered(slices.DeleteFunc(slices.Clone(conditions), pending.Touches))
	for _, e := range conditions {
		if pending.Touches(e) {
			k.attach(e)
			k.node = k.node.Filtered([]*expr.Expr{e})
		}
	}
}

// attach joins to the rows the subqueries that some expressions need.
func (k *pipeline) attach(exprs ...*expr.Expr) {
	if len(k.subqueries) == 0 {
		return
	}
	needed := expr.Inputs(exprs...)
	for {
		at := slices.IndexFunc(k.subqueries, func(s *subquery) bool { return len(needed.Among(s.defines)) > 0 })
		if at < 0 || k.err != nil {
			return
		}
		s := k.subqueries[at]
		k.subqueries = slices.Delete(k.subqueries, at, at+1)
		k.attach(s.allExprs()...)
		k.node = s.joinTo(k.binder, k.node)
	}
}

// attachToSides joins each subquery in the ON of an outer join, with those in its operand, to the one side that they read.
func (k *pipeline) attachToSides(join *plan.Node) {
	for len(k.subqueries) > 0 && k.err == nil {
		s := k.subqueries[len(k.subqueries)-1] // those in its operand come before it
		exprs, side := s.allExprs(), 1
		for _, inner := range slices.Backward(k.subqueries) {
			if len(expr.Inputs(exprs...).Among(inner.defines)) > 0 {
				exprs = append(exprs, inner.allExprs()...)
			}
		}
		if slices.ContainsFunc(exprs, join.Inputs[0].Columns().Touches) {
			side = 0
		}
		if slices.ContainsFunc(exprs, join.Inputs[1-side].Columns().Touches) {
			k.fail(s.span, "a subquery in the ON of an outer join can read only one of its sides")
		}
		k.node, k.subqueries = join.Inputs[side], k.subqueries[:len(k.subqueries)-1]
		k.attach(s.allExprs()...)
		join.Inputs[side] = s.joinTo(k.binder, k.node)
	}
	k.node, k.subqueries = join, nil
}
