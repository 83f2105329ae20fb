package plan

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
)

// pushDown returns the rows of n that pass some conditions, with each condition as far down the tree as it can go.
func pushDown(n *Node, conditions []*expr.Expr) *Node {
	switch n.Op {
	case Filter:
		return pushDown(n.Inputs[0], slices.Concat(n.Where, conditions))
	case Scan:
		return n.narrowed(conditions)
	case Join:
		return pushIntoJoin(n, conditions)
	case Union:
		inputs := make([]*Node, len(n.Inputs))
		for i, input := range n.Inputs {
			inputs[i] = pushDown(input, substituted(conditions, n.Defines, n.Rows[i]))
		}
		return n.With(inputs...)
	case Values:
		return n.Filtered(conditions)
	}
	var above, below []*expr.Expr
	for _, condition := range conditions {
		if moved := n.beneath(condition); moved != nil {
			below = append(below, expr.Conjuncts(moved)...)
		} else {
			above = append(above, condition)
		}
	}
	return inStoredOrder(n.With(pushDown(n.Inputs[0], below))).Filtered(above)
}

func substituted(conditions, columns, exprs []*expr.Expr) (changed []*expr.Expr) {
	for _, condition := range conditions {
		changed = append(changed, expr.Conjuncts(condition.Substitute(columns, exprs))...)
	}
	return changed
}

// beneath returns e in terms of the one input of n, if leaving out rows of that input by its value leaves out just the rows
// of n that have the value. Otherwise it returns nil.
func (n *Node) beneath(e *expr.Expr) *expr.Expr {
	switch {
	case n.Op == Filter || (n.Op == Sort && n.Limit == NoLimit):
		return e
	case n.Op == Project:
		return e.Substitute(n.Defines, n.Exprs)
	case (n.Op == Apply || n.Op == Expand) && !expr.Inputs(n.Defines...).Touches(e):
		return e
	case n.Op == Aggregate && len(n.Exprs) > 0 && expr.Inputs(n.Defines[:len(n.Exprs)]...).Covers(e):
		return e.Substitute(n.Defines, n.Exprs)
	case n.Op == Window && readsOnly(e, n.Exprs):
		return e
	}
	return nil
}

// readsOnly reports whether e depends on the values of some expressions alone.
func readsOnly(e *expr.Expr, allowed []*expr.Expr) bool {
	return slices.ContainsFunc(allowed, e.Equal) ||
		(e.Op != expr.Input && !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !readsOnly(arg, allowed) }))
}

// narrowed adds conditions to a scan. Those on keys and qualifiers become ranges, and of the rest the costly go last.
func (n *Node) narrowed(conditions []*expr.Expr) *Node {
	scan, source := *n, *n.Source
	narrow := func(part Part, ranges *[]model.Range) {
		if column := n.Field(part); column != nil {
			var allowed []model.Range
			allowed, conditions = expr.Narrow(conditions, column.Index)
			*ranges = expr.Intersect(*ranges, allowed)
		}
	}
	narrow(Key, &source.Keys)
	if narrow(Qualifier, &source.Qualifiers); len(source.Qualifiers) == 0 {
		source.Keys = nil
	}
	scan.Source, scan.Where = &source, slices.Concat(n.Where, conditions)
	slices.SortStableFunc(scan.Where, func(a, b *expr.Expr) int { return costClass(a) - costClass(b) })
	return &scan
}

// costClass puts first the tests of a column against constants, which run on packed codes.
func costClass(condition *expr.Expr) int {
	switch {
	case condition.Contains(func(e *expr.Expr) bool {
		return e.Op == expr.Like || (e.Op == expr.Call && e.Kernel() == function.NoKernel)
	}):
		return 2
	case condition.Sole < 0 || condition.Op == expr.Member:
		return 1
	}
	return 0
}

