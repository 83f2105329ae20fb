package expr

import (
	"slices"

	"github.com/tartandb/tartan/query/value"
)

// Conjuncts rewrites a boolean for a place where only being true counts, as a list of conditions that must all hold.
func Conjuncts(e *Expr) []*Expr {
	return slices.DeleteFunc(slices.Clone(Terms(condition(e, false), All)), func(term *Expr) bool { return term.Op == Const && term.Value.IsTrue() })
}

// Outcomes returns the conditions that a boolean expression is true, and that it is false.
func (e *Expr) Outcomes() (isTrue, isFalse *Expr) { return condition(e, false), condition(e, true) }

// condition rewrites e, or NOT e. NOT sinks to the leaves, so NULL can be taken for false above them, and a term that is
// NULL rules a row out as surely as one that is false.
func condition(e *Expr, negated bool) *Expr {
	switch {
	case e.Op == Compare && e.Relation == value.Equal && e.Args[0].Type == value.Boolean && e.Args[1].Op == Const && e.Args[1].Value.Kind() == value.KindNumber:
		return condition(e.Args[0], negated == e.Args[1].Value.IsTrue())
	case e.Op == And || e.Op == Or:
		op := Any
		if (e.Op == And) != negated {
			op = All
		}
		var flat []*Expr
		for _, arg := range e.Args {
			flat = append(flat, Terms(condition(arg, negated), op)...)
		}
		if op == Any {
			return factored(flat, e.Span)
		}
		return Connect(op, e.Span, flat...)
	}
	if e = e.Simplified(); !negated {
		return e
	}
	opposite := *e
	switch e.Op {
	case Compare:
		opposite.Relation = e.Relation.Negated()
	case In, Like, IsNull:
		opposite.Negated = !e.Negated
	default:
		return Not(e, e.Span)
	}
	return build(opposite)
}

// factored is the OR of some conditions, with the terms that they all share taken out: (a AND b) OR (a AND c) becomes
// a AND (b OR c). That lets a join use a as its key.
func factored(alternatives []*Expr, span value.Span) *Expr {
	const mostTerms = 32
	first := Terms(alternatives[0], All)
	var shared []*Expr
	for _, term := range first[:min(len(first), mostTerms)] {
		if !slices.ContainsFunc(alternatives[1:], func(other *Expr) bool { return !slices.ContainsFunc(Terms(other, All), term.Equal) }) {
			shared = append(shared, term)
		}
	}
	if shared == nil {
		return Connect(Any, span, alternatives...)
	}
	rest := Map(alternatives, func(alternative *Expr) *Expr {
		own := slices.DeleteFunc(slices.Clone(Terms(alternative, All)), func(term *Expr) bool { return slices.ContainsFunc(shared, term.Equal) })
		return Connect(All, alternative.Span, own...)
	})
	return Connect(All, span, append(shared, Connect(Any, span, rest...))...)
}

// Simplified rewrites the condition of each WHEN inside e, as Conjuncts does.
func (e *Expr) Simplified() *Expr {
	var args []*Expr
	for i, arg := range e.Args {
		var simple *Expr
		if e.Op == Case && i%2 == 0 && i < len(e.Args)-1 {
			simple = condition(arg, false)
		} else {
			simple = arg.Simplified()
		}
		if simple != arg && args == nil {
			args = slices.Clone(e.Args)
		}
		if args != nil {
			args[i] = simple
		}
	}
	if args == nil {
		return e
	}
	return e.with(args)
}

// Terms returns the operands of e if it has this operator, and otherwise e alone.
func Terms(e *Expr, op Op) []*Expr {
	if e.Op == op {
		return e.Args
	}
	return []*Expr{e}
}

// Implied returns a condition on some columns alone that holds wherever e does, or nil if it finds none.
func (e *Expr) Implied(columns Columns) *Expr {
	if columns.Covers(e) {
		return e
	}
	if e.Op != All && e.Op != Any {
		return nil
	}
	var parts []*Expr
	for _, arg := range e.Args {
		if part := arg.Implied(columns); part != nil {
			parts = append(parts, part)
		} else if e.Op == Any {
			return nil
		}
	}
	if parts == nil {
		return nil
	}
	return Connect(e.Op, e.Span, parts...)
}

// NullWithInputs reports whether e is NULL when all its columns are.
func (e *Expr) NullWithInputs() bool { return e.Eval(&Uniform{}).IsNull() }
