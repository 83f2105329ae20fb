package value

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strconv"

	"github.com/tartandb/tartan/model/datatype"
)

// MaxDigits is the most digits that a number has on each side of its point. Every float64 fits.
const MaxDigits = datatype.MaxDigits

// SmallDigits is the most digits that always fit in an int64.
const SmallDigits = 18

// Pow10 holds the powers of ten that fit in an int64.
var Pow10 = [SmallDigits + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Int returns a whole number.
func Int(n int64) Value { return Number(n, 0) }

// Number returns coefficient / 10^scale, for a scale from 0 to MaxDigits.
func Number(coefficient int64, scale int) Value {
	return Value{kind: KindNumber, scale: int32(scale), small: coefficient}
}

// Small returns the arguments of Number that make v. It reports false if v is not a number, or is too wide.
func (v Value) Small() (coefficient int64, scale int, ok bool) {
	return v.small, int(v.scale), v.kind == KindNumber && v.text == ""
}

// ParseNumber reads a datatype.Numeral.
func ParseNumber(text string) (Value, bool) {
	n, ok := datatype.ParseNumeral(text)
	if !ok {
		return Null, false
	}
	if n.Scientific || len(n.Whole)+len(n.Fraction) > SmallDigits {
		digits, scale := n.Significant()
		coefficient, _ := new(big.Int).SetString("0"+digits, 10)
		if n.Negative {
			coefficient.Neg(coefficient)
		}
		return fromBig(coefficient, scale), true
	}
	var coefficient int64
	for _, digits := range [...]string{n.Whole, n.Fraction} {
		for i := range len(digits) {
			coefficient = coefficient*10 + int64(digits[i]-'0')
		}
	}
	if n.Negative {
		coefficient = -coefficient
	}
	return Number(coefficient, len(n.Fraction)), true
}

// MaxExactFloat is the greatest magnitude up to which a float64 holds every integer.
const MaxExactFloat = 1 << 53

// Approximate returns the float that is nearest to a number.
func (v Value) Approximate() float64 {
	if v.text == "" && (v.scale == 0 || (magnitude(v.small) <= MaxExactFloat && v.scale <= SmallDigits)) {
		return float64(v.small) / float64(Pow10[v.scale])
	}
	f, _ := strconv.ParseFloat(string(v.AppendNumber(nil)), 64) // one that is out of range is an infinity
	return f
}

func bigPow10(power int) *big.Int {
	if power <= SmallDigits {
		return big.NewInt(Pow10[power])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(power)), nil)
}

// fromBig returns coefficient / 10^scale, whose scale may be negative. It takes ownership of coefficient.
func fromBig(coefficient *big.Int, scale int) Value {
	if scale < 0 {
		coefficient.Mul(coefficient, bigPow10(-scale))
		scale = 0
	}
	if coefficient.IsInt64() {
		return Number(coefficient.Int64(), scale)
	}
	return Value{kind: KindNumber, scale: int32(scale), small: int64(coefficient.Sign()), text: string(coefficient.Bytes())}
}

// bigAt returns the coefficient that v has at a scale no lower than its own.
func (v Value) bigAt(scale int32) *big.Int {
	coefficient := big.NewInt(v.small)
	if v.text != "" {
		if coefficient.SetBytes([]byte(v.text)); v.small < 0 {
			coefficient.Neg(coefficient)
		}
	}
	if scale > v.scale {
		coefficient.Mul(coefficient, bigPow10(int(scale-v.scale)))
	}
	return coefficient
}

// Normalized returns the one form of a number that has no trailing zeros after its point, so that equal numbers are ==.
func (v Value) Normalized() Value {
	for ten := int64(10); v.text != "" && v.scale > 0; {
		quotient, remainder := new(big.Int).QuoRem(v.bigAt(v.scale), big.NewInt(ten), new(big.Int))
		if remainder.Sign() != 0 {
			return v
		}
		v = fromBig(quotient, int(v.scale)-1)
	}
	for v.scale > 0 && v.small%10 == 0 {
		v.small /= 10
		v.scale--
	}
	return v
}

// AppendNumber prints a number with all the decimal places of its scale.
func (v Value) AppendNumber(dst []byte) []byte {
	start := len(dst)
	if v.text == "" {
		dst = strconv.AppendInt(dst, v.small, 10)
	} else {
		dst = v.bigAt(v.scale).Append(dst, 10)
	}
	if v.scale == 0 {
		return dst
	}
	if v.small < 0 {
		start++
	}
	if missing := int(v.scale) + 1 - (len(dst) - start); missing > 0 {
		dst = slices.Insert(dst, start, bytes.Repeat([]byte{'0'}, missing)...)
	}
	return slices.Insert(dst, len(dst)-int(v.scale), '.')
}

// Clamped returns the whole part of a number, or the nearest that is within plus or minus limit.
func (v Value) Clamped(limit int64) int64 {
	v = v.Round(0, TowardZero)
	if v.text != "" {
		return v.small * limit
	}
	return min(max(v.small, -limit), limit)
}

// Bracket returns the coefficients at a scale of at most SmallDigits that lie next to a number from below and from above.
// They are equal if the number is exact at that scale. If they do not fit, beyond is the sign of the number.
func (v Value) Bracket(scale int) (below, above int64, beyond int) {
	shifted := v
	if shifted.scale -= int32(scale); shifted.scale < 0 {
		shifted.scale = 0
		shifted = multiply(shifted, Int(Pow10[int32(scale)-v.scale]))
	}
	low, high := shifted.Round(0, Down), shifted.Round(0, Up)
	if low.text != "" || high.text != "" {
		return 0, 0, cmp.Compare(v.small, 0)
	}
	return low.small, high.small, 0
}

// inRange turns a number that is past MaxDigits into a failure.
func (v Value) inRange() Value {
	const surelyShort = MaxDigits * 2 / 5 // bytes of magnitude, at over 2.4 digits a byte
	if v.scale <= MaxDigits && len(v.text) < surelyShort {
		return v
	}
	v = v.Normalized()
	if v.scale > MaxDigits || v.bigAt(v.scale).CmpAbs(bigPow10(MaxDigits+int(v.scale))) >= 0 {
		return Failure("has more than 400 digits before or after its point")
	}
	return v
}
