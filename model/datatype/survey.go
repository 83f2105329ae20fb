package datatype

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Class is what one value shows about its column's type. Every value has exactly one.
type Class uint8

// The classes. Their numbers travel between nodes.
const (
	ClassText        Class = iota
	ClassBytes             // not UTF-8, or it has a NUL
	ClassPlaceholder       // NA and its like, which stand for a missing value in a column of any type
	ClassCode              // see IsCode
	ClassInteger
	ClassDecimal     // with a point, and short enough that a float would keep it too
	ClassLongDecimal // a float would lose some of its digits
	ClassFloat       // NaN, an infinity, or a number that only printing a float gives
	ClassBoolean
	ClassDate
	ClassTimestamp
	ClassJSON // an object or an array
	ClassCounter
	classes
)

// floatDigits is the most digits that a float64 always keeps.
const floatDigits = 15

// Classify returns the class of a value.
func Classify(value string) Class {
	if n, ok := ParseNumeral(value); ok {
		return classifyNumeral(value, n)
	}
	switch {
	case isPlaceholder(value):
		return ClassPlaceholder
	case len(value) == 8 && (value[0] == 0 || value[0] == 0xff):
		return ClassCounter
	case !utf8.ValidString(value) || strings.IndexByte(value, 0) >= 0:
		return ClassBytes
	case isNonFinite(value):
		return ClassFloat
	case len(value) <= len("false") && (strings.EqualFold(value, "true") || strings.EqualFold(value, "false")):
		return ClassBoolean
	case (value[0] == '{' || value[0] == '[') && JSON.Fits(value):
		return ClassJSON
	case !startsLikeDate(value): // spares most text the three tests below
	case Date.Fits(value):
		return ClassDate
	case Timestamp.Fits(value):
		return ClassTimestamp
	case LooksLikeDate(value): // such a column must not be compared as text, though SQL cannot read it unaided
		if strings.Contains(value, ":") {
			return ClassTimestamp
		}
		return ClassDate
	}
	return ClassText
}

func isPlaceholder(value string) bool {
	switch value {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "-", "?", ".", `\N`:
		return true
	}
	return false
}

func classifyNumeral(text string, n Numeral) Class {
	pointed := strings.Contains(text, ".")
	switch {
	case IsCode(text):
		return ClassCode
	case n.Scientific && !pointed && !strings.ContainsAny(text[1:], "+-"): // 0E8 and 1e5 are more often codes than numbers
		return ClassText
	case !n.Scientific && !pointed:
		if Integer.Fits(text) {
			return ClassInteger
		}
		return ClassLongDecimal
	case !n.Scientific && len(n.Whole)+len(n.Fraction) <= floatDigits:
		return ClassDecimal
	}
	digits, _ := n.Significant()
	f, fits := ParseFloat(text)
	shortest, _ := ParseNumeral(strconv.FormatFloat(f, 'e', -1, 64))
	switch kept, _ := shortest.Significant(); {
	case !fits || kept != digits:
		return ClassLongDecimal
	case n.Scientific || len(digits) > floatDigits:
		return ClassFloat
	}
	return ClassDecimal
}

// Tally counts a column's values by class.
type Tally [classes]int64

// Add counts so many copies of a value.
func (t *Tally) Add(value string, copies int64) { t[Classify(value)] += copies }

// Merge adds the counts of another tally.
func (t *Tally) Merge(other *Tally) {
	for class, count := range other {
		t[class] += count
	}
}

// Values returns how many values were counted.
func (t *Tally) Values() (count int64) {
	for _, n := range t {
		count += n
	}
	return count
}

// Type returns the type that at least nine in ten of the values have, not counting placeholders, or else Text. It is empty
// if there are no values. So 5, 7 and NA are integers, 5 and 7.5 are decimals, and 300 and Alien are text.
func (t *Tally) Type() Type {
	values := t.Values()
	meaningful := values - t[ClassPlaceholder]
	nearlyAll := func(count int64) bool { return count > 0 && 10*count >= 9*meaningful }
	fractional := t[ClassDecimal] + t[ClassLongDecimal] + t[ClassFloat]
	switch {
	case values == 0:
		return ""
	case nearlyAll(t[ClassInteger]+fractional) && t[ClassCode] == 0:
		if t[ClassFloat] > t[ClassLongDecimal] {
			return Float
		}
		if fractional > 0 {
			return Decimal
		}
		return Integer
	case nearlyAll(t[ClassDate] + t[ClassTimestamp]):
		if t[ClassTimestamp] > 0 {
			return Timestamp
		}
		return Date
	case nearlyAll(t[ClassBoolean]):
		return Boolean
	case nearlyAll(t[ClassJSON]):
		return JSON
	case nearlyAll(t[ClassCounter]):
		return Counter
	case 10*(t[ClassBytes]+t[ClassCounter]) > values:
		return Bytes
	}
	return Text
}
