package column

import (
	"errors"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

var errInconsistent = errors.New("a column's statistics or encoding do not agree with its values")

// ReadUntrusted is ReadVector for a chunk that a client made. ReadVector sees only that reading it is safe. This also sees
// that queries, which take short cuts through statistics and dictionaries, will find the values that a get does. It works
// the statistics out again, so store those of the result. It also returns about how many bytes the values print as.
func ReadUntrusted(r *codec.Reader, stats Stats) (v *Vector, printedBytes int64, err error) {
	if v, err = ReadVector(r, stats); err != nil {
		return nil, 0, err
	}
	fitting := FullBitmap(v.Rows)
	if v.Present != nil {
		fitting.And(v.Present)
	}
	if fitting.AndNot(v.Misfits); v.Count == v.MisfitCount || fitting.Count() != v.Count-v.MisfitCount {
		return nil, 0, errInconsistent
	}
	var ok bool
	if v.Plain != nil {
		printedBytes, ok = v.verifyPlain()
	} else {
		room := gatherRoom.Get().(*[MaxRows]int64)
		defer gatherRoom.Put(room)
		slots := room[:v.Rows]
		if v.slots.Unpack(slots, 0); v.Dictionary != nil {
			printedBytes, ok = v.verifyDictionary(slots)
		} else {
			printedBytes, ok = v.verifySlots(slots, fitting)
		}
	}
	if !ok || !v.slots.ascendsIfClaimed() || !v.places.ascendsIfClaimed() {
		return nil, 0, errInconsistent
	}
	return v, printedBytes, nil
}

// ascendsIfClaimed checks what KeepRange takes on trust. A mark could step back, or a sum wrap around.
func (s *Ints) ascendsIfClaimed() bool {
	if s.encoding == encodingDictionary {
		return s.dictionary.codes.ascendsIfClaimed()
	}
	if !s.claimsToAscend() {
		return true
	}
	room := gatherRoom.Get().(*[MaxRows]int64)
	defer gatherRoom.Put(room)
	s.Unpack(room[:s.count], 0)
	return slices.IsSorted(room[:s.count])
}

func (v *Vector) verifyPlain() (bytes int64, ok bool) {
	least, greatest, first := "", "", true
	for row := range v.Rows {
		switch value := v.Plain.At(row); {
		case !v.Has(row) && value != "":
			return 0, false
		case !v.Has(row):
		case first:
			least, greatest, first = value, value, false
		default:
			least, greatest = widen(least, greatest, value)
		}
	}
	v.Min, v.Max, v.Sum, v.Texts = 0, 0, 0, textRange(least, greatest)
	return int64(len(v.Plain.data)), true
}

func (v *Vector) verifyDictionary(slots []int64) (bytes int64, ok bool) {
	d := v.Dictionary
	uses := make([]int32, d.Len())
	for row, slot := range slots {
		if v.Has(row) {
			uses[slot]++
		}
	}
	for entry, count := range uses {
		bytes += int64(count) * int64(len(d.At(entry)))
	}
	v.Sum, v.Texts = 0, textRange(d.At(0), d.At(d.Len()-1))
	return bytes, !slices.Contains(uses, 0) && d.Ascending()
}

func (v *Vector) verifySlots(slots []int64, fitting Bitmap) (bytes int64, ok bool) {
	low, high := v.Min, v.Max
	if v.Present != nil || v.Misfits != nil {
		fillGaps(slots, fitting)
	}
	if v.summarize(slots); v.Min != low || v.Max != high || !v.printable(int64(len(v.format))) || !v.spellingsFit() {
		return 0, false
	}
	var room [MaxPrintedBytes]byte
	var sampled int64
	for row := 0; row < v.Rows; row += 1 + v.Rows/sampleSize {
		bytes, sampled = bytes+int64(len(v.appendSpelled(room[:0], slots[row], v.spelling(row)))), sampled+1
	}
	bytes, v.Texts = bytes*int64(v.Count-v.MisfitCount)/sampled, v.boundSlots()
	for i := range v.MisfitCount {
		value := v.misfitValues.At(i)
		bytes, v.Texts = bytes+int64(len(value)), rangeHull(v.Texts, textRange(value, value))
	}
	return bytes, true
}

func (v *Vector) spelling(row int) int { return int(v.places.At(row)) }

// spellingsFit reports whether each time's zone says what its shift does.
func (v *Vector) spellingsFit() bool {
	for _, style := range v.format {
		if east, known := style.east(); v.ticks.utc && (!known || east != style.shift) {
			return false
		}
	}
	return true
}

// rangeHull returns the smallest range that holds two others.
func rangeHull(a, b model.Range) model.Range {
	both := model.Range{Start: min(a.Start, b.Start)}
	if a.End != "" && b.End != "" {
		both.End = max(a.End, b.End)
	}
	return both
}
