package bind

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// aggregate says how a function of many rows is made of folds. The same recipe serves GROUP BY and OVER.
type aggregate struct {
	least, most int
	distinct    bool // it takes DISTINCT
	build       func(c *aggregation) term
}

// aggregation is one call of an aggregate.
type aggregation struct {
	*binder
	span     value.Span
	args     []term
	distinct bool
	filter   *expr.Expr     // nil if every row counts
	order    []expr.SortKey // its ORDER BY
	ties     []expr.SortKey // the order in which the rows come
	add      func(plan.Aggregation) *expr.Expr
}

var aggregates = map[string]aggregate{
	"count":    {1, 1, true, func(c *aggregation) term { return c.count(c.args[0]) }},
	"count_if": {1, 1, false, func(c *aggregation) term { return c.count(term{Expr: expr.When(c.truth(c.args[0]), expr.Int(1))}) }},
	"sum":      {1, 1, true, func(c *aggregation) term { return c.total(c.args[0]) }},
	"avg": {1, 1, true, func(c *aggregation) term {
		t := c.args[0]
		if t.Type != value.Interval {
			t = c.amount(t)
		}
		return c.apply("/", c.span, c.total(t), c.count(t))
	}},
	"min":       {1, 1, true, func(c *aggregation) term { return c.extreme(plan.Min, c.args[0]) }},
	"max":       {1, 1, true, func(c *aggregation) term { return c.extreme(plan.Max, c.args[0]) }},
	"any_value": {1, 1, true, func(c *aggregation) term { return c.extreme(plan.Min, c.args[0]) }},
	"bool_and":  {1, 1, true, func(c *aggregation) term { return c.fold(plan.Min, c.truth(c.args[0])) }},
	"every":     {1, 1, true, func(c *aggregation) term { return c.fold(plan.Min, c.truth(c.args[0])) }},
	"bool_or":   {1, 1, true, func(c *aggregation) term { return c.fold(plan.Max, c.truth(c.args[0])) }},
	"arg_min":   {2, 2, false, func(c *aggregation) term { return c.byRank(false) }},
	"min_by":    {2, 2, false, func(c *aggregation) term { return c.byRank(false) }},
	"arg_max":   {2, 2, false, func(c *aggregation) term { return c.byRank(true) }},
	"max_by":    {2, 2, false, func(c *aggregation) term { return c.byRank(true) }},

	"variance": variance(1, false), "var_samp": variance(1, false), "var_pop": variance(0, false),
	"stddev": variance(1, true), "stddev_samp": variance(1, true), "stddev_pop": variance(0, true),
	"covar_samp": covariance(1), "covar_pop": covariance(0),
	"corr": {2, 2, false, func(c *aggregation) term {
		m := c.moments()
		spread := c.apply("*", c.span, c.apply("sqrt", c.span, m.product(0, 0)), c.apply("sqrt", c.span, m.product(1, 1)))
		return c.apply("/", c.span, m.product(0, 1), spread).as(value.Float)
	}},
	"regr_slope": {2, 2, false, func(c *aggregation) term {
		m := c.moments()
		return c.apply("/", c.span, m.product(0, 1), m.product(1, 1)).as(value.Float)
	}},

	"median": {1, 1, true, func(c *aggregation) term {
		return c.percentile(c.args[0].Type.IsNumeric() || c.args[0].Type.IsText(), literal("0.5", c.span))
	}},
	"percentile_cont": {2, 2, true, func(c *aggregation) term { return c.percentile(true, c.args[1]) }},
	"quantile_cont":   {2, 2, true, func(c *aggregation) term { return c.percentile(true, c.args[1]) }},
	"percentile_disc": {2, 2, true, func(c *aggregation) term { return c.percentile(false, c.args[1]) }},
	"quantile_disc":   {2, 2, true, func(c *aggregation) term { return c.percentile(false, c.args[1]) }},
	"mode": {1, 1, false, func(c *aggregation) term {
		return c.apply("mode as "+c.args[0].Type.String(), c.span, c.fold(plan.Collect, c.args[0].Expr))
	}},
	"string_agg": {2, 2, true, func(c *aggregation) term { return c.joinedBy(c.args[0].as(value.Text), c.args[1].as(value.Text)) }},
	"array_agg":  {1, 1, true, (*aggregation).collected},
}

