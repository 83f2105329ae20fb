package value

import (
	"math"
	"math/big"
	"math/bits"
)

// A quotient is rounded to QuotientDigits significant digits, or to quotientPlaces decimal places if that keeps more.
const (
	QuotientDigits = 16
	quotientPlaces = 6
)

// AddInts returns a + b, and whether it fits.
func AddInts(a, b int64) (sum int64, ok bool) {
	sum = a + b
	return sum, (sum^a)&(sum^b) >= 0
}

// MultiplyInts returns a * b, and whether it fits.
func MultiplyInts(a, b int64) (product int64, ok bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// aligned returns the coefficients of two numbers at the greater of their scales, and whether both fit.
func aligned(a, b Value) (x, y int64, ok bool) {
	x, y, ok = a.small, b.small, len(a.text)+len(b.text) == 0
	switch shift := a.scale - b.scale; {
	case !ok || shift == 0:
	case shift > SmallDigits || shift < -SmallDigits:
		ok = false
	case shift > 0:
		y, ok = MultiplyInts(y, Pow10[shift])
	default:
		x, ok = MultiplyInts(x, Pow10[-shift])
	}
	return x, y, ok
}

// Add returns the exact sum of two numbers.
func Add(a, b Value) Value { return Accumulate(a, b).inRange() }

// Accumulate is Add with no limit on the result, so that a total does not depend on the order of its terms.
func Accumulate(a, b Value) Value {
	scale := max(a.scale, b.scale)
	if x, y, ok := aligned(a, b); ok {
		if sum, ok := AddInts(x, y); ok {
			return Number(sum, int(scale))
		}
	}
	sum := a.bigAt(scale)
	return fromBig(sum.Add(sum, b.bigAt(scale)), int(scale))
}

// Negate returns a number with the opposite sign.
func Negate(v Value) Value { return multiply(v, Int(-1)) }

// Abs returns a number without its sign.
func Abs(v Value) Value {
	if v.small < 0 {
		return Negate(v)
	}
	return v
}

// Multiply returns the exact product of two numbers.
func Multiply(a, b Value) Value { return multiply(a, b).inRange() }

func multiply(a, b Value) Value {
	scale := int(a.scale + b.scale)
	if product, ok := MultiplyInts(a.small, b.small); ok && len(a.text)+len(b.text) == 0 {
		return Number(product, scale)
	}
	product := a.bigAt(a.scale)
	return fromBig(product.Mul(product, b.bigAt(b.scale)), scale)
}

// Remainder returns what is left of a, with its sign, after taking out whole multiples of b. It is NULL if b is zero.
func Remainder(a, b Value) Value {
	if b.small == 0 {
		return Null
	}
	scale := max(a.scale, b.scale)
	if x, y, ok := aligned(a, b); ok {
		return Number(x%y, int(scale))
	}
	remainder := a.bigAt(scale)
	return fromBig(remainder.Rem(remainder, b.bigAt(scale)), int(scale))
}

// Divide returns a / b, rounded half away from zero. It is NULL if b is zero.
func Divide(a, b Value) Value {
	if b.small == 0 {
		return Null
	}
	if a.small == 0 {
		return Int(0)
	}
	if x, y, ok := aligned(a, b); ok {
		if quotient, scale, ok := divideSmall(magnitude(x), magnitude(y)); ok {
			if (x < 0) != (y < 0) {
				quotient = -quotient
			}
			return Number(quotient, scale)
		}
	}
	x, y := a.bigAt(max(a.scale, b.scale)), b.bigAt(max(a.scale, b.scale))
	scale := quotientScale(wholeDigits(x, y))
	return fromBig(roundedQuotient(x.Mul(x, bigPow10(scale)), y, HalfAway), scale).inRange()
}

// quotientScale takes the n for which 10^(n-1) <= |quotient| < 10^n.
func quotientScale(wholeDigits int) int {
	return min(max(QuotientDigits-wholeDigits, quotientPlaces), MaxDigits)
}

func wholeDigits(x, y *big.Int) int {
	x, y = new(big.Int).Abs(x), new(big.Int).Abs(y)
	digits := len(x.String()) - len(y.String())
	x.Mul(x, bigPow10(max(-digits, 0)))
	if x.Cmp(y.Mul(y, bigPow10(max(digits, 0)))) >= 0 {
		digits++
	}
	return digits
}

// divideSmall is Divide in 128 bits, for quotients that need no more.
func divideSmall(x, y uint64) (quotient int64, scale int, ok bool) {
	if max(x, y) >= 1e18 {
		return 0, 0, false
	}
	digits := 0
	for bound := y; x >= bound; bound *= 10 {
		digits++
	}
	for ; x*10 < y; x *= 10 {
		scale++
	}
	if digits+quotientPlaces > SmallDigits {
		return 0, 0, false
	}
	places := quotientScale(digits)
	high, low := bits.Mul64(x, uint64(Pow10[places]))
	whole, remainder := bits.Div64(high, low, y)
	if remainder >= y-remainder {
		whole++
	}
	return int64(whole), scale + places, true
}

// Rounding is a direction in which to round.
type Rounding uint8

// The directions.
const (
	HalfAway Rounding = iota
	TowardZero
	Down
	Up
)

// grows reports whether an inexact quotient moves away from zero.
func (r Rounding) grows(negative, halfOrMore bool) bool {
	return (r == HalfAway && halfOrMore) || (r == Down && negative) || (r == Up && !negative)
}

// Quotient returns x / y for a positive y, rounded to a whole number.
func (r Rounding) Quotient(x, y int64) int64 {
	quotient, remainder := x/y, int64(magnitude(x%y))
	if remainder != 0 && r.grows(x < 0, remainder >= y-remainder) {
		quotient += x>>63 | 1
	}
	return quotient
}

func roundedQuotient(x, y *big.Int, rounding Rounding) *big.Int {
	sign := x.Sign() * y.Sign()
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if remainder.Sign() != 0 && rounding.grows(sign < 0, remainder.Lsh(remainder, 1).CmpAbs(y) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

// Round keeps so many decimal places of a number. Negative places round to tens, hundreds and so on.
func (v Value) Round(places int, rounding Rounding) Value {
	dropped := int(v.scale) - places
	switch {
	case dropped <= 0:
		return v
	case v.text == "" && places >= 0 && dropped <= SmallDigits:
		return Number(rounding.Quotient(v.small, Pow10[dropped]), places)
	}
	return fromBig(roundedQuotient(v.bigAt(v.scale), bigPow10(dropped), rounding), places)
}

// Rounded is Round as an operator of SQL, where places is a number and the result has a limit.
func Rounded(v, places Value, rounding Rounding) Value {
	return v.Round(int(places.Clamped(MaxDigits+1)), rounding).inRange()
}
