package plan

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Joins are ordered greedily: of all pairs of inputs that a condition links, the one with the fewest rows in its result goes
// first. A key is taken to have as many values as the smallest table that it is equated with has rows. So with
//
//	orders (1,500,000 rows) JOIN customer (150,000, of which 30,000 pass) ON o_custkey = c_custkey
//
// the key has 150,000 values, and the result 1,500,000 * 30,000 / 150,000 = 300,000 rows.

// Estimator returns about how many rows the table of one of a tree's scans has, and how many the scan yields.
type Estimator func(tree, scan *Node) (table, passing float64, err error)

// What is assumed where there is nothing to count.
const (
	conditionShare = 0.3 // of rows that pass a condition
	groupShare     = 0.5 // of rows that start a group
)

// joinOrderer owns the estimates for one tree.
type joinOrderer struct {
	root     *Node
	estimate Estimator
	domains  map[int]float64 // by column: the rows of the table or subquery that defines it
	err      error
}

func (o *joinOrderer) order(n *Node) *Node {
	if n.Op == Join && n.Kind == Inner {
		return o.orderInner(n)
	}
	n = n.With(expr.Map(n.Inputs, o.order)...)
	for _, input := range n.Inputs {
		n.Estimate += input.Estimate
	}
	domain := 0.0
	switch n.Op {
	case Scan:
		if o.err == nil {
			domain, n.Estimate, o.err = o.estimate(o.root, n)
		}
	case Values:
		n.Estimate = float64(len(n.Rows))
	case Filter:
		n.Estimate *= conditionShare
	case Aggregate:
		n.Estimate *= groupShare * float64(min(len(n.Exprs), 1))
	case Sort, Limit:
		n.Estimate = min(n.Estimate, float64(n.Limit))
	case Join:
		o.finishOuter(n)
	}
	n.Estimate = max(n.Estimate, 1)
	for _, column := range n.Defines {
		o.domains[column.Index] = max(domain, n.Estimate)
	}
	return n
}

func (o *joinOrderer) domain(keys ...*expr.Expr) float64 {
	least := math.Inf(1)
	for _, key := range keys {
		key.EachInput(func(input *expr.Expr) { least = min(least, o.domains[input.Index]) })
	}
	return max(least, 1)
}

// equated returns the two sides of a condition that equates an expression of one set of columns with one of another.
func equated(e *expr.Expr, left, right expr.Columns) (a, b *expr.Expr, ok bool) {
	if !isEquation(e) {
		return nil, nil, false
	}
	if a, b = e.Args[0], e.Args[1]; !left.Covers(a) {
		a, b = b, a
	}
	return a, b, left.Covers(a) && right.Covers(b)
}

func isEquation(e *expr.Expr) bool {
	return e.Op == expr.Compare && e.Relation == value.Equal && e.Args[1].Op != expr.Const
}

// addKey gives both sides one type, since an integer may be equated with a decimal.
func (n *Node) addKey(left, right *expr.Expr, domain float64) {
	if left.Type != right.Type && left.Type.IsExact() {
		left, right = expr.Converted(left, value.Decimal), expr.Converted(right, value.Decimal)
	}
	n.Keys[0], n.Keys[1], n.Domains = append(n.Keys[0], left), append(n.Keys[1], right), append(n.Domains, domain)
}

// finishOuter finds the keys, the estimate and the side to build of a join whose inputs cannot move.
func (o *joinOrderer) finishOuter(n *Node) {
	left, right := n.Inputs[0], n.Inputs[1]
	conditions := n.Where
	if n.Kind == Mark && n.Test != nil && len(conditions) == 0 {
		if _, _, n.NullAware = equated(n.Test, left.Columns(), right.Columns()); n.NullAware {
			conditions, n.Test = []*expr.Expr{n.Test}, nil
		}
	}
	n.Where = nil
	for _, e := range conditions {
		if a, b, ok := equated(e, left.Columns(), right.Columns()); ok {
			n.addKey(a, b, o.domain(a, b))
		} else {
			n.Where = append(n.Where, e)
		}
	}
	if n.Build = 1; n.Kind != Mark && left.Estimate < right.Estimate {
		n.Build = 0
	}
	switch n.Kind {
	case Left, Full:
		n.Estimate = max(left.Estimate, right.Estimate*left.Estimate/o.domain(slices.Concat(n.Keys[0], n.Keys[1])...))
	case Semi, Anti:
		n.Estimate = left.Estimate * conditionShare
	default:
		n.Estimate = left.Estimate
	}
}

// joinGraph is the inputs of a run of inner joins, which may be joined in any order.
type joinGraph struct {
	parts      []joinPart
	classes    [][]*expr.Expr // sets of expressions that are all equal
	conditions []*expr.Expr   // the others, until they are applied
}

// joinPart is one of those inputs, or some that have been joined.
type joinPart struct {
	*Node
	columns expr.Columns
	largest float64 // the rows of its largest table
}

