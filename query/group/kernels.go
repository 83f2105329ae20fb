package group

import "github.com/tartandb/tartan/query/value"

// The innermost loops. They stay out of line so that their counters stay in registers.

//go:noinline
func scale(values []int64, factor int64) {
	for i := range values {
		values[i] *= factor
	}
}

//go:noinline
func shiftIn(combined, next []int64, radix int64) {
	for i, code := range next[:len(combined)] {
		combined[i] = combined[i]*radix + code
	}
}

// lookUp stops at the first cell whose group is not known, and returns how many it did.
//
//go:noinline
func lookUp(groups []int32, cells []int64, byCell []int32, origin int64) int {
	done := 0
	for ; done+4 <= len(cells); done += 4 {
		from, to := (*[4]int64)(cells[done:done+4]), (*[4]int32)(groups[done:done+4])
		a, b, c, d := byCell[from[0]-origin], byCell[from[1]-origin], byCell[from[2]-origin], byCell[from[3]-origin]
		if a|b|c|d < 0 {
			break
		}
		to[0], to[1], to[2], to[3] = a, b, c, d
	}
	for ; done < len(cells) && byCell[cells[done]-origin] >= 0; done++ {
		groups[done] = byCell[cells[done]-origin]
	}
	return done
}

//go:noinline
func mark(set []uint64, members []int64) {
	for _, n := range members {
		set[n>>6] |= 1 << (n & 63)
	}
}

//go:noinline
func increment(counters []int64, groups []int32) {
	for _, group := range groups {
		counters[group]++
	}
}

// touch brings elements of a large array into the cache. It does so little that far more misses overlap than in the loop
// that needs them.
//
//go:noinline
func touch(array []int64, positions []int32, stride int) (sum int64) {
	for _, position := range positions {
		sum += array[int(position)*stride]
	}
	return sum
}

// accumulate stops at the first value that would overflow its group's total, and returns how many it added.
//
//go:noinline
func accumulate(totals []int64, groups []int32, values []int64) int {
	for i, group := range groups[:len(values)] {
		total, fits := value.AddInts(totals[group], values[i])
		if !fits {
			return i
		}
		totals[group] = total
	}
	return len(values)
}

// totalHalves adds up the upper and the lower 32 bits of some values apart, so that neither sum can overflow.
//
//go:noinline
func totalHalves(values []int64) (high, low int64) {
	for _, n := range values {
		high, low = high+n>>32, low+int64(uint32(n))
	}
	return high, low
}

// markChanges sets to one the mark of each token that differs from the one before.
//
//go:noinline
func markChanges(marks []int32, tokens []int64) {
	previous := tokens[0]
	for i, token := range tokens[:len(marks)] {
		difference := token ^ previous
		marks[i] |= int32(uint64(difference|-difference) >> 63)
		previous = token
	}
}

// numberRuns turns the marks of changes into the numbers of their runs, and returns how many runs there are.
//
//go:noinline
func numberRuns(marks []int32) int {
	var run int32
	for i, mark := range marks {
		run += mark
		marks[i] = run
	}
	return int(run) + 1
}

// raise lifts each group's best to its ranks, once those are flipped, comparing them as unsigned.
//
//go:noinline
func raise(best []int64, groups []int32, ranks []int64, flip int64) {
	for i, group := range groups[:len(ranks)] {
		best[group] = int64(max(uint64(best[group]), uint64(ranks[i]^flip)))
	}
}

// fewGroups is the most groups that lanes hold.
const fewGroups = 256

// lanes has four totals for each of a few groups, which take rows in turn. With one, each addition would wait for the
// one before it whenever neighbouring rows share a group.
type lanes [fewGroups][4]int64

//go:noinline
func (l *lanes) add(groups []int32, values []int64) {
	for ; len(groups) >= 4 && len(values) >= 4; groups, values = groups[4:], values[4:] {
		l[uint8(groups[0])][0] += values[0]
		l[uint8(groups[1])][1] += values[1]
		l[uint8(groups[2])][2] += values[2]
		l[uint8(groups[3])][3] += values[3]
	}
	for i, group := range groups {
		l[group][0] += values[i]
	}
}

//go:noinline
func (l *lanes) increment(groups []int32) {
	for ; len(groups) >= 4; groups = groups[4:] {
		l[uint8(groups[0])][0]++
		l[uint8(groups[1])][1]++
		l[uint8(groups[2])][2]++
		l[uint8(groups[3])][3]++
	}
	for _, group := range groups {
		l[group][0]++
	}
}

// take returns a group's total and clears it.
func (l *lanes) take(group int) int64 {
	total := l[group][0] + l[group][1] + l[group][2] + l[group][3]
	l[group] = [4]int64{}
	return total
}
