package vector

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/value"
)

// Series is an integer for each row of a batch, computed one window at a time. It speaks only for the rows that were
// asked for. Its sets may be shared, so they must not be changed.
type Series struct {
	Scale     int                  // if the integers are numbers, their decimal places
	Low, High int64                // bounds on every integer, even a meaningless one
	Odd       column.Bitmap        // rows that only Eval can compute; may be nil
	Null      column.Bitmap        // rows that are NULL, unless they are odd; may be nil
	Slots     *column.Vector       // set if the integers are just this vector's slots
	Texts     func(row int) string // set if the integers are just the rows' positions, which stand for these

	fill   func(w *Window, dst []int64) // nil if Low is the only integer
	linear bool                         // it only adds up multiples of slots
}

// Values returns the integers of a window, in one of its buffers.
func (s *Series) Values(w *Window) []int64 {
	values := w.Buffer()
	s.Fill(w, values)
	return values
}

// Fill puts the integers of a window in dst.
func (s *Series) Fill(w *Window, dst []int64) {
	if s.fill != nil {
		s.fill(w, dst)
		return
	}
	for i := range dst {
		dst[i] = s.Low
	}
}

// calculator combines the series of one batch, and narrows masks by them. It sees no expression and loads no column.
type calculator struct {
	rowSets
	window Window // the one that every walk of a mask yields
}

// Split narrows a copy of mask to the rows that have an integer, and returns the others by their kind.
func (c *calculator) Split(s *Series, mask column.Bitmap) (plain, null, odd column.Bitmap) {
	if s.Odd == nil && s.Null == nil {
		return mask, nil, nil
	}
	plain = c.Clone(mask)
	odd = c.Take(plain, s.Odd)
	return plain, c.Take(plain, s.Null), odd
}

// Magnitude bounds the absolute value of every integer.
func (s *Series) Magnitude() int64 { return max(magnitude(s.Low), magnitude(s.High)) }

func magnitude(n int64) int64 { return max(n, -max(n, -math.MaxInt64)) }

func (c *calculator) slotsOf(v *column.Vector) Series {
	return Series{Scale: v.Scale, Low: v.Min, High: v.Max, Odd: v.Misfits, Null: c.absent(v), Slots: v, linear: true,
		fill: func(w *Window, dst []int64) { w.unpack(dst, v) }}
}

// The functions below report false if some integer might not fit in an int64.

// affine returns s * factor + offset, at the same scale.
func affine(s Series, factor, offset int64) (Series, bool) {
	if factor == 1 && offset == 0 {
		return s, true
	}
	result := Series{Scale: s.Scale, Odd: s.Odd, Null: s.Null, linear: s.linear}
	low, lowFits := value.MultiplyInts(s.Low, factor)
	high, highFits := value.MultiplyInts(s.High, factor)
	if !lowFits || !highFits || !result.bound(min(low, high), max(low, high), offset, offset) {
		return result, false
	}
	if fill := s.fill; fill != nil {
		bound := max(s.Magnitude(), magnitude(factor))
		result.fill = func(w *Window, dst []int64) {
			fill(w, dst)
			column.Scale(dst, factor, offset, bound)
		}
	}
	return result, true
}

// bound makes the bounds of s those of a sum.
func (s *Series) bound(aLow, aHigh, bLow, bHigh int64) bool {
	var lowFits, highFits bool
	s.Low, lowFits = value.AddInts(aLow, bLow)
	s.High, highFits = value.AddInts(aHigh, bHigh)
	return lowFits && highFits
}

// rescaled returns the numbers of s, times sign, at a scale no lower than its own.
func rescaled(s Series, scale int, sign int64) (Series, bool) {
	result, ok := affine(s, sign*value.Pow10[scale-s.Scale], 0)
	result.Scale = scale
	return result, ok
}

// sum returns a + sign * b.
func (c *calculator) sum(a, b Series, sign int64) (Series, bool) {
	scale := max(a.Scale, b.Scale)
	x, xFits := rescaled(a, scale, 1)
	y, yFits := rescaled(b, scale, sign)
	var result Series
	ok := xFits && yFits && result.bound(x.Low, x.High, y.Low, y.High)
	switch {
	case !ok:
	case x.fill == nil:
		result, ok = affine(b, sign*value.Pow10[scale-b.Scale], x.Low)
	case y.fill == nil:
		result, ok = affine(a, value.Pow10[scale-a.Scale], y.Low)
	default:
		factor := sign * value.Pow10[scale-b.Scale]
		bound := max(b.Magnitude(), magnitude(factor))
		result.linear = a.linear && b.linear
		result.fill = pairwise(x, b, func(dst, src []int64) { column.AddMultiple(dst, src, factor, bound) })
	}
	return c.strict(result, a, b, scale), ok
}

