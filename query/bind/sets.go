package bind

import (
	"slices"
	"strconv"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// stack fills in a Values or a Union from its rows or its inputs' columns, and returns the terms of its own columns.
func (b *binder) stack(n *plan.Node, rows [][]term, span value.Span) (columns []term) {
	n.Rows = make([][]*expr.Expr, len(rows))
	if at := slices.IndexFunc(rows, func(row []term) bool { return len(row) != len(rows[0]) }); at >= 0 {
		b.fail(span, "one row or query here has %d columns, and another %d", len(rows[0]), len(rows[at]))
		return nil
	}
	for i := range rows[0] {
		alternatives := b.unify(expr.Map(rows, func(row []term) term { return row[i] }), span)
		columns = append(columns, combine(expr.Map(alternatives, term.typed), func(faces []*expr.Expr) *expr.Expr {
			for row, face := range faces {
				n.Rows[row] = append(n.Rows[row], b.checked(term{Expr: face}).Expr)
			}
			n.Defines = append(n.Defines, b.newColumn(faces[0].Type, rows[0][i].Span))
			return n.Defines[len(n.Defines)-1]
		}))
	}
	return columns
}

func (k *translator) values(q *syntax.Query) relation {
	defer k.enter("VALUES")()
	r := relation{node: &plan.Node{Op: plan.Values}}
	rows := expr.Map(q.Values, k.bindAll)
	if k.limit(len(rows[0]), maxColumns, "columns in VALUES"); len(k.subqueries) > 0 {
		k.fail(k.subqueries[0].span, "a subquery cannot stand in VALUES")
	}
	for i, t := range k.stack(r.node, rows, q.Span) {
		name := "column" + strconv.Itoa(i+1)
		r.columns = append(r.columns, named{t, name, name})
	}
	return r
}

// setOperation stacks its two sides. All but UNION ALL then group by every column, and keep the groups that have rows from
// the sides that they should. For INTERSECT ALL and EXCEPT ALL, equal rows are first numbered in the order of their
// spellings, which makes them distinct.
func (b *binder) setOperation(q *syntax.Query, left, right relation) relation {
	union := &plan.Node{Op: plan.Union}
	var rows [][]term
	for side, r := range []relation{left, right} {
		row := termsOf(r.columns)
		if q.Operator != "union" {
			row = append(row, integer(int64(side)))
		}
		union.Inputs, rows = append(union.Inputs, r.node), append(rows, row)
	}
	terms := b.stack(union, rows, q.Span)
	if b.err != nil {
		return relation{node: oneRow()}
	}
	r := relation{node: union, columns: slices.Clone(left.columns)}
	for i := range r.columns {
		r.columns[i].term = terms[i]
	}
	if q.Operator == "union" {
		if q.All {
			return r
		}
		return b.distinct(r, &grouping{}, terms, nil)
	}
	keys, side := slices.Clone(terms[:len(terms)-1]), terms[len(terms)-1].Expr
	if q.All {
		w := windowing{binder: b, span: q.Span, window: &plan.Node{Op: plan.Window, Exprs: expr.Map(terms, term.key)}}
		keys = append(keys, w.place(plan.RowNumber))
		spellings := expr.Map(terms, func(t term) expr.SortKey { return expr.SortKey{Expr: t.stored()} })
		r.node = overWindow(r.node, w.window, spellings)
	}
	var g grouping
	least, greatest := g.add(b, plan.Aggregation{Fold: plan.Min, Arg: side}, q.Span), g.add(b, plan.Aggregation{Fold: plan.Max, Arg: side}, q.Span)
	kept := expr.Comparison(value.Less, least, greatest, q.Span)
	if q.Operator == "except" {
		kept = expr.Comparison(value.Equal, greatest, expr.Int(0), q.Span)
	}
	r = b.distinct(r, &g, keys, nil)
	r.node = r.node.Filtered([]*expr.Expr{kept})
	return r
}

// distinct groups a relation by some keys, and orders it by some keys over them.
func (b *binder) distinct(r relation, g *grouping, keys []term, order []expr.SortKey) relation {
	r.node = g.group(b, r.node, keys)
	lift := g.lifter(b, "with DISTINCT, %s must be in the select list")
	r.columns = expr.Map(r.columns, func(c named) named { return named{c.each(lift), c.name, c.label} })
	r.order = slices.Concat(mapKeys(order, lift), g.order)
	return r
}

func mapKeys(keys []expr.SortKey, change func(*expr.Expr) *expr.Expr) []expr.SortKey {
	return expr.Map(keys, func(k expr.SortKey) expr.SortKey {
		k.Expr = change(k.Expr)
		return k
	})
}
