package expr

import (
	"errors"
	"strings"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

// Row supplies the columns of an expression.
type Row interface {
	// Value returns the value of an Input.
	Value(input *Expr) value.Value
	// Typed returns the value of a Read of an Input, if it can without printing and parsing it.
	Typed(read *Expr) (value.Value, bool)
}

// Uniform is a Row in which every column has one value.
type Uniform struct{ Each value.Value }

// Value returns that value.
func (u *Uniform) Value(*Expr) value.Value { return u.Each }

// Typed knows no short cut.
func (*Uniform) Typed(*Expr) (value.Value, bool) { return value.Null, false }

// Values is a Row that is held in a slice, by column.
type Values []value.Value

// Value returns one of the values.
func (v Values) Value(input *Expr) value.Value { return v[input.Index] }

// Typed knows no short cut.
func (Values) Typed(*Expr) (value.Value, bool) { return value.Null, false }

// Eval computes e for one row. This is the definition that every faster path must agree with.
func (e *Expr) Eval(row Row) value.Value {
	switch e.Op {
	case Const:
		return e.Value
	case Input:
		return row.Value(e)
	case IsNull:
		v := e.Args[0].Eval(row)
		if v.Failed() {
			return v
		}
		return value.Bool(v.IsNull() != e.Negated)
	case And, Or, All, Any:
		return e.connect(row)
	case Case:
		return e.choose(row)
	case Coalesce:
		for _, arg := range e.Args {
			if v := arg.Eval(row); !v.IsNull() {
				return v
			}
		}
		return value.Null
	case Try:
		v := e.Args[0].Eval(row)
		if v.Failed() && !e.Args[1].Eval(row).Failed() {
			return value.Null
		}
		return v
	case Member:
		v := e.Args[0].Eval(row)
		return value.Bool(v.Failed() || (!v.IsNull() && e.Filter.MayHave(v)))
	case Read:
		if e.Args[0].Op == Input {
			if v, ok := row.Typed(e); ok {
				return v
			}
		}
	}
	return e.call(row)
}

// connect lets an operand that decides the outcome win over a failure, wherever it stands.
func (e *Expr) connect(row Row) value.Value {
	deciding := e.Op == Or || e.Op == Any
	outcome := value.Bool(!deciding)
	for _, arg := range e.Args {
		switch v := arg.Eval(row); {
		case v.Failed() || (v.IsNull() && (e.Op == And || e.Op == Or)):
			if !outcome.Failed() {
				outcome = v
			}
		case v.IsTrue() == deciding:
			return value.Bool(deciding)
		}
	}
	return outcome
}

func (e *Expr) choose(row Row) value.Value {
	args := e.Args
	for ; len(args) > 1; args = args[2:] {
		if test := args[0].Eval(row); test.Failed() {
			return test
		} else if test.IsTrue() {
			return args[1].Eval(row)
		}
	}
	return args[0].Eval(row)
}

func (e *Expr) call(row Row) value.Value {
	first := value.Int(0)
	if len(e.Args) > 0 {
		first = e.Args[0].Eval(row)
	}
	second, third := first, first
	if len(e.Args) > 1 {
		second = e.Args[1].Eval(row)
	}
	if len(e.Args) > 2 {
		third = e.Args[2].Eval(row)
	}
	switch {
	case first.Failed():
		return first
	case second.Failed():
		return second
	case third.Failed():
		return third
	case first.IsNull() || second.IsNull() || third.IsNull():
		return value.Null
	case e.Op == Call:
		return e.implementation.Apply(first, second, third).At(e.Span)
	case e.Op == Read:
		return e.ReadText(first.Text())
	}
	return value.Bool(e.Test(first, second))
}

// ReadText applies a Read to its operand.
func (e *Expr) ReadText(text string) value.Value {
	if e.Strict && datatype.IsCode(text) {
		return value.Misfit(e.As, text).At(e.Span)
	}
	v := e.As.Parse(text)
	if v.Failed() && !e.Strict && e.As != value.Counter { // as in PostgreSQL, blanks may stand around a value
		if trimmed := strings.TrimSpace(text); trimmed != text && !e.As.Parse(trimmed).Failed() {
			return e.As.Parse(trimmed)
		}
	}
	return v.At(e.Span)
}

// Test applies a Compare, In or Like to operands that are not NULL. Only Compare has a second.
func (e *Expr) Test(a, b value.Value) bool {
	switch e.Op {
	case Compare:
		return e.Relation.Holds(a.Compare(b))
	case In:
		_, found := e.Set.lookup[a.Normalized()]
		return found != e.Negated
	default:
		return e.Pattern.Match(a.Text()) != e.Negated
	}
}

// Rejects reports whether a condition neither holds nor fails for a row.
func (e *Expr) Rejects(row Row) bool {
	v := e.Eval(row)
	return !v.IsTrue() && !v.Failed()
}

// ErrMisfit is in the chain of an error that came of a column's type, and that a new survey of its values might cure.
var ErrMisfit = errors.New("a value does not fit its type")

// Misfit adds ErrMisfit to an error, and leaves its text as it is.
func Misfit(err error) error { return misfitError{err} }

type misfitError struct{ error }

func (e misfitError) Unwrap() []error { return []error{e.error, ErrMisfit} }
