package vector

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Source holds the columns of a batch, by their numbers in the query. It may compute each when it is first asked for.
type Source interface {
	Column(index int) (Column, error)
	// Stats costs no I/O, and may be nil.
	Stats(index int) *column.Stats
}

// Consumer takes the rows of a batch that are in a mask, of which there is at least one. It may change the mask. The frame,
// and any column of it that it has not copied by Hold, are valid only until it returns.
type Consumer func(f *Frame, mask column.Bitmap) error

// Column is the values of one column in a batch. It has one of its fields.
type Column struct {
	// Vector holds text as it is stored, and computed numbers as a Decimal.
	Vector *column.Vector
	// At gives one value at a time, for a column that would cost more to encode than to evaluate row by row.
	At func(row int) value.Value
}

// Listed returns a column of values that lie in a slice.
func Listed(values []value.Value) Column {
	return Column{At: func(row int) value.Value { return values[row] }}
}

// Packed is Listed, but makes a vector of texts that are not long, or of numbers that all fit in slots at one scale.
func Packed(values []value.Value) Column {
	switch first := slices.IndexFunc(values, func(v value.Value) bool { return !v.IsNull() }); {
	case len(values) == 0:
		return Listed(nil)
	case first >= 0 && values[first].Kind() == value.KindText:
		return packedTexts(values)
	}
	return packedNumbers(values)
}

func packedTexts(values []value.Value) Column {
	const mostBytes = 16 << 20
	texts, present, bytes := make([]string, len(values)), column.FullBitmap(len(values)), 0
	for row, v := range values {
		if texts[row], bytes = v.Text(), bytes+len(v.Text()); v.IsNull() {
			present.Clear(row)
		}
	}
	if bytes > mostBytes {
		return Listed(values)
	}
	return Column{Vector: column.Texts(column.NewStrings(texts), present)}
}

func packedNumbers(values []value.Value) Column {
	common := 0
	for _, v := range values {
		_, scale, ok := small(v)
		if common = max(common, scale); !ok && !v.IsNull() {
			return Listed(values)
		}
	}
	slots, present := make([]int64, len(values)), column.FullBitmap(len(values))
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for row, v := range values {
		slot, fits := atScale(v, common)
		if v.IsNull() {
			present.Clear(row)
		} else if !fits {
			return Listed(values)
		}
		slots[row], low, high = slot, min(low, slot), max(high, slot)
	}
	return Column{Vector: column.Numbers(slots, common, low, high, present)}
}

// atScale returns the coefficient that a value has at a scale, if it is a number and has one.
func atScale(v value.Value, scale int) (int64, bool) {
	coefficient, own, ok := small(v)
	if !ok || own > scale {
		return 0, false
	}
	if coefficient, ok = value.MultiplyInts(coefficient, value.Pow10[scale-own]); !ok {
		return 0, false
	}
	return coefficient, true
}

// Ranked reports whether the column's slots order as its values of this form do, and are equal only for equal ones.
func (c Column) Ranked(kind value.Kind) bool {
	v := c.Vector
	return v != nil && v.Misfits == nil && ((kind == value.KindText && v.Dictionary != nil) || (kind == value.KindNumber && v.Type == column.Decimal))
}

// Value returns one row of a column that has this form of value.
func (c Column) Value(kind value.Kind, row int) value.Value {
	switch v := c.Vector; {
	case v == nil:
		return c.At(row)
	case !v.Has(row):
		return value.Null
	case kind == value.KindText:
		return value.String(v.Value(row))
	case v.Type == column.Decimal && (v.Misfits == nil || !v.Misfits.Has(row)):
		return value.Number(v.Slot(row), v.Scale)
	default:
		number, _ := value.ParseNumber(v.Value(row))
		return number
	}
}

// Append appends the encoding of what Value returns, with no allocation.
func (c Column) Append(dst []byte, kind value.Kind, row int) []byte {
	if v := c.Vector; v != nil && kind == value.KindText && v.Has(row) {
		if _, stored := v.Stored(row); !stored {
			var room [column.MaxPrintedBytes]byte
			printed := v.AppendValue(room[:0], row)
			return append(append(dst, byte(value.KindText), byte(len(printed))), printed...)
		}
	}
	return c.Value(kind, row).Append(dst)
}

// Select returns some rows of the column, with NULL for a negative one. It may use room and rows, and the column too.
func (c Column) Select(rows []int32, room []int64) Column {
	if c.Vector != nil {
		return Column{Vector: c.Vector.Select(rows, room)}
	}
	return Column{At: func(row int) value.Value {
		if rows[row] < 0 {
			return value.Null
		}
		return c.At(int(rows[row]))
	}}
}

// ErrNoColumn is what a Source returns for a column that it does not have, which takes a malformed plan.
var ErrNoColumn = errors.New("a batch lacks a column that the plan needs")

// Position finds a column among some that ascend.
func Position(inputs []*expr.Expr, index int) (position int, found bool) {
	return slices.BinarySearchFunc(inputs, index, func(input *expr.Expr, index int) int { return cmp.Compare(input.Index, index) })
}

// Compute returns the values of an expression in the rows of mask. The others hold anything. The column lasts as long as the
// frame's own do. If it returns a failure, the frame stands on the row that failed.
func (f *Frame) Compute(e *expr.Expr, mask column.Bitmap) (Column, value.Value) {
	if e.Op == expr.Input {
		return f.Column(e.Index), value.Null
	}
	s := Series{Odd: mask}
	if e.Type.Kind() == value.KindNumber && f.rows > fewRows {
		s = f.Numbers(e, mask)
	}
	plain, _, odd := f.Split(&s, mask)
	slots := f.integers.take(f.rows)
	if odd == nil && plain.Count() < f.rows {
		for i := range slots {
			slots[i] = s.Low
		}
	}
	for w := range f.Windows(plain) {
		w.store(slots, &s)
	}
	if odd == nil {
		present := f.fullSet()
		present.AndNot(s.Null)
		return Column{Vector: column.Numbers(slots, s.Scale, s.Low, s.High, present)}, value.Null
	}
	values := make([]value.Value, f.rows)
	for row := range plain.All() {
		values[row] = value.Number(slots[row], s.Scale)
	}
	for row := range f.Each(odd) {
		if values[row] = e.Eval(f); values[row].Failed() {
			return Column{}, values[row]
		}
	}
	if f.rows <= fewRows || e.Type.Kind() == value.KindText {
		return Listed(values), value.Null
	}
	return Packed(values), value.Null
}
