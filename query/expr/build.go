package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// These constructors take operands whose types already agree.

// Constant returns a value of a type.
func Constant(t value.Type, v value.Value, span value.Span) *Expr {
	return build(Expr{Op: Const, Type: t, Value: v, Span: span})
}

// Null returns the NULL of a type.
func Null(t value.Type) *Expr { return Constant(t, value.Null, value.Span{}) }

// Bool returns TRUE or FALSE.
func Bool(truth bool) *Expr { return Constant(value.Boolean, value.Bool(truth), value.Span{}) }

// Int returns an integer.
func Int(n int64) *Expr { return Constant(value.Integer, value.Int(n), value.Span{}) }

// String returns a text.
func String(text string) *Expr { return Constant(value.Text, value.String(text), value.Span{}) }

// Column returns an Input.
func Column(index int, t value.Type, span value.Span) *Expr {
	return build(Expr{Op: Input, Type: t, Index: index, Span: span})
}

// Reading reads text as a type.
func Reading(text *Expr, as value.Type, strict bool, span value.Span) *Expr {
	result := as
	if as == value.Counter {
		result = value.Integer
	}
	return build(Expr{Op: Read, Type: result, As: as, Strict: strict && as.IsNumeric(), Args: []*Expr{text}, Span: span})
}

// Attempt is NULL where converting an operand fails.
func Attempt(converted, operand *Expr) *Expr {
	return build(Expr{Op: Try, Type: converted.Type, Args: []*Expr{converted, operand}, Span: converted.Span})
}

// NullTest is IS NULL, or IS NOT NULL.
func NullTest(e *Expr, negated bool, span value.Span) *Expr {
	return build(Expr{Op: IsNull, Type: value.Boolean, Negated: negated, Args: []*Expr{e}, Span: span})
}

// Comparison relates two values.
func Comparison(relation value.Relation, left, right *Expr, span value.Span) *Expr {
	if left.Op == Const {
		left, right, relation = right, left, relation.Mirrored()
	}
	return build(Expr{Op: Compare, Type: value.Boolean, Relation: relation, Args: []*Expr{left, right}, Span: span})
}

// Not negates a boolean.
func Not(e *Expr, span value.Span) *Expr { return Comparison(value.Equal, e, Bool(false), span) }

// Connect is And, Or, All or Any.
func Connect(op Op, span value.Span, args ...*Expr) *Expr {
	if len(args) == 1 {
		return args[0]
	}
	return build(Expr{Op: op, Type: value.Boolean, Args: args, Span: span})
}

// Choice is a CASE, given its conditions and results in turn and then its ELSE.
func Choice(span value.Span, args ...*Expr) *Expr {
	return build(Expr{Op: Case, Type: args[len(args)-1].Type, Args: args, Span: span})
}

// When is e where a condition holds, and NULL elsewhere.
func When(condition, e *Expr) *Expr { return Choice(e.Span, condition, e, Null(e.Type)) }

// First is the first of its operands that is not NULL.
func First(span value.Span, args ...*Expr) *Expr {
	return build(Expr{Op: Coalesce, Type: args[0].Type, Args: args, Span: span})
}

// InSet tests for one of some values that are not NULL. It takes over the slice.
func InSet(operand *Expr, members []value.Value, span value.Span) *Expr {
	for i := range members {
		members[i] = members[i].Normalized()
	}
	slices.SortFunc(members, value.Value.Compare)
	set := &Set{Members: slices.Compact(members), lookup: make(map[value.Value]struct{}, len(members))}
	var identity []byte
	for _, member := range set.Members {
		set.lookup[member] = struct{}{}
		identity = member.Append(identity)
	}
	return build(Expr{Op: In, Type: value.Boolean, Set: set, Value: value.String(codec.String(identity)), Args: []*Expr{operand}, Span: span})
}

// Matching is LIKE. The escape is one character, or empty.
func Matching(operand *Expr, pattern, escape string, span value.Span) (*Expr, error) {
	compiled, ok := value.CompilePattern(pattern, escape)
	if !ok || utf8.RuneCountInString(escape) > 1 {
		return nil, fmt.Errorf("a pattern has at most %d bytes and does not end with its escape, which is one character", value.MaxPatternBytes)
	}
	identity := value.String(string(codec.AppendText(nil, escape)) + pattern)
	return build(Expr{Op: Like, Type: value.Boolean, Pattern: compiled, Value: identity, Args: []*Expr{operand}, Span: span}), nil
}

// Membership tests a key against a filter.
func Membership(key *Expr, filter *KeyFilter) *Expr {
	return build(Expr{Op: Member, Type: value.Boolean, Filter: filter, Args: []*Expr{key}, Span: key.Span})
}

// Calling applies a function. It fails if an argument that must be a constant is not one, or is not valid.
func Calling(f *function.Function, span value.Span, args ...*Expr) (*Expr, error) {
	var constants []value.Value
	for i := 0; i < len(args) && f.Prepares(); i++ {
		switch constants = append(constants, args[i].Value); {
		case !f.NeedsConstant(i):
		case args[i].Op != Const:
			return nil, fmt.Errorf("argument %d of %s must be a constant or a parameter", i+1, strings.Fields(f.Name)[0])
		case args[i].Value.IsNull() || args[i].Failed():
			return Constant(f.Result, args[i].Value, span), nil
		}
	}
	implementation, err := f.Implement(constants)
	if err != nil {
		return nil, err
	}
	return build(Expr{Op: Call, Type: f.Result, Function: f, Args: args, Span: span, implementation: implementation}).inSeconds(), nil
}

// Apply calls the function of a name whose parameters have exactly the types of the arguments. It must exist, and take any
// such arguments.
func Apply(name string, span value.Span, args ...*Expr) *Expr {
	e, err := Calling(function.Exactly(name, Map(args, func(arg *Expr) value.Type { return arg.Type })...), span, args...)
	if err != nil {
		panic(err)
	}
	return e
}

// Converted converts e to a type to which there is a function.Conversion.
func Converted(e *Expr, to value.Type) *Expr {
	switch e.Type {
	case to:
		return e
	case value.Unknown:
		return Null(to)
	}
	return Apply("as "+to.String(), e.Span, e)
}
