package plan

import (
	"slices"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// These constructors insert the conversions that make each operator's operands agree.

func apply(op Op, span syntax.Span, args ...*Expr) *Expr {
	result := functions[op].result
	if result == Stored && !slices.ContainsFunc(args, func(arg *Expr) bool { return arg.Type == Stored }) {
		result = Bytes
	}
	return build(Expr{Op: op, Type: result, Args: args, span: span})
}

// as converts e to a type. Text of either kind is left as it is.
func (e *Expr) as(wanted Type) *Expr {
	switch {
	case e.Type == wanted || e.Type == Unknown || (e.Type.IsText() && wanted.IsText()):
		return e
	case wanted == Number:
		return apply(ToNumber, e.span, e)
	case wanted == Bool:
		return apply(ToBool, e.span, e)
	default:
		return apply(ToText, e.span, e)
	}
}

// comparedAs returns the type in which values of two types are compared.
func comparedAs(a, b Type) Type {
	if a == Number || b == Number {
		return Number
	}
	return max(a, b)
}

func compare(relation value.Relation, left, right *Expr, span syntax.Span) *Expr {
	common := comparedAs(left.Type, right.Type)
	if left, right = left.as(common), right.as(common); left.Op == Const {
		left, right, relation = right, left, relation.Mirrored()
	}
	return build(Expr{Op: Compare, Type: Bool, Relation: relation, Order: common.Order(), Args: []*Expr{left, right}, span: span})
}

func isNull(e *Expr, span syntax.Span) *Expr {
	return build(Expr{Op: IsNull, Type: Bool, Args: []*Expr{e}, span: span})
}

func connect(op Op, span syntax.Span, args ...*Expr) *Expr {
	if len(args) == 1 {
		return args[0]
	}
	return build(Expr{Op: op, Type: Bool, Args: args, span: span})
}

// in is an OR of equalities, in which the constants of each type become one Set.
func in(operand *Expr, list []*Expr, span syntax.Span) *Expr {
	var alternatives []*Expr
	var members [Bool + 1][]value.Value
	for _, item := range list {
		common := comparedAs(operand.Type, item.Type)
		if member := item.as(common); member.Op == Const && !member.Value.IsNull() && !member.failed() {
			members[common] = append(members[common], member.Value.Normalized())
		} else {
			alternatives = append(alternatives, compare(value.Equal, operand, item, span))
		}
	}
	for common, values := range members {
		if len(values) > 0 {
			alternatives = append(alternatives, inSet(operand.as(Type(common)), values, span))
		}
	}
	return connect(Or, span, alternatives...)
}

func inSet(operand *Expr, members []value.Value, span syntax.Span) *Expr {
	slices.SortFunc(members, value.Value.Compare)
	set := &Set{Members: slices.Compact(members), lookup: make(map[value.Value]struct{}, len(members))}
	var identity []byte
	for _, member := range set.Members {
		set.lookup[member] = struct{}{}
		identity = member.Append(identity)
	}
	return build(Expr{Op: In, Type: Bool, Set: set, Value: value.Text(codec.String(identity)), Args: []*Expr{operand}, span: span})
}

// unify converts the results of a CASE or coalesce to one type. Numbers win over text, unless some constant is a word.
func unify(results []*Expr) (Type, []*Expr) {
	var seen [Bool + 1]bool
	for _, result := range results {
		seen[result.Type] = true
	}
	for _, common := range []Type{Number, Bool, Stored, Bytes} {
		if !seen[common] {
			continue
		}
		converted := mapped(results, func(e *Expr) *Expr { return e.as(common) })
		if !slices.ContainsFunc(converted, (*Expr).failed) {
			return common, converted
		}
	}
	return Unknown, results
}

// choice takes one more result than conditions.
func choice(conditions, results []*Expr, span syntax.Span) *Expr {
	common, results := unify(results)
	var args []*Expr
	for i, condition := range conditions {
		args = append(args, condition.as(Bool), results[i])
	}
	return build(Expr{Op: Case, Type: common, Args: append(args, results[len(conditions)]), span: span})
}
