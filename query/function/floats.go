package function

import (
	"cmp"
	"math"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/exact"
	"github.com/tartandb/tartan/query/value"
)

func init() {
	defineFloatArithmetic()
	defineMathematics()
}

// definePlaces adds a function that rounds a float as its shortest decimal would be rounded.
func definePlaces(name string, rounding value.Rounding) {
	define(name, float, float, integer).as2(func(v, places value.Value) value.Value {
		if key := roundedKey(v.Int(), places.Int(), rounding); key != Unsure {
			return value.Int(key)
		}
		if decimal := floatToDecimal(v, -1); !decimal.Failed() {
			return value.FromFloat(decimal.Round(int(places.Clamped(value.MaxDigits)), rounding).Approximate())
		}
		return v
	}).quick = func(results, keys, places []int64) {
		for i := range results {
			results[i] = roundedKey(keys[i], places[i], rounding)
		}
	}
}

// roundedKey rounds in floating point, unless the float is so near to a turning point that its decimal might lie beyond that.
func roundedKey(key, places int64, rounding value.Rounding) int64 {
	const largest, margin = 1 << 40, 1.0 / (1 << 10)
	if uint64(places) > value.SmallDigits {
		return Unsure
	}
	unit := float64(value.Pow10[places])
	shifted := datatype.KeyFloat(max(key, -key)) * unit
	if rounding == value.HalfAway {
		shifted += 0.5
	}
	whole := float64(int64(shifted))
	if !(shifted < largest) || shifted-whole < margin || shifted-whole > 1-margin {
		return Unsure
	}
	return datatype.FloatKey(whole/unit) * (key>>63 | 1)
}

// sure is the key of a result that is finite and not zero. Any other may stand for a failure or for NULL.
func sure(f float64) int64 {
	if f == 0 || f-f != 0 {
		return Unsure
	}
	return datatype.FloatKey(f)
}

func ofFloat(name string, f func(float64) float64) *Function {
	defined := define(name, float, float).as1(func(v value.Value) value.Value { return value.FromFloat(f(v.Float())) })
	defined.quick = func(results, keys, _ []int64) {
		for i, key := range keys[:len(results)] {
			results[i] = sure(f(datatype.KeyFloat(key)))
		}
	}
	return defined
}

func ofFloats(name string, f func(a, b float64) float64) *Function {
	defined := define(name, float, float, float).as2(func(a, b value.Value) value.Value { return value.FromFloat(f(a.Float(), b.Float())) })
	defined.quick = func(results, a, b []int64) {
		for i := range results {
			results[i] = sure(f(datatype.KeyFloat(a[i]), datatype.KeyFloat(b[i])))
		}
	}
	return defined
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
	define("exact product", text, float, float).as2(func(a, b value.Value) value.Value {
		product := exact.OfProduct(a.Int(), b.Int())
		return value.String(codec.String(exact.Append(nil, product[:]...)))
	}).by(ExactProduct)
	define("scatter of", float, integer, text).as2(func(count, encoded value.Value) value.Value {
		var sums [3]exact.Total
		r := codec.NewReader(encoded.Text())
		for i := range sums {
			exact.Read(r, sums[i].Add)
		}
		return value.FromFloat(exact.Scatter(count.Int(), &sums[0], &sums[1], &sums[2]))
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
	ofFloats("^,power,pow", power).within(func(x, y float64) bool { return (x != 0 || y >= 0) && (x >= 0 || y == math.Floor(y)) }).bounded()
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

func power(x, y float64) float64 {
	if y == 2 { // by far the commonest, for which math.Pow takes ten times as long
		return x * x
	}
	return math.Pow(x, y)
}

// log10 is exact for powers of ten, where math.Log10 can fall short and so spoil floor(log(x)).
func log10(x float64) float64 {
	log := math.Log10(x)
	if nearest := math.Round(log); math.Abs(nearest) < 400 && math.Pow10(int(nearest)) == x {
		return nearest
	}
	return log
}
