package bind

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// block binds the clauses of one SELECT, and stacks the operators that they need in the order that SQL gives them.
type block struct {
	translator
	existence bool // only whether it has rows matters
	outputs   []named
}

func (k *block) selectClauses(s *syntax.Select, orderBy []syntax.Ordering) relation {
	k.windows.named, k.items = s.Windows, s.Items
	k.mayGroup = s.GroupBy != nil || s.GroupByAll || s.Having != nil
	if s.From != nil {
		from := k.bindFrom(s.From, k.surroundings())
		k.node, k.ties, k.scope = from.node, from.ties, from.scope
		focus(&k.translator, s, orderBy)
	}
	if s.Where != nil {
		k.filter(k.clauseCondition(s.Where, "WHERE"))
	}
	entries := slices.Concat(s.GroupBy, s.DistinctOn)
	if s.Distinct {
		entries = append(entries, expr.Map(orderBy, func(o syntax.Ordering) *syntax.Node { return o.Expr })...)
	}
	k.repeatable = expr.Map(entries, func(n *syntax.Node) repeatable { return repeatable{node: n} })
	k.selectList(s.Items)
	k.aliases = k.outputs
	keys := k.groupKeys(s)
	k.grouped = expr.Inputs(faces(keys...)...)
	var having *expr.Expr
	if k.noWindows = true; s.Having != nil {
		having = k.clauseCondition(s.Having, "")
	}
	k.noWindows = false
	order, distinctOn := k.sortKeys(orderBy, k.orderEntry), expr.Map(s.DistinctOn, func(n *syntax.Node) *expr.Expr { return k.orderEntry(n).key() })
	k.checkDistinctOn(distinctOn, order, orderBy)
	if ordinal := k.expansion.ordinal; ordinal != nil && expr.Inputs(k.beforeExpansion(keys, having)...).Touches(ordinal) {
		k.failAs(syntax.FeatureNotSupported, ordinal.Span, "to group by a function that yields rows, or use it in a window, put it in FROM")
	}
	if k.err != nil {
		return relation{node: oneRow()}
	}
	if k.mayGroup || len(k.groups.aggregates) > 0 {
		var intervals []int
		if s.Distinct { // which keeps an interval, but not the length by which it was grouped
			intervals = k.intervalOutputs(order)
		}
		lift := k.group(keys)
		if order, distinctOn = mapKeys(order, lift), expr.Map(distinctOn, lift); having != nil {
			k.filter(lift(having))
		}
		for i, output := range intervals {
			if output >= 0 {
				order[i].Expr = k.outputs[output].key()
			}
		}
	}
	for _, w := range k.windows.nodes {
		k.attach(w.OwnExprs()...)
		k.node = overWindow(k.node, w, k.ties)
	}
	unordered := k.ties == nil && s.From != nil
	if k.expand(); unordered {
		k.ties = nil
	}
	k.attach(slices.Concat(faces(termsOf(k.outputs)...), expr.Exprs(order), distinctOn)...)
	r := relation{node: k.node, columns: k.outputs, order: withTies(order, k.ties, k.outputs)}
	switch {
	case s.Distinct:
		return k.distinct(r, &grouping{}, termsOf(k.outputs), order)
	case distinctOn != nil:
		w := windowing{binder: k.binder, window: &plan.Node{Op: plan.Window, Exprs: distinctOn}}
		first := expr.Comparison(value.Equal, w.place(plan.RowNumber).Expr, expr.Int(1), value.Span{})
		r.node = overWindow(r.node, w.window, r.order).Filtered([]*expr.Expr{first})
	}
	return r
}

// intervalOutputs returns, for each sort key, the place of the output that is an interval of that length, or -1.
func (k *block) intervalOutputs(order []expr.SortKey) []int {
	return expr.Map(order, func(key expr.SortKey) int {
		return slices.IndexFunc(k.outputs, func(c named) bool { return c.Type == value.Interval && c.key().Equal(key.Expr) })
	})
}

// beforeExpansion returns the expressions that can name an output, and are computed before its rows are expanded.
func (k *block) beforeExpansion(keys []term, having *expr.Expr) []*expr.Expr {
	exprs := faces(keys...)
	if having != nil {
		exprs = append(exprs, having)
	}
	for _, w := range k.windows.nodes {
		exprs = append(exprs, w.OwnExprs()...)
	}
	return exprs
}

