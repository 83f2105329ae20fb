package group

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// fold computes one aggregate for every group. Its partial result for some rows is all that it needs to know of them.
type fold interface {
	grow(groups int)
	// add takes a value of the argument.
	add(group int32, v value.Value)
	// addBatch takes the rows of a batch that it can, and returns those that must go through add.
	addBatch(b *batch) (odd column.Bitmap)
	// result, partial and merge are told how many rows they cover.
	result(group int32, rows int64) value.Value
	partial(group int32, rows int64) value.Value
	merge(group int32, partial value.Value, rows int64)
	// nullCount returns the fold's count of NULLs, if it keeps one.
	nullCount() *count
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

func newFold(a *plan.Aggregation) fold {
	switch {
	case a.Fold == plan.Count:
		return &count{arg: a.Arg}
	case a.Fold == plan.Exact || (a.Fold == plan.Sum && a.Arg.Type == value.Float):
		return &floatSum{terms: count{arg: a.Arg}, rounds: a.Fold == plan.Sum}
	case a.Fold == plan.Sum:
		return &sum{terms: count{arg: a.Arg}, distinct: a.Distinct}
	case a.Fold == plan.Collect:
		return &list{arg: a.Arg}
	case a.Fold == plan.Classify:
		return &classifier{list{arg: a.Arg}}
	}
	if a.Fold == plan.Min {
		if first := firstRank(a.Arg); first != nil {
			return &leading{extreme: &extreme{Aggregation: a}, rank: first.Expr, value: a.Arg.Args[1], greatest: first.Descending}
		}
	}
	return &extreme{Aggregation: a}
}

// partialType returns the type of a fold's partial results.
func partialType(a *plan.Aggregation) value.Type {
	if a.Fold == plan.Sum && a.Arg.Type == value.Float {
		return value.Text
	}
	return a.Type()
}

// count counts a group's NULLs, so that a column with none costs nothing.
type count struct {
	arg    *expr.Expr
	groups int
	nulls  []int64 // as long as it has had to be
}

func hasNulls(f fold) bool {
	return f.nullCount() != nil && f.nullCount().nulls != nil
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
	if v.IsNull() {
		c.addNulls(group, 1)
	}
}

func (c *count) addBatch(b *batch) column.Bitmap {
	if c.arg.Op == expr.Input && b.whole() && b.groups == nil {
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

func (c *count) partial(group int32, rows int64) value.Value { return c.result(group, rows) }
func (c *count) nullCount() *count                           { return c }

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