func (k *translator) aggregateCall(n *syntax.Node, a aggregate) term {
	if k.clause != "" && k.clause != inWindow {
		return k.failAs(syntax.GroupingError, n.Span, "an aggregate cannot stand in %s", k.clause)
	}
	aliases := k.aliases
	defer k.enter("another aggregate")()
	k.aliases = nil
	defer func() { k.aliases = aliases }()
	own, outer := k.ownNames, k.outerNames
	t := k.aggregation(n, a, k.ties, func(wanted plan.Aggregation) *expr.Expr { return k.groups.add(k.binder, wanted, n.Span) })
	if k.ownNames == own && k.outerNames > outer { // by the standard it would then be an aggregate of the outer query
		return k.fail(n.Span, "this aggregate reads only columns of an outer query; compute it there, in a subquery in FROM")
	}
	return t
}

// aggregation binds the arguments and clauses of a call, and builds its result from the columns that add gives it.
func (k *translator) aggregation(n *syntax.Node, a aggregate, ties []expr.SortKey, add func(plan.Aggregation) *expr.Expr) term {
	c, call, clauses := &aggregation{binder: k.binder, span: n.Span, ties: ties, add: add}, *n, syntax.Clauses{}
	if n.Clauses != nil {
		clauses = *n.Clauses
	}
	if clauses.WithinGroup {
		if len(clauses.OrderBy) > 1 || clauses.OrderBy[0].Descending {
			return k.fail(n.Span, "WITHIN GROUP takes one expression, in ascending order")
		}
		call.Args, clauses.OrderBy = slices.Insert(slices.Clone(n.Args), 0, clauses.OrderBy[0].Expr), nil
	}
	switch c.distinct = clauses.Distinct; {
	case !k.takes(&call, a.least, a.most):
		return null()
	case c.distinct && !a.distinct:
		return k.fail(n.Span, "%s does not take DISTINCT", n.Text)
	case call.Args[0].Kind == syntax.Star && strings.EqualFold(n.Text, "count") && !c.distinct:
		c.args = []term{integer(1)}
	default:
		c.args = expr.Map(call.Args, func(n *syntax.Node) term { return k.top(n).typed() })
	}
	if clauses.Filter != nil {
		c.filter = k.clauseCondition(clauses.Filter, "FILTER")
	}
	c.order = k.sortKeys(clauses.OrderBy, k.top)
	if k.err != nil {
		return null()
	}
	return a.build(c)
}

// typed gives a bare NULL a type, as it needs one to be held in a column.
func (t term) typed() term {
	if t.Type == value.Unknown {
		return t.as(value.Text)
	}
	return t
}

func (c *aggregation) filtered(e *expr.Expr) *expr.Expr {
	if c.filter == nil {
		return e
	}
	return expr.When(c.filter, e)
}

func (c *aggregation) fold(fold plan.Fold, arg *expr.Expr) term {
	distinct := c.distinct && fold != plan.Min && fold != plan.Max
	return term{Expr: c.add(plan.Aggregation{Fold: fold, Arg: c.filtered(c.checked(term{Expr: arg}).Expr), Distinct: distinct})}
}

func (c *aggregation) count(t term) term {
	if c.distinct || t.Elapsed() != nil {
		return c.fold(plan.Count, t.key())
	}
	return c.fold(plan.Count, t.stored())
}

// amount converts an argument to a number.
func (c *aggregation) amount(t term) term {
	switch {
	case t.Type.IsNumeric():
		return t
	case t.conversionCost(value.Decimal) == impossible:
		t = c.failTypes(c.span, "%s is %s, but a number is needed here", c.text(t.Span), t.Type)
	}
	return t.as(value.Decimal)
}

// total adds up numbers, or intervals part by part. Distinct intervals are known only by their lengths.
func (c *aggregation) total(t term) term {
	if t.Type != value.Interval {
		return c.sum(c.amount(t))
	}
	sumOf := func(part string) term { return c.sum(c.apply("interval "+part, c.span, t)) }
	if c.distinct {
		return c.apply("interval of", c.span, sumOf("length"))
	}
	return c.apply("interval of", c.span, sumOf("months"), sumOf("days"), sumOf("seconds"))
}

