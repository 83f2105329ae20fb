package group

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// list keeps each group's values, encoded end to end. Two lists merge by being joined.
type list struct {
	arg   *expr.Expr
	lists [][]byte // by group; only ever appended to
	held  atomic.Int64
}

func (l *list) grow(groups int) { extend(&l.lists, groups) }
func (l *list) bytes() int64    { return l.held.Load() + int64(24*cap(l.lists)) }
func (*list) nullCount() *count { return nil }
func (*list) release()          {}
func (*list) reserve(fold)      {}

func (l *list) set(group int32, longer []byte) {
	if grown := cap(longer) - cap(l.lists[group]); grown > 0 {
		l.held.Add(int64(grown))
	}
	l.lists[group] = longer
}

func (l *list) add(group int32, v value.Value) {
	if !v.IsNull() {
		l.set(group, v.AppendItem(l.lists[group]))
	}
}

func (l *list) addBatch(b *batch) column.Bitmap {
	if l.arg.Type.Kind() != value.KindNumber {
		return b.mask
	}
	series := b.Numbers(l.arg, b.mask)
	plain, _, odd := b.Split(&series, b.mask)
	for w := range b.Windows(plain) {
		coefficients := series.Values(w)
		for entry, group := range b.groupsOf(w) {
			if w.IsHole(entry) {
				continue
			}
			items := &l.lists[group]
			if cap(*items)-len(*items) < value.NumberItemBytes {
				l.set(group, grown(*items, 4*value.NumberItemBytes))
			}
			*items = value.AppendNumberItem(*items, coefficients[entry], series.Scale)
		}
	}
	return odd
}

func (l *list) result(group int32, _ int64) value.Value {
	if len(l.lists[group]) == 0 {
		return value.Null
	}
	return value.String(codec.String(l.lists[group]))
}

func (l *list) partial(group int32, rows int64) value.Value { return l.result(group, rows) }

func (l *list) merge(group int32, partial value.Value, _ int64) {
	l.set(group, append(l.lists[group], partial.Text()...))
}

func (*list) coefficients([]int64, column.Bitmap, int, []int64) (scale int, ok bool) { return 0, false }

func (l *list) absorb(other fold, m *matcher) {
	for i, group := range m.from {
		l.merge(m.to[i], other.result(group, 0), 0)
	}
}

// classifier tallies stored values by their datatype.Class. It is a list of tallies, one for each batch.
type classifier struct{ list }

// ReadTally adds up the result of a plan.Classify.
func ReadTally(result value.Value) (sum datatype.Tally) {
	for r := codec.NewReader(result.Text()); r.Len() > 0; {
		for class := range sum {
			sum[class] += int64(r.Uvarint())
		}
	}
	return sum
}

func (c *classifier) addTally(group int32, tally *datatype.Tally) {
	longer := c.lists[group]
	for _, count := range tally {
		longer = binary.AppendUvarint(longer, uint64(count))
	}
	c.set(group, longer)
}

// addBatch takes every row. There is no GROUP BY, and the argument is a column.
func (c *classifier) addBatch(b *batch) column.Bitmap {
	var tally datatype.Tally
	rows, v := b.mask, b.Vector(max(c.arg.Sole, 0))
	_, _, instants := v.Instants()
	if v.Dictionary != nil || instants || v.Type == column.Date || (v.Type == column.Decimal && (v.Scale == 0 || allShortFractions(v))) {
		slots := b.Slots(c.arg, b.mask)
		var plain column.Bitmap
		plain, _, rows = b.Split(&slots, b.mask)
		tallySlots(&tally, v, plain)
	}
	for range b.Each(rows) {
		if stored := c.arg.Eval(b.Frame); !stored.IsNull() {
			tally.Add(stored.Text(), 1)
		}
	}
	c.addTally(0, &tally)
	return nil
}

// allShortFractions reports whether every slot of a Decimal prints with a point, and with too few digits to be taken for a float.
func allShortFractions(v *column.Vector) bool {
	const mostScale, limit = 14, 1e15
	return v.Canonical() && v.Scale <= mostScale && v.Min > -limit && v.Max < limit && len(v.AppendSlot(nil, 0)) > 1
}

// tallySlots classifies each entry of a dictionary once. In any other vector that it is given, all slots have one class.
func tallySlots(tally *datatype.Tally, v *column.Vector, rows column.Bitmap) {
	if v.Dictionary == nil {
		for row := range rows.All() {
			tally.Add(v.Value(row), int64(rows.Count()))
			return
		}
		return
	}
	copies, slots := make([]int64, v.Dictionary.Len()), make([]int64, v.Rows)
	v.Slots(slots, 0)
	for row := range rows.All() {
		copies[slots[row]]++
	}
	for entry, count := range copies {
		if count > 0 {
			tally.Add(v.Dictionary.At(entry), count)
		}
	}
}