func (o *joinOrderer) orderInner(n *Node) *Node {
	var g joinGraph
	o.collect(&g, n)
	g.findClasses()
	for len(g.parts) > 1 {
		var best *Node
		var pair [2]int
		for j := range g.parts {
			for i := range j {
				if join := o.pair(&g, g.parts[i], g.parts[j]); best == nil || cheaper(join, best) {
					best, pair = join, [2]int{i, j}
				}
			}
		}
		a, b := g.parts[pair[0]], g.parts[pair[1]]
		joined := joinPart{best, a.columns.Union(b.columns), max(a.largest, b.largest)}
		g.parts[pair[0]] = joined
		g.parts, g.conditions = slices.Delete(g.parts, pair[1], pair[1]+1), slices.DeleteFunc(g.conditions, joined.columns.Covers)
	}
	return g.parts[0].Node
}

// cheaper puts off a join that has no key for as long as there is another.
func cheaper(a, b *Node) bool {
	if aKeyed, bKeyed := len(a.Domains) > 0, len(b.Domains) > 0; aKeyed != bKeyed {
		return aKeyed
	}
	return a.Estimate < b.Estimate
}

func (o *joinOrderer) collect(g *joinGraph, n *Node) {
	if n.Op == Join && n.Kind == Inner {
		g.conditions = append(g.conditions, n.Where...)
		o.collect(g, n.Inputs[0])
		o.collect(g, n.Inputs[1])
		return
	}
	n = o.order(n)
	part := joinPart{Node: n, columns: n.Columns(), largest: n.Estimate}
	for _, column := range n.Defines {
		part.largest = max(part.largest, o.domains[column.Index])
	}
	g.parts = append(g.parts, part)
}

// findClasses takes out the conditions that equate expressions of two inputs, and gathers those that they chain together.
// A class has at most one expression of each input, so that joining on it checks every equation that it stands for.
func (g *joinGraph) findClasses() {
	partOf := func(e *expr.Expr) int {
		return slices.IndexFunc(g.parts, func(p joinPart) bool { return p.columns.Covers(e) })
	}
	classOf := func(e *expr.Expr) int {
		if i := slices.IndexFunc(g.classes, func(class []*expr.Expr) bool { return slices.ContainsFunc(class, e.Equal) }); i >= 0 {
			return i
		}
		g.classes = append(g.classes, []*expr.Expr{e})
		return len(g.classes) - 1
	}
	g.conditions = slices.DeleteFunc(g.conditions, func(e *expr.Expr) bool {
		if !isEquation(e) || partOf(e.Args[0]) < 0 || partOf(e.Args[1]) < 0 {
			return false
		}
		a, b := classOf(e.Args[0]), classOf(e.Args[1])
		if a == b {
			return partOf(e.Args[0]) != partOf(e.Args[1])
		}
		merged := slices.Concat(g.classes[a], g.classes[b])
		if len(slices.Compact(slices.Sorted(slices.Values(expr.Map(merged, partOf))))) < len(merged) {
			return false
		}
		g.classes[a], g.classes[b] = merged, nil
		return true
	})
}

// pair returns the join of two parts.
func (o *joinOrderer) pair(g *joinGraph, a, b joinPart) *Node {
	join := &Node{Op: Join, Inputs: []*Node{a.Node, b.Node}}
	for _, class := range g.classes {
		if i, j := slices.IndexFunc(class, a.columns.Covers), slices.IndexFunc(class, b.columns.Covers); i >= 0 && j >= 0 {
			join.addKey(class[i], class[j], o.domain(class...))
		}
	}
	both, share := a.columns.Union(b.columns), 1.0
	for _, e := range g.conditions {
		if left, right, ok := equated(e, a.columns, b.columns); ok {
			join.addKey(left, right, o.domain(left, right))
		} else if both.Covers(e) {
			join.Where, share = append(join.Where, e), share*conditionShare
		}
	}
	values := 1.0
	for _, domain := range join.Domains {
		values *= domain
	}
	if len(join.Domains) > 1 { // the parts of a key are seldom independent
		values = max(min(values, a.largest, b.largest), slices.Max(join.Domains))
	}
	pairs := a.Estimate * b.Estimate / values
	for side, input := range join.Inputs {
		if input.isGroupedBy(join.Keys[side]) {
			pairs = min(pairs, join.Inputs[1-side].Estimate)
		}
	}
	if join.Estimate = max(pairs*share, 1); b.Estimate <= a.Estimate {
		join.Build = 1
	}
	return join
}

// isGroupedBy reports whether n is a grouping with at most one row for each value of some keys.
func (n *Node) isGroupedBy(keys []*expr.Expr) bool {
	if n.Op == Filter {
		return n.Inputs[0].isGroupedBy(keys)
	}
	return n.Op == Aggregate && len(expr.Inputs(keys...).Among(n.Defines[:len(n.Exprs)])) == len(n.Exprs)
}