// inStoredOrder replaces a Sort by an ordered scan, if the table has that order. It drops that of a series, which comes in order.
func inStoredOrder(n *Node) *Node {
	if n.Op == Sort && n.Inputs[0].Op == Expand {
		series := n.Inputs[0]
		if from := series.Inputs[0]; from.Op == Values && len(from.Rows) == 1 && n.Order[0].Expr.Equal(series.Defines[0]) && !n.Order[0].Descending {
			return series
		}
	}
	if n.Op != Sort || n.Inputs[0].Op != Scan || n.Inputs[0].Limit != NoLimit {
		return n
	}
	scan, source := *n.Inputs[0], *n.Inputs[0].Source
	stored, order := scan.StoredOrder(), n.Order
	if len(source.Keys) == 1 && source.Keys[0].Single() {
		order = slices.DeleteFunc(slices.Clone(order), func(k expr.SortKey) bool { return k.Expr.Equal(stored[0].Expr) })
		stored = stored[1:]
	}
	source.Ordered, source.Reverse = true, len(stored) > 0 && len(order) > 0 && order[0].Descending != stored[0].Descending
	for i, k := range stored {
		if i == len(order) || !order[i].Expr.Equal(k.Expr) || (order[i].Descending != k.Descending) != source.Reverse ||
			(source.Reverse && source.Versions) {
			return n
		}
	}
	scan.Source, scan.Limit = &source, n.Limit
	return &scan
}

// pushIntoJoin moves the conditions above a join, and its own, to the sides that can take them.
func pushIntoJoin(n *Node, above []*expr.Expr) *Node {
	if simpler := withoutMark(n, above); simpler != nil {
		return simpler
	}
	join := *n
	columns := [2]expr.Columns{n.Inputs[0].Columns(), n.Inputs[1].Columns()}
	if join.Kind == Left && slices.ContainsFunc(above, func(e *expr.Expr) bool { return columns[1].Covers(e) && e.Rejects(&expr.Uniform{}) }) {
		join.Kind = Inner // the rows that have no match would all be dropped
	}
	own := n.Where
	if join.Kind == Inner {
		own, above = slices.Concat(own, above), nil
	}
	var sides [2][]*expr.Expr
	var kept []*expr.Expr
	for _, e := range above {
		if join.Kind != Full && columns[0].Covers(e) {
			sides[0] = append(sides[0], e)
		} else {
			kept = append(kept, e)
		}
	}
	takes := [2]bool{join.Kind == Inner || join.Kind == Semi, join.Kind != Full}
	join.Where = nil
	for _, e := range own {
		moved := false
		for side := 0; side < 2 && !moved; side++ {
			if implied := e.Implied(columns[side]); takes[side] && implied != nil {
				sides[side], moved = append(sides[side], expr.Terms(implied, expr.All)...), implied == e
			}
		}
		if !moved {
			join.Where = append(join.Where, e)
		}
	}
	return join.With(pushDown(n.Inputs[0], sides[0]), pushDown(n.Inputs[1], sides[1])).Filtered(kept)
}

// withoutMark turns a Mark whose column must be true into a Semi, and one whose column must be false into an Anti. It
// returns nil for any other join.
func withoutMark(n *Node, above []*expr.Expr) *Node {
	if n.Kind != Mark {
		return nil
	}
	join, mark := *n, n.Defines[0]
	switch {
	case slices.ContainsFunc(above, mark.Equal):
		if join.Kind = Semi; n.Test != nil {
			join.Where = slices.Concat(n.Where, expr.Conjuncts(n.Test))
		}
	case n.Test == nil && slices.ContainsFunc(above, expr.Not(mark, mark.Span).Equal):
		join.Kind = Anti
	default:
		return nil
	}
	join.Defines, join.Test = nil, nil
	return pushDown(&Node{Op: Project, Inputs: []*Node{&join}, Defines: n.Defines, Exprs: []*expr.Expr{expr.Bool(join.Kind == Semi)}}, above)
}