// sum shares its work among sums of one expression plus different constants: sum(x + 2) is sum(x) + 2 * count(x).
func (c *aggregation) sum(t term) term {
	if kernel := t.Kernel(); (kernel == function.Add || kernel == function.Subtract) && !c.distinct && t.Type.IsExact() &&
		t.Args[0].Type.IsExact() && t.Args[1].Op == expr.Const && !t.Args[1].Value.IsNull() {
		varying := term{Expr: t.Args[0]}
		return c.apply(t.Function.Name, c.span, c.sum(varying), c.apply("*", c.span, term{Expr: t.Args[1]}.as(value.Decimal), c.count(varying)))
	}
	return c.fold(plan.Sum, t.Expr)
}

func (c *aggregation) extreme(fold plan.Fold, t term) term {
	if seconds := t.Elapsed(); seconds != nil {
		return c.apply("interval of", c.span, c.fold(fold, seconds))
	}
	t = c.ordered(t).typed()
	return t.summarised(c.fold(fold, t.Expr).Expr, func() *expr.Expr {
		stored := c.filtered(t.spelling)
		return c.add(plan.Aggregation{Fold: fold, Arg: stored, Meaning: expr.Reading(stored, t.Type, t.Strict, t.Span)})
	})
}

// ranked returns text that holds a value and orders as some keys do. It is NULL if the value is.
func (c *aggregation) ranked(key *expr.Expr, v *expr.Expr) *expr.Expr {
	return expr.Apply("ranked as "+v.Type.String(), c.span, key, v)
}

// byRank returns the first argument of the row whose second is least or greatest. Of several, it takes the least.
func (c *aggregation) byRank(greatest bool) term {
	t, stored := c.args[0], c.args[0].stored()
	tie := expr.SortKey{Expr: expr.Attempt(t.key(), stored)}
	key := expr.Apply("||", c.span, expr.Apply("sort key", c.span, c.args[1].key(), expr.Bool(greatest)), tie.Encoded())
	best := c.apply("unranked as "+stored.Type.String(), c.span, c.fold(plan.Min, c.ranked(key, stored)))
	if t.spelling != nil {
		return read(best.Expr, t.storedType(), t.Strict)
	}
	return best
}

func (c *aggregation) percentile(continuous bool, fraction term) term {
	t, name := c.args[0], "discrete percentile as "
	if t.Kernel() == function.Divide && t.Args[1].Op == expr.Const && t.Args[1].Value.Kind() == value.KindNumber && t.Args[1].Value.Int() > 0 && !c.distinct {
		c.args[0] = term{Expr: t.Args[0]} // dividing keeps the order, so only the result need be divided
		return c.apply("/", c.span, c.percentile(continuous, fraction), term{Expr: t.Args[1]})
	}
	if continuous {
		if t, name = c.amount(t), "continuous percentile as "; t.Type == value.Integer {
			t = t.as(value.Decimal)
		}
	}
	return c.apply(name+t.Type.String(), c.span, c.fold(plan.Collect, t.Expr), fraction)
}

// joinedBy is string_agg. Texts that its ORDER BY leaves tied go as their rows do, or else by their bytes.
func (c *aggregation) joinedBy(text, separator term) term {
	if separator.Op != expr.Const {
		return c.fail(c.span, "the separator of string_agg must be a constant or a parameter")
	}
	order := slices.Concat(c.order, c.ties)
	if c.distinct {
		if order = c.order; slices.ContainsFunc(order, func(k expr.SortKey) bool { return !k.Expr.Equal(c.args[0].key()) && !k.Expr.Equal(text.Expr) }) {
			return c.fail(c.span, "with DISTINCT, string_agg can only be ordered by its text")
		}
	}
	keys := expr.Map(append(order, expr.SortKey{Expr: text.Expr}), func(k expr.SortKey) term { return term{Expr: k.Encoded()} })
	list := c.fold(plan.Collect, c.ranked(c.concat(c.span, keys).Expr, text.Expr))
	return c.apply("joined list", c.span, list, c.concat(c.span, []term{separator}))
}
