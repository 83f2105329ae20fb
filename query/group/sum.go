package group

import (
	"math"

	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/sstable/column"
)

// sum is exact. It keeps an int64 for each scale that occurs, and moves one that would overflow into a wide number.
type sum struct {
	count  // tells a sum of zero from a sum of nothing
	scales []subtotals
	wide   map[int32]value.Value
	spilt  int64 // bytes in wide
}

type subtotals struct {
	scale  int
	totals []int64
}

// maxScales bounds the arrays that values with ever more decimal places can add.
const maxScales = 12

func (s *sum) bytes() int64 {
	bytes := s.count.bytes() + s.spilt
	for _, sub := range s.scales {
		bytes += int64(8 * cap(sub.totals))
	}
	return bytes
}

// totals returns nil for a scale that has come too late to get an array.
func (s *sum) totals(scale int) []int64 {
	for i := range s.scales {
		if sub := &s.scales[i]; sub.scale == scale {
			sub.totals = extended(sub.totals, s.groups)
			return sub.totals
		}
	}
	if len(s.scales) == maxScales {
		return nil
	}
	s.scales = append(s.scales, subtotals{scale, make([]int64, s.groups)})
	return s.scales[len(s.scales)-1].totals
}

func (s *sum) spill(group int32, v value.Value) {
	if s.wide == nil {
		s.wide = map[int32]value.Value{}
	}
	if old, found := s.wide[group]; found {
		v = value.Accumulate(old, v)
		s.spilt -= int64(2 * old.Size())
	}
	s.wide[group] = v
	s.spilt += int64(2 * v.Size())
}

func (s *sum) add(group int32, v value.Value) { s.merge(group, v, 1) }

func (s *sum) merge(group int32, v value.Value, rows int64) {
	if v.IsNull() {
		s.addNulls(group, rows)
		return
	}
	var totals []int64
	coefficient, scale, small := v.Small()
	if small {
		totals = s.totals(scale)
	}
	if totals == nil {
		s.spill(group, v)
		return
	}
	total, fits := value.AddInts(totals[group], coefficient)
	if !fits {
		s.spill(group, value.Decimal(totals[group], scale))
		total = coefficient
	}
	totals[group] = total
}

func (s *sum) addBatch(b *batch) column.Bitmap {
	if s.addStats(b) {
		return nil
	}
	series := b.Numbers(s.arg, b.mask)
	plain, null, odd := series.Split(b.mask)
	if plain.Empty() {
		s.tallyNulls(b, null)
		return odd
	}
	totals := s.totals(series.Scale)
	if totals == nil {
		return b.mask
	}
	s.tallyNulls(b, null)
	for w := range b.Windows(plain) {
		values := series.Values(w)
		w.Plug(values, 0)
		switch {
		case b.groups != nil:
			groups := w.Pick(b.groups, b.picked)
			for done := 0; done < len(values); done++ {
				if done += accumulate(totals, groups[done:], values[done:]); done < len(values) {
					s.add(groups[done], value.Decimal(values[done], series.Scale))
				}
			}
		case series.Magnitude() < math.MaxInt64/vector.WindowRows:
			s.add(0, value.Decimal(vector.Total(values), series.Scale))
		default:
			for _, n := range values {
				s.add(0, value.Decimal(n, series.Scale))
			}
		}
	}
	return odd
}

// addStats takes a whole batch from its stored sum, if it can.
func (s *sum) addStats(b *batch) bool {
	input, stored, ok := vector.StoredNumber(s.arg)
	if !ok || !b.whole || b.groups != nil {
		return false
	}
	stats := b.Stats(input)
	if stats == nil || stats.Type != stored || !stats.HasSum || stats.MisfitCount > 0 {
		return false
	}
	s.add(0, value.Decimal(stats.Sum, stats.Scale))
	s.addNulls(0, int64(stats.Rows-stats.Count))
	return true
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

func (s *sum) result(group int32, rows int64) value.Value {
	if s.values(group, rows) == 0 {
		return value.Null
	}
	total := value.Int(0)
	for i, sub := range s.scales {
		if int(group) >= len(sub.totals) {
			continue
		}
		if term := value.Decimal(sub.totals[group], sub.scale); i == 0 {
			total = term
		} else {
			total = value.Accumulate(total, term)
		}
	}
	if s.wide != nil {
		if wide, found := s.wide[group]; found {
			total = value.Accumulate(total, wide)
		}
	}
	return total
}
