package vector

import (
	"math"
	"math/bits"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// divided returns the integers of a series over a positive constant, rounded.
func divided(s Series, unit int64, rounding value.Rounding) Series {
	round := func(n int64) int64 { return rounding.Quotient(n, unit) }
	result := mapped(s, round(s.Low), round(s.High), round)
	if result.Low == result.High {
		result.fill = nil
		return result
	}
	if unit == 1 || max(s.Magnitude(), unit) > 1<<61 || (s.Low < 0 && rounding != value.Down && rounding != value.Up) {
		return result
	}
	// Every rounding is now a floor. That of a number over the least multiple takes a multiplication by the reciprocal, which
	// falls short by at most one.
	push := [...]int64{value.HalfAway: unit / 2, value.Up: unit - 1}[rounding]
	first, divisor, reciprocal := value.Down.Quotient(s.Low, unit), uint64(unit), math.MaxUint64/uint64(unit)
	result.fill = func(w *Window, dst []int64) {
		s.Fill(w, dst)
		floors(dst, first*unit-push, first, divisor, reciprocal)
	}
	return result
}

//go:noinline
func floors(dst []int64, origin, first int64, divisor, reciprocal uint64) {
	for i, n := range dst {
		quotient, _ := bits.Mul64(uint64(n-origin), reciprocal)
		_, exact := bits.Sub64(uint64(n-origin)-quotient*divisor, divisor, 0)
		dst[i] = first + int64(quotient+1-exact)
	}
}

// roundedTo rounds an exact expression to some decimal places. A quotient is rounded twice, first to its significant digits, but
// that changes nothing if its dividend has fewer of those.
func (f *Frame) roundedTo(e *expr.Expr, places int, rounding value.Rounding, wanted column.Bitmap) (Series, bool) {
	if e.Kernel() != function.Divide {
		s := f.Numbers(e, wanted)
		if places < s.Scale {
			s = divided(s, value.Pow10[s.Scale-places], rounding)
			s.Scale = places
		}
		return s, true
	}
	a, b := f.Numbers(e.Args[0], wanted), f.Numbers(e.Args[1], wanted)
	scale := max(a.Scale, b.Scale+places)
	if scale > value.SmallDigits {
		return a, false
	}
	x, xFits := rescaled(a, scale, 1)
	y, yFits := rescaled(b, scale-places, 1)
	if !xFits || !yFits || x.Magnitude() >= value.Pow10[value.QuotientDigits-2] || y.Low == math.MinInt64 {
		return a, false
	}
	if y.fill == nil && y.Low > 0 {
		return f.strict(divided(x, y.Low, rounding), a, b, places), true
	}
	result := f.strict(Series{Low: -x.Magnitude(), High: x.Magnitude()}, a, b, places)
	result.Null = f.either(result.Null, f.zeros(&b, wanted))
	result.fill = pairwise(x, y, func(dst, src []int64) {
		for i, divisor := range src[:len(dst)] {
			dst[i] = rounding.Quotient(dst[i]*(divisor>>63|1), max(magnitude(divisor), 1))
		}
	})
	return result, true
}

// zeros returns the wanted rows in which a series is zero, or nil.
func (c *calculator) zeros(s *Series, wanted column.Bitmap) column.Bitmap {
	if s.Low > 0 || s.High < 0 {
		return nil
	}
	zeros := c.Clone(wanted)
	c.keepWithin(s, zeros, []interval{{0, 0}})
	return c.both(zeros, wanted)
}

// estimate returns floats that are within a few parts in 10^15 of the values of an exact expression.
func (f *Frame) estimate(e *expr.Expr, wanted column.Bitmap) Series {
	switch kernel := e.Kernel(); {
	case isUsable(e):
		if nearest := e.Value.Approximate(); math.Abs(nearest) < 1e20 && (math.Abs(nearest) > 1e-20 || !e.Value.IsTrue()) {
			return Series{Low: datatype.FloatKey(nearest), High: datatype.FloatKey(nearest)}
		}
	case e.Size() > maxTruthSize: // so that floats neither drift far nor overflow
	case kernel == function.Divide:
		return f.floatArithmetic(function.FloatDivide, f.estimate(e.Args[0], wanted), f.estimate(e.Args[1], wanted), wanted)
	case kernel == function.Multiply && e.Type == value.Decimal:
		return f.floatArithmetic(function.FloatMultiply, f.estimate(e.Args[0], wanted), f.estimate(e.Args[1], wanted), wanted)
	}
	return toFloat(f.Numbers(e, wanted), false)
}

// keepByEstimate is keep for a Compare of exact numbers that have no common scale. Rows whose sides are close are odd.
func (f *Frame) keepByEstimate(e *expr.Expr, mask column.Bitmap) (odd column.Bitmap) {
	const margin = 1 << 10 // of keys, which count the floats between two
	wanted := f.Clone(mask)
	a, b := f.estimate(e.Args[0], wanted), f.estimate(e.Args[1], wanted)
	signs := f.strict(Series{Low: -1, High: 1, fill: pairwise(a, b, func(dst, src []int64) {
		for i, key := range src[:len(dst)] {
			dst[i] = min(max((dst[i]/2-key/2)/margin, -1), 1)
		}
	})}, a, b, 0)
	near := f.zeros(&signs, wanted)
	odd = f.keepWithin(&signs, mask, interval{-1, 1}.related(e.Relation, 0, 0))
	mask.AndNot(near)
	return f.either(odd, near)
}