// checkDistinctOn refuses an ORDER BY that does not bring together the rows of which DISTINCT ON keeps the first.
func (k *block) checkDistinctOn(on []*expr.Expr, order []expr.SortKey, written []syntax.Ordering) {
	other := slices.IndexFunc(order, func(key expr.SortKey) bool { return !slices.ContainsFunc(on, key.Expr.Equal) })
	if other >= 0 && slices.ContainsFunc(on, func(e *expr.Expr) bool { return !slices.ContainsFunc(expr.Exprs(order[:other]), e.Equal) }) {
		k.fail(written[other].Expr.Span, "ORDER BY must begin with the expressions of DISTINCT ON")
	}
}

func (k *block) selectList(items []syntax.Item) {
	add := func(c named) {
		c.term = k.counted(c.term)
		k.outputs = append(k.outputs, c)
		k.limit(len(k.outputs), maxColumns, "columns in its result; read a wide family with FROM cells(table, family)")
	}
	for _, item := range items {
		n := item.Expr
		c := named{label: k.sql[n.Start:n.End]}
		switch {
		case k.err != nil:
			return
		case n.Kind == syntax.Star && item.Alias.Given():
			k.fail(item.Alias.Span, "* cannot have an alias")
			return
		case n.Kind == syntax.Star && k.existence && len(items) == 1:
			add(named{term: integer(1)})
			continue
		case n.Kind == syntax.Star:
			for _, c := range k.star(n) {
				add(c)
			}
			continue
		case n.Kind == syntax.Column:
			c = k.column(n)
		case k.session != nil:
			c.term, c.name = k.bind(n), k.postgresName(n)
		case n.Kind == syntax.Call && syntax.IsIdentifier(n.Text):
			c.term, c.name = k.bind(n), strings.ToLower(n.Text)
		default:
			c.term, c.name = k.bind(n), c.label
		}
		if item.Alias.Given() {
			c.name, c.label = k.alias(item.Alias), item.Alias.Text
		}
		add(c)
	}
}

// computed returns the columns that stand for aggregates and window functions.
func (k *block) computed() expr.Columns {
	columns := expr.Inputs(k.groups.results...)
	for _, w := range k.windows.nodes {
		columns = columns.Union(expr.Inputs(w.Defines...))
	}
	return columns
}

// groupKeys binds GROUP BY, where a column of the input wins over an alias.
func (k *block) groupKeys(s *syntax.Select) []term {
	if s.GroupByAll {
		computed := k.computed()
		return slices.DeleteFunc(termsOf(k.outputs), func(t term) bool { return t.Op == expr.Const || computed.Touches(t.Expr) })
	}
	defer k.enter("GROUP BY")()
	k.limit(len(s.GroupBy), maxColumns, "entries in GROUP BY")
	return expr.Map(s.GroupBy, func(n *syntax.Node) term {
		t := k.positional(n)
		if k.computed().Touches(t.Expr) {
			return k.fail(n.Span, "an aggregate cannot stand in GROUP BY")
		}
		return t
	})
}

// orderEntry binds an entry of ORDER BY, where a name alone is first looked for in the select list.
func (k *block) orderEntry(n *syntax.Node) term {
	if n.Kind == syntax.Column && len(n.Path) == 1 {
		if c, found := k.output(n.Path[0], k.outputs); found {
			return k.counted(c.term)
		}
	}
	return k.positional(n)
}

// positional binds an expression, or a number as a place in the select list.
func (k *block) positional(n *syntax.Node) term {
	t := k.top(n)
	if n.Kind != syntax.Number {
		return t
	}
	if place := t.Value.Int(); t.Type == value.Integer && place >= 1 && place <= int64(len(k.outputs)) {
		return k.counted(k.outputs[place-1].term)
	}
	return k.fail(n.Span, "the select list has no column %s", n.Text)
}

// group adds the Aggregate, and rewrites over its groups all that the block still holds. It returns the rewriting.
func (k *block) group(keys []term) (lift func(*expr.Expr) *expr.Expr) {
	k.attach(slices.Concat(faces(keys...), k.groups.arguments())...)
	k.node = k.groups.group(k.binder, k.node, keys)
	lift = k.groups.lifter(k.binder, "%s must be in GROUP BY or inside an aggregate")
	k.ties, k.outputs = k.groups.order, slices.Clone(k.outputs)
	for i := range k.outputs {
		k.outputs[i].term = k.outputs[i].each(lift)
	}
	for i, w := range k.windows.nodes {
		k.windows.nodes[i] = w.MapExprs(lift)
	}
	for i, count := range k.expansion.counts {
		k.expansion.counts[i] = count.each(lift)
	}
	for _, s := range k.subqueries {
		s.rewrite(lift)
	}
	return lift
}
