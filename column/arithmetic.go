package column

import (
	"math"

	"github.com/tartandb/tartan/model/datatype"
)

// These loops compute on unpacked slots. Each is told a bound on the magnitude of all its factors, since vector instructions
// multiply only 32 bits. They stay out of line so that their counters stay in registers.

// Scale sets each value to value*factor + offset.
//
//go:noinline
func Scale(values []int64, factor, offset, bound int64) {
	if bound <= math.MaxInt32 {
		values = values[multiplyAddWide(values, values, []int64{factor}, []int64{offset}):]
	}
	for i := range values {
		values[i] = values[i]*factor + offset
	}
}

// Multiply multiplies each of dst by its counterpart.
//
//go:noinline
func Multiply(dst, src []int64, bound int64) {
	done := 0
	if bound <= math.MaxInt32 {
		done = multiplyAddWide(dst, dst, src, []int64{0})
	}
	for i := done; i < len(dst); i++ {
		dst[i] *= src[i]
	}
}

// AddMultiple adds to each of dst its counterpart times a factor.
//
//go:noinline
func AddMultiple(dst, src []int64, factor, bound int64) {
	done := 0
	if bound <= math.MaxInt32 {
		done = multiplyAddWide(dst, src, []int64{factor}, dst)
	}
	for i := done; i < len(dst); i++ {
		dst[i] += src[i] * factor
	}
}

// FloatOp is an operator of floats. The assembly knows the numbers.
type FloatOp int

// The operators.
const (
	FloatAdd FloatOp = iota
	FloatSubtract
	FloatMultiply
	FloatDivide
)

// CombineFloats applies an operator to each of dst and its counterpart. All are the datatype.FloatKey of a float.
func CombineFloats(op FloatOp, dst, src []int64) {
	for i := combineFloatsWide(op, dst, src); i < len(dst); i++ {
		a, b := datatype.KeyFloat(dst[i]), datatype.KeyFloat(src[i])
		switch op {
		case FloatAdd:
			a += b
		case FloatSubtract:
			a -= b
		case FloatMultiply:
			a *= b
		default:
			a /= b
		}
		dst[i] = datatype.FloatKey(a)
	}
}

// DivideToFloats replaces each integer by the datatype.FloatKey of its quotient by a positive unit.
func DivideToFloats(values []int64, unit float64, bound int64) {
	for i := divideToFloatsWide(values, unit, bound); i < len(values); i++ {
		values[i] = datatype.FloatKey(float64(values[i]) / unit)
	}
}
