package function

import (
	"cmp"
	"math"

	"github.com/tartandb/tartan/query/value"
)

func init() {
	define("&", integer, integer, integer).as2(func(a, b value.Value) value.Value { return value.Int(a.Int() & b.Int()) })
	define("|", integer, integer, integer).as2(func(a, b value.Value) value.Value { return value.Int(a.Int() | b.Int()) })
	defineExactArithmetic()
	defineFloatArithmetic()
	defineMathematics()
}

func subtract(a, b value.Value) value.Value { return value.Add(a, value.Negate(b)) }

func defineExactArithmetic() {
	for _, op := range []struct {
		name   string
		kernel Kernel
		apply  func(a, b value.Value) value.Value
	}{{"+", Add, value.Add}, {"-", Subtract, subtract}, {"*", Multiply, value.Multiply}, {"%,mod", Remainder, value.Remainder}} {
		whole := func(a, b value.Value) value.Value {
			if result := op.apply(a, b); !result.IsNull() {
				return within64Bits(result)
			}
			return value.Null
		}
		define(op.name, integer, integer, integer).as2(whole).by(op.kernel).Fallible = op.kernel != Remainder
		define(op.name, decimal, decimal, decimal).as2(op.apply).by(op.kernel).Fallible = op.kernel != Remainder
	}
	define("/", decimal, decimal, decimal).as2(value.Divide).mayFail().by(Divide)
	define("div", decimal, decimal, decimal).as2(func(a, b value.Value) value.Value {
		if !b.IsTrue() {
			return value.Null
		}
		return value.Divide(subtract(a, value.Remainder(a, b)), b)
	}).mayFail()

	define("abs", integer, integer).as1(func(v value.Value) value.Value { return within64Bits(value.Abs(v)) }).mayFail().by(Abs)
	define("abs", decimal, decimal).as1(value.Abs).by(Abs)
	define("sign", integer, decimal).as1(func(v value.Value) value.Value { return value.Int(int64(v.Compare(value.Int(0)))) })
	for _, op := range []struct {
		name     string
		kernel   Kernel
		rounding value.Rounding
	}{{"round", Round, value.HalfAway}, {"floor", Floor, value.Down}, {"ceil,ceiling", Ceil, value.Up}, {"trunc", NoKernel, value.TowardZero}} {
		define(op.name, decimal, decimal).as1(func(v value.Value) value.Value {
			return value.Rounded(v, value.Int(0), op.rounding)
		}).mayFail().by(op.kernel)
		if op.kernel == Floor || op.kernel == Ceil {
			continue
		}
		define(op.name, decimal, decimal, integer).as2(func(v, places value.Value) value.Value {
			return value.Rounded(v, places, op.rounding)
		}).mayFail().by(op.kernel)
		define(op.name, float, float, integer).as2(func(v, places value.Value) value.Value {
			if exact := floatToDecimal(v, -1); !exact.Failed() {
				return value.FromFloat(exact.Round(int(places.Clamped(value.MaxDigits)), op.rounding).Approximate())
			}
			return v
		})
	}
}

func ofFloat(name string, f func(float64) float64) *Function {
	return define(name, float, float).as1(func(v value.Value) value.Value { return value.FromFloat(f(v.Float())) })
}

func ofFloats(name string, f func(a, b float64) float64) *Function {
	return define(name, float, float, float).as2(func(a, b value.Value) value.Value { return value.FromFloat(f(a.Float(), b.Float())) })
}

// nullForZero makes a function NULL when its second argument is zero.
func (f *Function) nullForZero() *Function {
	apply := f.apply
	return f.as(func(a, b, c value.Value) value.Value {
		if !b.IsTrue() {
			return value.Null
		}
		return apply(a, b, c)
	})
}

