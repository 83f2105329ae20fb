package column

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model/datatype"
)

// A Float slot is the datatype.FloatKey of the value. Programs agree on the shortest digits that give a float back, but
// not on how to lay them out, so each row also has a spelling: the numbers of a floatStyle and of some floatWords.
// Most values suit many spellings (0.25 suits all but one), and a vector takes one that suits all of its values if there
// is one. The values 0.25, 3.0 and 1e-07 leave only Python's.

// floatStyle is one way to lay out a finite float's digits. The order of floatStyles is stored.
type floatStyle struct {
	low, high int    // a number whose exponent is from low to high is written without it
	point     bool   // 1.0, not 1
	marker    string // before an exponent that is not negative; its first byte comes before one that is
	padded    bool   // 1e-07, not 1e-7
}

var floatStyles = [8]floatStyle{
	{low: -6, high: 20, marker: "e+"},                            // JavaScript, and Go's JSON
	{low: -4, high: 15, point: true, marker: "e+", padded: true}, // Python and DuckDB
	{low: -4, high: 14, marker: "e+", padded: true},              // PostgreSQL
	{low: -4, high: 5, marker: "e+", padded: true},               // Go's %g
	{low: -3, high: 6, point: true, marker: "E"},                 // Java, which alone writes 1.0E7
	{low: -5, high: 15, point: true, marker: "e"},                // Rust's JSON
	{low: math.MinInt, high: math.MaxInt},                        // never an exponent
	{low: 1, high: 0, marker: "e+", padded: true},                // always one
}

// floatWords are the ways to write NaN, positive infinity and negative infinity. Their order is stored.
var floatWords = [...][3]string{
	{"NaN", "Infinity", "-Infinity"}, {"nan", "inf", "-inf"}, {"NaN", "+Inf", "-Inf"}, {"NaN", "Inf", "-Inf"}, {"NaN", "inf", "-inf"},
}

// floatSpellings is how many there are. A spelling is the number of its words times 8, plus that of its style.
const floatSpellings = len(floatWords) * len(floatStyles)

// spellingSet has a bit for each spelling.
type spellingSet uint64

const (
	withAnyWords   spellingSet = (1<<floatSpellings - 1) / 0xff // times the set of some styles
	inAnyStyle     spellingSet = 0xff                           // shifted to some words
	withNoExponent spellingSet = 0x7f                           // the styles that write 0.25
)

// wordFor returns which of three floatWords stands for f, or -1 if f is finite.
func wordFor(f float64) int {
	switch {
	case math.IsNaN(f):
		return 0
	case math.IsInf(f, 1):
		return 1
	case math.IsInf(f, -1):
		return 2
	}
	return -1
}

// shortest is a finite float as the fewest digits that give it back: -0.025 is negative, "25" and -2.
type shortest struct {
	negative bool
	digits   []byte
	exponent int // of the first digit
}

func shortestOf(f float64, room *[MaxPrintedBytes]byte) shortest {
	text := strconv.AppendFloat(room[:0], math.Abs(f), 'e', -1, 64) // 2.5e-02
	n, marker := shortest{negative: f < 0}, len(text)-4
	if text[marker] != 'e' {
		marker--
	}
	if n.exponent = parseDigits(string(text[marker+2:])); text[marker+1] == '-' {
		n.exponent = -n.exponent
	}
	text[1] = text[0] // over the point
	n.digits = text[1:max(marker, 2)]
	return n
}

func (s *floatStyle) scientific(n shortest) bool { return n.exponent < s.low || n.exponent > s.high }

func (s *floatStyle) append(dst []byte, n shortest) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	switch whole := n.exponent + 1; {
	case s.scientific(n):
		return s.appendScientific(dst, n)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), n.digits...)
	case whole < len(n.digits):
		return append(append(append(dst, n.digits[:whole]...), '.'), n.digits[whole:]...)
	default:
		if dst = appendZeros(append(dst, n.digits...), whole-len(n.digits)); s.point {
			dst = append(dst, ".0"...)
		}
		return dst
	}
}

func (s *floatStyle) appendScientific(dst []byte, n shortest) []byte {
	if dst = append(dst, n.digits[0]); len(n.digits) > 1 {
		dst = append(append(dst, '.'), n.digits[1:]...)
	} else if s.marker == "E" {
		dst = append(dst, ".0"...)
	}
	if n.exponent < 0 {
		dst = append(dst, s.marker[0], '-')
	} else {
		dst = append(dst, s.marker...)
	}
	size := max(n.exponent, -n.exponent)
	if s.padded && size < 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(size), 10)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

func appendFloat(dst []byte, slot int64, spelling int) []byte {
	f := datatype.KeyFloat(slot)
	if word := wordFor(f); word >= 0 {
		return append(dst, floatWords[spelling/len(floatStyles)][word]...)
	}
	var room [MaxPrintedBytes]byte
	return floatStyles[spelling%len(floatStyles)].append(dst, shortestOf(f, &room))
}

// parseFloat returns text's slot and the spellings in which that prints back exactly. There are none for -0.
func parseFloat(text string) (slot int64, spellings spellingSet) {
	f, ok := datatype.ParseFloat(text)
	if !ok || len(text) > MaxPrintedBytes {
		return 0, 0
	}
	if slot = datatype.FloatKey(f); wordFor(f) >= 0 {
		for i, words := range floatWords {
			if words[wordFor(f)] == text {
				spellings |= inAnyStyle << (i * len(floatStyles))
			}
		}
		return slot, spellings
	}
	var digits, printed [MaxPrintedBytes]byte
	n := shortestOf(f, &digits)
	scientific := strings.IndexByte(text, 'e') >= 0 || strings.IndexByte(text, 'E') >= 0
	// Every style but the last agrees on a fraction of middling size, and most values are that.
	if n.exponent >= -3 && n.exponent <= 5 && len(n.digits) > n.exponent+1 && !scientific {
		if string(floatStyles[0].append(printed[:0], n)) != text {
			return 0, 0
		}
		return slot, withNoExponent * withAnyWords
	}
	for i := range floatStyles {
		if style := &floatStyles[i]; style.scientific(n) == scientific && string(style.append(printed[:0], n)) == text {
			spellings |= 1 << i
		}
	}
	return slot, spellings * withAnyWords
}

// fitFloats parses the values into slots, marks those that do not fit, and records in v how to print them. It gives up,
// and reports false, at more than mostMisfits.
func (b *Builder) fitFloats(v *Vector, mostMisfits int) bool {
	b.places = resized(b.places, len(b.values))
	// Neighbours share a spelling for as long as one suits them all, so spellings make long runs.
	start, shared := 0, ^spellingSet(0)
	endRun := func(end int) { fill(b.places[start:end], int64(bits.TrailingZeros64(uint64(shared)))) }
	for i, value := range b.values {
		var spellings spellingSet
		switch b.slots[i], spellings = parseFloat(value); {
		case spellings == 0:
			if b.markMisfit(v, i); v.MisfitCount > mostMisfits {
				return false
			}
		case shared&spellings == 0:
			endRun(i)
			start, shared = i, spellings
		default:
			shared &= spellings
		}
	}
	endRun(len(b.values))
	v.places = NewInts(b.spread(v, b.places))
	return true
}
