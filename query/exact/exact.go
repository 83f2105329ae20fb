// Package exact adds floats, and products of two, with no rounding until the total is read. So a total does not depend on
// the order of its terms.
//
// A float is a 53-bit mantissa times a power of two, and a product is two such numbers. Powers are cut into bins of 32. A term is
// a mantissa, shifted left by its power's place within the bin: with a power of 32*bin + 5, by 5. Terms of one bin add as 128-bit
// integers, which leaves room for 2^42 of them. NaN and the infinities are counted in three bins of their own.
package exact

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/tartandb/tartan/model/codec"
)

const (
	binBits      = 5
	mantissaBits = 52   // and a leading one
	bias         = 1075 // a float is its mantissa times 2^(exponent - bias); the first bin starts at 2^(-2 * bias)
	special      = 2047 // the exponent of NaN and the infinities

	positiveInfinity = (2*special+mantissaBits+1)>>binBits + termDigits
	negativeInfinity = positiveInfinity + 1
	notANumber       = positiveInfinity + 2
	// Bins is how many there are.
	Bins = positiveInfinity + 3

	endOfTerms = 0xff
)

// Term is a 128-bit integer in a bin.
type Term struct {
	Bin       int
	Low, High int64
}

// Shifted returns the term of mantissa * 2^power, with the power counted from the first bin.
func Shifted(mantissa, power int64) Term {
	shift := uint(power) % (1 << binBits)
	return Term{int(power >> binBits), mantissa << shift, mantissa >> 1 >> (63 - shift)}
}

// Finite reports whether a float is neither NaN nor an infinity. Like all floats here, it is given as its datatype.FloatKey.
func Finite(key int64) bool { return max(key, -key) < special<<mantissaBits }

// Parts returns the arguments of Shifted for a finite float.
func Parts(key int64) (mantissa, power int64) {
	sign := key >> 63
	exponent := max(((key^sign)-sign)>>mantissaBits, 1)
	return key - (((exponent-1)<<mantissaBits ^ sign) - sign), exponent + bias
}

// Product returns the arguments of Shifted for the upper and the lower half of a product of two Parts.
func Product(a, aPower, b, bPower int64) (upper, upperPower, lower, lowerPower int64) {
	const half = mantissaBits + 1
	high, low := bits.Mul64(uint64(a), uint64(b))
	signed := int64(high) - a>>63&b - b>>63&a
	return signed<<(64-half) | int64(low>>half), aPower + bPower + half - 2*bias, int64(low % (1 << half)), aPower + bPower - 2*bias
}

// OfFloat returns the term of a float.
func OfFloat(key int64) Term {
	switch {
	case Finite(key):
		return Shifted(Parts(key))
	case key < 0:
		return Term{Bin: negativeInfinity, Low: 1}
	case key == special<<mantissaBits:
		return Term{Bin: positiveInfinity, Low: 1}
	}
	return Term{Bin: notANumber, Low: 1}
}

// OfProduct returns the terms of a product of two floats. Unless both are finite, it counts as NaN.
func OfProduct(a, b int64) [2]Term {
	if !Finite(a) || !Finite(b) {
		return [2]Term{{Bin: notANumber, Low: 1}}
	}
	a, aPower := Parts(a)
	b, bPower := Parts(b)
	upper, upperPower, lower, lowerPower := Product(a, aPower, b, bPower)
	return [2]Term{Shifted(upper, upperPower), Shifted(lower, lowerPower)}
}

// Append encodes some terms.
func Append(dst []byte, terms ...Term) []byte {
	for _, t := range terms {
		dst = binary.AppendVarint(binary.AppendVarint(append(dst, byte(t.Bin)), t.Low), t.High)
	}
	return append(dst, endOfTerms)
}

// Read yields the terms that Append wrote.
func Read(r *codec.Reader, yield func(Term)) {
	for bin := r.Byte(); bin != endOfTerms && r.Err() == nil; bin = r.Byte() {
		yield(Term{int(bin) % Bins, r.Varint(), r.Varint()})
	}
}

// A total has digits of 32 bits, one for each bin. A term spans four, and one more takes the carry.
const (
	termDigits = 5
	digits     = positiveInfinity + termDigits
)

