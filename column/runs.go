package column

import (
	"math/bits"
	"sort"
)

// runIndex finds the run of a row in constant time, by counting the starts of runs up to it. Only a sequence that was read from
// its stored form, and that has more than a few runs, has one.
//
//	integers  7 7 7 4 4 9
//	starts    1 0 0 1 0 1   so row 4 is in the second run
type runIndex struct {
	starts Bitmap
	before []uint16 // by word of starts: the bits in the words before it
}

// fewRuns are searched as quickly as an index is read.
const fewRuns = 8

// hasShortRuns reports whether the sequence has an index, and a step for each row costs less than one for each run.
func (s *Ints) hasShortRuns() bool { return s.index != nil && s.runs*32 > s.count }

// indexRuns reports whether the runs cover the sequence, each with at least one row.
func (s *Ints) indexRuns() bool {
	x := &runIndex{starts: NewBitmap(s.count)}
	var ends [wordRows]int64
	var start int64
	for first := 0; first < s.runs; first += wordRows {
		some := ends[:min(wordRows, s.runs-first)]
		s.marks.unpack(some, first)
		for _, end := range some {
			if end <= start || end > int64(s.count) {
				return false
			}
			x.starts.Set(int(start))
			start = end
		}
	}
	if s.runs > fewRuns {
		x.before, s.index = make([]uint16, len(x.starts)), x
		for w := 1; w < len(x.starts); w++ {
			x.before[w] = x.before[w-1] + uint16(bits.OnesCount64(x.starts[w-1]))
		}
	}
	return start == int64(s.count)
}

func (x *runIndex) size() int {
	if x == nil {
		return 0
	}
	return 10 * len(x.starts)
}

func (x *runIndex) runOf(i int) int {
	return int(x.before[i>>6]) + bits.OnesCount64(x.starts[i>>6]<<(^i&63)) - 1
}

func (s *Ints) runOf(i int) int {
	if s.index != nil {
		return s.index.runOf(i)
	}
	return sort.Search(s.runs, func(run int) bool { return s.marks.at(run) > int64(i) })
}

func (s *Ints) unpackRuns(dst []int64, from int) {
	if s.hasShortRuns() {
		s.unpackShortRuns(dst, from)
		return
	}
	for run, done := s.runOf(from), 0; done < len(dst); run++ {
		end := min(int(s.marks.at(run))-from, len(dst))
		fill(dst[done:end], s.values.at(run))
		done = end
	}
}

// unpackShortRuns has no branch on where a run ends, which no processor could predict.
func (s *Ints) unpackShortRuns(dst []int64, from int) {
	var values [256]int64
	for len(dst) > 0 {
		part := dst[:min(len(dst), 3*wordRows-from%wordRows)]
		run := s.index.runOf(from)
		first := run &^ 7 // whole bytes of codes unpack quickest
		s.values.unpack(values[:min((s.index.runOf(from+len(part)-1)-first)&^7+8, s.runs-first)], first)
		at := uint8(run-first) - uint8(s.index.starts[from>>6]>>(from&63)&1)
		for dst = dst[len(part):]; len(part) > 0; {
			n := min(len(part), wordRows-from%wordRows)
			at = spread(part[:n], &values, at, s.index.starts[from>>6]>>(from&63))
			part, from = part[n:], from+n
		}
	}
}

// spread gives each row the value at a position that moves on by the row's bit of starts.
//
//go:noinline
func spread(dst []int64, values *[256]int64, at uint8, starts uint64) uint8 {
	for ; len(dst) >= 4; dst, starts = dst[4:], starts>>4 {
		a := at + uint8(starts&1)
		b := a + uint8(starts>>1&1)
		c := b + uint8(starts>>2&1)
		at = c + uint8(starts>>3&1)
		dst[0], dst[1], dst[2], dst[3] = values[a], values[b], values[c], values[at]
	}
	for i := range dst {
		at += uint8(starts >> i & 1)
		dst[i] = values[at]
	}
	return at
}

