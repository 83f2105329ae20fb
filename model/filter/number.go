package filter

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

// NumberTest compares a column's values with the number in a valid model.ConditionNumber.
type NumberTest struct {
	order     model.Order
	bound     datatype.Numeral
	whole     int64 // the bound, if isWhole
	isWhole   bool
	qualifier string
}

// NewNumberTest parses the condition's number once, for any number of values.
func NewNumberTest(c *model.Condition) NumberTest {
	t := NumberTest{order: c.Order, qualifier: c.Columns[0].Qualifiers.Start}
	t.bound, _ = datatype.ParseNumeral(c.Number)
	t.whole, t.isWhole = datatype.ParseInteger(c.Number)
	return t
}

// Passes reports whether a value of the column, which is in this family, is a number in the right order to the bound.
func (t *NumberTest) Passes(family *model.Family, value string) bool {
	sign, isNumber := t.compare(family, value)
	return isNumber && t.order&(model.Less<<(sign+1)) != 0
}

func (t *NumberTest) compare(family *model.Family, value string) (sign int, isNumber bool) {
	whole, isWhole := family.Counter(t.qualifier, value)
	if !isWhole {
		whole, isWhole = datatype.ParseInteger(value)
	}
	if isWhole && t.isWhole {
		return cmp.Compare(whole, t.whole), true
	} else if isWhole {
		value = strconv.FormatInt(whole, 10)
	}
	if numeral, ok := datatype.ParseNumeral(value); ok {
		return compareNumerals(numeral, t.bound), true
	}
	float, ok := datatype.ParseFloat(value)
	return cmp.Compare(float, 0), ok && math.IsInf(float, 0)
}

// compareNumerals is exact. Of two magnitudes, the greater has more digits before its point, or else the greater digits.
func compareNumerals(a, b datatype.Numeral) int {
	aDigits, aScale := a.Significant()
	bDigits, bScale := b.Significant()
	sign := signOf(a, aDigits)
	return cmp.Or(cmp.Compare(sign, signOf(b, bDigits)),
		sign*cmp.Or(cmp.Compare(len(aDigits)-aScale, len(bDigits)-bScale), strings.Compare(aDigits, bDigits)))
}

func signOf(n datatype.Numeral, digits string) int {
	switch {
	case digits == "":
		return 0
	case n.Negative:
		return -1
	}
	return 1
}
