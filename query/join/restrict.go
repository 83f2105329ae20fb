package join

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// Restrict returns the probe side without rows that cannot match, as far as its scans can cheaply leave those out.
func (t *Table) Restrict(probe *plan.Node) *plan.Node {
	for part, key := range t.node.Keys[1-t.node.Build] {
		if test := t.keyTest(part); test != nil {
			probe = probe.Restrict(key, test)
		}
	}
	return t.restrictRanges(probe)
}

// restrictRanges puts each row of a small table in the conditions that are no equations, to see whether they then bound some
// text. So a join on starts_with(items._key, orders._key || '#') reads only the items of its orders.
func (t *Table) restrictRanges(probe *plan.Node) *plan.Node {
	const mostRows = 1024
	texts := expr.Inputs(t.node.Where...).Among(probe.Carries)
	if texts = slices.DeleteFunc(texts, func(e *expr.Expr) bool { return !e.Type.IsText() }); len(texts) == 0 || t.count > mostRows {
		return probe
	}
	condition, alternatives := expr.Connect(expr.All, t.node.Span, t.node.Where...), make([]*expr.Expr, t.count)
	held := expr.Inputs(condition).Among(t.node.Inputs[t.node.Build].Carries)
	for row := range alternatives {
		alternatives[row] = condition.Substitute(held, expr.Map(held, func(e *expr.Expr) *expr.Expr {
			return expr.Constant(e.Type, t.stack.Of(e).Value(e.Type.Kind(), row), e.Span)
		}))
	}
	some := []*expr.Expr{expr.Connect(expr.Any, t.node.Span, alternatives...)}
	for _, text := range texts {
		if ranges, _ := expr.Narrow(some, text.Index); !slices.Equal(ranges, plan.Everything) {
			probe = probe.Restrict(text, func(text *expr.Expr) *expr.Expr { return expr.Within(text, ranges) })
		}
	}
	return probe
}

// keyTest returns a maker of conditions that hold for every value that one part of the table's keys has. It is nil if
// such a condition would rule out too little to pay for itself.
func (t *Table) keyTest(part int) func(key *expr.Expr) *expr.Expr {
	const fewNumbers, fewTexts, mostBits = 16, 4096, 1 << 27
	distinct, keyType := t.keys.Len(), t.node.Keys[0][part].Type
	values := func(yield func(value.Value) bool) {
		for number := range distinct {
			if v := t.keys.Value(number, part); !v.IsNull() && !yield(v) {
				return
			}
		}
	}
	selective := float64(distinct) < t.node.Domains[part]/2
	if distinct <= fewNumbers || (distinct <= fewTexts && keyType.IsText() && selective) {
		return func(key *expr.Expr) *expr.Expr { return expr.InSet(key, slices.Collect(values), key.Span) }
	}
	var filter *expr.KeyFilter
	if keyType.IsWhole() && (selective || len(t.node.Domains) > 1) {
		low, high := int64(math.MaxInt64), int64(math.MinInt64)
		for v := range values {
			low, high = min(low, v.Int()), max(high, v.Int())
		}
		if low <= high && uint64(high-low) < min(mostBits, uint64(distinct)*64+1<<23) {
			filter = expr.NewDenseFilter(values, low, high)
			selective = float64(filter.Dense.Count()) < t.node.Domains[part]/2
		}
	}
	if !selective {
		return nil
	}
	if filter == nil {
		filter = expr.NewBloomFilter(values, distinct)
	}
	return func(key *expr.Expr) *expr.Expr { return expr.Membership(key, filter) }
}
