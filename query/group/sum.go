package group

import (
	"math"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// sum is exact. It keeps an int64 for each scale that occurs, and moves one that would overflow into a wide number.
type sum struct {
	terms    count // tells a sum of zero from a sum of nothing
	distinct bool
	scales   []subtotals

	overflowing sync.Mutex
	wide        map[int32]value.Value
	wideBytes   int64 // bytes in wide
}

type subtotals struct {
	scale  int
	totals []int64
}

// maxScales bounds the arrays that values with ever more decimal places can add.
const maxScales = 12

func (s *sum) grow(groups int)   { s.terms.grow(groups) }
func (s *sum) nullCount() *count { return &s.terms }

func (s *sum) bytes() int64 {
	bytes := s.wideBytes + s.terms.bytes()
	for _, sub := range s.scales {
		bytes += int64(8 * cap(sub.totals))
	}
	return bytes
}

func (s *sum) release() {
	s.terms.release()
	for i := range s.scales {
		int64s.release(&s.scales[i].totals)
	}
}

// totals returns nil for a scale that has come too late to get an array.
func (s *sum) totals(scale int) []int64 {
	for i := range s.scales {
		if sub := &s.scales[i]; sub.scale == scale {
			int64s.extend(&sub.totals, s.terms.groups)
			return sub.totals
		}
	}
	if len(s.scales) == maxScales {
		return nil
	}
	s.scales = append(s.scales, subtotals{scale: scale})
	return s.totals(scale)
}

func (s *sum) overflow(group int32, v value.Value) {
	s.overflowing.Lock()
	defer s.overflowing.Unlock()
	if s.wide == nil {
		s.wide = map[int32]value.Value{}
	}
	if old, found := s.wide[group]; found {
		v = value.Accumulate(old, v)
		s.wideBytes -= int64(2 * old.Size())
	}
	s.wide[group] = v
	s.wideBytes += int64(2 * v.Size())
}

func (s *sum) add(group int32, v value.Value) { s.merge(group, v, 1) }

func (s *sum) partial(group int32, rows int64) value.Value { return s.result(group, rows) }

func (s *sum) merge(group int32, v value.Value, rows int64) {
	if v.IsNull() {
		s.terms.addNulls(group, rows)
		return
	}
	var totals []int64
	coefficient, scale, small := v.Small()
	if small {
		totals = s.totals(scale)
	}
	if totals == nil {
		s.overflow(group, v)
		return
	}
	total, fits := value.AddInts(totals[group], coefficient)
	if !fits {
		s.overflow(group, value.Number(totals[group], scale))
		total = coefficient
	}
	totals[group] = total
}

func (s *sum) addBatch(b *batch) column.Bitmap {
	if s.addStats(b) {
		return nil
	}
	series := b.Numbers(s.terms.arg, b.mask)
	plain, null, odd := b.Split(&series, b.mask)
	if s.terms.arg.Kernel() == function.Divide && plain.Empty() {
		return s.addQuotients(b)
	}
	s.terms.tallyNulls(b, null)
	s.addSeries(b, &series, plain)
	return odd
}

func (s *sum) addSeries(b *batch, series *vector.Series, rows column.Bitmap) {
	modest := series.Magnitude() < math.MaxInt64/int64(b.Rows()) // no sum of the batch's values can overflow
	var highs, lows int64
	for w := range b.Windows(rows) {
		values := series.Values(w)
		w.Plug(values, 0)
		switch {
		case b.groups == nil && modest:
			s.add(0, value.Number(vector.Total(values), series.Scale))
		case b.groups == nil:
			high, low := totalHalves(values)
			highs, lows = highs+high, lows+low
		case b.few > 0 && modest:
			b.lanes.add(b.groupsOf(w), values)
		default:
			groups := b.groupsOf(w)
			if totals := s.totals(series.Scale); b.scattered && totals != nil {
				touch(totals, groups, 1)
			}
			s.addAll(groups, values, series.Scale)
		}
	}
	if highs != 0 || lows != 0 {
		s.add(0, value.Multiply(value.Number(highs, series.Scale), value.Int(1<<32)))
		s.add(0, value.Number(lows, series.Scale))
	}
	for group := range b.few {
		if total := b.lanes.take(group); total != 0 {
			s.add(int32(group), value.Number(total, series.Scale))
		}
	}
}

// addQuotients divides row by row, since quotients differ in scale, but computes the operands a window at a time.
func (s *sum) addQuotients(b *batch) column.Bitmap {
	operands, plain, null, odd := b.Operands(s.terms.arg, b.mask)
	dividends, divisors := operands[0], operands[1]
	s.terms.tallyNulls(b, null)
	for w := range b.Windows(plain) {
		x, y := dividends.Values(w), divisors.Values(w)
		for entry := range x {
			if !w.IsHole(entry) {
				s.add(b.groupOf(w.Row(entry)), value.Divide(value.Number(x[entry], dividends.Scale), value.Number(y[entry], divisors.Scale)))
			}
		}
	}
	return odd
}

// addAll takes coefficients at one scale, and the group of each.
func (s *sum) addAll(groups []int32, values []int64, scale int) {
	totals := s.totals(scale)
	for done := 0; done < len(values); done++ {
		if totals != nil {
			done += accumulate(totals, groups[done:], values[done:])
		}
		if done < len(values) {
			s.add(groups[done], value.Number(values[done], scale))
		}
	}
}

func (s *sum) reserve(other fold) {
	from := other.(*sum)
	s.terms.reserve(&from.terms)
	for _, sub := range from.scales {
		from.totals(sub.scale)
		s.totals(sub.scale)
	}
}

func (s *sum) absorb(other fold, m *matcher) {
	from := other.(*sum)
	s.terms.absorb(&from.terms, m)
	for _, sub := range from.scales {
		s.addAll(m.to, m.gather(sub.totals), sub.scale)
	}
	for i := 0; i < len(m.from) && from.wide != nil; i++ {
		if wide, found := from.wide[m.from[i]]; found {
			s.overflow(m.to[i], wide)
		}
	}
}

func (s *sum) coefficients(dst []int64, known column.Bitmap, first int, rows []int64) (scale int, ok bool) {
	if len(s.scales) != 1 || s.scales[0].scale > value.SmallDigits || s.wide != nil {
		return 0, false
	}
	for i := 0; i < len(dst) && (s.terms.nulls != nil || s.distinct); i++ {
		if group := first + i; s.terms.values(int32(group), rows[group]) == 0 {
			known.Clear(i)
		}
	}
	clear(dst[copy(dst, part(s.scales[0].totals, first, len(dst))):])
	return s.scales[0].scale, true
}

// addStats takes a batch from its stored sum, if it can. It reads only the rows that are masked out, such as deleted ones, so
// those must be few.
func (s *sum) addStats(b *batch) bool {
	const mostMasked = 4 // one row in so many
	if s.terms.arg.Sole < 0 || (b.Rows()-b.count)*mostMasked > b.Rows() || b.groups != nil {
		return false
	}
	stats := b.Stats(s.terms.arg.Sole)
	if stats == nil || !stats.HasSum || stats.MisfitCount > 0 {
		return false
	}
	if m, ok := vector.MeaningOf(s.terms.arg, stats); !ok || !m.Direct() {
		return false
	}
	total, nulls := stats.Sum, stats.Rows-stats.Count
	if !b.whole() {
		masked := b.NewSet()
		masked.SetRange(0, b.Rows())
		masked.AndNot(b.mask)
		series := b.Numbers(s.terms.arg, masked)
		plain, null, odd := b.Split(&series, masked)
		if !odd.Empty() || series.Scale != stats.Scale || series.Magnitude() >= math.MaxInt64/int64(b.Rows()) {
			return false
		}
		for w := range b.Windows(plain) {
			values := series.Values(w)
			w.Plug(values, 0)
			total -= vector.Total(values)
		}
		nulls -= null.Count()
	}
	if s.terms.addNulls(0, int64(nulls)); nulls < b.count {
		s.add(0, value.Number(total, stats.Scale))
	}
	return true
}

func (s *sum) result(group int32, rows int64) value.Value {
	if s.terms.values(group, rows) == 0 {
		return value.Null
	}
	total := value.Int(0)
	for i, sub := range s.scales {
		if int(group) >= len(sub.totals) {
			continue
		}
		if term := value.Number(sub.totals[group], sub.scale); i == 0 {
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
