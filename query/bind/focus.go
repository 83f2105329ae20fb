package bind

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// focus tells a table that is alone in FROM which rows the query covers, by the conditions on _key or _column that WHERE has.
func focus(k *translator, s *syntax.Select, orderBy []syntax.Ordering) {
	t := k.scope.sources[0].table
	if len(k.scope.sources) > 1 || t == nil {
		return
	}
	if t.scan.Source.Family != "" {
		t.only = onlyQualifier(k, s.Where)
		return
	}
	t.alone = true
	clauses := slices.Concat([]*syntax.Node{s.Where, s.Having}, s.GroupBy, expr.Map(s.Items, func(item syntax.Item) *syntax.Node { return item.Expr }),
		expr.Map(orderBy, func(o syntax.Ordering) *syntax.Node { return o.Expr }))
	for _, clause := range clauses {
		clause.Contains(func(n *syntax.Node) bool {
			if n.Kind == syntax.Column && len(n.Path) == 1 && n.Path[0].Text != partNames[plan.Key] {
				t.written = append(t.written, n.Path[0].Text)
			}
			return false
		})
	}
	t.findKeys = func() []model.Range { return keysOf(k, s.Where, t) }
}

// onlyQualifier returns the text that a term of a condition says _column is equal to, or "".
func onlyQualifier(k *translator, n *syntax.Node) string {
	switch {
	case n == nil:
	case n.Kind == syntax.And:
		return cmp.Or(expr.Map(n.Args, func(n *syntax.Node) string { return onlyQualifier(k, n) })...)
	case n.Kind == syntax.Comparison && n.Relation == value.Equal:
		for i, side := range n.Args {
			other := n.Args[1-i]
			if side.Kind != syntax.Column || (other.Kind != syntax.String && other.Kind != syntax.Param) {
				continue
			}
			if name := k.bind(other); name.literal && matches(side.Path[len(side.Path)-1], partNames[plan.Qualifier], true) && k.scope.lookUp(side.Path) != nil {
				return name.Value.Text()
			}
		}
	}
	return ""
}

// keysOf returns the keys that the terms of a condition allow, going by those that read nothing but _key.
func keysOf(k *translator, where *syntax.Node, t *table) []model.Range {
	if where == nil {
		return plan.Everything
	}
	defer func(counted int) { k.nodes = counted }(k.nodes) // WHERE is counted when it is bound whole
	var conditions []*expr.Expr
	for _, term := range where.Terms() {
		if !term.Contains(func(n *syntax.Node) bool {
			return n.Query != nil || n.Clauses != nil || n.Kind == syntax.Cell || n.Kind == syntax.Star ||
				(n.Kind == syntax.Column && (len(n.Path) > 1 || n.Path[0].Text != partNames[plan.Key]))
		}) {
			conditions = append(conditions, expr.Conjuncts(k.clauseCondition(term, "WHERE"))...)
		}
	}
	keys, _ := expr.Narrow(conditions, t.scan.Field(plan.Key).Index)
	return keys
}
