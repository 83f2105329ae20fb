package window

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// runningTotals computes a count or an exact sum as the difference of two running totals. It returns nil for any other
// aggregate, and unless the totals fit in slots.
func (s *stretch) runningTotals(frame func(row int) span, a *plan.Aggregation) results {
	c, summing := columnOf(s.stack, a.Arg), a.Fold == plan.Sum && a.Type() != value.Float
	v, everyRow := c.Vector, a.Fold == plan.Count && a.Arg.Op == expr.Const && !a.Arg.Value.IsNull()
	switch bound := math.MaxInt64 / int64(len(s.rows)); {
	case everyRow || (a.Fold == plan.Count && v != nil):
	case !summing || !c.Ranked(value.KindNumber) || v.Min < -bound || v.Max > bound:
		return nil
	}
	counts := make([]int64, len(s.rows)+1)
	totals, scale := counts, 0
	if summing {
		totals, scale = make([]int64, len(counts)), v.Scale
		v.SlotsAt(totals[1:], s.rows)
	}
	for i, row := range s.rows {
		if counts[i+1] = counts[i]; everyRow || v.Has(int(row)) {
			counts[i+1]++
		} else if summing {
			totals[i+1] = 0
		}
		if summing {
			totals[i+1] += totals[i]
		}
	}
	return func(first, count int) vector.Column {
		slots, present := make([]int64, count), column.FullBitmap(count)
		for i := range slots {
			f := frame(first + i)
			if slots[i] = totals[f.end] - totals[f.start]; summing && counts[f.end] == counts[f.start] {
				present.Clear(i)
			}
		}
		return vector.Column{Vector: column.Numbers(slots, scale, slices.Min(slots), slices.Max(slots), present)}
	}
}
