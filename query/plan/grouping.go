package plan

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// Fold is what an aggregate computes. An average is a Sum divided by a Count.
type Fold uint8

// The folds. Each ignores NULLs.
const (
	Count Fold = iota
	Sum
	Min
	Max
)

// Aggregate is a value that is computed for each group.
type Aggregate struct {
	Fold     Fold
	Arg      *Expr // a constant for count(*)
	Distinct bool
	Counter  int // of a Sum: the earlier aggregate that is the Count of the same Arg
}

func (b *binder) aggregate(n *syntax.Node, name string) *Expr {
	if b.clause != "" {
		return b.fail(n.Span, "an aggregate cannot stand in %s", b.clause)
	}
	if !b.takes(n, 1, 1) {
		return constant(value.Null, n.Span)
	}
	arg := constant(value.Int(1), n.Span)
	if name != "count" || n.Distinct || n.Args[0].Kind != syntax.Star {
		aliases := b.aliases
		b.clause, b.aliases = "another aggregate", nil
		arg = b.top(n.Args[0])
		b.clause, b.aliases = "", aliases
	}
	if (name == "count" || name == "avg") && !n.Distinct {
		b.plan.ReadsCounts = true
	}
	switch name {
	case "count":
		return b.fold(n, Aggregate{Fold: Count, Arg: arg, Distinct: n.Distinct}, Number)
	case "min":
		return b.fold(n, Aggregate{Fold: Min, Arg: arg}, arg.Type)
	case "max":
		return b.fold(n, Aggregate{Fold: Max, Arg: arg}, arg.Type)
	}
	arg = b.checked(arg.as(Number))
	terms := b.fold(n, Aggregate{Fold: Count, Arg: arg, Distinct: n.Distinct}, Number)
	total := b.fold(n, Aggregate{Fold: Sum, Arg: arg, Distinct: n.Distinct, Counter: terms.Index}, Number)
	if name == "avg" {
		return apply(Divide, n.Span, total, terms)
	}
	return total
}

// fold adds an aggregate to the plan, unless it is there already.
func (b *binder) fold(n *syntax.Node, wanted Aggregate, result Type) *Expr {
	wanted.Arg = withConditions(wanted.Arg)
	index := slices.IndexFunc(b.plan.Aggregates, func(a Aggregate) bool {
		return a.Fold == wanted.Fold && a.Distinct == wanted.Distinct && a.Arg.equal(wanted.Arg)
	})
	if index < 0 {
		index, b.plan.Aggregates = len(b.plan.Aggregates), append(b.plan.Aggregates, wanted)
		b.limit(len(b.plan.Aggregates)/2, "aggregates")
	}
	return build(Expr{Op: aggregate, Type: result, Index: index, span: n.Span})
}

// lift rewrites an expression over rows as one over groups, whose inputs are the keys and then the aggregates.
func (b *binder) lift(e *Expr) *Expr {
	if e.Op == Const {
		return e
	}
	index := slices.IndexFunc(b.plan.GroupBy, e.equal)
	switch {
	case e.Op == aggregate:
		index = len(b.plan.GroupBy) + e.Index
	case index >= 0:
	case e.Op == Input && len(b.plan.Aggregates) == 0 && len(b.plan.statement.GroupBy) == 0 && b.plan.statement.Having == nil:
		return b.fail(e.span, "with DISTINCT, column %s must be in the select list", b.quotedInput(e))
	case e.Op == Input:
		return b.fail(e.span, "column %s must be in GROUP BY or inside an aggregate", b.quotedInput(e))
	default:
		return e.with(mapped(e.Args, b.lift))
	}
	return build(Expr{Op: Input, Type: e.Type, Index: index, span: e.span})
}

func (b *binder) quotedInput(e *Expr) string {
	source := b.plan.Inputs[e.Index]
	return model.Quote(parts[source.Part].name + source.Qualifier)
}

// group finishes a query whose result has a row for each group. Groups that ORDER BY leaves tied go by their keys.
func (b *binder) group(having *Expr) {
	p := b.plan
	p.Outputs = mapped(p.Outputs, b.lift)
	for i := range p.Sort {
		p.Sort[i].Expr = b.lift(p.Sort[i].Expr)
	}
	if having != nil {
		p.Having = condition(b.lift(having), false)
	}
	for i, key := range p.GroupBy {
		input := build(Expr{Op: Input, Type: key.Type, Index: i})
		if p.Sort = append(p.Sort, SortKey{Expr: input, Order: key.Type.Order()}); key.Type == Stored {
			p.Sort = append(p.Sort, SortKey{Expr: input, Order: value.ByteOrder})
		}
	}
	p.GroupBy = mapped(p.GroupBy, withConditions)
}
