package bind

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// relation is a bound query. Its columns are expressions over its node, and its order is not yet applied, so a query around
// it pays for neither unless it needs them.
type relation struct {
	node    *plan.Node
	columns []named
	order   []expr.SortKey // none if there is one row, or no order is promised
}

// environment is what a query can see of the text around it.
type environment struct {
	outer     *namespace   // whose columns it may read
	tables    *commonTable // the nearest entry of a WITH
	existence bool         // only whether it has rows matters
}

// commonTable is an entry of WITH. It is bound anew wherever it is used.
type commonTable struct {
	*syntax.CommonTable
	environment // where it was written, so tables is the entry before it
}

// sorted returns the first rows of the relation in its order.
func (r relation) sorted(limit int64) *plan.Node {
	var order []expr.SortKey
	for _, k := range r.order {
		if k.Expr.Op != expr.Const && !slices.ContainsFunc(order, func(earlier expr.SortKey) bool { return earlier.Expr.Equal(k.Expr) }) {
			order = append(order, k)
		}
	}
	if order == nil {
		return r.node
	}
	return &plan.Node{Op: plan.Sort, Inputs: []*plan.Node{r.node}, Order: order, Limit: limit}
}

// asSource returns the columns as a query around the relation sees them, where quoted text is just text.
func (r relation) asSource() []named {
	return expr.Map(r.columns, func(c named) named {
		c.term, c.label = c.typed(), c.name
		c.literal, c.inferred = false, nil
		return c
	})
}

func (b *binder) query(q *syntax.Query, env environment) relation {
	if b.countSelect(); b.err != nil {
		return relation{node: oneRow()}
	}
	names := map[string]bool{}
	for i := range q.With {
		name := q.With[i].Name
		if names[name.Text] {
			b.fail(name.Span, "WITH names %s twice", model.Quote(name.Text))
		}
		names[name.Text] = true
		env.tables = &commonTable{&q.With[i], environment{outer: env.outer, tables: env.tables}}
	}
	k := &block{translator: b.newTranslator(env), existence: env.existence}
	if q.Select != nil {
		return k.limited(k.selectClauses(q.Select, q.OrderBy), q)
	}
	var r relation
	switch env.existence = false; {
	case q.Values != nil:
		r = k.values(q)
	case q.Operator != "":
		r = b.setOperation(q, b.query(q.Operands[0], env), b.query(q.Operands[1], env))
	default:
		r = b.query(q.Operands[0], env)
	}
	if q.OrderBy != nil {
		k.node, k.outputs, k.scope.sources = r.node, r.columns, []*source{{columns: r.asSource()}}
		defer k.enter("ORDER BY after a set operation or parentheses")()
		order := k.sortKeys(q.OrderBy, k.orderEntry)
		k.attach(expr.Exprs(order)...)
		r.node, r.order = k.node, withTies(order, r.order, r.columns)
	}
	return k.limited(r, q)
}

// withTies makes an order total, so that a query has one answer however its table is stored. Rows that ORDER BY leaves tied
// keep the order that they had, or if they had none, go by their columns.
func withTies(order, earlier []expr.SortKey, columns []named) []expr.SortKey {
	if earlier == nil && order != nil {
		for _, c := range columns {
			e := c.stored()
			if e.Fallible { // it must fail the query only if its row is returned
				e = expr.Attempt(e, expr.Bool(true))
			}
			earlier = append(earlier, expr.SortKey{Expr: e})
		}
	}
	return slices.Concat(order, earlier)
}

func (k *translator) limited(r relation, q *syntax.Query) relation {
	if q.Limit == nil && q.Offset == nil {
		return r
	}
	limit, offset := k.count(q.Limit, "LIMIT", plan.NoLimit), k.count(q.Offset, "OFFSET", 0)
	r.node = &plan.Node{Op: plan.Limit, Inputs: []*plan.Node{r.sorted(min(limit+offset, plan.NoLimit))}, Limit: limit, Offset: offset}
	return r
}

// count binds a constant that counts rows.
func (k *translator) count(n *syntax.Node, clause string, absent int64) int64 {
	if n == nil {
		return absent
	}
	t := k.bind(n)
	if t.infer(datatype.Integer); t.Op == expr.Const && t.Value.IsNull() {
		return absent
	}
	if t.literal {
		t = t.as(value.Decimal)
	}
	if t.Op != expr.Const || !t.Type.IsExact() || t.Failed() || t.Value.Compare(value.Abs(t.Value).Round(0, value.Down)) != 0 {
		k.fail(n.Span, "%s needs a whole number that is not negative", clause)
		return absent
	}
	return t.Value.Clamped(plan.NoLimit)
}

func (k *translator) sortKeys(orderings []syntax.Ordering, bind func(*syntax.Node) term) []expr.SortKey {
	k.limit(len(orderings), maxColumns, "entries in ORDER BY")
	return expr.Map(orderings, func(o syntax.Ordering) expr.SortKey {
		return expr.SortKey{Expr: k.ordered(bind(o.Expr)).key(), Descending: o.Descending, NullsFirst: o.NullsFirst}
	})
}

func oneRow() *plan.Node { return &plan.Node{Op: plan.Values, Rows: [][]*expr.Expr{nil}} }
