package plan

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Optimize returns a tree with the same rows as n, and the columns that some expressions read. It calls estimate only if
// there is a join.
func Optimize(n *Node, outputs []*expr.Expr, estimate Estimator) (*Node, error) {
	n = pushDown(n, nil)
	twinFinder{}.mark(n)
	if n.hasJoin() {
		o := joinOrderer{root: n, estimate: estimate, domains: map[int]float64{}}
		if n = o.order(n); o.err != nil {
			return nil, o.err
		}
	}
	return prune(n, expr.Inputs(outputs...), anyFallible(outputs)), nil
}

func (n *Node) hasJoin() bool { return n.Op == Join || slices.ContainsFunc(n.Inputs, (*Node).hasJoin) }

func anyFallible(exprs []*expr.Expr) bool {
	return slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return e.Fallible })
}

// prune drops the work whose columns are not needed, and notes what each operator carries. If something above may fail,
// that includes what names a row.
func prune(n *Node, needed expr.Columns, mayFail bool) *Node {
	if n.Op == Scan {
		return pruneScan(n, needed, mayFail)
	}
	var own []*expr.Expr
	n = n.withOnly(needed).MapExprs(func(e *expr.Expr) *expr.Expr {
		own = append(own, e)
		return e.Simplified()
	})
	if len(n.Defines) == 0 && (n.Op == Project || n.Op == Apply) {
		return prune(n.Inputs[0], needed, mayFail)
	}
	below, keepsRows := expr.Inputs(own...).Union(needed), len(n.passedInputs()) == 1 && n.Op != Join
	n.Inputs = expr.Map(n.Inputs, func(input *Node) *Node { return prune(input, below, anyFallible(own) || (mayFail && keepsRows)) })
	if n.Op == Aggregate && n.Inputs[0].Op == Scan && n.ignoresEmptyRows() {
		n.Inputs[0].Source.SkipEmptyRows = true
	}
	if n.Op == Sort && n.Inputs[0].Op == Aggregate {
		n.Inputs[0].keepLeading(n.Order, n.Limit)
	}
	available := slices.Clone(n.Defines)
	for _, input := range n.passedInputs() {
		available = append(available, input.Carries...)
	}
	if keepsRows && mayFail {
		n.Identity = n.Inputs[0].Identity
	}
	n.Carries, n.Origin = needed.Union(expr.Inputs(n.Identity...)).Among(available), n
	slices.SortFunc(n.Carries, func(a, b *expr.Expr) int { return a.Index - b.Index })
	return n
}

// keepLeading tells an Aggregate that only its first groups in some order are wanted, if they are few and a number among its keys
// decides which. The others may then be wrong, so they must not be able to fail the sort.
func (n *Node) keepLeading(order []expr.SortKey, limit int64) {
	const mostGroups = 128 // each new one may move all the others along
	at := slices.IndexFunc(n.Defines[:len(n.Exprs)], order[0].Expr.Equal)
	if at >= 0 && n.Exprs[at].Type.Kind() == value.KindNumber && limit <= mostGroups && n.Twins == nil && !anyFallible(expr.Exprs(order)) {
		n.Order, n.Limit = []expr.SortKey{order[0]}, limit
		n.Order[0].Expr = n.Exprs[at]
	}
}

// withOnly returns n without the columns that it computes for nothing.
func (n *Node) withOnly(needed expr.Columns) *Node {
	m := *n
	switch n.Op {
	case Project, Apply:
		m.Exprs = kept(n.Exprs, n.Defines, needed)
	case Window:
		m.Calls = kept(n.Calls, n.Defines, needed)
	case Values, Union:
		m.Rows = make([][]*expr.Expr, len(n.Rows))
		for i, row := range n.Rows {
			m.Rows[i] = kept(row, n.Defines, needed)
		}
	case Aggregate:
		if n.Twins != nil { // another may need what this one does not
			return n
		}
		keys := len(n.Exprs)
		m.Aggregates = kept(n.Aggregates, n.Defines[keys:], needed)
		needed = needed.Union(expr.Inputs(n.Defines[:keys]...))
	default:
		return n
	}
	m.Defines = needed.Among(n.Defines)
	return &m
}

// kept returns the items whose columns are needed.
func kept[T any](items []T, columns []*expr.Expr, needed expr.Columns) []T {
	some := make([]T, 0, len(items))
	for i, column := range columns {
		if needed.Has(column.Index) {
			some = append(some, items[i])
		}
	}
	return some
}

func pruneScan(n *Node, needed expr.Columns, mayFail bool) *Node {
	scan, source := *n, *n.Source
	if scan.Identity = []*expr.Expr{n.Field(Key)}; source.Family != "" {
		scan.Identity = append(scan.Identity, n.Field(Qualifier))
	}
	identity := expr.Inputs(scan.Identity...)
	read := needed.Union(expr.Inputs(n.Where...)).Union(identity)
	if mayFail {
		needed = needed.Union(identity)
	}
	scan.Defines, source.Fields = read.Among(n.Defines), kept(source.Fields, n.Defines, read)
	scan.Source, scan.Carries, scan.Origin = &source, needed.Among(n.Defines), &scan
	source.SkipEmptyRows = slices.ContainsFunc(n.Where, func(e *expr.Expr) bool { return !identity.Touches(e) && e.Rejects(&expr.Uniform{}) })
	return &scan
}

// ForConditions returns a scan that reads only the columns of its conditions.
func (n *Node) ForConditions() *Node { return pruneScan(n, nil, false) }

// ignoresEmptyRows reports whether an Aggregate of a scan has one group, to which a row that has none of the scan's cells
// makes no difference.
func (n *Node) ignoresEmptyRows() bool {
	scan := n.Inputs[0]
	identity := expr.Inputs(scan.Identity...)
	return len(n.Exprs) == 0 && scan.Limit == NoLimit &&
		!slices.ContainsFunc(scan.Where, func(e *expr.Expr) bool {
			return e.Fallible && (identity.Touches(e) || e.Eval(&expr.Uniform{}).Failed())
		}) &&
		!slices.ContainsFunc(n.Aggregates, func(a Aggregation) bool { return identity.Touches(a.Arg) || !a.Arg.NullWithInputs() })
}
