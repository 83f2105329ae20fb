package group

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// fold computes one aggregate for every group. Its result for some rows is also all that it needs to know of them, so
// partial results merge.
type fold interface {
	grow(groups int)
	// add takes a value of the argument.
	add(group int32, v value.Value)
	// addBatch takes the rows of a batch that it can, and returns those that must go through add.
	addBatch(b *batch) (odd column.Bitmap)
	// result and merge are told how many rows the result covers.
	result(group int32, rows int64) value.Value
	merge(group int32, result value.Value, rows int64)
	// coefficients fills dst with the results of the groups from first on, if they are integers at one small
	// scale. It clears from known the offsets of those that are NULL.
	coefficients(dst []int64, known column.Bitmap, first int, rows []int64) (scale int, ok bool)
	// absorb takes the groups that were last matched, from a fold of the same aggregate. After reserve, which makes room
	// in both, calls for different groups may run at once.
	reserve(other fold)
	absorb(other fold, m *matcher)
	release()
	bytes() int64
}

// newFold is given the folds of the aggregates before this one.
func newFold(a plan.Aggregate, earlier []fold) fold {
	switch a.Fold {
	case plan.Count:
		return &count{arg: a.Arg}
	case plan.Sum:
		terms := earlier[a.Counter].(*count)
		terms.fed = true
		return &sum{terms: terms, distinct: a.Distinct}
	default:
		return &extreme{key: plan.SortKey{Expr: a.Arg, Order: a.Arg.Type.Order(), Descending: a.Fold == plan.Max}}
	}
}

// count counts a group's NULLs, so that a column with none costs nothing.
type count struct {
	arg    *plan.Expr
	fed    bool // a sum of the same argument does the counting
	groups int
	nulls  []int64 // as long as it has had to be
}

func hasNulls(f fold) bool {
	c, counts := f.(*count)
	return counts && c.nulls != nil
}

func (c *count) grow(groups int) { c.groups = groups }
func (c *count) bytes() int64    { return int64(8 * cap(c.nulls)) }

func (c *count) release() { int64s.release(&c.nulls) }

func (c *count) addNulls(group int32, nulls int64) {
	if nulls != 0 {
		int64s.extend(&c.nulls, c.groups)
		c.nulls[group] += nulls
	}
}

func (c *count) tallyNulls(b *batch, null column.Bitmap) {
	if null != nil {
		int64s.extend(&c.nulls, c.groups)
		b.countSome(c.nulls, null)
	}
}

func (c *count) add(group int32, v value.Value) {
	if v.IsNull() && !c.fed {
		c.addNulls(group, 1)
	}
}

func (c *count) addBatch(b *batch) column.Bitmap {
	if c.fed {
		return nil
	}
	if c.arg.Op == plan.Input && b.whole() && b.groups == nil {
		if stats := b.Stats(c.arg.Index); stats != nil {
			c.addNulls(0, int64(stats.Rows-stats.Count))
			return nil
		}
	}
	s := b.Presence(c.arg, b.mask)
	_, null, odd := b.Split(&s, b.mask)
	c.tallyNulls(b, null)
	return odd
}

func (c *count) values(group int32, rows int64) int64 {
	if int(group) < len(c.nulls) {
		return rows - c.nulls[group]
	}
	return rows
}

func (c *count) result(group int32, rows int64) value.Value { return value.Int(c.values(group, rows)) }

func (c *count) merge(group int32, result value.Value, rows int64) {
	values, _, _ := result.Small()
	c.addNulls(group, rows-values)
}

func (c *count) coefficients(dst []int64, _ column.Bitmap, first int, rows []int64) (scale int, ok bool) {
	copy(dst, rows[first:])
	for i, nulls := range part(c.nulls, first, len(dst)) {
		dst[i] -= nulls
	}
	return 0, true
}

func (c *count) reserve(other fold) {
	if from := other.(*count); from.nulls != nil {
		int64s.extend(&from.nulls, from.groups)
		int64s.extend(&c.nulls, c.groups)
	}
}

func (c *count) absorb(other fold, m *matcher) { m.add(c.nulls, other.(*count).nulls) }

// part returns so many elements from first on, or as many of them as the list has.
func part(list []int64, first, count int) []int64 {
	return list[min(first, len(list)):min(first+count, len(list))]
}
