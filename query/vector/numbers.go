package vector

import (
	"math"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// maxSeriesSize is the largest expression that becomes a series. It bounds the sets and buffers that one holds.
const maxSeriesSize = 500

// maxTruthSize is the largest boolean that becomes a series. It is filtered twice, as is any that is nested in it.
const maxTruthSize = 24

// Numbers computes an expression for the wanted rows as integers at one scale. Text is read as a number, and is odd if
// it is not one. The result may share wanted.
func (f *Frame) Numbers(e *plan.Expr, wanted column.Bitmap) Series {
	if e.Size() <= maxSeriesSize {
		if s, ok := f.arithmetic(e, wanted); ok {
			return s
		}
	}
	if t := f.tabulate(e, wanted); t != nil {
		return t.numbers(f)
	}
	return Series{Odd: wanted}
}

func (f *Frame) arithmetic(e *plan.Expr, wanted column.Bitmap) (Series, bool) {
	operand := func(i int) Series { return f.Numbers(e.Args[i], wanted) }
	if input, stored, ok := StoredNumber(e); ok {
		v := f.Vector(input)
		return f.slotsOf(v), v.Type == stored
	}
	if e.Type == plan.Bool && e.Op != plan.Const && e.Size() <= maxTruthSize {
		return f.truths(e, wanted)
	}
	switch e.Op {
	case plan.Const:
		if e.Value.IsNull() {
			return Series{Null: wanted}, true
		}
		coefficient, scale, ok := small(e.Value)
		return Series{Scale: scale, Low: coefficient, High: coefficient}, ok
	case plan.ToNumber, plan.TryNumber:
		return operand(0), true
	case plan.Add:
		return f.sum(operand(0), operand(1), 1)
	case plan.Subtract:
		return f.sum(operand(0), operand(1), -1)
	case plan.Multiply:
		return f.product(operand(0), operand(1))
	case plan.Abs:
		s := operand(0)
		return mapped(s, 0, s.Magnitude(), func(n int64) int64 { return max(n, -n) }), s.Low > math.MinInt64
	case plan.Length:
		if arg := e.Args[0]; arg.Op == plan.Input && !f.Vector(arg.Index).HasSlots() && wanted.Count() > f.rows/8 {
			return f.lengths(f.Vector(arg.Index))
		}
	case plan.Floor:
		return rounded(operand(0), 0, value.Down), true
	case plan.Ceil:
		return rounded(operand(0), 0, value.Up), true
	case plan.Round, plan.Divide, plan.Remainder:
		if constant := e.Args[1]; constant.Op == plan.Const {
			return f.byConstant(e.Op, operand(0), constant.Value)
		}
	case plan.Case:
		return f.branches(e, wanted, func(i int, rows column.Bitmap) Series { return f.Numbers(e.Args[i], rows) })
	case plan.Coalesce:
		return f.coalesce(e, wanted)
	}
	return Series{}, false
}

// StoredNumber reports whether e just reads an input as a number, and the type of vector whose slots are those numbers.
func StoredNumber(e *plan.Expr) (input int, stored column.Type, ok bool) {
	switch e.Op {
	case plan.Input:
		return e.Index, column.Decimal, true
	case plan.ToNumber, plan.TryNumber:
		return e.Sole, column.Decimal, e.Args[0].Op == plan.Input
	case plan.ToInt64:
		return e.Sole, column.Int64, e.Args[0].Op == plan.Input
	}
	return 0, 0, false
}

// small reads a value as a number that a series can hold.
func small(v value.Value) (coefficient int64, scale int, ok bool) {
	if v.Kind() == value.KindText || v.Kind() == value.KindBool {
		v = value.ToNumber(v)
	}
	coefficient, scale, ok = v.Small()
	return coefficient, scale, ok && scale <= value.SmallDigits
}

func (f *Frame) byConstant(op plan.Op, s Series, constant value.Value) (Series, bool) {
	coefficient, scale, ok := small(constant)
	switch {
	case !ok:
		return s, false
	case op == plan.Round:
		return rounded(s, int(min(max(coefficient, 0), value.SmallDigits)), value.HalfAway), scale == 0 && coefficient >= 0
	case coefficient == 0:
		return s, false
	case op == plan.Divide:
		return f.quotient(s, constant)
	}
	divisor, divisorFits := rescaled(Series{Scale: scale, Low: coefficient, High: coefficient}, max(scale, s.Scale), 1)
	s, ok = rescaled(s, divisor.Scale, 1)
	limit, modulus := divisor.Magnitude(), divisor.Low
	return mapped(s, max(min(s.Low, 0), -limit), min(max(s.High, 0), limit), func(n int64) int64 { return n % modulus }), ok && divisorFits
}

// quotient multiplies by the divisor's reciprocal, if that is exact and no result has enough digits to be rounded.
func (f *Frame) quotient(s Series, divisor value.Value) (Series, bool) {
	reciprocal := value.Divide(value.Int(1), divisor).Normalized()
	coefficient, scale, ok := small(reciprocal)
	if !ok || value.Multiply(reciprocal, divisor).Normalized() != value.Int(1) {
		return s, false
	}
	s, ok = f.product(s, Series{Scale: scale, Low: coefficient, High: coefficient})
	return s, ok && s.Magnitude() < value.Pow10[value.QuotientDigits]
}

func rounded(s Series, places int, rounding value.Rounding) Series {
	if places >= s.Scale {
		return s
	}
	unit := value.Pow10[s.Scale-places]
	round := func(n int64) int64 { return rounding.Quotient(n, unit) }
	s = mapped(s, round(s.Low), round(s.High), round)
	s.Scale = places
	return s
}

// branches computes a CASE, given a way to compute the result that stands at each place among its operands.
func (f *Frame) branches(e *plan.Expr, wanted column.Bitmap, result func(place int, rows column.Bitmap) Series) (Series, bool) {
	var taken []branch
	var odd column.Bitmap
	left := f.Clone(wanted)
	for i := 0; i+1 < len(e.Args); i += 2 {
		rows := f.Clone(left)
		failed := f.Filter(e.Args[i], rows)
		left.AndNot(f.either(rows, failed))
		if odd = f.either(odd, failed); !rows.Empty() {
			taken = append(taken, branch{rows, result(i+1, rows)})
		}
	}
	if len(taken) == 0 || !left.Empty() {
		taken = append(taken, branch{left, result(len(e.Args)-1, left)})
	}
	return f.merged(taken, odd)
}

// lengths counts the characters of Plain text, if each is one byte.
func (f *Frame) lengths(v *column.Vector) (Series, bool) {
	s := Series{Null: f.absent(v), fill: func(w *Window, dst []int64) {
		for entry := range dst {
			dst[entry] = int64(len(v.Plain.At(w.Row(entry))))
		}
	}}
	for row := range v.Rows {
		s.High = max(s.High, int64(len(v.Plain.At(row))))
	}
	return s, v.Plain.ASCII()
}

// truths computes a boolean as 1 or 0.
func (f *Frame) truths(e *plan.Expr, wanted column.Bitmap) (Series, bool) {
	isTrue, isFalse := e.Outcomes()
	ones, null := f.Clone(wanted), f.Clone(wanted)
	odd := f.Filter(isTrue, ones)
	null.AndNot(ones)
	zeros := f.Clone(null)
	odd = f.either(odd, f.Filter(isFalse, zeros))
	null.AndNot(zeros)
	return f.merged([]branch{{ones, Series{Low: 1, High: 1}}, {zeros, Series{}}, {null, Series{Null: null}}}, odd)
}

func (f *Frame) coalesce(e *plan.Expr, wanted column.Bitmap) (Series, bool) {
	var taken []branch
	for i, arg := range e.Args {
		s := f.Numbers(arg, wanted)
		_, null, _ := f.Split(&s, wanted)
		if null == nil || i == len(e.Args)-1 {
			taken = append(taken, branch{wanted, s})
			break
		}
		rows := f.Clone(wanted)
		rows.AndNot(null)
		taken, wanted = append(taken, branch{rows, s}), null
	}
	return f.merged(taken, nil)
}
