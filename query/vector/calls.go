package vector

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// A function that has no kernel still gets its arguments a window at a time. It is spared most of its calls if one number is all
// that varies among them.

// Operands computes the arguments of a Call, and divides the wanted rows among those in which all have integers, those in which
// the call is NULL, and the others. The series of a constant that is no number is empty.
func (f *Frame) Operands(e *expr.Expr, wanted column.Bitmap) (operands []Series, plain, null, odd column.Bitmap) {
	var all Series
	operands = make([]Series, len(e.Args))
	for i, arg := range e.Args {
		switch {
		case arg.Type.Kind() == value.KindNumber:
			operands[i] = f.Numbers(arg, wanted)
		case !isUsable(arg):
			operands[i].Odd = wanted
		}
		all = f.strict(all, all, operands[i], 0)
	}
	plain, null, odd = f.Split(&all, wanted)
	return operands, plain, null, odd
}

func isUsable(constant *expr.Expr) bool {
	return constant.Op == expr.Const && !constant.Value.IsNull() && !constant.Failed()
}

// varying returns the place of the only argument of a Call that is not a constant, if that is a number, or else -1.
func varying(e *expr.Expr) int {
	at := slices.IndexFunc(e.Args, func(arg *expr.Expr) bool { return !isUsable(arg) })
	if e.Op != expr.Call || at < 0 || e.Args[at].Type.Kind() != value.KindNumber || slices.ContainsFunc(e.Args[at+1:], func(arg *expr.Expr) bool { return !isUsable(arg) }) {
		return -1
	}
	return at
}

// grains takes the one argument of a call that varies. It returns a series that is equal only for rows in which the call is, and what
// to multiply that by to get an argument.
func grains(e *expr.Expr, s Series) (_ Series, factor int64) {
	grain := e.Implementation().Grain
	unit, fits := value.MultiplyInts(grain, value.Pow10[s.Scale])
	if grain == 0 || !fits {
		return s, 1
	}
	s = divided(s, unit, value.Down)
	s.Scale = 0
	return s, grain
}

// call is a Call at work on a batch. The first result that fits decides the scale of all.
type call struct {
	*expr.Expr
	args   [3]value.Value
	result Series
	scaled bool
}

// apply returns the coefficient of the result for the arguments, or function.Unsure.
func (c *call) apply() int64 {
	v := c.Implementation().Apply(c.args[0], c.args[1], c.args[2])
	if _, scale, ok := small(v); ok && !c.scaled {
		c.result.Scale, c.scaled = scale, true
	}
	if n, ok := atScale(v, c.result.Scale); ok {
		return n
	}
	return function.Unsure
}

// called computes a call that yields a number.
func (f *Frame) called(e *expr.Expr, wanted column.Bitmap) (Series, bool) {
	if len(e.Args) == 0 || e.Kernel() == function.Divide { // quotients differ in scale
		return Series{}, false
	}
	operands, plain, null, odd := f.Operands(e, wanted)
	if plain.Empty() {
		return Series{Null: null, Odd: odd}, true
	}
	c := &call{Expr: e, result: Series{Low: math.MaxInt64, High: math.MinInt64, Null: null, Odd: odd}, scaled: e.Type.IsWhole()}
	for i, arg := range e.Args {
		c.args[i] = arg.Value
	}
	compute := c.rowByRow(operands)
	if at := varying(e); at >= 0 {
		s, factor := grains(e, operands[at])
		apply := func(n int64) int64 {
			c.args[at] = value.Number(n*factor, s.Scale)
			return c.apply()
		}
		switch {
		case c.tabulate(f, s, plain.Count(), apply):
			return c.result, true
		case e.Implementation().Quick == nil:
			compute = remembering(s, uint64(s.High-s.Low) < 4*uint64(plain.Count()), apply)
		}
	}
	c.store(f, plain, compute)
	return c.result, true
}

// remembering applies a function once for each run of equal integers or, if they are dense, for each distinct one.
func remembering(s Series, dense bool, apply func(int64) int64) func(*Window, []int64) {
	var known []int64
	if dense {
		known = slices.Repeat([]int64{function.Unsure}, int(s.High-s.Low)+1)
	}
	return func(w *Window, dst []int64) {
		s.Fill(w, dst)
		w.Plug(dst, dst[w.First()])
		last, result := ^dst[0], int64(0)
		for entry, n := range dst {
			if dense {
				if result = known[n-s.Low]; result == function.Unsure {
					result = apply(n)
					known[n-s.Low] = result
				}
			} else if n != last {
				last, result = n, apply(n)
			}
			dst[entry] = result
		}
	}
}

func (c *call) rowByRow(operands []Series) func(*Window, []int64) {
	return func(w *Window, dst []int64) {
		var values [len(c.args)][]int64
		for i := range operands {
			values[i] = operands[i].Values(w)
		}
		quick := c.Implementation().Quick
		if quick != nil {
			quick(dst, values[0], values[len(operands)-1])
		}
		for entry, n := range dst {
			if (quick != nil && n != function.Unsure) || w.IsHole(entry) {
				continue
			}
			for i, arg := range c.Args {
				if arg.Op != expr.Const {
					c.args[i] = value.Number(values[i][entry], operands[i].Scale)
				}
			}
			dst[entry] = c.apply()
		}
	}
}

// store computes the results of some rows now, since the series must know which are odd.
func (c *call) store(f *Frame, rows column.Bitmap, compute func(*Window, []int64)) {
	byRow, unsure, low, high := f.integers.take(f.rows), f.NewSet(), c.result.Low, c.result.High
	for w := range f.Windows(rows) {
		w.store(byRow, &Series{fill: func(w *Window, dst []int64) {
			compute(w, dst)
			w.Plug(dst, dst[w.First()])
			for entry, n := range dst {
				if n == function.Unsure {
					unsure.Set(w.Row(entry))
				} else {
					low, high = min(low, n), max(high, n)
				}
			}
		}})
		if !f.Check() {
			break
		}
	}
	if low > high {
		low, high = 0, 0
	}
	c.result.Low, c.result.High, c.result.Odd = low, high, f.either(c.result.Odd, f.both(unsure, rows))
	c.result.fill = func(w *Window, dst []int64) {
		w.load(dst, byRow)
		for entry, n := range dst { // the rows that were not computed hold anything
			dst[entry] = min(max(n, low), high)
		}
	}
}