func (c *calculator) product(a, b Series) (result Series, ok bool) {
	switch {
	case a.fill == nil:
		result, ok = affine(b, a.Low, 0)
	case b.fill == nil:
		result, ok = affine(a, b.Low, 0)
	default:
		_, ok = value.MultiplyInts(a.Magnitude(), b.Magnitude())
		ok = ok && min(a.Low, b.Low) > math.MinInt64
		corners := []int64{a.Low * b.Low, a.Low * b.High, a.High * b.Low, a.High * b.High}
		bound := max(a.Magnitude(), b.Magnitude())
		multiply := func(dst, src []int64) { column.Multiply(dst, src, bound) }
		result = Series{Low: slices.Min(corners), High: slices.Max(corners), fill: pairwise(a, b, multiply)}
	}
	return c.strict(result, a, b, a.Scale+b.Scale), ok && a.Scale+b.Scale <= value.SmallDigits
}

// extreme returns the greater or the lesser of two series.
func (c *calculator) extreme(a, b Series, greater bool) (Series, bool) {
	scale := max(a.Scale, b.Scale)
	x, xFits := rescaled(a, scale, 1)
	y, yFits := rescaled(b, scale, 1)
	return c.strict(Series{Low: min(x.Low, y.Low), High: max(x.High, y.High), fill: pairwise(x, y, func(dst, src []int64) {
		for i, n := range src[:len(dst)] {
			high, low := max(dst[i], n), min(dst[i], n)
			if dst[i] = low; greater {
				dst[i] = high
			}
		}
	})}, a, b, scale), xFits && yFits
}

// strict marks s as the result of an operator that is NULL if either operand is.
func (c *calculator) strict(s, a, b Series, scale int) Series {
	s.Scale, s.Odd, s.Null, s.Slots = scale, c.either(a.Odd, b.Odd), c.either(a.Null, b.Null), nil
	return s
}

func pairwise(a, b Series, combine func(dst, src []int64)) func(*Window, []int64) {
	return func(w *Window, dst []int64) {
		a.Fill(w, dst)
		combine(dst, b.Values(w))
		w.release()
	}
}

// mapped applies a function whose results lie from low to high.
func mapped(s Series, low, high int64, change func(int64) int64) Series {
	return Series{Scale: s.Scale, Low: low, High: high, Odd: s.Odd, Null: s.Null, fill: func(w *Window, dst []int64) {
		s.Fill(w, dst)
		for i, n := range dst {
			dst[i] = change(n)
		}
	}}
}

// branch is the series that some rows take their integers from.
type branch struct {
	rows   column.Bitmap
	series Series
}

// merged joins branches whose rows do not overlap. There is at least one.
func (c *calculator) merged(branches []branch, odd column.Bitmap) (Series, bool) {
	result := Series{Low: math.MaxInt64, High: math.MinInt64, Odd: odd}
	for _, b := range branches {
		result.Scale = max(result.Scale, b.series.Scale)
	}
	for i := range branches {
		s, ok := rescaled(branches[i].series, result.Scale, 1)
		if !ok {
			return result, false
		}
		branches[i].series = s
		result.Low, result.High = min(result.Low, s.Low), max(result.High, s.High)
		result.Odd, result.Null = c.either(result.Odd, c.both(s.Odd, branches[i].rows)), c.either(result.Null, c.both(s.Null, branches[i].rows))
	}
	slices.SortFunc(branches, func(a, b branch) int { return b.rows.Count() - a.rows.Count() })
	result.fill = func(w *Window, dst []int64) {
		branches[0].series.Fill(w, dst)
		for _, b := range branches[1:] {
			if b.series.fill == nil {
				w.Set(dst, b.rows, b.series.Low)
				continue
			}
			w.blend(dst, b.series.Values(w), b.rows)
			w.release()
		}
	}
	return result, true
}
