package bind

import (
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// translator binds the expressions of one SELECT over the rows of its FROM. A column stands for each aggregate, window function
// and subquery, and the translator gathers what will compute those.
type translator struct {
	*binder
	namespace
	pipeline
	tables *commonTable // the nearest entry of a WITH

	clause    string // the place that is being bound, if it allows no aggregate or window function
	noWindows bool
	mayGroup  bool

	groups     grouping
	grouped    expr.Columns // those that GROUP BY reads
	windows    windowSet
	expansion  expansion
	repeatable []repeatable
}

func (b *binder) newTranslator(env environment) translator {
	return translator{binder: b, namespace: namespace{binder: b, outer: env.outer}, pipeline: pipeline{binder: b, node: oneRow()}, tables: env.tables}
}

// surroundings returns what a query in the FROM of this one can see.
func (k *translator) surroundings() environment { return environment{outer: k.outer, tables: k.tables} }

// enter notes the clause that is being bound, until the function that it returns is called.
func (k *translator) enter(clause string) (leave func()) {
	previous := k.clause
	k.clause = clause
	return func() { k.clause = previous }
}

func (k *translator) clauseCondition(n *syntax.Node, clause string) *expr.Expr {
	defer k.enter(clause)()
	return k.counted(term{Expr: k.condition(n)}).as(value.Boolean).Expr
}

// column binds a name. It prefers an alias to a column that could only be an error, as in SELECT sum(n) AS n ... HAVING n > 5,
// where n is outside any aggregate and is not grouped.
func (k *translator) column(n *syntax.Node) named {
	c, own := k.resolve(n)
	if !own || len(n.Path) > 1 || k.clause != "" || len(k.groups.results) == 0 || k.grouped.Touches(c.Expr) {
		return c
	}
	if alias, found := k.output(n.Path[0], k.aliases); found && expr.Inputs(k.groups.results...).Touches(alias.Expr) {
		return alias
	}
	return c
}
