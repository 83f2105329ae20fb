package column

import "math"

// maxDigits is how many digits a Decimal slot holds if any of them follow the point.
const maxDigits = 18

var powersOfTen = [maxDigits + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// parseDecimal returns text's digits as an integer, and how many of them follow the point. It accepts only text that
// appendDecimal prints back exactly, so not "007", "+7", "-0", ".5", "5." or "1e3".
func parseDecimal(text string) (digits int64, scale int, ok bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > maxDigits+1 || (len(text) > 1 && text[0] == '0' && text[1] != '.') {
		return 0, 0, false
	}
	i := 0
	for ; i+8 <= len(text); i += 8 {
		eight, ok := parseEight(load64(text, i))
		if !ok {
			break
		}
		digits = digits*1e8 + eight
	}
	for ; i < len(text); i++ {
		switch digit := text[i] - '0'; {
		case digit <= 9:
			digits = digits*10 + int64(digit)
		case text[i] == '.' && scale == 0 && i > 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if (digits < 0 && (digits != math.MinInt64 || !negative)) || (negative && digits == 0) { // 19 digits wrap at most once
		return 0, 0, false
	}
	if negative {
		digits = -digits
	}
	return digits, scale, true
}

// parseEight reads eight digits at once, the first in the lowest byte. It joins them into pairs, then fours, and then all.
func parseEight(word uint64) (number int64, ok bool) {
	const ones = 0x0101010101010101
	ok = word&(0xf0*ones) == '0'*ones && (word+6*ones)&(0xf0*ones) == '0'*ones
	word = (word & (0x0f * ones)) * (10<<8 + 1) >> 8
	word = (word & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return int64((word & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32), ok
}

// appendDecimal prints slot/10^scale. It drops zeros from the end of the fraction until places digits are left.
func appendDecimal(dst []byte, slot int64, scale, places int) []byte {
	rest := uint64(slot)
	if slot < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	for scale > places && rest%10 == 0 {
		rest, scale = rest/10, scale-1
	}
	var text [maxDigits + 4]byte
	at := len(text)
	for printed := 0; rest > 0 || printed <= scale; printed++ {
		if printed == scale && scale > 0 {
			at--
			text[at] = '.'
		}
		at--
		text[at], rest = '0'+byte(rest%10), rest/10
	}
	return append(dst, text[at:]...)
}

// fitDecimals parses the values into slots at one scale, marks those that do not fit, and records in v how to print
// them.
func (b *Builder) fitDecimals(v *Vector) {
	b.places = resized(b.places, len(b.values))
	var byScale [maxDigits + 1]int
	for i, value := range b.values {
		digits, scale, ok := parseDecimal(value)
		if !ok {
			b.markMisfit(v, i)
			scale = -1
		} else {
			byScale[scale]++
		}
		b.slots[i], b.places[i] = digits, int64(scale)
	}
	v.Scale = commonScale(&byScale, len(b.values))
	seen, anySize := placesRange{fewest: v.Scale}, v.Scale == 0 && !b.Format1
	if byScale[v.Scale] == len(b.values) && (anySize || v.Scale > 0) { // with a point, there was room for only maxDigits
		v.places = ConstantInts(v.Rows, int64(v.Scale))
		return
	}
	for i, places := range b.places {
		digits, scale := b.slots[i], int(places)
		if scale < 0 {
			continue
		}
		if scale > v.Scale || (!anySize && magnitude(digits) >= uint64(powersOfTen[maxDigits-(v.Scale-scale)])) {
			b.markMisfit(v, i)
			continue
		}
		b.slots[i] = digits * powersOfTen[v.Scale-scale]
		seen.add(scale, digits)
	}
	if v.places = ConstantInts(v.Rows, int64(seen.fewest)); !seen.uniform() {
		v.places = NewInts(b.spread(v, b.places))
	}
}

func magnitude(n int64) uint64 { return uint64(max(n, -n)) }

// placesRange sums up how many digits some values have after their points.
type placesRange struct {
	fewest, most int
	mostPadded   int // of a value that ends in a zero
}

func (r *placesRange) add(places int, digits int64) {
	r.fewest, r.most = min(r.fewest, places), max(r.most, places)
	if places > r.mostPadded && digits%10 == 0 {
		r.mostPadded = places
	}
}

// uniform reports whether dropping zeros until the fewest places are left prints every value. It does for 1.0, 1.5 and
// 1.25, but not for 1.5 and 1.50.
func (r *placesRange) uniform() bool { return r.mostPadded <= r.fewest }

// commonScale returns the largest scale, unless very few values have one much longer than the rest. Those become
// misfits, since they would widen every slot.
func commonScale(byScale *[maxDigits + 1]int, count int) int {
	largest := maxDigits
	for largest > 0 && byScale[largest] == 0 {
		largest--
	}
	common, longer := largest, 0
	for common > 0 && (longer+byScale[common])*256 < count {
		common, longer = common-1, longer+byScale[common]
	}
	if largest-common > 4 {
		return common
	}
	return largest
}
