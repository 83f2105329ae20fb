package vector

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// A function that has no kernel is still spared most of its calls if one number is all that varies among its arguments.

// varying returns the place of the only argument of a Call that is not a constant, if that is a number, or else -1.
func varying(e *expr.Expr) int {
	at := slices.IndexFunc(e.Args, func(arg *expr.Expr) bool { return arg.Op != expr.Const })
	if e.Op != expr.Call || at < 0 || e.Args[at].Type.Kind() != value.KindNumber {
		return -1
	}
	for i, arg := range e.Args {
		if i != at && (arg.Op != expr.Const || arg.Value.IsNull() || arg.Failed()) {
			return -1
		}
	}
	return at
}

// grains returns a series that is equal only for rows in which a call is, and what to multiply it by to get an argument.
func (f *Frame) grains(e *expr.Expr, at int, wanted column.Bitmap) (s Series, factor int64) {
	s, grain := f.Numbers(e.Args[at], wanted), e.Implementation().Grain
	unit, fits := value.MultiplyInts(grain, value.Pow10[s.Scale])
	if grain == 0 || !fits {
		return s, 1
	}
	floor := func(n int64) int64 { return value.Down.Quotient(n, unit) }
	s = mapped(s, floor(s.Low), floor(s.High), floor)
	s.Scale = 0
	return s, grain
}

// called computes a call whose results are whole numbers, once for each distinct argument if those are few or come in runs.
func (f *Frame) called(e *expr.Expr, wanted column.Bitmap) (Series, bool) {
	at := varying(e)
	if at < 0 {
		return Series{}, false
	}
	s, factor := f.grains(e, at, wanted)
	plain, null, odd := f.Split(&s, wanted)
	result := Series{Low: math.MaxInt64, High: math.MinInt64, Null: null, Odd: f.NewSet()}
	result.Odd.Or(odd)

	const unknown, unusual = math.MinInt64, math.MinInt64 + 1
	var args [3]value.Value
	for i := range min(len(args), len(e.Args)) {
		args[i] = e.Args[i].Value
	}
	compute := func(n int64) int64 {
		args[at] = value.Number(n*factor, s.Scale)
		v := e.Implementation().Apply(args[0], args[1], args[2])
		if v != value.Int(v.Int()) || v.Int() <= unusual {
			return unusual
		}
		result.Low, result.High = min(result.Low, v.Int()), max(result.High, v.Int())
		return v.Int()
	}
	var known []int64
	if span := uint64(s.High - s.Low); span < 4*uint64(plain.Count()) {
		known = slices.Repeat([]int64{unknown}, int(span)+1)
	}
	byRow, last, lastResult := make([]int64, f.rows), int64(0), int64(unknown)
	for w := range f.Windows(plain) {
		for entry, n := range s.Values(w) {
			switch {
			case w.IsHole(entry):
				continue
			case known != nil:
				if known[n-s.Low] == unknown {
					known[n-s.Low] = compute(n)
				}
				lastResult = known[n-s.Low]
			case n != last || lastResult == unknown:
				last, lastResult = n, compute(n)
			}
			if byRow[w.Row(entry)] = lastResult; lastResult == unusual {
				result.Odd.Set(w.Row(entry))
			}
		}
		if !f.Check() {
			break
		}
	}
	if result.Odd.Empty() {
		result.Odd = nil
	}
	result.Low = min(result.Low, max(result.High, 0))
	result.High = max(result.Low, result.High)
	result.fill = func(w *Window, dst []int64) {
		for entry := range dst {
			dst[entry] = min(max(byRow[w.Row(entry)], result.Low), result.High)
		}
	}
	return result, true
}
