package group

import (
	"iter"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/sstable/column"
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
	bytes() int64
}

func newFold(a plan.Aggregate) fold {
	switch a.Fold {
	case plan.Count:
		return &count{arg: a.Arg}
	case plan.Sum:
		return &sum{count: count{arg: a.Arg}}
	default:
		return &extreme{key: plan.SortKey{Expr: a.Arg, Order: a.Arg.Type.Order(), Descending: a.Fold == plan.Max}}
	}
}

// batch is the rows that are being added.
type batch struct {
	*vector.Frame
	mask   column.Bitmap
	whole  bool    // mask has every row, so statistics are exact
	groups []int32 // by row; nil if there is one group
	picked []int32
}

func (b *batch) groupOf(row int) int32 {
	if b.groups == nil {
		return 0
	}
	return b.groups[row]
}

// windows yields the groups of each window's entries too.
func (b *batch) windows(mask column.Bitmap) iter.Seq2[*vector.Window, []int32] {
	return func(yield func(*vector.Window, []int32) bool) {
		for w := range b.Windows(mask) {
			if !yield(w, w.Pick(b.groups, b.picked)) {
				return
			}
		}
	}
}

// tally adds one to a group's counter for each of its rows in mask.
func (b *batch) tally(counters []int64, mask column.Bitmap) {
	if b.groups == nil {
		counters[0] += int64(mask.Count())
		return
	}
	for w, groups := range b.windows(mask) {
		increment(counters, groups)
		for entry := range w.Holes() {
			counters[groups[entry]]--
		}
	}
}

//go:noinline
func increment(counters []int64, groups []int32) {
	for _, group := range groups {
		counters[group]++
	}
}

// count counts a group's NULLs, so that a column with none costs nothing.
type count struct {
	arg    *plan.Expr
	groups int
	nulls  []int64 // as long as it has had to be
}

func (c *count) grow(groups int) { c.groups = groups }
func (c *count) bytes() int64    { return int64(8 * cap(c.nulls)) }

func (c *count) addNulls(group int32, nulls int64) {
	if nulls != 0 {
		c.nulls = extended(c.nulls, c.groups)
		c.nulls[group] += nulls
	}
}

func (c *count) tallyNulls(b *batch, null column.Bitmap) {
	if null != nil {
		c.nulls = extended(c.nulls, c.groups)
		b.tally(c.nulls, null)
	}
}

func (c *count) add(group int32, v value.Value) {
	if v.IsNull() {
		c.addNulls(group, 1)
	}
}

func (c *count) addBatch(b *batch) column.Bitmap {
	if c.arg.Op == plan.Input && b.whole && b.groups == nil {
		if stats := b.Stats(c.arg.Index); stats != nil {
			c.addNulls(0, int64(stats.Rows-stats.Count))
			return nil
		}
	}
	s := b.Presence(c.arg, b.mask)
	_, null, odd := s.Split(b.mask)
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
