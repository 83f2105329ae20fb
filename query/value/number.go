package value

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// MaxDigits is the most digits that a number has on each side of its point. Every float64 fits.
const MaxDigits = 400

// SmallDigits is the most digits that always fit in an int64.
const SmallDigits = 18

// Pow10 holds the powers of ten that fit in an int64.
var Pow10 = [SmallDigits + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// Int returns a whole number.
func Int(n int64) Value { return Decimal(n, 0) }

// Decimal returns coefficient / 10^scale, for a scale from 0 to MaxDigits.
func Decimal(coefficient int64, scale int) Value {
	return Value{kind: KindNumber, scale: int32(scale), small: coefficient}
}

// Small returns the arguments of Decimal that make v. It reports false if v is not a number, or is too wide.
func (v Value) Small() (coefficient int64, scale int, ok bool) {
	return v.small, int(v.scale), v.kind == KindNumber && v.text == ""
}

// ParseNumber reads an optional sign, digits with an optional point, and an optional exponent. It reports false for
// any other text, and for a number past MaxDigits.
func ParseNumber(text string) (Value, bool) {
	i, negative := 0, false
	if text != "" && (text[0] == '-' || text[0] == '+') {
		i, negative = 1, text[0] == '-'
	}
	start, point, coefficient := i, -1, int64(0)
	for ; i < len(text); i++ {
		if digit := text[i] - '0'; digit <= 9 {
			coefficient = coefficient*10 + int64(digit)
		} else if text[i] == '.' && point < 0 {
			point = i
		} else {
			break
		}
	}
	whole, fraction := text[start:i], ""
	if point >= 0 {
		whole, fraction = text[start:point], text[point+1:i]
	}
	digits := len(whole) + len(fraction)
	switch {
	case digits == 0 || (i < len(text) && text[i]|0x20 != 'e'):
		return Null, false
	case i < len(text) || digits > SmallDigits:
		return parseLong(negative, whole+fraction, len(fraction), text[i:])
	case negative:
		coefficient = -coefficient
	}
	return Decimal(coefficient, len(fraction)), true
}

// IsNumber reports whether ParseNumber accepts text.
func IsNumber(text string) bool {
	if !MayBeNumber(text) {
		return false
	}
	_, ok := ParseNumber(text)
	return ok
}

// MayBeNumber is a test that is far quicker than ParseNumber, and that most words fail.
func MayBeNumber(text string) bool { return text != "" && text[0] >= '+' && text[0] <= '9' }

// parseLong checks the range before it builds the number, so that "1e999999999" costs nothing.
func parseLong(negative bool, digits string, scale int, exponent string) (Value, bool) {
	if exponent != "" {
		power, err := strconv.ParseInt(exponent[1:], 10, 30)
		if err != nil {
			return Null, false
		}
		scale -= int(power)
	}
	digits = strings.TrimLeft(digits, "0")
	significant := strings.TrimRight(digits, "0")
	scale -= len(digits) - len(significant)
	if significant == "" {
		return Int(0), true
	}
	if scale > MaxDigits || len(significant)-scale > MaxDigits {
		return Null, false
	}
	coefficient, _ := new(big.Int).SetString(significant, 10)
	if negative {
		coefficient.Neg(coefficient)
	}
	return fromBig(coefficient, scale), true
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
		return Decimal(coefficient.Int64(), scale)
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

// Bracket returns the coefficients at scale that lie next to a number from below and from above. They are equal if the
// number is exact at that scale. Both stop short of the limits of an int64, so one more or less cannot overflow.
func (v Value) Bracket(scale int) (below, above int64) {
	const limit = math.MaxInt64 - 1
	shifted := v
	if shifted.scale -= int32(scale); shifted.scale < 0 {
		shifted.scale = 0
		shifted = multiply(shifted, Int(Pow10[int32(scale)-v.scale]))
	}
	return shifted.Round(0, Down).Clamped(limit), shifted.Round(0, Up).Clamped(limit)
}

// inRange turns a number that is past MaxDigits into a failure.
func (v Value) inRange() Value {
	const surelyShort = MaxDigits * 2 / 5 // bytes of magnitude, at over 2.4 digits a byte
	if v.scale <= MaxDigits && len(v.text) < surelyShort {
		return v
	}
	v = v.Normalized()
	if v.scale > MaxDigits || v.bigAt(v.scale).CmpAbs(bigPow10(MaxDigits+int(v.scale))) >= 0 {
		return Failure(OutOfRange, "")
	}
	return v
}
