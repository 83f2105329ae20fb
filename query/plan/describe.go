package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
)

var (
	operatorNames = [...]string{
		Aggregate: "aggregate", Sort: "sort", Values: "values", Filter: "filter", Project: "compute", Window: "window", Limit: "limit",
		Union: "union", Apply: "subquery for each row", Expand: "expand",
	}
	joinNames = [...]string{Inner: "join", Left: "left join", Full: "full join", Single: "scalar join", Semi: "semi join", Anti: "anti join", Mark: "mark join"}
)

// Describe says what an operator of a statement does, for EXPLAIN.
func (n *Node) Describe(sql string) string {
	var parts []string
	add := func(label string, items ...string) {
		if items = slices.Compact(slices.DeleteFunc(items, func(item string) bool { return item == "" })); len(items) > 0 {
			parts = append(parts, label+" "+strings.Join(items, ", "))
		}
	}
	texts := func(exprs []*expr.Expr) []string {
		return expr.Map(exprs, func(e *expr.Expr) string { return e.Span.In(sql) })
	}
	name := operatorNames[n.Op]
	switch n.Op {
	case Scan:
		name = n.Source.describe(add)
	case Aggregate, Window:
		add("by", texts(n.Exprs)...)
	case Join:
		keys := texts(n.Keys[0])
		for i, right := range texts(n.Keys[1]) {
			keys[i] += " = " + right
		}
		name = joinNames[n.Kind]
		add("on", keys...)
		add("holding the", []string{"first", "second"}[n.Build]+" input")
	}
	if add("order by", texts(expr.Exprs(n.Order))...); n.Offset > 0 {
		add("skip", fmt.Sprint(n.Offset))
	}
	if (n.Op == Limit || (n.Op != Window && len(n.Order) > 0)) && n.Limit != NoLimit {
		add("keep", fmt.Sprint(n.Limit))
	}
	if add("where", texts(n.Where)...); len(parts) == 0 {
		return name
	}
	return name + ": " + strings.Join(parts, "; ")
}

func (s *Source) describe(add func(label string, items ...string)) (name string) {
	add("keys", describeRanges(s.Keys)...)
	if name = "scan " + s.Table.Name; s.Family != "" {
		add("cells of "+s.Family, describeRanges(s.Qualifiers)...)
	}
	var columns []string
	for _, f := range s.Fields {
		if f.Part == Cell {
			columns = append(columns, f.Family+"."+f.Qualifier)
		}
	}
	if add("columns", columns...); s.Ordered {
		name += " in key order"
	}
	return name
}

func describeRanges(ranges []model.Range) []string {
	const shown = 8
	if len(ranges) == 0 {
		return []string{"none"}
	}
	texts := expr.Map(ranges[:min(len(ranges), shown)], func(r model.Range) string {
		switch {
		case r == model.Range{}:
			return "all"
		case r.Single():
			return model.Quote(r.Start)
		}
		return r.String()
	})
	if len(ranges) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(ranges)-shown))
	}
	return texts
}
