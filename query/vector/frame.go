// Package vector evaluates expressions over a batch of rows at once, on their encoded columns.
//
// It computes only what it can prove to be plain integer work. Every other row, such as a misfit or one that might
// overflow, is called odd and goes through plan.Expr.Eval, so this package never decides what an operator means.
package vector

import (
	"context"
	"iter"
	"slices"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/sstable/column"
)

// Source holds the inputs of a batch.
type Source interface {
	Vector(input int) (*column.Vector, error)
	// Stats costs no I/O, and may be nil.
	Stats(input int) *column.Stats
}

// Frame evaluates expressions over one batch after another. One goroutine uses it, and its zero value is ready for Reset.
// A Frame is also the plan.Row that Each stands on.
type Frame struct {
	ctx     context.Context
	source  Source
	rows    int
	vectors []*column.Vector
	row     int
	seeks   uint
	err     error
	tables  map[*plan.Expr]*table
	window  Window
}

// Reset moves to the next batch.
func (f *Frame) Reset(ctx context.Context, source Source, inputs, rows int) {
	f.ctx, f.source, f.rows, f.err = ctx, source, rows, nil
	f.vectors = append(f.vectors[:0], make([]*column.Vector, inputs)...)
}

// Rows is the number of rows in the batch.
func (f *Frame) Rows() int { return f.rows }

// Err reports that a column could not be read or that the context ended. All results since Reset are then void.
func (f *Frame) Err() error { return f.err }

// Vector loads an input.
func (f *Frame) Vector(input int) *column.Vector {
	if f.vectors[input] == nil {
		f.load(input)
	}
	return f.vectors[input]
}

func (f *Frame) load(input int) {
	if f.err == nil {
		f.vectors[input], f.err = f.source.Vector(input)
	}
	if f.err != nil {
		f.vectors[input] = column.Absent(f.rows)
	}
}

// Stats returns what is known of an input without loading it, which may be nil.
func (f *Frame) Stats(input int) *column.Stats {
	if v := f.vectors[input]; v != nil {
		return &v.Stats
	}
	return f.source.Stats(input)
}

// Row returns the row that the frame stands on.
func (f *Frame) Row() int { return f.row }

// Seek makes the frame stand on a row. Now and then it checks the context, since each row may take long.
func (f *Frame) Seek(row int) {
	if f.row, f.seeks = row, f.seeks+1; f.seeks%128 == 0 && f.err == nil {
		f.err = f.ctx.Err()
	}
}

// Each stands on every row of a mask in turn. The loop may clear the row that it was given.
func (f *Frame) Each(mask column.Bitmap) iter.Seq[int] {
	return func(yield func(int) bool) {
		for row := range mask.All() {
			if f.Seek(row); f.err != nil || !yield(row) {
				return
			}
		}
	}
}

// Input returns a column of the current row.
func (f *Frame) Input(input int) value.Value {
	if v := f.Vector(input); v.Has(f.row) {
		return value.Text(v.Value(f.row))
	}
	return value.Null
}

// Number returns a column of the current row if it is stored as a number.
func (f *Frame) Number(input int) (value.Value, bool) {
	v := f.Vector(input)
	if v.Type != column.Decimal || !v.Has(f.row) || (v.Misfits != nil && v.Misfits.Has(f.row)) {
		return value.Null, false
	}
	return value.Decimal(v.Slot(f.row), v.Scale), true
}

// Take removes from mask the rows of other, which may be nil, and returns them, or nil if there are none.
func Take(mask, other column.Bitmap) column.Bitmap {
	taken := both(mask, other)
	mask.AndNot(taken)
	return taken
}

// both returns the rows that two sets share, or nil if there are none.
func both(a, b column.Bitmap) column.Bitmap {
	if a == nil || b == nil {
		return nil
	}
	shared := slices.Clone(a)
	if shared.And(b); shared.Empty() {
		return nil
	}
	return shared
}

// either returns the union of two sets, each of which may be nil. It changes neither, but may return one.
func either(a, b column.Bitmap) column.Bitmap {
	if a == nil {
		return b
	}
	if b != nil {
		a = slices.Clone(a)
		a.Or(b)
	}
	return a
}

func absent(v *column.Vector) column.Bitmap {
	if v.Present == nil {
		return nil
	}
	rows := column.FullBitmap(v.Rows)
	rows.AndNot(v.Present)
	return rows
}