// within makes a function of floats fail unless its first two arguments pass a test.
func (f *Function) within(domain func(a, b float64) bool) *Function {
	apply := f.apply
	return f.mayFail().as(func(a, b, c value.Value) value.Value {
		if x, y := a.Float(), b.Float(); !math.IsNaN(x) && !math.IsNaN(y) && !domain(x, y) {
			return value.Failure("is not defined for " + float.Format(a))
		}
		return apply(a, b, c)
	})
}

// bounded makes a function of floats fail if its result is too large or too small for one, and so an infinity or zero.
func (f *Function) bounded() *Function {
	apply := f.apply
	return f.mayFail().as(func(a, b, c value.Value) value.Value {
		result := apply(a, b, c)
		if !result.Failed() && (math.IsInf(result.Float(), 0) || (result.Float() == 0 && a.IsTrue())) && a.Float()*0+b.Float()*0 == 0 {
			return outOfRange
		}
		return result
	})
}

func defineFloatArithmetic() {
	ofFloats("+", func(a, b float64) float64 { return a + b }).by(FloatAdd)
	ofFloats("-", func(a, b float64) float64 { return a - b }).by(FloatSubtract)
	ofFloats("*", func(a, b float64) float64 { return a * b }).by(FloatMultiply)
	ofFloats("/", func(a, b float64) float64 { return a / b }).nullForZero().by(FloatDivide)
	ofFloats("%,mod", math.Mod).nullForZero()
	ofFloat("abs", math.Abs).by(Abs) // a float's key has its sign
	ofFloat("round", math.RoundToEven)
	ofFloat("floor", math.Floor)
	ofFloat("ceil,ceiling", math.Ceil)
	ofFloat("trunc", math.Trunc)
	ofFloat("sign", func(f float64) float64 {
		if math.IsNaN(f) {
			return 0 // as in PostgreSQL
		}
		return float64(cmp.Compare(f, 0))
	})
	define("isnan", boolean, float).as1(func(v value.Value) value.Value { return value.Bool(math.IsNaN(v.Float())) })
	define("isfinite", boolean, float).as1(func(v value.Value) value.Value { return value.Bool(v.Float()*0 == 0) })
}

func defineMathematics() {
	positive := func(x, _ float64) bool { return x > 0 }
	unit := func(x, _ float64) bool { return math.Abs(x) <= 1 }
	finite := func(x, _ float64) bool { return !math.IsInf(x, 0) }
	define("pi", float).as1(func(value.Value) value.Value { return value.FromFloat(math.Pi) })
	ofFloat("sqrt", math.Sqrt).within(func(x, _ float64) bool { return x >= 0 })
	ofFloat("cbrt", math.Cbrt)
	ofFloat("exp", math.Exp).bounded()
	ofFloat("ln", math.Log).within(positive)
	ofFloat("log,log10", log10).within(positive)
	ofFloat("log2", math.Log2).within(positive)
	ofFloats("log", func(base, x float64) float64 { return log10(x) / log10(base) }).
		within(func(base, x float64) bool { return base > 0 && base != 1 && x > 0 })
	ofFloats("^,power,pow", math.Pow).within(func(x, y float64) bool { return (x != 0 || y >= 0) && (x >= 0 || y == math.Floor(y)) }).bounded()
	ofFloat("sin", math.Sin).within(finite)
	ofFloat("cos", math.Cos).within(finite)
	ofFloat("tan", math.Tan).within(finite)
	ofFloat("asin", math.Asin).within(unit)
	ofFloat("acos", math.Acos).within(unit)
	ofFloat("atan", math.Atan)
	ofFloats("atan2", math.Atan2)
	ofFloat("degrees", func(f float64) float64 { return f / (math.Pi / 180) })
	ofFloat("radians", func(f float64) float64 { return f * (math.Pi / 180) })
}

// log10 is exact for powers of ten, where math.Log10 can fall short and so spoil floor(log(x)).
func log10(x float64) float64 {
	log := math.Log10(x)
	if nearest := math.Round(log); math.Abs(nearest) < 400 && math.Pow10(int(nearest)) == x {
		return nearest
	}
	return log
}
