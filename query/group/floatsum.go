package group

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/value"
)

// floatSum adds floats exactly and rounds once, so that its result does not depend on how the rows are stored or shared
// among cores. A float is a 53-bit mantissa times a power of two. Powers are cut into bins of 32, and each bin that occurs
// keeps a 128-bit total for each group: the mantissa of 2^(32*bin + 5) adds to it shifted left by 5. That leaves room for
// 2^42 terms. NaN and the infinities are counted in three bins of their own.
type floatSum struct {
	terms count
	bins  [floatBins][]int64 // the low and the high half of each group's total
}

const (
	binBits          = 5
	positiveInfinity = 2048 >> binBits
	negativeInfinity = positiveInfinity + 1
	notANumber       = positiveInfinity + 2
	floatBins        = positiveInfinity + 3
)

func (s *floatSum) grow(groups int)   { s.terms.grow(groups) }
func (s *floatSum) nullCount() *count { return &s.terms }

func (s *floatSum) bytes() int64 {
	bytes := s.terms.bytes()
	for _, bin := range s.bins {
		bytes += int64(8 * cap(bin))
	}
	return bytes
}

func (s *floatSum) release() {
	s.terms.release()
	for bin := range s.bins {
		int64s.release(&s.bins[bin])
	}
}

func (s *floatSum) addWide(bin int, group int32, low, high int64) {
	if len(s.bins[bin]) <= 2*int(group) {
		int64s.extend(&s.bins[bin], 2*s.terms.groups)
	}
	total := s.bins[bin][2*group:][:2]
	sum, carry := bits.Add64(uint64(total[0]), uint64(low), 0)
	total[0], total[1] = int64(sum), total[1]+high+int64(carry)
}

// addKeys takes the keys of floats, and the group of each. Groups is nil if there is only one.
func (s *floatSum) addKeys(groups []int32, keys []int64) {
	const mantissaBits, special = 52, 2047
	var group int32
	for i, key := range keys {
		if key == 0 {
			continue
		}
		if groups != nil {
			group = groups[i]
		}
		sign := key >> 63
		magnitude := (key ^ sign) - sign
		power, mantissa := magnitude>>mantissaBits, magnitude&(1<<mantissaBits-1)
		switch power {
		case special:
			s.addWide(positiveInfinity+int(-sign+2*min(mantissa, 1)), group, 1, 0)
			continue
		case 0:
			power = 1
		default:
			mantissa |= 1 << mantissaBits
		}
		mantissa = (mantissa ^ sign) - sign
		shift := power & (1<<binBits - 1)
		s.addWide(int(power>>binBits), group, mantissa<<shift, mantissa>>1>>(63-shift))
	}
}

func (s *floatSum) add(group int32, v value.Value) {
	s.terms.add(group, v)
	s.addKeys([]int32{group}, []int64{v.Int()})
}

func (s *floatSum) addBatch(b *batch) column.Bitmap {
	series := b.Numbers(s.terms.arg, b.mask)
	plain, null, odd := b.Split(&series, b.mask)
	s.terms.tallyNulls(b, null)
	for w := range b.Windows(plain) {
		keys := series.Values(w)
		if w.Plug(keys, 0); b.groups == nil {
			s.addKeys(nil, keys)
		} else {
			s.addKeys(b.groupsOf(w), keys)
		}
	}
	return odd
}

// totals yields the bins in which a group's total is not zero.
func (s *floatSum) totals(group int32, yield func(bin int, low, high int64)) {
	for bin := range s.bins {
		if totals := s.bins[bin]; len(totals) > 2*int(group) && totals[2*group]|totals[2*group+1] != 0 {
			yield(bin, totals[2*group], totals[2*group+1])
		}
	}
}

func (s *floatSum) result(group int32, rows int64) value.Value {
	if s.terms.values(group, rows) == 0 {
		return value.Null
	}
	var exact, term, lowHalf big.Int
	special, lowest := 0.0, -1
	s.totals(group, func(bin int, low, high int64) {
		if bin >= positiveInfinity {
			special += [...]float64{math.Inf(1), math.Inf(-1), math.NaN()}[bin-positiveInfinity]
			return
		}
		if lowest < 0 {
			lowest = bin
		}
		term.Add(term.Lsh(term.SetInt64(high), 64), lowHalf.SetUint64(uint64(low)))
		exact.Add(&exact, term.Lsh(&term, uint(bin-lowest)<<binBits))
	})
	if special != 0 {
		return value.FromFloat(special)
	}
	const bias = 1075
	total := new(big.Float).SetInt(&exact)
	rounded, _ := total.SetMantExp(total, lowest<<binBits-bias).Float64()
	return value.FromFloat(rounded)
}

func (s *floatSum) partial(group int32, rows int64) value.Value {
	if s.terms.values(group, rows) == 0 {
		return value.Null
	}
	var state []byte
	s.totals(group, func(bin int, low, high int64) {
		state = binary.AppendVarint(binary.AppendVarint(append(state, byte(bin)), low), high)
	})
	return value.String(codec.String(state))
}

func (s *floatSum) merge(group int32, partial value.Value, rows int64) {
	if partial.IsNull() {
		s.terms.addNulls(group, rows)
	}
	for r := codec.NewReader(partial.Text()); r.Len() > 0; {
		s.addWide(int(r.Byte())%floatBins, group, r.Varint(), r.Varint())
	}
}

func (*floatSum) coefficients([]int64, column.Bitmap, int, []int64) (scale int, ok bool) {
	return 0, false
}

func (s *floatSum) reserve(other fold) {
	from := other.(*floatSum)
	s.terms.reserve(&from.terms)
	for bin := range from.bins {
		if from.bins[bin] != nil {
			int64s.extend(&s.bins[bin], 2*s.terms.groups)
		}
	}
}

func (s *floatSum) absorb(other fold, m *matcher) {
	from := other.(*floatSum)
	s.terms.absorb(&from.terms, m)
	for i, group := range m.from {
		from.totals(group, func(bin int, low, high int64) { s.addWide(bin, m.to[i], low, high) })
	}
}
