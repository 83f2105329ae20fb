package expr

import (
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

// An interval is held as text, and so is computed row by row. These rules keep the commonest work with intervals in seconds.

// Elapsed returns the length in seconds of an interval that is the difference of two timestamps. For any other it returns nil.
func (e *Expr) Elapsed() *Expr {
	if e.Op != Call || e.Function.Name != "-" || e.Type != value.Interval || e.Args[0].Type != value.Timestamp {
		return nil
	}
	return Apply("-", e.Span, Apply("seconds of", e.Span, e.Args[0]), Apply("seconds of", e.Span, e.Args[1]))
}

// inSeconds returns a Call that means the same as e, and has kernels where it can.
func (e *Expr) inSeconds() *Expr {
	if e.Op != Call || len(e.Args) == 0 {
		return e
	}
	name, first, last := e.Function.Name, e.Args[0], e.Args[len(e.Args)-1]
	epoch := name == "date_part" && first.Value == value.String("epoch")
	decimal := func(v value.Value) *Expr { return Constant(value.Decimal, v, e.Span) }
	switch elapsed := last.Elapsed(); {
	case epoch && last.Type == value.Timestamp:
		return Apply("seconds of", e.Span, last)
	case elapsed != nil && (epoch || name == "interval length"):
		return elapsed
	case elapsed != nil && name == "interval seconds":
		return Apply("%", e.Span, elapsed, decimal(value.Int(datatype.DaySeconds)))
	case elapsed != nil && name == "interval days":
		return Converted(Apply("div", e.Span, elapsed, decimal(value.Int(datatype.DaySeconds))), value.Integer)
	case elapsed != nil && name == "interval months":
		return When(NullTest(elapsed, true, e.Span), Int(0))
	case (name == "+" || name == "-") && first.Type == value.Timestamp && last.Type == value.Interval && last.Op == Const && last.Value.Kind() == value.KindText:
		if d := last.Value.Duration(); d.Months == 0 {
			return Apply(name+" seconds", e.Span, first, decimal(d.Length()))
		}
	}
	return e
}
