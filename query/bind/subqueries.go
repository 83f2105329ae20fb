package bind

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// A subquery in an expression becomes a join. Its conditions on the outer row are pulled up to be the join's, so that
//
//	SELECT ... FROM part WHERE size < (SELECT avg(size) FROM sale WHERE sale.part = part.id)
//
// runs as
//
//	SELECT ... FROM part LEFT JOIN (SELECT part, avg(size) AS a FROM sale GROUP BY part) s ON s.part = part.id WHERE size < a
//
// Where they cannot be, as from under a LIMIT, an Apply runs the subquery once for each distinct outer value.

// subquery waits to be joined until an operator needs its columns, since only then is it known whether that is before the
// query is grouped or after.
type subquery struct {
	kind    syntax.Kind
	span    value.Span
	node    *plan.Node
	exprs   []*expr.Expr // the faces of a scalar's value, or the test of an ANY
	defines []*expr.Expr
}

func (k *translator) subquery(n *syntax.Node) term {
	var operand []term
	if n.Kind == syntax.Any {
		operand = k.row(n.Args[0])
	}
	k.countJoin()
	r := k.query(n.Query, environment{outer: &k.namespace, tables: k.tables, existence: n.Kind == syntax.Exists})
	kind := n.Kind
	if kind == syntax.Array && k.err == nil {
		kind, r = syntax.Subquery, k.collect(r, n.Span)
	}
	s := &subquery{kind: kind, span: n.Span, node: r.node}
	k.subqueries = append(k.subqueries, s)
	result := term{Expr: expr.Bool(true)}
	switch {
	case k.err != nil:
		return null()
	case n.Kind == syntax.Any:
		s.exprs = []*expr.Expr{k.compareRows(n.Relation, operand, termsOf(r.asSource()), n.Span)}
	case n.Kind == syntax.Exists:
	case len(r.columns) != 1:
		return k.fail(n.Span, "a subquery that stands for a value must have one column, but this has %d", len(r.columns))
	default:
		result = r.asSource()[0].term
		s.exprs = faces(result)
	}
	return result.each(func(face *expr.Expr) *expr.Expr {
		s.defines = append(s.defines, k.newColumn(face.Type, n.Span))
		return s.defines[len(s.defines)-1]
	})
}

// repeatable is an entry of GROUP BY, DISTINCT ON or the like, which other clauses may write again and mean the same.
type repeatable struct {
	node *syntax.Node
	term // unset until it has been bound
}

// once gives every copy of a repeatable expression the term of the first. One with a subquery needs this, since that is
// a new column each time that it is bound. The block had so many subqueries before this copy.
func (k *translator) once(n *syntax.Node, t term, subqueries int) term {
	for i := range k.repeatable {
		if r := &k.repeatable[i]; k.statement.Repeats(r.node, n) {
			if r.Expr == nil {
				r.term = t
			} else {
				k.subqueries = k.subqueries[:subqueries]
			}
			return r.term
		}
	}
	return t
}

func (s *subquery) allExprs() []*expr.Expr {
	exprs := slices.Clone(s.exprs)
	s.node.Walk(func(n *plan.Node) { exprs = append(exprs, n.OwnExprs()...) })
	return exprs
}

// rewrite changes every expression of the subquery, as when the outer rows have been grouped.
func (s *subquery) rewrite(change func(*expr.Expr) *expr.Expr) {
	s.node, s.exprs = s.node.Rewrite(change), expr.Map(s.exprs, change)
}

