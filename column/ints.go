package column

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sort"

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

	dictionary *intDictionary // which then holds everything
	flat       []int64        // likewise
}

func constantInts(count int, value int64) Ints {
	return Ints{count: count, values: packed{base: value, step: 1}}
}

// flatInts takes values as they are, for a vector that is too short-lived to repay encoding.
func flatInts(values []int64) Ints {
	return Ints{encoding: encodingFlat, count: len(values), flat: values}
}

// NewInts encodes values, of which there are 1 to MaxRows.
func NewInts(values []int64) Ints {
	s := Ints{count: len(values), values: planPacked(values)}
	if s.values.width == 0 {
		return s
	}
	runs, lowDelta, highDelta := 1, values[1]-values[0], values[1]-values[0]
	var overflow int64 // negative once a difference has wrapped around
	for i := 1; i < len(values); i++ {
		delta := values[i] - values[i-1]
		overflow |= (values[i] ^ values[i-1]) & (values[i] ^ delta)
		lowDelta, highDelta = min(lowDelta, delta), max(highDelta, delta)
		if delta != 0 {
			runs++
		}
	}
	// Bit-packed integers are the quickest to filter, so another encoding must save a quarter.
	packedBits := s.count * s.values.width * 3 / 4
	runBits := runs * (s.values.width + bits.Len(uint(s.count)))
	deltaBits := s.count*bits.Len64(uint64(highDelta-lowDelta)/s.values.step) + s.count/wordRows*s.values.width
	if overflow < 0 {
		deltaBits = math.MaxInt
	}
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
	heads, ends := make([]int64, 0, runs), make([]int64, 0, runs)
	for i, value := range values {
		if i+1 == len(values) || values[i+1] != value {
			heads, ends = append(heads, value), append(ends, int64(i+1))
		}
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

func (s *Ints) runOf(i int) int {
	return sort.Search(s.runs, func(run int) bool { return s.marks.at(run) > int64(i) })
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

// unpackRuns fills long runs. For short ones, whose ends no processor can predict, it notes each change and then adds them up.
func (s *Ints) unpackRuns(dst []int64, from int) {
	var ends, values [wordRows]int64
	var previous int64
	run, done, short := s.runOf(from), 0, s.hasShortRuns()
	if short {
		clear(dst)
	}
	for first := run &^ 7; done < len(dst); first += wordRows { // whole bytes of codes unpack quickest
		count := min(wordRows, s.runs-first)
		s.marks.unpack(ends[:count], first)
		s.values.unpack(values[:count], first)
		for ; run < first+count && done < len(dst); run++ {
			end, value := int(ends[run-first])-from, values[run-first]
			if short {
				dst[done], previous = value-previous, value
			} else {
				fill(dst[done:min(end, len(dst))], value)
			}
			done = end
		}
	}
	if short {
		addUp(dst)
	}
}

// rowsPerSearch is how many rows unpack in the time of one search for a run.
const rowsPerSearch = 32

func (s *Ints) hasShortRuns() bool { return s.runs*rowsPerSearch > s.count }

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

// gatherRuns tries the next run before it searches, since in a sparse column that is where the next value is.
func (s *Ints) gatherRuns(dst []int64, rows []int32) {
	if s.hasShortRuns() && len(rows) > 0 {
		if low, high := int(slices.Min(rows)), int(slices.Max(rows)); high-low < rowsPerSearch*len(rows) {
			room := gatherRoom.Get().(*[MaxRows]int64)
			defer gatherRoom.Put(room)
			s.unpackRuns(room[:high-low+1], low)
			for i, row := range rows {
				dst[i] = room[int(row)-low]
			}
			return
		}
	}
	run := -1
	var start, end, value int64
	for i, row := range rows {
		if at := int64(row); at < start || at >= end {
			if run++; at < start || at >= s.marks.at(run) {
				run = s.runOf(int(row))
			}
			start, end, value = at, s.marks.at(run), s.values.at(run)
		}
		dst[i] = value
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
		ascending := s.values.base >= 0 // then a word's integers lie between its mark and the next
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

// keepRuns tests all the runs at once, and then visits those that pass or those that fail, whichever are fewer.
func (s *Ints) keepRuns(mask Bitmap, low, high int64) {
	chosen := FullBitmap(s.runs)
	s.values.keepRange(chosen, s.runs, low, high)
	mostPass := 2*chosen.Count() > s.runs
	if mostPass {
		failing := FullBitmap(s.runs)
		failing.AndNot(chosen)
		chosen = failing
	}
	rows := NewBitmap(s.count)
	for run := range chosen.All() {
		start := 0
		if run > 0 {
			start = int(s.marks.at(run - 1))
		}
		rows.SetRange(start, int(s.marks.at(run)))
	}
	if mostPass {
		mask.AndNot(rows)
	} else {
		mask.And(rows)
	}
}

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
	return 8*len(s.flat) + len(s.values.codes) + len(s.marks.codes)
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
	if s.encoding == encodingRuns && !s.runsCoverAll() {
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

func (s *Ints) runsCoverAll() bool {
	var start int64
	for run := range s.runs {
		end := s.marks.at(run)
		if end <= start {
			return false
		}
		start = end
	}
	return start == int64(s.count)
}
