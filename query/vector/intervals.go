package vector

import (
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// interval is the integers from low to high, both included. Lists of them ascend and do not overlap.
type interval struct{ low, high int64 }

// numericIntervals returns the integers within bounds that make a Compare or In true as its first operand at a scale.
// It reports false if the test is not against constant numbers.
func numericIntervals(e *expr.Expr, scale int, bounds interval) (kept []interval, ok bool) {
	if e.Op == expr.In {
		members := e.Set.Members
		first, _ := slices.BinarySearchFunc(members, value.Number(bounds.low, scale), value.Value.Compare)
		for _, member := range members[first:] {
			below, above, beyond := member.Bracket(scale)
			if beyond != 0 || above > bounds.high {
				break
			}
			kept = bounds.appendClipped(kept, interval{above, below})
		}
		return bounds.complementIf(e.Negated, kept), true
	}
	if e.Op != expr.Compare || e.Args[1].Op != expr.Const || e.Args[1].Value.Kind() != value.KindNumber {
		return nil, false
	}
	below, above, beyond := e.Args[1].Value.Bracket(scale)
	if beyond != 0 {
		return bounds.complementIf(e.Relation.Holds(-beyond), nil), true
	}
	return bounds.related(e.Relation, below, above), true
}

// related returns the integers within bounds that stand in a relation to a value, given the greatest integer that is not
// over it and the least that is not under it.
func (bounds interval) related(relation value.Relation, below, above int64) (kept []interval) {
	if relation&value.Less != 0 && above > bounds.low {
		kept = bounds.appendClipped(kept, interval{bounds.low, above - 1})
	}
	if relation&value.Equal != 0 {
		kept = bounds.appendClipped(kept, interval{above, below})
	}
	if relation&value.Greater != 0 && below < bounds.high {
		kept = bounds.appendClipped(kept, interval{below + 1, bounds.high})
	}
	return kept
}

func (bounds interval) appendClipped(list []interval, next interval) []interval {
	next = interval{max(next.low, bounds.low), min(next.high, bounds.high)}
	switch last := len(list) - 1; {
	case next.low > next.high:
		return list
	case last >= 0 && list[last].high+1 == next.low:
		list[last].high = next.high
		return list
	}
	return append(list, next)
}

func (bounds interval) complementIf(negated bool, list []interval) (others []interval) {
	if !negated {
		return list
	}
	from := bounds.low
	for _, part := range list {
		if part.low > from {
			others = append(others, interval{from, part.low - 1})
		}
		if from = part.high + 1; part.high == bounds.high {
			return others
		}
	}
	return bounds.appendClipped(others, interval{from, bounds.high})
}

// textIntervals returns the slots that make a test of a column's bytes true. It reports false if it cannot tell.
func textIntervals(e *expr.Expr, v *column.Vector) (kept []interval, ok bool) {
	const mostMembers = 64
	bounds := interval{v.Min, v.Max}
	switch {
	case e.Op == expr.Compare && e.Args[1].Op == expr.Const && e.Args[1].Value.Kind() == value.KindText:
		if equal, greater, ok := v.Locate(e.Args[1].Value.Text()); ok {
			return bounds.related(e.Relation, greater-1, equal), true
		}
		if e.Relation == value.Equal || e.Relation == value.NotEqual {
			return slotsEqual(v, []value.Value{e.Args[1].Value}, e.Relation == value.NotEqual)
		}
	case e.Op == expr.In && len(e.Set.Members) <= mostMembers:
		return slotsEqual(v, e.Set.Members, e.Negated)
	case e.Op == expr.Like && e.Pattern.OnlyPrefix():
		texts := model.Prefix(e.Pattern.Prefix())
		from, _, ok := v.Locate(texts.Start)
		to := v.Max + 1
		if texts.End != "" {
			to, _, _ = v.Locate(texts.End)
		}
		return bounds.complementIf(e.Negated, bounds.appendClipped(nil, interval{from, to - 1})), ok
	}
	return nil, false
}

// slotsEqual returns the slots that stand for one of some texts, or for none.
func slotsEqual(v *column.Vector, texts []value.Value, negated bool) (kept []interval, ok bool) {
	bounds := interval{v.Min, v.Max}
	var slots []int64
	for _, text := range texts {
		slot, greater, located := v.Locate(text.Text())
		if located && slot < greater {
			slots = append(slots, slot)
		} else if !located && (v.Type != column.Decimal || !v.Canonical()) {
			return nil, false
		} else if number, isNumber := value.ParseNumber(text.Text()); !located && isNumber {
			if slot, _, _ = number.Bracket(v.Scale); slot >= v.Min && slot <= v.Max && SlotText(v, slot) == text.Text() {
				slots = append(slots, slot)
			}
		}
	}
	slices.Sort(slots)
	for _, slot := range slots {
		kept = bounds.appendClipped(kept, interval{slot, slot})
	}
	return bounds.complementIf(negated, kept), true
}

// keepWithin narrows mask to the rows whose integer lies in one of the intervals, and returns its odd rows.
func (c *calculator) keepWithin(s *Series, mask column.Bitmap, intervals []interval) (odd column.Bitmap) {
	const mostPasses = 6
	odd = c.Take(mask, s.Odd)
	mask.AndNot(s.Null)
	switch {
	case len(intervals) == 1:
		c.keepBetween(s, mask, intervals[0])
	case len(intervals) == 0 || (s.Slots != nil && len(intervals) <= mostPasses):
		before, part := c.Clone(mask), c.NewSet()
		clear(mask)
		for _, one := range intervals {
			copy(part, before)
			c.keepBetween(s, part, one)
			mask.Or(part)
		}
	case uint64(intervals[len(intervals)-1].high-intervals[0].low) < uint64(c.size)*256:
		c.keepInSet(s, mask, membersOf(intervals))
	default:
		membership := mapped(*s, 0, 1, func(n int64) int64 {
			i := sort.Search(len(intervals), func(i int) bool { return intervals[i].high >= n })
			if i < len(intervals) && intervals[i].low <= n {
				return 1
			}
			return 0
		})
		c.keepBetween(&membership, mask, interval{1, 1})
	}
	return odd
}

func membersOf(intervals []interval) column.Members {
	low := intervals[0].low
	count := int(intervals[len(intervals)-1].high-low) + 1
	set := column.Members{Bits: column.NewBitmap(count + 1), Low: low, Count: uint64(count)}
	for _, one := range intervals {
		set.Bits.SetRange(int(one.low-low), int(one.high-low)+1)
	}
	return set
}

// sparseFilter is the share of rows, as one in so many, under which a filter in vector instructions picks its rows.
const sparseFilter = 8

// sparseness is sparseFilter for a series that costs little more than unpacking.
func (s *Series) sparseness() int {
	if s.linear {
		return sparseFilter
	}
	return 2
}

// keepBetween narrows a mask that has no odd or NULL rows.
func (c *calculator) keepBetween(s *Series, mask column.Bitmap, wanted interval) {
	switch {
	case wanted.low <= s.Low && wanted.high >= s.High:
	case s.Slots != nil:
		s.Slots.KeepRange(mask, wanted.low, wanted.high)
	default:
		for w := range c.windows(mask, s.sparseness()) {
			w.keep(s.Values(w), wanted.low, wanted.high)
		}
	}
}