func (s *subquery) joinTo(b *binder, outer *plan.Node) *plan.Node {
	d := decorrelation{binder: b, outer: outer.Columns()}
	inner := s.node
	if s.kind == syntax.Exists && inner.Op == plan.Limit && inner.Offset == 0 && inner.Limit > 0 {
		if inner = inner.Inputs[0]; inner.Op == plan.Sort {
			inner = inner.Inputs[0]
		}
	}
	if joined := s.joinTotals(&d, outer, inner); joined != nil {
		return joined
	}
	inner, conditions, ok := d.pullUp(inner)
	if !ok {
		return s.applyTo(b, outer)
	}
	join := &plan.Node{Op: plan.Join, Kind: plan.Mark, Inputs: []*plan.Node{outer, inner}, Where: conditions, Span: s.span}
	if s.kind != syntax.Subquery {
		if join.Defines = s.defines; s.kind == syntax.Any {
			join.Test = s.exprs[0]
		}
		return join
	}
	found := b.newColumn(value.Boolean, s.span)
	join.Kind, join.Inputs[1] = plan.Single, project(inner, []*expr.Expr{found}, []*expr.Expr{expr.Bool(true)})
	return project(join, s.defines, expr.Map(s.exprs, func(e *expr.Expr) *expr.Expr {
		if isColumn(e) && !d.outer.Touches(e) {
			return e
		}
		return expr.When(found, e)
	}))
}

func project(input *plan.Node, columns, exprs []*expr.Expr) *plan.Node {
	return &plan.Node{Op: plan.Project, Inputs: []*plan.Node{input}, Defines: columns, Exprs: exprs}
}

// isColumn reports whether e does no more than read a column, and so is NULL where a join gives that NULL.
func isColumn(e *expr.Expr) bool {
	return e.Op == expr.Input || (e.Op == expr.Read && isColumn(e.Args[0]))
}

// joinTotals joins a correlated subquery that aggregates with no GROUP BY, and returns nil for any other. Such a subquery has
// a row even when nothing matches, in which the counts are zero.
func (s *subquery) joinTotals(d *decorrelation, outer, inner *plan.Node) *plan.Node {
	having := expr.Bool(true)
	if inner.Op == plan.Filter {
		having, inner = expr.First(s.span, expr.Connect(expr.And, s.span, inner.Where...), expr.Bool(false)), inner.Inputs[0]
	}
	if inner.Op != plan.Aggregate || len(inner.Exprs) > 0 || !d.correlated(inner) {
		return nil
	}
	grouped, conditions, ok := d.pullThroughGroups(inner)
	if !ok || len(conditions) == 0 {
		return nil
	}
	results := []*expr.Expr{having}
	switch {
	case s.kind == syntax.Any:
		results[0] = expr.Connect(expr.And, s.span, having, s.exprs[0])
	case s.kind == syntax.Subquery && having.Op == expr.Const && having.Value.IsTrue():
		results = s.exprs
	case s.kind == syntax.Subquery:
		results = expr.Map(s.exprs, func(e *expr.Expr) *expr.Expr { return expr.When(having, e) })
	}
	unmatched := slices.Clone(inner.Defines)
	for i, a := range inner.Aggregates {
		if a.Fold == plan.Count {
			unmatched[i] = expr.First(s.span, unmatched[i], expr.Int(0))
		}
	}
	join := &plan.Node{Op: plan.Join, Kind: plan.Left, Inputs: []*plan.Node{outer, grouped}, Where: conditions}
	return project(join, s.defines, expr.Map(results, func(e *expr.Expr) *expr.Expr { return e.Substitute(inner.Defines, unmatched) }))
}

