package group

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// tally serves a grouping that reads one column and only counts rows. Where that column is stored in runs, one row of each value
// is grouped, and stands for the others.
type tally struct {
	input           int
	counts, samples []int32 // by slot, in the last batch
}

// newTally returns nil for any other grouping.
func newTally(n *plan.Node) *tally {
	if len(n.Exprs) == 0 || n.Exprs[0].Sole < 0 ||
		slices.ContainsFunc(n.Exprs, func(key *expr.Expr) bool { return key.Sole != n.Exprs[0].Sole }) ||
		slices.ContainsFunc(n.Aggregates, func(a plan.Aggregation) bool {
			return a.Fold != plan.Count || a.Distinct || a.Arg.Op != expr.Const || a.Arg.Value.IsNull()
		}) {
		return nil
	}
	return &tally{input: n.Exprs[0].Sole}
}

// thin returns the rows of mask that must be grouped.
func (t *tally) thin(f *vector.Frame, mask column.Bitmap) column.Bitmap {
	const leastRowsPerSlot = 8
	if t == nil {
		return mask
	}
	t.counts = t.counts[:0]
	v := f.Column(t.input).Vector
	if v == nil || !v.InRuns() || !v.Canonical() || uint64(v.Max-v.Min) >= uint64(mask.Count()/leastRowsPerSlot) {
		return mask
	}
	slots, tallied, thinned := int(v.Max-v.Min)+1, f.Clone(mask), f.Clone(mask)
	if tallied.AndNot(v.Misfits); v.Present != nil {
		tallied.And(v.Present)
	}
	thinned.AndNot(tallied)
	extend(&t.samples, slots)
	t.counts = append(t.counts, make([]int32, slots)...)
	v.TallyRuns(tallied, t.counts, t.samples)
	for slot, count := range t.counts {
		if count > 0 {
			thinned.Set(int(t.samples[slot]))
		}
	}
	return thinned
}

// addOthers adds the rows that thin left out to the counts of their groups.
func (t *tally) addOthers(b *batch, rows []int64) {
	for slot := 0; t != nil && slot < len(t.counts); slot++ {
		if count := t.counts[slot]; count > 0 {
			rows[b.groups[t.samples[slot]]] += int64(count - 1)
		}
	}
}
