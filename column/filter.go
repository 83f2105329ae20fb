package column

import (
	"math/bits"
	"sort"
	"strings"
)

// The Keep methods narrow a mask of the vector's rows. Each clears the rows that are absent, and leaves misfits as they
// were, for the caller to judge by their Value.

// KeepRange keeps the rows whose slot lies from low to high, both included.
func (v *Vector) KeepRange(mask Bitmap, low, high int64) {
	v.keep(mask, func() {
		switch {
		case low > v.Max || high < v.Min:
			clear(mask)
		case low > v.Min || high < v.Max:
			v.slots.KeepRange(mask, low, high)
		}
	})
}

// KeepSet keeps the rows for which wanted[slot-Min] is true.
func (v *Vector) KeepSet(mask Bitmap, wanted []bool) {
	v.keep(mask, func() {
		if ranges, few := fewRanges(wanted); few && v.slots.encoding != encodingDelta {
			v.keepRanges(mask, ranges)
			return
		}
		var block [wordRows]int64
		for w := range mask {
			if mask[w] == 0 {
				continue
			}
			var kept uint64
			slots := v.slots.word(&block, w)
			for i := len(slots) - 1; i >= 0; i-- {
				var bit uint64
				if wanted[slots[i]-v.Min] {
					bit = 1
				}
				kept = kept<<1 | bit
			}
			mask[w] &= kept
		}
	})
}

// fewRanges returns the first and last position of each stretch of true, unless there are so many that a pass over the
// packed slots for each would cost more than one look-up for each row.
func fewRanges(wanted []bool) (ranges [][2]int64, few bool) {
	const most = 6
	for i, want := range wanted {
		switch {
		case !want:
		case i > 0 && wanted[i-1]:
			ranges[len(ranges)-1][1]++
		case len(ranges) == most:
			return nil, false
		default:
			ranges = append(ranges, [2]int64{int64(i), int64(i)})
		}
	}
	return ranges, true
}

func (v *Vector) keepRanges(mask Bitmap, ranges [][2]int64) {
	var room [2 * MaxRows / wordRows]uint64
	before, part := Bitmap(room[:len(mask)]), Bitmap(room[len(mask):2*len(mask)])
	copy(before, mask)
	clear(mask)
	for _, r := range ranges {
		copy(part, before)
		v.slots.KeepRange(part, v.Min+r[0], v.Min+r[1])
		mask.Or(part)
	}
}

// KeepContaining keeps the rows of a Plain vector whose value holds part. It searches all the values as one string.
func (v *Vector) KeepContaining(mask Bitmap, part string) {
	v.keep(mask, func() {
		data, offsets := v.Plain.data, v.Plain.offsets
		for row := 0; row < v.Rows && part != ""; row++ {
			found := index(data[offsets[row]:], part)
			if found < 0 {
				mask.ClearRange(row, v.Rows)
				return
			}
			start, passed := offsets[row]+uint32(found), row
			for offsets[row+1] <= start {
				row++
			}
			mask.ClearRange(passed, row)
			if int(start)+len(part) > int(offsets[row+1]) { // it runs into the next value, as any later match would
				mask.Clear(row)
			}
		}
	})
}

// index is strings.Index for a long text in which part's first byte is common, where that is slow.
func index(text, part string) int {
	at := 0
	for misses := 0; misses <= 8+at/max(len(part), 64); misses++ {
		if at += skipMismatches(text[at:], part); strings.HasPrefix(text[at:], part) {
			return at
		}
		if at++; at+len(part) > len(text) {
			return -1
		}
	}
	if found := strings.Index(text[at:], part); found >= 0 {
		return at + found
	}
	return -1
}

func (v *Vector) keep(mask Bitmap, narrow func()) {
	var misfits Bitmap
	if v.Misfits != nil {
		misfits = append(misfits, v.Misfits...)
		misfits.And(mask)
	}
	if v.Present != nil {
		mask.And(v.Present)
	}
	narrow()
	mask.Or(misfits)
}

// Locate places text among the slots, if they order as bytes do. Slots below low stand for values that sort before
// text, slots from high on for values after it, and the one between, if there is one, for text itself.
func (v *Vector) Locate(text string) (low, high int64, ok bool) {
	if v.Dictionary == nil && !v.sortsAsText() {
		return 0, 0, false
	}
	var room [MaxPrintedBytes]byte
	if v.Dictionary != nil {
		low = int64(v.Dictionary.Search(text))
	} else {
		low = v.Min + int64(sort.Search(int(v.Max-v.Min+1), func(i int) bool {
			return string(v.AppendSlot(room[:0], v.Min+int64(i))) >= text
		}))
	}
	if low <= v.Max && string(v.AppendSlot(room[:0], low)) == text {
		return low, low + 1, true
	}
	return low, low, true
}

// KeepBetween clears from mask the rows whose value is not from low to high, where low is not above high.
func KeepBetween(mask Bitmap, values []int64, low, high int64) {
	for w := keepBetweenWide(mask, values, low, high); w < len(mask); w++ {
		var outside uint64
		word := values[w*wordRows : min((w+1)*wordRows, len(values))]
		for i := len(word) - 1; i >= 0; i-- {
			_, borrow := bits.Sub64(uint64(high-low), uint64(word[i]-low), 0)
			outside, _ = bits.Add64(outside, outside, borrow)
		}
		mask[w] &^= outside
	}
}
