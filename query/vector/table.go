package vector

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// maxTables is how many tables a frame remembers from one batch to the next.
const maxTables = 8

// table is the result of an expression of one column for every slot of that column's vector. With it, any function of a
// column that has few values costs one look-up for each row.
type table struct {
	vector  *column.Vector
	format  string
	low     int64
	results []value.Value // by slot, from low
	ifNull  value.Value
}

// Format returns a name that two canonical vectors share only if their slots stand for the same bytes. It is empty for
// a large dictionary, which the next batch is unlikely to repeat.
func Format(v *column.Vector) string {
	const mostBytes = 1 << 10
	name := []byte{byte(v.Type), byte(v.Scale)}
	if v.Dictionary == nil {
		return string(v.AppendSlot(name, 0))
	}
	if v.Dictionary.Size() > mostBytes {
		return ""
	}
	for i := range v.Dictionary.Len() {
		name = codec.AppendText(name, v.Dictionary.At(i))
	}
	return string(name)
}

// tabulate returns nil unless a table costs less than evaluating the wanted rows.
func (f *Frame) tabulate(e *plan.Expr, wanted column.Bitmap) *table {
	if e.Sole < 0 {
		return nil
	}
	v := f.Vector(e.Sole)
	if !hasCodes(v) || uint64(v.Max-v.Min) >= uint64(wanted.Count()) || !f.Check() {
		return nil
	}
	t := &table{vector: v, format: Format(v), low: v.Min}
	old := f.tables[e]
	if old == nil || old.format != t.format {
		old = &table{ifNull: e.Eval(&plan.Uniform{})}
	}
	if t.ifNull, t.results = old.ifNull, old.covering(v.Min, v.Max); t.results != nil {
		return t
	}
	t.results = make([]value.Value, v.Max-v.Min+1)
	var row plan.Uniform
	for i := range t.results {
		if known := old.covering(v.Min+int64(i), v.Min+int64(i)); known != nil {
			t.results[i] = known[0]
			continue
		}
		if i%32 == 31 && !f.Check() {
			return nil
		}
		row.Value = value.Text(SlotText(v, v.Min+int64(i)))
		t.results[i] = compact(e.Eval(&row))
	}
	if t.format != "" && (f.tables[e] != nil || len(f.tables) < maxTables) {
		if f.tables == nil {
			f.tables = map[*plan.Expr]*table{}
		}
		f.tables[e] = t
	}
	return t
}

// compact keeps of a text only the number that it holds, as nothing else of it is used.
func compact(result value.Value) value.Value {
	if result.Kind() != value.KindText {
		return result
	}
	if number, ok := value.ParseNumber(result.String()); ok {
		return number
	}
	return value.Failure(value.NotNumber, "")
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
	scaled := func(result value.Value) (int64, bool) {
		coefficient, scale, ok := small(result)
		if !ok || scale > s.Scale {
			return 0, false
		}
		if coefficient, ok = value.MultiplyInts(coefficient, value.Pow10[s.Scale-scale]); !ok {
			return 0, false
		}
		return coefficient, true
	}
	integers, low := make([]int64, len(t.results)), t.vector.Min
	for i, result := range t.results {
		integers[i], _ = scaled(result)
		s.Low, s.High = min(s.Low, integers[i]), max(s.High, integers[i])
	}
	all := f.fullSet()
	s.Null = t.rowsWhere(f, all, value.Value.IsNull)
	s.Odd = f.either(t.vector.Misfits, t.rowsWhere(f, all, func(result value.Value) bool {
		_, fits := scaled(result)
		return !fits && !result.IsNull()
	}))
	if !t.ifNull.IsNull() {
		s.Odd = f.either(s.Odd, f.absent(t.vector))
	}
	s.fill = func(w *Window, dst []int64) {
		w.unpack(dst, t.vector)
		for i, slot := range dst {
			dst[i] = integers[slot-low]
		}
	}
	return s
}
