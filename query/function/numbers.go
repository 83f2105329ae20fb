package function

import "github.com/tartandb/tartan/query/value"

func init() {
	define("&", integer, integer, integer).as2(func(a, b value.Value) value.Value { return value.Int(a.Int() & b.Int()) })
	define("|", integer, integer, integer).as2(func(a, b value.Value) value.Value { return value.Int(a.Int() | b.Int()) })
	defineExactArithmetic()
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
	}).mayFail().by(WholeDivide)

	define("abs", integer, integer).as1(func(v value.Value) value.Value { return within64Bits(value.Abs(v)) }).mayFail().by(Abs)
	define("abs", decimal, decimal).as1(value.Abs).by(Abs)
	define("sign", integer, decimal).as1(func(v value.Value) value.Value { return value.Int(int64(v.Compare(value.Int(0)))) })
	for _, op := range []struct {
		name     string
		kernel   Kernel
		rounding value.Rounding
	}{{"round", Round, value.HalfAway}, {"floor", Floor, value.Down}, {"ceil,ceiling", Ceil, value.Up}, {"trunc", Trunc, value.TowardZero}} {
		define(op.name, decimal, decimal).as1(func(v value.Value) value.Value {
			return value.Rounded(v, value.Int(0), op.rounding)
		}).mayFail().by(op.kernel)
		if op.kernel == Floor || op.kernel == Ceil {
			continue
		}
		define(op.name, decimal, decimal, integer).as2(func(v, places value.Value) value.Value {
			return value.Rounded(v, places, op.rounding)
		}).mayFail().by(op.kernel)
		definePlaces(op.name, op.rounding)
	}
}
