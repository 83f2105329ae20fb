package column

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tartandb/tartan/model/codec"
)

// intDictionary is the dictionary encoding of wide integers. It replaces all but the low bits of each by their position in
// a sorted list, so codes order as the integers do and a filter compares them without unpacking. With 8 low bits:
//
//	integers  0x7a01  0x0305  0x7aff
//	highs     0x03  0x7a
//	codes     0x101   0x005   0x1ff
//
// With no low bits it is a plain dictionary, for ids and floats that repeat. With a float's 52 bits of mantissa as the low
// bits it is the scheme that ALP-RD uses: signs and exponents are few, though a zero or a change of sign spreads them over
// all 64 bits.
type intDictionary struct {
	highs   []int64
	lowBits uint8
	codes   Ints
}

const (
	mantissaBits = 52
	// Narrower integers than wideBits gain too little from a dictionary to pay for finding out.
	wideBits = 33
)

// encodeSlots returns the smallest encoding of a vector's slots, which have been summarized.
func (b *Builder) encodeSlots(v *Vector, slots []int64) Ints {
	plain := newInts(slots, v.Min, v.Max)
	if b.Format1 || plain.values.width < wideBits {
		return plain
	}
	worthwhile := plain.Size() * 15 / 16
	if s, ok := b.encodeByDictionary(slots, slots, 0, min(len(slots)*2/3, worthwhile*8/plain.values.width)); ok && s.Size() < worthwhile {
		return s
	}
	if v.Type != Float {
		return plain
	}
	b.fractions = resized(b.fractions, len(slots))
	for i, slot := range slots {
		b.fractions[i] = slot >> mantissaBits
	}
	if s, ok := b.encodeByDictionary(slots, b.fractions, mantissaBits, len(slots)*2/3); ok && s.Size() < worthwhile {
		return s
	}
	return plain
}

func (b *Builder) encodeByDictionary(slots, highs []int64, lowBits uint8, mostHighs int) (s Ints, ok bool) {
	b.places = resized(b.places, len(slots))
	codes := b.places
	d := &intDictionary{highs: b.numbers.build(highs, codes, mostHighs, sortIntegers), lowBits: lowBits}
	if !d.valid() {
		return s, false
	}
	for i, slot := range slots {
		codes[i] = codes[i]<<lowBits | slot&d.lowMask()
	}
	d.codes = NewInts(codes)
	if p := d.codes.values; d.codes.encoding == encodingPacked && p.width == 64 && len(d.highs) <= 1<<(evenLoadWidth-lowBits) {
		p.width = evenLoadWidth // a bell curve around zero has a few more than 32 signs and exponents
		d.codes.values = p.filled(codes)
	}
	return Ints{encoding: encodingDictionary, count: len(slots), dictionary: d}, true
}

func (d *intDictionary) lowMask() int64 { return 1<<d.lowBits - 1 }

// valid reports whether there are highs, they ascend, and neither a code nor an integer can overflow.
func (d *intDictionary) valid() bool {
	last := len(d.highs) - 1
	for i := range last {
		if d.highs[i] >= d.highs[i+1] {
			return false
		}
	}
	return last >= 0 && d.lowBits <= mantissaBits && last < 1<<(62-d.lowBits) &&
		d.highs[0] >= math.MinInt64>>d.lowBits && d.highs[last] <= math.MaxInt64>>d.lowBits
}

func (d *intDictionary) integer(code int64) int64 {
	return d.highs[code>>d.lowBits]<<d.lowBits | code&d.lowMask()
}

// decode turns codes into their integers.
func (d *intDictionary) decode(codes []int64) {
	highs, lowBits, lowMask := d.highs, d.lowBits&63, d.lowMask()
	for i, code := range codes {
		codes[i] = highs[code>>lowBits]<<lowBits | code&lowMask
	}
}

// bracket returns the greatest code whose integer is at most n, and the least whose integer is at least n.
func (d *intDictionary) bracket(n int64) (below, above int64) {
	position, found := slices.BinarySearch(d.highs, n>>d.lowBits)
	code := int64(position) << d.lowBits
	if !found {
		return code - 1, code
	}
	code |= n & d.lowMask()
	return code, code
}

func (d *intDictionary) keepRange(mask Bitmap, low, high int64) {
	_, first := d.bracket(low)
	last, _ := d.bracket(high)
	d.codes.KeepRange(mask, first, last)
}

func (d *intDictionary) appendTo(dst []byte) []byte {
	highs := NewInts(d.highs)
	return d.codes.AppendTo(highs.AppendTo(binary.AppendUvarint(append(dst, d.lowBits), uint64(len(d.highs)))))
}

func readIntDictionary(r *codec.Reader, count int) (*intDictionary, error) {
	d := &intDictionary{lowBits: r.Byte()}
	highs, err := ReadInts(r, int(min(r.Uvarint(), MaxRows+1)), math.MinInt64, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	d.highs = make([]int64, highs.count)
	if highs.Unpack(d.highs, 0); !d.valid() {
		return nil, errMalformed
	}
	d.codes, err = ReadInts(r, count, 0, int64(len(d.highs))<<d.lowBits-1)
	return d, err
}

// readSlots is ReadInts for slots, which alone may have a dictionary.
func readSlots(r *codec.Reader, count int, low, high int64) (s Ints, err error) {
	if intsEncoding(new(*r).Byte()) != encodingDictionary {
		return ReadInts(r, count, low, high)
	}
	s = Ints{encoding: intsEncoding(r.Byte()), count: count}
	if s.dictionary, err = readIntDictionary(r, count); err != nil {
		return s, err
	}
	return s, s.checkRange(low, high)
}
