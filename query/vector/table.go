package vector

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// maxTables is how many tables a frame remembers from one batch to the next.
const maxTables = 8

// table is the result of an expression of one column for every slot of that column's vector. With it, any function of a
// column that has few values costs one look-up for each row.
type table struct {
	vector  *column.Vector
	format  column.Format
	low     int64
	results []value.Value // by slot, from low
	ifNull  value.Value
}

// tabulate returns nil unless a table costs less than evaluating the wanted rows.
func (f *Frame) tabulate(e *expr.Expr, wanted column.Bitmap) *table {
	if e.Sole < 0 {
		return nil
	}
	v := f.Vector(e.Sole)
	if !hasCodes(v) || v == f.opaque || uint64(v.Max-v.Min) >= uint64(wanted.Count()) || !f.Check() {
		return nil
	}
	t := &table{vector: v, format: v.Format(), low: v.Min}
	old := f.tables[e]
	if old == nil || old.format != t.format {
		old = &table{ifNull: e.Eval(&expr.Uniform{})}
	}
	if t.ifNull, t.results = old.ifNull, old.covering(v.Min, v.Max); t.results != nil {
		return t
	}
	t.results = make([]value.Value, v.Max-v.Min+1)
	var row expr.Uniform
	numbers := e.Contains(func(part *expr.Expr) bool { return part.Op == expr.Input && part.Type.Kind() == value.KindNumber })
	for i := range t.results {
		if known := old.covering(v.Min+int64(i), v.Min+int64(i)); known != nil {
			t.results[i] = known[0]
			continue
		}
		if i%32 == 31 && !f.Check() {
			return nil
		}
		if row.Each = value.String(SlotText(v, v.Min+int64(i))); numbers {
			row.Each, _ = value.ParseNumber(row.Each.Text())
		}
		t.results[i] = e.Eval(&row)
	}
	if f.tables[e] != nil || len(f.tables) < maxTables {
		if f.tables == nil {
			f.tables = map[*expr.Expr]*table{}
		}
		f.tables[e] = t
	}
	return t
}

// SlotText returns the value that a slot of a canonical vector stands for.
func SlotText(v *column.Vector, slot int64) string {
	if v.Dictionary != nil {
		return v.Dictionary.At(int(slot))
	}
	var room [column.MaxPrintedBytes]byte
	return string(v.AppendSlot(room[:0], slot))
}

func (t *table) covering(low, high int64) []value.Value {
	if low < t.low || uint64(high-t.low) >= uint64(len(t.results)) {
		return nil
	}
	return t.results[low-t.low : high-t.low+1]
}

// rowsWhere returns those of the rows in mask whose result passes a test, or nil. It leaves out the misfits.
func (t *table) rowsWhere(f *Frame, mask column.Bitmap, test func(value.Value) bool) column.Bitmap {
	var rows column.Bitmap
	if slices.ContainsFunc(t.results, test) {
		wanted := make([]bool, len(t.results))
		for i, result := range t.results {
			wanted[i] = test(result)
		}
		rows = f.Clone(mask)
		t.vector.KeepSet(rows, wanted)
		rows.AndNot(t.vector.Misfits)
	}
	if test(t.ifNull) {
		rows = f.either(rows, f.both(mask, f.absent(t.vector)))
	}
	return rows
}

// keep narrows mask to the rows whose result is true, and returns those that Eval must judge.
func (t *table) keep(f *Frame, mask column.Bitmap) (odd column.Bitmap) {
	odd = f.either(t.rowsWhere(f, mask, value.Value.Failed), f.both(mask, t.vector.Misfits))
	passed := t.rowsWhere(f, mask, value.Value.IsTrue)
	clear(mask)
	mask.Or(passed)
	return odd
}

func (t *table) numbers(f *Frame) Series {
	s := Series{Low: math.MaxInt64, High: math.MinInt64}
	for _, result := range t.results {
		if _, scale, ok := small(result); ok {
			s.Scale = max(s.Scale, scale)
		}
	}
	integers := make([]int64, len(t.results))
	for i, result := range t.results {
		integers[i], _ = atScale(result, s.Scale)
		s.Low, s.High = min(s.Low, integers[i]), max(s.High, integers[i])
	}
	all := f.fullSet()
	s.Null = t.rowsWhere(f, all, value.Value.IsNull)
	s.Odd = f.either(t.vector.Misfits, t.rowsWhere(f, all, func(result value.Value) bool {
		_, fits := atScale(result, s.Scale)
		return !fits && !result.IsNull()
	}))
	if !t.ifNull.IsNull() {
		s.Odd = f.either(s.Odd, f.absent(t.vector))
	}
	s.fill = lookUp(f.slotsOf(t.vector), integers)
	return s
}
