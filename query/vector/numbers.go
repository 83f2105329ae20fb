package vector

import (
	"cmp"
	"math"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// maxSeriesSize is the largest expression that becomes a series. It bounds the sets and buffers that one holds.
const maxSeriesSize = 500

// maxTruthSize is the largest boolean that becomes a series, and the largest call that is tried again when its kernel cannot
// serve. Each is computed twice, as is any that is nested in it.
const maxTruthSize = 24

// Numbers computes an expression for the wanted rows as integers at one scale. Its values are numbers. The result
// may share wanted.
func (f *Frame) Numbers(e *expr.Expr, wanted column.Bitmap) Series {
	if e.Size() <= maxSeriesSize {
		if s, ok := f.arithmetic(e, wanted); ok {
			return s
		}
	}
	if t := f.tabulate(e, wanted); t != nil {
		return t.numbers(f)
	}
	if e.Op == expr.Call && e.Size() <= maxSeriesSize && (e.Kernel() == function.NoKernel || e.Size() <= maxTruthSize) {
		if s, ok := f.called(e, wanted); ok {
			return s
		}
	}
	return Series{Odd: wanted}
}

func (f *Frame) arithmetic(e *expr.Expr, wanted column.Bitmap) (Series, bool) {
	switch e.Op {
	case expr.Const:
		if e.Value.IsNull() {
			return Series{Null: wanted}, true
		}
		coefficient, scale, ok := small(e.Value)
		return Series{Scale: scale, Low: coefficient, High: coefficient}, ok
	case expr.Input, expr.Read:
		if e.Sole < 0 {
			return Series{}, false
		}
		return f.read(e)
	case expr.Try:
		return f.Numbers(e.Args[0], wanted), true
	case expr.Case:
		return f.branches(e, wanted, func(i int, rows column.Bitmap) Series { return f.Numbers(e.Args[i], rows) })
	case expr.Coalesce:
		return f.coalesce(e, wanted)
	case expr.Call:
		s, ok := f.kernel(e, wanted)
		return s, ok && inCalendar(&s, e.Type)
	}
	if e.Size() > maxTruthSize {
		return Series{}, false
	}
	return f.truths(e, wanted)
}

// inCalendar reports whether all of a series can be dates or timestamps, if it is of those.
func inCalendar(s *Series, t value.Type) bool {
	const nanoDigits = 9
	first, last := s.Low, s.High
	if t == value.Timestamp {
		day := datatype.DaySeconds * value.Pow10[min(s.Scale, nanoDigits)]
		first, last = value.Down.Quotient(first, day), last/day
	}
	return (t != value.Date && t != value.Timestamp) || (s.Scale <= nanoDigits && first >= function.MinDay && last <= function.MaxDay)
}

func (f *Frame) kernel(e *expr.Expr, wanted column.Bitmap) (Series, bool) {
	operand := func(i int) Series { return f.Numbers(e.Args[i], wanted) }
	switch kernel := e.Kernel(); kernel {
	case function.Identity:
		return operand(0), true
	case function.Add:
		return f.sum(operand(0), operand(1), 1)
	case function.Subtract:
		return f.sum(operand(0), operand(1), -1)
	case function.Multiply:
		return f.product(operand(0), operand(1))
	case function.Greater, function.Lesser:
		return f.extreme(operand(0), operand(1), kernel == function.Greater)
	case function.DaysToSeconds:
		return affine(operand(0), datatype.DaySeconds, 0)
	case function.Abs:
		s := operand(0)
		return mapped(s, 0, s.Magnitude(), func(n int64) int64 { return max(n, -n) }), s.Low > math.MinInt64
	case function.Round, function.Floor, function.Ceil, function.Trunc:
		places := value.Int(0)
		if len(e.Args) > 1 {
			places = e.Args[1].Value
		}
		if places.Kind() == value.KindNumber && places.Int() >= 0 {
			return f.roundedTo(e.Args[0], int(min(places.Int(), value.SmallDigits+1)), roundings[kernel], wanted)
		}
	case function.Divide, function.WholeDivide, function.Remainder:
		if constant := e.Args[1]; constant.Op == expr.Const {
			return f.byConstant(kernel, operand(0), constant.Value)
		}
	case function.ToFloat:
		return toFloat(operand(0), true), true
	case function.FloatAdd, function.FloatSubtract, function.FloatMultiply, function.FloatDivide:
		return f.floatArithmetic(kernel, operand(0), operand(1), wanted), true
	case function.Length, function.ByteLength:
		if arg := e.Args[0]; arg.Op == expr.Input && wanted.Count() > f.rows/8 {
			v := f.Vector(arg.Index)
			if texts := cmp.Or(v.Plain, v.Dictionary); texts != nil && texts.Len() <= 2*f.rows {
				return f.lengths(v, texts), kernel == function.ByteLength || texts.ASCII()
			}
		}
	}
	return Series{}, false
}

var roundings = [...]value.Rounding{function.Round: value.HalfAway, function.Floor: value.Down, function.Ceil: value.Up, function.Trunc: value.TowardZero}

// small reads a value as a number that a series can hold.
func small(v value.Value) (coefficient int64, scale int, ok bool) {
	coefficient, scale, ok = v.Small()
	return coefficient, scale, ok && scale <= value.SmallDigits
}

func (c *calculator) byConstant(kernel function.Kernel, s Series, constant value.Value) (Series, bool) {
	coefficient, scale, ok := small(constant)
	switch {
	case !ok || coefficient == 0:
		return s, false
	case kernel == function.Divide:
		return c.quotient(s, constant)
	}
	divisor, divisorFits := rescaled(Series{Scale: scale, Low: coefficient, High: coefficient}, max(scale, s.Scale), 1)
	s, ok = rescaled(s, divisor.Scale, 1)
	if !ok || !divisorFits || divisor.Low < 0 {
		return s, false
	}
	quotients, unit := divided(s, divisor.Low, value.TowardZero), divisor.Low
	if quotients.Scale = 0; kernel == function.WholeDivide {
		return quotients, true
	}
	return Series{Scale: s.Scale, Low: max(min(s.Low, 0), 1-unit), High: min(max(s.High, 0), unit-1), Odd: s.Odd, Null: s.Null,
		fill: pairwise(s, quotients, func(dst, src []int64) { column.AddMultiple(dst, src, -unit, max(quotients.Magnitude(), unit)) })}, true
}

// quotient multiplies by the divisor's reciprocal, if that is exact and no result has enough digits to be rounded.
func (c *calculator) quotient(s Series, divisor value.Value) (Series, bool) {
	reciprocal := value.Divide(value.Int(1), divisor).Normalized()
	coefficient, scale, ok := small(reciprocal)
	if !ok || value.Multiply(reciprocal, divisor).Normalized() != value.Int(1) {
		return s, false
	}
	s, ok = c.product(s, Series{Scale: scale, Low: coefficient, High: coefficient})
	return s, ok && s.Magnitude() < value.Pow10[value.QuotientDigits]
}

// branches computes a CASE, given a way to compute the result that stands at each place among its operands.
func (f *Frame) branches(e *expr.Expr, wanted column.Bitmap, result func(place int, rows column.Bitmap) Series) (Series, bool) {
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

// lengths counts the bytes of a vector's texts, which are Plain or its dictionary.
func (c *calculator) lengths(v *column.Vector, texts *column.Strings) Series {
	places := c.positions(nil, c.absent(v))
	if v.HasSlots() {
		places = c.slotsOf(v)
	}
	s := Series{Null: places.Null, fill: func(w *Window, dst []int64) {
		places.Fill(w, dst)
		for entry, place := range dst {
			dst[entry] = int64(len(texts.At(int(place))))
		}
	}}
	for place := range texts.Len() {
		s.High = max(s.High, int64(len(texts.At(place))))
	}
	return s
}

// truths computes a boolean as 1 or 0.
func (f *Frame) truths(e *expr.Expr, wanted column.Bitmap) (Series, bool) {
	isTrue, isFalse := e.Outcomes()
	ones, null := f.Clone(wanted), f.Clone(wanted)
	odd := f.Filter(isTrue, ones)
	null.AndNot(ones)
	zeros := f.Clone(null)
	if e.Op != expr.All && e.Op != expr.Any && e.Op != expr.Member { // these are never NULL, and their isFalse would lead back here
		odd = f.either(odd, f.Filter(isFalse, zeros))
	}
	null.AndNot(zeros)
	return f.merged([]branch{{ones, Series{Low: 1, High: 1}}, {zeros, Series{}}, {null, Series{Null: null}}}, odd)
}

func (f *Frame) coalesce(e *expr.Expr, wanted column.Bitmap) (Series, bool) {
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
