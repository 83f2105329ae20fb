package plan

import (
	"fmt"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Describe returns the steps of the plan in words, for EXPLAIN.
func (p *Plan) Describe() []string {
	var steps []string
	step := func(name string, items []string) {
		if len(items) > 0 {
			steps = append(steps, name+": "+strings.Join(items, ", "))
		}
	}
	if p.Table != nil {
		step("table", []string{p.Table.Name})
		step("keys", describeRanges(p.Keys))
	}
	if p.Cells != "" {
		step("cells of "+p.Cells, describeRanges(p.Qualifiers))
	}
	var columns []string
	for _, source := range p.Inputs {
		if source.Part == Column {
			columns = append(columns, source.String())
		}
	}
	step("columns", columns)
	step("filter", p.sources(p.Where...))
	step("group by", p.sources(p.GroupBy...))
	if p.Having != nil {
		step("having", p.sources(p.Having))
	}
	step("output", p.Names)
	switch {
	case len(p.Sort) > 0 && p.Limit != NoLimit:
		step("order", []string{fmt.Sprintf("keep the top %d", p.Offset+p.Limit)})
	case len(p.Sort) > 0:
		step("order", []string{"sort in memory"})
	case !p.Grouped:
		step("order", []string{"stream in key order"})
	}
	return steps
}

// sources returns the SQL that the expressions came from. The two halves of a BETWEEN share theirs.
func (p *Plan) sources(exprs ...*Expr) []string {
	var texts []string
	for i, e := range exprs {
		if i == 0 || e.span != exprs[i-1].span {
			texts = append(texts, p.statement.Source(e.span))
		}
	}
	return texts
}

func describeRanges(ranges []model.Range) []string {
	const shown = 8
	if len(ranges) == 0 {
		return []string{"none"}
	}
	var texts []string
	for _, r := range ranges[:min(len(ranges), shown)] {
		switch {
		case r == model.Range{}:
			texts = append(texts, "all")
		case r.Single():
			texts = append(texts, model.Quote(r.Start))
		default:
			texts = append(texts, r.String())
		}
	}
	if len(ranges) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(ranges)-shown))
	}
	return texts
}
