package bind

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// grouping builds one Aggregate operator, and rewrites expressions over its input as expressions over its groups.
type grouping struct {
	aggregates []plan.Aggregation
	results    []*expr.Expr // the column of each

	keys     []*expr.Expr
	columns  []*expr.Expr // the column of each
	from, to []*expr.Expr // the faces of each entry of GROUP BY, and what each becomes
	order    []expr.SortKey
	input    expr.Columns
}

// add returns the column of an aggregate, which it adds unless it is there already.
func (g *grouping) add(b *binder, wanted plan.Aggregation, span value.Span) *expr.Expr {
	at := slices.IndexFunc(g.aggregates, func(a plan.Aggregation) bool {
		return a.Fold == wanted.Fold && a.Distinct == wanted.Distinct && a.Arg.Equal(wanted.Arg) && (a.Meaning == nil) == (wanted.Meaning == nil)
	})
	if at >= 0 {
		return g.results[at].At(span)
	}
	g.aggregates, g.results = append(g.aggregates, wanted), append(g.results, b.newColumn(wanted.Type(), span))
	b.limit(len(g.aggregates)/4, maxColumns, "aggregates")
	return g.results[len(g.results)-1]
}

// arguments returns what the aggregates read.
func (g *grouping) arguments() []*expr.Expr {
	return expr.Map(g.aggregates, func(a plan.Aggregation) *expr.Expr { return a.Arg })
}

// group returns the operator. A key that the earlier ones determine, as x does x + 1, is computed from them afterwards.
func (g *grouping) group(b *binder, input *plan.Node, keys []term) *plan.Node {
	g.input = input.Columns()
	for i, key := range keys {
		compared := key.key()
		if !g.input.Touches(g.rewrite(compared)) && (len(g.keys) > 0 || i < len(keys)-1) {
			continue
		}
		column := b.newColumn(compared.Type, key.Span)
		g.keys, g.columns, g.order = append(g.keys, compared), append(g.columns, column), append(g.order, expr.SortKey{Expr: column})
		if g.from, g.to = append(g.from, compared), append(g.to, column); key.hasOneSpelling() {
			g.from, g.to = append(g.from, key.spelling), append(g.to, expr.Converted(column, value.Text))
		}
	}
	// Equal values can differ, as 1.5 and 1.50 do. One stands for the group, but only now, since it determines no other key.
	represent := func(fold plan.Fold, face *expr.Expr) {
		if face != nil && g.input.Touches(g.rewrite(face)) {
			g.from, g.to = append(g.from, face), append(g.to, g.add(b, plan.Aggregation{Fold: fold, Arg: face}, face.Span))
		}
	}
	for _, key := range keys {
		represent(plan.Min, key.Expr)
		represent(plan.Spelling, key.spelling)
	}
	return &plan.Node{Op: plan.Aggregate, Inputs: []*plan.Node{input}, Exprs: g.keys, Aggregates: g.aggregates, Defines: slices.Concat(g.columns, g.results)}
}

func (g *grouping) rewrite(e *expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if part.Op == expr.Const {
			return part
		}
		if i := slices.IndexFunc(g.from, part.Equal); i >= 0 {
			return g.to[i].At(part.Span)
		}
		return nil
	})
}

// lifter returns a function that rewrites an expression, and complains of a column that the groups do not have.
func (g *grouping) lifter(b *binder, complaint string) func(*expr.Expr) *expr.Expr {
	return func(e *expr.Expr) *expr.Expr {
		e = g.rewrite(e)
		e.EachInput(func(input *expr.Expr) {
			if g.input.Has(input.Index) {
				b.failAs(syntax.GroupingError, input.Span, complaint, b.text(input.Span))
			}
		})
		return e
	}
}