func (s *Ints) gatherRuns(dst []int64, rows []int32) {
	if s.index != nil {
		var runs [256]int32
		for ; len(rows) > 0; rows, dst = rows[min(len(rows), len(runs)):], dst[min(len(rows), len(runs)):] {
			some := rows[:min(len(rows), len(runs))]
			for i, row := range some {
				runs[i] = int32(s.index.runOf(int(row)))
			}
			s.values.gather(dst, runs[:len(some)])
		}
		return
	}
	var start, end, value int64
	for i, row := range rows {
		if at := int64(row); at < start || at >= end {
			run := s.runOf(int(row))
			start, end, value = at, s.marks.at(run), s.values.at(run)
		}
		dst[i] = value
	}
}

// keepRuns tests all the runs at once.
func (s *Ints) keepRuns(mask Bitmap, low, high int64) {
	choices := NewBitmap(s.runs + 3*wordRows) // with room on both sides, for runIndex.keep
	chosen := choices[1 : len(choices)-2]
	chosen.SetRange(0, s.runs)
	s.values.keepRange(chosen, s.runs, low, high)
	passing := chosen.Count()
	if passing == 0 {
		clear(mask)
	}
	if passing == 0 || passing == s.runs {
		return
	}
	if s.index != nil {
		s.index.keep(mask, choices)
		return
	}
	for run, start := 0, 0; run < s.runs; run++ {
		end := int(s.marks.at(run))
		if !chosen.Has(run) {
			mask.ClearRange(start, end)
		}
		start = end
	}
}

// keep clears from mask the rows of the runs that are not chosen. The choices have a word of zeros before them, and two after.
// In each word, with the first row lowest, the rows of a run are the bit after its end less the bit at its start.
//
//	starts   1 0 0 1 0 1 1 0
//	chosen   1     0   1 0
//	opens    1 0 0 0 0 1 0 0
//	closes   0 0 0 1 0 0 1 0
//	kept     1 1 1 0 0 1 0 0
func (x *runIndex) keep(mask Bitmap, choices []uint64) {
	from := func(bit int) uint64 { return choices[bit>>6]>>(bit&63) | choices[bit>>6+1]<<1<<(^bit&63) }
	for w := x.keepWide(mask, choices); w < len(x.starts); w++ {
		if first := wordRows + int(x.before[w]); mask[w] != 0 {
			previous := from(first - 1) // its lowest bit is for the run that reaches into this word
			mask[w] &= deposit(previous, x.starts[w]) - deposit(from(first), x.starts[w]) - previous&1
		}
	}
}

// deposit moves the lowest bits of a word, in order, to the set bits of places.
func deposit(word, places uint64) (moved uint64) {
	for ; places != 0; word, places = word>>1, places&(places-1) {
		moved |= places & -places & -(word & 1)
	}
	return moved
}

// InRuns reports whether the vector's slots are stored as runs of equal ones.
func (v *Vector) InRuns() bool { return v.slots.encoding == encodingRuns }

// TallyRuns counts the rows of mask by slot, in a vector that is InRuns, and gives one of those rows for each slot that has any.
// Both lists have an element for each slot from Min to Max, and the counts start at zero.
func (v *Vector) TallyRuns(mask Bitmap, counts, samples []int32) {
	s := &v.slots
	var room [MaxRows/wordRows + 1]int32
	before := room[:len(mask)+1] // by word: the rows of mask in the words before it
	for w, word := range mask {
		before[w+1] = before[w] + int32(bits.OnesCount64(word))
	}
	var ends, slots [4 * wordRows]int64
	var passed int32
	for first := 0; first < s.runs; first += len(ends) {
		some := ends[:min(len(ends), s.runs-first)]
		s.marks.unpack(some, first)
		s.values.unpack(slots[:len(some)], first)
		for i, end := range some {
			w := int(end-1) >> 6
			upToEnd := mask[w] << (-end & 63)
			rank, slot := before[w]+int32(bits.OnesCount64(upToEnd)), slots[i]-v.Min
			if counts[slot] == 0 && rank > passed {
				samples[slot] = int32(mask.last(int(end)))
			}
			counts[slot], passed = counts[slot]+rank-passed, rank
		}
	}
}
