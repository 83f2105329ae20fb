package column

import (
	"encoding/binary"
	"math/bits"

	"github.com/tartandb/tartan/model/codec"
)

type intsEncoding byte

const (
	encodingPacked intsEncoding = iota
	encodingRuns
	encodingDelta
	encodingDictionary
	encodingFlat // never stored
)

// Ints is an immutable, encoded sequence of integers, any one of which can be read without decoding the rest.
type Ints struct {
	encoding intsEncoding
	count    int
	values   packed // each integer, each run's integer, or each integer's difference from the one before
	marks    packed // where each run ends, or every 64th integer of a delta encoding
	runs     int
	index    *runIndex

	dictionary *intDictionary // which then holds everything
	flat       []int64        // likewise
}

// ConstantInts returns one value, so many times.
func ConstantInts(count int, value int64) Ints {
	return Ints{count: count, values: packed{base: value, step: 1}}
}

// flatInts takes values as they are, for a vector that is too short-lived to repay encoding.
func flatInts(values []int64) Ints {
	return Ints{encoding: encodingFlat, count: len(values), flat: values}
}

// NewInts encodes values, of which there are 1 to MaxRows.
func NewInts(values []int64) Ints {
	low, high, _ := extremes(values)
	return newInts(values, low, high)
}

// extremes returns the least and the greatest of some values, and their sum, which may wrap.
func extremes(values []int64) (low, high, sum int64) {
	low, high = values[0], values[0]
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := values[0], values[1], values[2], values[3]
		low, high, sum = min(low, min(min(a, b), min(c, d))), max(high, max(max(a, b), max(c, d))), sum+a+b+c+d
	}
	for _, value := range values {
		low, high, sum = min(low, value), max(high, value), sum+value
	}
	return low, high, sum
}

func countRuns(values []int64) int {
	runs, previous := 1, values[0]
	for _, value := range values {
		runs, previous = runs+differs(value, previous), value
	}
	return runs
}

// differs returns 1 or 0.
func differs(a, b int64) int { return int(uint64((a^b)|-(a^b)) >> 63) }

// deltaWidth returns the bits that the differences between neighbours need, or 64 if one wraps around.
func deltaWidth(values []int64, step uint64) int {
	low, high := values[1]-values[0], values[1]-values[0]
	var overflow int64 // negative once a difference has wrapped around
	for i := 1; i < len(values); i++ {
		delta := values[i] - values[i-1]
		overflow |= (values[i] ^ values[i-1]) & (values[i] ^ delta)
		low, high = min(low, delta), max(high, delta)
	}
	if overflow < 0 {
		return 64
	}
	return bits.Len64(uint64(high-low) / step)
}

// newInts is NewInts for values whose extremes are known.
func newInts(values []int64, low, high int64) Ints {
	s := Ints{count: len(values), values: planPacked(values, low, high)}
	if s.values.width == 0 {
		return s
	}
	// The first few differences mostly rule a delta encoding out.
	const trial = 256
	runs, width := countRuns(values), deltaWidth(values[:min(len(values), trial)], s.values.step)
	if width < s.values.width {
		width = deltaWidth(values, s.values.step)
	}
	// Bit-packed integers are the quickest to filter, so another encoding must save a quarter.
	packedBits := s.count * s.values.width * 3 / 4
	runBits := runs * (s.values.width + bits.Len(uint(s.count)))
	deltaBits := s.count*width + s.count/wordRows*s.values.width
	switch {
	case packedBits <= min(runBits, deltaBits)+8*packedPadding:
		s.values = s.values.filled(values)
		return s
	case runBits <= deltaBits:
		return encodeRuns(values, runs)
	default:
		return encodeDeltas(values)
	}
}

func encodeRuns(values []int64, runs int) Ints {
	headRoom, endRoom := gatherRoom.Get().(*[MaxRows]int64), gatherRoom.Get().(*[MaxRows]int64)
	defer gatherRoom.Put(headRoom)
	defer gatherRoom.Put(endRoom)
	heads, ends, run, previous := headRoom[:runs], endRoom[:runs], 0, values[0]
	for i, value := range values { // with no branch, which short runs would mispredict
		run, previous = run+differs(value, previous), value
		heads[run], ends[run] = value, int64(i+1)
	}
	return Ints{encoding: encodingRuns, count: len(values), values: pack(heads), marks: pack(ends), runs: runs}
}

func encodeDeltas(values []int64) Ints {
	deltas, anchors := make([]int64, len(values)), make([]int64, 0, len(values)/wordRows+1)
	for i := 1; i < len(values); i++ {
		deltas[i] = values[i] - values[i-1]
	}
	deltas[0] = deltas[1] // never read, so it only has to fit the width
	for i := 0; i < len(values); i += wordRows {
		anchors = append(anchors, values[i])
	}
	return Ints{encoding: encodingDelta, count: len(values), values: pack(deltas), marks: pack(anchors)}
}

// At returns integer i.
func (s *Ints) At(i int) int64 {
	switch s.encoding {
	case encodingFlat:
		return s.flat[i]
	case encodingRuns:
		return s.values.at(s.runOf(i))
	case encodingDelta:
		return s.marks.at(i/wordRows) + s.values.sum(i-i%wordRows, i)
	case encodingDictionary:
		return s.dictionary.integer(s.dictionary.codes.At(i))
	default:
		return s.values.at(i)
	}
}

