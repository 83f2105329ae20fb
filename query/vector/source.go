package vector

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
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

// Batch is rows that are held in memory, and so outlive the call that delivered them.
type Batch struct {
	Rows    int
	Inputs  []*expr.Expr // its columns, in ascending order
	Columns []Column
	Bytes   int64 // about the memory that it holds
}

// ErrNoColumn is what a Source returns for a column that it does not have, which takes a malformed plan.
var ErrNoColumn = errors.New("a batch lacks a column that the plan needs")

// Position finds a column among some that ascend.
func Position(inputs []*expr.Expr, index int) (position int, found bool) {
	return slices.BinarySearchFunc(inputs, index, func(input *expr.Expr, index int) int { return cmp.Compare(input.Index, index) })
}

// Column implements Source.
func (b *Batch) Column(index int) (Column, error) {
	if i, found := Position(b.Inputs, index); found {
		return b.Columns[i], nil
	}
	return Column{}, ErrNoColumn
}

// Stats implements Source.
func (*Batch) Stats(int) *column.Stats { return nil }

// Compute returns the values of an expression in the rows of mask. The others hold anything. If it returns a failure, the
// frame stands on the row that failed.
func (f *Frame) Compute(e *expr.Expr, mask column.Bitmap) (Column, value.Value) {
	if e.Op == expr.Input {
		return f.Column(e.Index), value.Null
	}
	if e.Type.Kind() == value.KindNumber && f.rows > fewRows {
		s := f.Numbers(e, mask)
		if plain, _, odd := f.Split(&s, mask); odd == nil {
			slots := slices.Repeat([]int64{s.Low}, f.rows)
			for w := range f.Windows(plain) {
				for entry, n := range s.Values(w) {
					slots[w.Row(entry)] = n
				}
			}
			present := column.FullBitmap(f.rows)
			present.AndNot(s.Null)
			return Column{Vector: column.Numbers(slots, s.Scale, s.Low, s.High, present)}, value.Null
		}
	}
	values := make([]value.Value, f.rows)
	for row := range f.Each(mask) {
		if values[row] = e.Eval(f); values[row].Failed() {
			return Column{}, values[row]
		}
	}
	return Listed(values), value.Null
}

// Hold copies some columns of some rows, of which there is at least one.
func (f *Frame) Hold(inputs []*expr.Expr, rows []int32) *Batch {
	b := &Batch{Rows: len(rows), Inputs: inputs, Columns: make([]Column, len(inputs))}
	for i, input := range inputs {
		c := f.Column(input.Index)
		if c.Vector == nil {
			values := make([]value.Value, len(rows))
			for at, row := range rows {
				values[at] = c.At(int(row))
				b.Bytes += int64(values[at].Size())
			}
			b.Columns[i] = Listed(values)
			continue
		}
		v := c.Vector.Select(rows, nil)
		if v.Dictionary != nil && v.Dictionary.Len() > max(2*len(rows), 64) {
			v = v.WithoutDictionary()
		}
		b.Columns[i], b.Bytes = Column{Vector: v}, b.Bytes+int64(v.Size())
	}
	return b
}

// Concat returns one of the columns of some batches, from the first row of the first to the last of the last.
func Concat(batches []*Batch, position int) Column {
	kind := batches[0].Inputs[position].Type.Kind()
	if !slices.ContainsFunc(batches, func(b *Batch) bool { return b.Columns[position].Vector != nil }) {
		var values []value.Value
		for _, b := range batches {
			for row := range b.Rows {
				values = append(values, b.Columns[position].At(row))
			}
		}
		return Listed(values)
	}
	return Column{Vector: column.Concat(expr.Map(batches, func(b *Batch) *column.Vector { return b.Columns[position].encoded(kind, b.Rows) }))}
}

func (c Column) encoded(kind value.Kind, rows int) *column.Vector {
	if c.Vector != nil {
		return c.Vector
	}
	var builder column.Builder
	for row := range rows {
		if v := c.At(row); kind == value.KindNumber && !v.IsNull() {
			builder.Add(row, string(v.AppendNumber(nil)))
		} else if !v.IsNull() {
			builder.Add(row, v.Text())
		}
	}
	return builder.Build(rows)
}

// Append encodes a batch for another node, or for a file.
func (b *Batch) Append(dst []byte) []byte {
	dst = value.Int(int64(b.Rows)).Append(dst)
	for _, c := range b.Columns {
		// The statistics of a stored vector limit the slots that it can have, which a computed one may pass.
		asVector := c.Vector != nil && (c.Vector.Scale == 0 || max(-c.Vector.Min, c.Vector.Max) < value.Pow10[value.SmallDigits])
		if dst = expr.AppendBool(dst, asVector); asVector {
			dst = c.Vector.AppendTo(c.Vector.Stats.AppendTo(dst))
			continue
		}
		for row := range b.Rows {
			dst = c.Value(value.KindNumber, row).Append(dst)
		}
	}
	return dst
}

// ReadBatch reads what Append wrote for a batch of these columns.
func ReadBatch(r *codec.Reader, inputs []*expr.Expr) (*Batch, error) {
	b := &Batch{Rows: int(value.Integer.Read(r).Int()), Inputs: inputs, Columns: make([]Column, len(inputs)), Bytes: int64(r.Len())}
	if b.Rows < 1 || b.Rows > column.MaxRows {
		return nil, errors.New("malformed batch")
	}
	for i, input := range inputs {
		if !expr.ReadBool(r) {
			values := make([]value.Value, b.Rows)
			for row := range values {
				values[row] = input.Type.Read(r)
			}
			b.Columns[i] = Listed(values)
			continue
		}
		stats, err := column.ReadStats(r, b.Rows)
		if err == nil {
			b.Columns[i].Vector, err = column.ReadVector(r, stats)
		}
		if err != nil {
			return nil, err
		}
	}
	return b, r.Err()
}
