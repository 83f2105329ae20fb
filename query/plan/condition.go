package plan

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/value"
)

// condition rewrites e, or NOT e, for a place where only being true counts. NOT sinks to the leaves, so NULL can be
// taken for false above them, and a term that is NULL rules a row out as surely as one that is false.
func condition(e *Expr, negated bool) *Expr {
	switch e.Op {
	case Not:
		return condition(e.Args[0], !negated)
	case And, Or:
		op := Any
		if (e.Op == And) != negated {
			op = All
		}
		var flat []*Expr
		for _, arg := range e.Args {
			flat = append(flat, terms(condition(arg, negated), op)...)
		}
		return connect(op, e.span, flat...)
	}
	if e = withConditions(e); !negated {
		return e
	}
	opposite := *e
	switch e.Op {
	case Compare:
		opposite.Relation = e.Relation.Negated()
	case In, Like, IsNull:
		opposite.Negated = !e.Negated
	default:
		return apply(Not, e.span, e)
	}
	return build(opposite)
}

// Outcomes returns the conditions that a boolean expression is true, and that it is false.
func (e *Expr) Outcomes() (isTrue, isFalse *Expr) { return condition(e, false), condition(e, true) }

// withConditions rewrites the condition of each WHEN inside e.
func withConditions(e *Expr) *Expr {
	if len(e.Args) == 0 {
		return e
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		if e.Op == Case && i%2 == 0 && i < len(args)-1 {
			args[i] = condition(arg, false)
		} else {
			args[i] = withConditions(arg)
		}
	}
	return e.with(args)
}

func terms(e *Expr, op Op) []*Expr {
	if e.Op == op {
		return e.Args
	}
	return []*Expr{e}
}

var everything = []model.Range{{}}

// ranges returns sorted, disjoint ranges that hold each value of an input for which a condition may hold or fail.
// Exact means that the condition holds for all of them.
func ranges(e *Expr, input int) (_ []model.Range, exact bool) {
	switch {
	case e.Op == Const && !e.failed():
		if e.Value.IsTrue() {
			return everything, true
		}
		return nil, true
	case e.Op == All:
		kept, rest := narrow(e.Args, input)
		return kept, len(rest) == 0
	case e.Op == Any:
		var union []model.Range
		exact = true
		for _, arg := range e.Args {
			some, sure := ranges(arg, input)
			union, exact = append(union, some...), exact && sure
		}
		return model.MergeRanges(union), exact
	case len(e.Args) == 0 || e.Args[0].Op != Input || e.Args[0].Index != input:
		return everything, false
	}
	return e.TextRanges()
}

// narrow intersects the ranges of the terms of an AND, and returns the terms that the ranges do not settle.
// It goes by halves, so that a long AND does not take quadratic time.
func narrow(terms []*Expr, input int) (kept []model.Range, rest []*Expr) {
	if len(terms) > 1 {
		left, leftRest := narrow(terms[:len(terms)/2], input)
		right, rightRest := narrow(terms[len(terms)/2:], input)
		return intersect(left, right), slices.Concat(leftRest, rightRest)
	}
	kept = everything
	for _, term := range terms {
		exact := false
		if kept, exact = ranges(term, input); exact {
			return kept, nil
		}
	}
	return kept, terms
}

func intersect(a, b []model.Range) []model.Range {
	if slices.Equal(a, everything) {
		return b
	}
	if slices.Equal(b, everything) {
		return a
	}
	var both []model.Range
	for len(a) > 0 && len(b) > 0 {
		common := a[0].Intersect(b[0])
		if !common.Empty() {
			both = append(both, common)
		}
		if common.End == a[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// TextRanges returns sorted, disjoint ranges that hold each text that makes e true as its first operand. Exact means
// that all of them do. The caller must not change them.
func (e *Expr) TextRanges() (kept []model.Range, exact bool) {
	if e.texts != nil {
		return e.texts, true
	}
	switch {
	case e.Op == Like && !e.Negated:
		return []model.Range{model.Prefix(e.Pattern.Prefix())}, e.Pattern.OnlyPrefix()
	case e.Op == In && !e.Negated && e.Args[0].Type.IsText():
		for _, member := range e.Set.Members {
			kept = append(kept, model.Only(member.String()))
		}
		return kept, true
	case e.Op != Compare || e.Order != value.ByteOrder || e.Args[1].Value.Kind() != value.KindText || e.Args[1].Op != Const:
		return everything, false
	}
	text := e.Args[1].Value.String()
	only := model.Only(text)
	if e.Relation == value.Equal {
		return []model.Range{only}, true
	}
	if e.Relation&value.Less != 0 && text != "" {
		kept = append(kept, model.Range{End: text})
	}
	if e.Relation&value.Equal != 0 {
		kept = append(kept, only)
	}
	if e.Relation&value.Greater != 0 {
		kept = append(kept, model.Range{Start: only.End})
	}
	return model.MergeRanges(kept), true
}
