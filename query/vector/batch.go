package vector

import (
	"errors"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Batch is rows that are held in memory, and so outlive the call that delivered them.
type Batch struct {
	Rows    int
	Inputs  []*expr.Expr // what its columns hold; if it is to be a Source, Inputs in ascending order
	Columns []Column
	Bytes   int64 // about the memory that it holds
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

// Hold copies some columns of some rows, of which there is at least one.
func (f *Frame) Hold(inputs []*expr.Expr, rows []int32) *Batch {
	b := &Batch{Rows: len(rows), Inputs: inputs, Columns: make([]Column, 0, len(inputs))}
	for _, input := range inputs {
		b.add(f.Column(input.Index), rows)
	}
	return b
}

// HoldComputed is Hold for any expressions. If it returns a failure, the frame stands on the row that failed.
func (f *Frame) HoldComputed(exprs []*expr.Expr, mask column.Bitmap) (*Batch, value.Value) {
	rows := mask.Rows()
	b := &Batch{Rows: len(rows), Inputs: exprs, Columns: make([]Column, 0, len(exprs))}
	for _, e := range exprs {
		c, failure := f.Compute(e, mask)
		if failure.Failed() {
			return nil, failure
		}
		b.add(c, rows)
	}
	return b, value.Null
}

// add takes some rows of a column, which are distinct.
func (b *Batch) add(c Column, rows []int32) {
	switch v := c.Vector; {
	case v == nil:
		values := make([]value.Value, len(rows))
		for at, row := range rows {
			values[at] = c.At(int(row))
			b.Bytes += int64(values[at].Size())
		}
		if c = Listed(values); len(rows) > fewRows {
			c = Packed(values)
		}
	case v.Rows == len(rows) && v.Lasts() && slices.IsSorted(rows):
		b.Bytes += int64(max(v.Size(), 8*v.Rows))
	default:
		if v = v.Select(rows, nil); v.Dictionary != nil && v.Dictionary.Len() > max(2*len(rows), 64) {
			v = v.WithoutDictionary()
		}
		c.Vector, b.Bytes = v, b.Bytes+int64(v.Size())
	}
	b.Columns = append(b.Columns, c)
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
