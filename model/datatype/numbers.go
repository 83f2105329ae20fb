package datatype

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
)

// MaxDigits is the most digits that a decimal has on each side of its point. Every float fits.
const MaxDigits = 400

// Numeral is a decimal number as it is written: -12.50e3 has Whole "12", Fraction "50" and Exponent 3.
type Numeral struct {
	Negative        bool
	Whole, Fraction string
	Exponent        int
	Scientific      bool // it has an exponent, perhaps of zero
}

// ParseNumeral reads an optional sign, digits with an optional point, and an optional exponent. It reports false for any
// other text, and for a number past MaxDigits.
func ParseNumeral(text string) (n Numeral, ok bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.Negative, text = text[0] == '-', text[1:]
	}
	if n.Whole, text = cutDigits(text); text != "" && text[0] == '.' {
		n.Fraction, text = cutDigits(text[1:])
	}
	length := len(n.Whole) + len(n.Fraction)
	switch {
	case length == 0 || (text != "" && text[0]|0x20 != 'e'):
		return n, false
	case text != "":
		exponent, err := strconv.ParseInt(text[1:], 10, 30)
		if err != nil {
			return n, false
		}
		n.Exponent, n.Scientific = int(exponent), true
	case length <= MaxDigits:
		return n, true
	}
	digits, scale := n.Significant()
	return n, scale <= MaxDigits && len(digits)-scale <= MaxDigits
}

// Significant returns the magnitude as digits / 10^scale, with no zero at either end of digits. Zero has no digits.
func (n Numeral) Significant() (digits string, scale int) {
	padded := strings.TrimLeft(n.Whole+n.Fraction, "0")
	if digits = strings.TrimRight(padded, "0"); digits == "" {
		return "", 0
	}
	return digits, len(n.Fraction) - n.Exponent - (len(padded) - len(digits))
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// IsCode reports whether text is digits that reading it as a number would lose something of: the zero of a zip code such
// as 02134, or the plus of a telephone number.
func IsCode(text string) bool {
	if len(text) < 2 || (text[0] != '0' && text[0] != '+') {
		return false
	}
	_, rest := cutDigits(text[1:])
	return rest == ""
}

// ParseInteger reads an optional sign and digits.
func ParseInteger(text string) (int64, bool) {
	if text == "" || text[len(text)-1]-'0' > 9 { // strconv's errors are slow to make
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

// ParseFloat reads a numeral that is within the range of a float64, or NaN, Inf or Infinity in any letter case.
func ParseFloat(text string) (float64, bool) {
	if _, ok := ParseNumeral(text); !ok && !isNonFinite(text) {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil
}

func isNonFinite(text string) bool {
	unsigned := text
	if len(text) > len("-infinity") {
		return false
	} else if text != "" && (text[0] == '-' || text[0] == '+') {
		unsigned = text[1:]
	}
	return strings.EqualFold(text, "nan") || strings.EqualFold(unsigned, "inf") || strings.EqualFold(unsigned, "infinity")
}

// nanKey is next above the key of positive infinity.
const nanKey = 0x7ff0000000000001

// FloatKey returns an integer that compares as SQL compares floats: the two zeros are equal, and NaN is equal to itself
// and greater than all else.
func FloatKey(f float64) int64 {
	if f != f {
		return nanKey
	}
	bits := int64(math.Float64bits(f))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

// KeyFloat returns the float that has a key.
func KeyFloat(key int64) float64 {
	sign := key >> 63
	return math.Float64frombits(uint64((key^sign)-sign) | uint64(sign)<<63)
}

// ParseCounter reads 8 big-endian bytes.
func ParseCounter(value string) (int64, bool) {
	if len(value) != 8 {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64([]byte(value))), true
}

// ParseBoolean reads true, t, yes, y, on or 1, or their opposites, in any letter case.
func ParseBoolean(text string) (truth, ok bool) {
	if len(text) > len("false") {
		return false, false
	}
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}