// Total is a sum of terms. The zero Total is zero.
type Total struct {
	digits     [digits]int64 // with no carries made
	first, end int           // bound those that are not zero
	specials   [Bins - positiveInfinity]int64
}

// Add adds a term.
func (t *Total) Add(term Term) { t.add(term, 1) }

// Remove undoes Add.
func (t *Total) Remove(term Term) { t.add(term, -1) }

func (t *Total) add(term Term, sign int64) {
	switch {
	case term.Bin >= positiveInfinity:
		t.specials[term.Bin-positiveInfinity] += sign * term.Low
		return
	case term.Low|term.High == 0:
		return
	case t.end == 0:
		t.first = term.Bin
	}
	t.first, t.end = min(t.first, term.Bin), max(t.end, term.Bin+termDigits)
	d := t.digits[term.Bin:][:4]
	d[0] += sign * int64(uint32(term.Low))
	d[1] += sign * int64(uint32(term.Low>>32))
	d[2] += sign * int64(uint32(term.High))
	d[3] += sign * (term.High >> 32)
}

// Terms returns terms that have this total.
func (t *Total) Terms() (terms []Term) {
	for bin := t.first; bin < t.end; bin++ {
		if digit := t.digits[bin]; digit != 0 {
			terms = append(terms, Term{bin, digit, digit >> 63})
		}
	}
	for i, count := range t.specials {
		if count != 0 {
			terms = append(terms, Term{Bin: positiveInfinity + i, Low: count})
		}
	}
	return terms
}

// magnitude makes the carries, in room. It returns the digits from the first up to the last that is not zero.
func (t *Total) magnitude(room *[digits]uint32) (_ []uint32, sign int64) {
	carried := room[:t.end-t.first]
	for _, sign = range [...]int64{1, -1} {
		var carry int64
		for i, digit := range t.digits[t.first:t.end] {
			carry += sign * digit
			carried[i], carry = uint32(carry), carry>>32
		}
		if carry >= 0 {
			break
		}
	}
	for len(carried) > 0 && carried[len(carried)-1] == 0 {
		carried = carried[:len(carried)-1]
	}
	return carried, sign
}

// Float returns the float that is nearest to a sum of floats.
func (t *Total) Float() float64 {
	var unbounded float64
	for i, count := range t.specials {
		if count != 0 {
			unbounded += [...]float64{math.Inf(1), math.Inf(-1), math.NaN()}[i]
		}
	}
	carried, sign := t.magnitude(new([digits]uint32))
	if unbounded != 0 || len(carried) == 0 {
		return unbounded
	}
	// The leading 64 bits round as all do, if their last also says whether any later one is set.
	var leading [3]uint64
	var later uint64
	for i, digit := range carried {
		if place := len(carried) - 1 - i; place < len(leading) {
			leading[place] = uint64(digit)
		} else {
			later |= uint64(digit)
		}
	}
	shift := bits.LeadingZeros32(uint32(leading[0]))
	top := (leading[0]<<32|leading[1])<<shift | leading[2]<<shift>>32 | min(later|uint64(uint32(leading[2]<<shift)), 1)
	return float64(sign) * math.Ldexp(float64(top), (t.first+len(carried)-2)<<binBits-shift-2*bias)
}

func (t *Total) big() *big.Float {
	carried, sign := t.magnitude(new([digits]uint32))
	bytes := make([]byte, 4*len(carried))
	for i, digit := range carried {
		binary.BigEndian.PutUint32(bytes[len(bytes)-4*i-4:], digit)
	}
	whole := new(big.Int).SetBytes(bytes)
	f := new(big.Float).SetInt(whole.Mul(whole, big.NewInt(sign)))
	return f.SetMantExp(f, t.first<<binBits-2*bias)
}

// Scatter returns n * xy - x * y, rounded once, from the sums of n numbers x, of n numbers y, and of their products. That is n times
// the sum of the products of their distances from their means.
func Scatter(n int64, xy, x, y *Total) float64 {
	if finite := [len(xy.specials)]int64{}; xy.specials != finite {
		return math.NaN()
	}
	const allBits = 2 * digits << binBits
	left, right := new(big.Float).SetPrec(allBits), new(big.Float).SetPrec(allBits)
	scatter, _ := left.Sub(left.Mul(left.SetInt64(n), xy.big()), right.Mul(x.big(), y.big())).Float64()
	return scatter
}