// Unpack fills dst with the integers that start at from. It is quickest when from is a multiple of 64.
func (s *Ints) Unpack(dst []int64, from int) {
	switch s.encoding {
	case encodingFlat:
		copy(dst, s.flat[from:])
	case encodingRuns:
		s.unpackRuns(dst, from)
	case encodingDictionary:
		s.dictionary.codes.Unpack(dst, from)
		s.dictionary.decode(dst)
	case encodingDelta:
		s.values.unpack(dst, from)
		for len(dst) > 0 {
			block := dst[:min(len(dst), wordRows-from%wordRows)]
			block[0] = s.At(from)
			addUp(block)
			dst, from = dst[len(block):], from+len(block)
		}
	default:
		s.values.unpack(dst, from)
	}
}

// addUp replaces each integer by the sum of those up to it.
//
//go:noinline
func addUp(values []int64) {
	var sum int64
	for ; len(values) >= 4; values = values[4:] {
		a, b := values[0]+values[1], values[2]+values[3]
		values[0], values[1], values[2], values[3] = sum+values[0], sum+a, sum+a+values[2], sum+a+b
		sum += a + b
	}
	for i, value := range values {
		sum += value
		values[i] = sum
	}
}

// word returns the integers of the rows in word w of a Bitmap, using block for room.
func (s *Ints) word(block *[wordRows]int64, w int) []int64 {
	values := block[:min(wordRows, s.count-w*wordRows)]
	s.Unpack(values, w*wordRows)
	return values
}

func (s *Ints) gather(dst []int64, rows []int32) {
	switch s.encoding {
	case encodingFlat:
		flat, dst := s.flat, dst[:len(rows)]
		for i, row := range rows {
			dst[i] = flat[row]
		}
	case encodingRuns:
		s.gatherRuns(dst, rows)
	case encodingDelta:
		s.gatherDeltas(dst, rows)
	case encodingDictionary:
		s.dictionary.codes.gather(dst, rows)
		s.dictionary.decode(dst[:len(rows)])
	default:
		s.values.gather(dst, rows)
	}
}

func (s *Ints) gatherDeltas(dst []int64, rows []int32) {
	var block [wordRows]int64
	loaded := -1
	for i, row := range rows {
		if w := int(row) / wordRows; w != loaded {
			s.word(&block, w)
			loaded = w
		}
		dst[i] = block[row%wordRows]
	}
}

// KeepRange clears from mask the rows whose integer is below low or above high.
func (s *Ints) KeepRange(mask Bitmap, low, high int64) {
	switch {
	case low > high:
		clear(mask)
	case s.encoding == encodingFlat:
		KeepBetween(mask, s.flat, low, high)
	case s.encoding == encodingPacked:
		s.values.keepRange(mask, s.count, low, high)
	case s.encoding == encodingDictionary:
		s.dictionary.keepRange(mask, low, high)
	case s.encoding == encodingRuns:
		s.keepRuns(mask, low, high)
	default:
		var block [wordRows]int64
		ascending := s.claimsToAscend() // then a word's integers lie between its mark and the next
		for w := range mask {
			if ascending && (s.marks.at(w) > high || (w+1 < len(mask) && s.marks.at(w+1) < low)) {
				mask[w] = 0
			}
			if mask[w] != 0 {
				KeepBetween(mask[w:w+1], s.word(&block, w), low, high)
			}
		}
	}
}

// claimsToAscend reports whether the sequence is of differences, none of them negative.
func (s *Ints) claimsToAscend() bool { return s.encoding == encodingDelta && s.values.base >= 0 }

func (s *Ints) constant() bool { return s.encoding == encodingPacked && s.values.width == 0 }

func (s *Ints) encodingName() string {
	if s.constant() {
		return "constant"
	}
	return [...]string{"bit-packed", "run-length", "delta", "dictionary"}[s.encoding]
}

// Size is the number of bytes of memory that the sequence holds.
func (s *Ints) Size() int {
	if s.encoding == encodingDictionary {
		return 8*len(s.dictionary.highs) + s.dictionary.codes.Size()
	}
	return 8*len(s.flat) + len(s.values.codes) + len(s.marks.codes) + s.index.size()
}

// AppendTo appends the stored form of the sequence, which leaves out its length.
func (s *Ints) AppendTo(dst []byte) []byte {
	if s.encoding == encodingFlat {
		return new(NewInts(s.flat)).AppendTo(dst)
	}
	dst = append(dst, byte(s.encoding))
	if s.encoding == encodingDictionary {
		return s.dictionary.appendTo(dst)
	}
	if s.encoding == encodingRuns {
		dst = binary.AppendUvarint(dst, uint64(s.runs))
	}
	dst = s.values.appendTo(dst)
	if s.encoding != encodingPacked {
		dst = s.marks.appendTo(dst)
	}
	return dst
}

// ReadInts reads what AppendTo wrote for count integers, and checks that each lies from low to high.
func ReadInts(r *codec.Reader, count int, low, high int64) (s Ints, err error) {
	s = Ints{encoding: intsEncoding(r.Byte()), count: count}
	values, marks := count, (count+wordRows-1)/wordRows
	if s.encoding == encodingRuns {
		s.runs = int(min(r.Uvarint(), MaxRows))
		values, marks = s.runs, s.runs
	}
	if s.encoding > encodingDelta || count < 1 || count > MaxRows {
		return s, errMalformed
	}
	if s.values, err = readPacked(r, values); err != nil {
		return s, err
	}
	if s.encoding != encodingPacked {
		if s.marks, err = readPacked(r, marks); err != nil {
			return s, err
		}
	}
	if s.encoding == encodingRuns && !s.indexRuns() {
		return s, errMalformed
	}
	return s, s.checkRange(low, high)
}

func (s *Ints) checkRange(low, high int64) error {
	inside := FullBitmap(s.count)
	if s.KeepRange(inside, low, high); inside.Count() != s.count {
		return errMalformed
	}
	return nil
}
