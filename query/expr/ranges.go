package expr

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/value"
)

var everything = []model.Range{{}}

// ranges returns sorted, disjoint ranges that hold each value of a column for which a condition may hold or fail.
// Exact means that the condition holds for all of them.
func ranges(e *Expr, input int) (_ []model.Range, exact bool) {
	switch {
	case e.Op == Const && !e.Failed():
		if e.Value.IsTrue() {
			return everything, true
		}
		return nil, true
	case e.Op == All:
		kept, rest := Narrow(e.Args, input)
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

// Narrow intersects the ranges of a column that the terms of an AND allow, and returns the terms that are left to check.
// It goes by halves, so that a long AND does not take quadratic time.
func Narrow(terms []*Expr, input int) (kept []model.Range, rest []*Expr) {
	if len(terms) > 1 {
		left, leftRest := Narrow(terms[:len(terms)/2], input)
		right, rightRest := Narrow(terms[len(terms)/2:], input)
		return Intersect(left, right), slices.Concat(leftRest, rightRest)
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

// Intersect returns the keys that two lists of sorted, disjoint ranges share.
func Intersect(a, b []model.Range) []model.Range {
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

// Within returns a condition that text lies in one of some ranges.
func Within(text *Expr, ranges []model.Range) *Expr {
	bound := func(relation value.Relation, to string) *Expr {
		return Comparison(relation, text, Constant(text.Type, value.String(to), text.Span), text.Span)
	}
	return Connect(Any, text.Span, Map(ranges, func(r model.Range) *Expr {
		if r.End == "" {
			return bound(value.GreaterOrEqual, r.Start)
		}
		return Connect(All, text.Span, bound(value.GreaterOrEqual, r.Start), bound(value.Less, r.End))
	})...)
}

func (e *Expr) isText() bool { return e.Op == Const && e.Value.Kind() == value.KindText }

// TextRanges returns sorted, disjoint ranges that hold each text that makes e true as its first operand. Exact means
// that all of them do. The caller must not change them.
func (e *Expr) TextRanges() (kept []model.Range, exact bool) {
	if e.texts != nil {
		return e.texts, true
	}
	switch {
	case e.Op == Like && !e.Negated:
		return []model.Range{model.Prefix(e.Pattern.Prefix())}, e.Pattern.OnlyPrefix()
	case e.Op == Call && e.Function.Name == "starts_with" && e.Args[1].isText():
		return []model.Range{model.Prefix(e.Args[1].Value.Text())}, true
	case e.Op == Call && e.Function.Name == "like pattern" && e.Args[1].isText() && e.Args[2].isText():
		if pattern, ok := value.CompilePattern(e.Args[1].Value.Text(), e.Args[2].Value.Text()); ok {
			return []model.Range{model.Prefix(pattern.Prefix())}, pattern.OnlyPrefix()
		}
		return everything, false
	case e.Op == In && !e.Negated && e.Args[0].Type.IsText():
		for _, member := range e.Set.Members {
			kept = append(kept, model.Only(member.Text()))
		}
		return kept, true
	case e.Op != Compare || !e.Args[1].isText():
		return everything, false
	}
	text := e.Args[1].Value.Text()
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