// applyTo makes the subquery yield at most one row, and runs it for each outer row.
func (s *subquery) applyTo(b *binder, outer *plan.Node) *plan.Node {
	apply := &plan.Node{Op: plan.Apply, Inputs: []*plan.Node{outer}, Defines: s.defines, Subquery: s.node, Exprs: s.exprs, Span: s.span}
	columns, seen := outer.Columns(), expr.Columns{}
	for _, e := range s.allExprs() {
		e.EachInput(func(input *expr.Expr) {
			if columns.Has(input.Index) && !seen.Has(input.Index) {
				seen.Add(input.Index)
				apply.Outer = append(apply.Outer, input)
			}
		})
	}
	if s.kind == syntax.Subquery {
		return apply
	}
	// Each row scores 2 if its test is true, 1 if that is NULL, and 0 if it is false.
	score, rows := expr.Int(2), &plan.Node{Op: plan.Limit, Inputs: []*plan.Node{s.node}, Limit: 1}
	if s.kind == syntax.Any {
		score, rows = expr.Choice(s.span, s.exprs[0], score, expr.NullTest(s.exprs[0], false, s.span), expr.Int(1), expr.Int(0)), s.node
	}
	var g grouping
	best := expr.First(s.span, g.add(b, plan.Aggregation{Fold: plan.Max, Arg: score}, s.span), expr.Int(0))
	is := func(n int64) *expr.Expr { return expr.Comparison(value.Equal, best, expr.Int(n), s.span) }
	apply.Subquery, apply.Exprs = g.group(b, rows, nil), []*expr.Expr{expr.Choice(s.span, is(1), expr.Null(value.Boolean), is(2))}
	return apply
}

// decorrelation takes the conditions that read an outer row out of a subquery.
type decorrelation struct {
	*binder
	outer expr.Columns
}

func (d *decorrelation) correlated(n *plan.Node) (found bool) {
	n.Walk(func(n *plan.Node) { found = found || slices.ContainsFunc(n.OwnExprs(), d.outer.Touches) })
	return found
}

// pullUp returns a tree that reads no outer column, and the conditions that make it equal to n. It reports false if it cannot.
func (d *decorrelation) pullUp(n *plan.Node) (_ *plan.Node, conditions []*expr.Expr, ok bool) {
	switch {
	case !d.correlated(n):
		return n, nil, true
	case n.Op == plan.Aggregate && len(n.Exprs) > 0:
		return d.pullThroughGroups(n)
	case n.Op != plan.Filter && n.Op != plan.Project && n.Op != plan.Apply && (n.Op != plan.Join || n.Kind == plan.Full):
		return nil, nil, false
	}
	m, inner := n.With(slices.Clone(n.Inputs)...), n.Op == plan.Filter || (n.Op == plan.Join && n.Kind == plan.Inner)
	if inner {
		m.Where = slices.DeleteFunc(slices.Clone(n.Where), d.outer.Touches)
		conditions = slices.DeleteFunc(slices.Clone(n.Where), func(e *expr.Expr) bool { return !d.outer.Touches(e) })
	}
	for i, input := range n.Inputs {
		if i > 0 && !inner {
			break
		}
		var pulled []*expr.Expr
		if m.Inputs[i], pulled, ok = d.pullUp(input); !ok {
			return nil, nil, false
		}
		conditions = append(conditions, pulled...)
	}
	return m, conditions, !d.correlated(m)
}

// pullThroughGroups adds the inner side of each condition, which must be an equation, to the keys of an Aggregate.
func (d *decorrelation) pullThroughGroups(n *plan.Node) (_ *plan.Node, conditions []*expr.Expr, ok bool) {
	input, pulled, ok := d.pullUp(n.Inputs[0])
	if !ok {
		return nil, nil, false
	}
	m := n.With(input)
	for _, e := range pulled {
		if e.Op != expr.Compare || e.Relation != value.Equal {
			return nil, nil, false
		}
		inner, outer := e.Args[0], e.Args[1]
		if d.outer.Touches(inner) {
			inner, outer = outer, inner
		}
		if !d.outer.Covers(outer) {
			return nil, nil, false
		}
		key := d.newColumn(inner.Type, inner.Span)
		m.Exprs, m.Defines = slices.Concat([]*expr.Expr{inner}, m.Exprs), slices.Concat([]*expr.Expr{key}, m.Defines)
		conditions = append(conditions, expr.Comparison(value.Equal, key, outer, e.Span))
	}
	return m, conditions, !d.correlated(m)
}
