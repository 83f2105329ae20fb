package column

import (
	"math/bits"
	"sort"
)

// runIndex finds the run of a row in constant time, by counting the starts of runs up to it. Only a sequence that was read from
// its stored form, and whose runs are short, has one.
//
//	integers  7 7 7 4 4 9
//	starts    1 0 0 1 0 1   so row 4 is in the second run
type runIndex struct {
	starts Bitmap
	before []uint16 // by word of starts: the bits in the words before it
}

// rowsPerSearch is how many rows unpack in the time of one search for a run.
const rowsPerSearch = 32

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
	if s.runs*rowsPerSearch > s.count {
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
	if s.index != nil {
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

// gatherRuns tries the next run before it searches, since in a sparse column that is where the next value is.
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

// keepRuns tests all the runs at once, and then visits those that pass or those that fail, whichever are fewer.
func (s *Ints) keepRuns(mask Bitmap, low, high int64) {
	chosen := FullBitmap(s.runs)
	s.values.keepRange(chosen, s.runs, low, high)
	passing := chosen.Count()
	if passing == 0 {
		clear(mask)
	}
	if passing == 0 || passing == s.runs {
		return
	}
	mostPass := 2*passing > s.runs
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
