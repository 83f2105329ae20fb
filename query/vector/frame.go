// Package vector evaluates expressions over a batch of rows at once, on their encoded columns.
//
// It computes only what it can prove to be plain integer work. Every other row, such as a misfit or one that might
// overflow, is called odd and goes through plan.Expr.Eval, so this package never decides what an operator means.
package vector

import (
	"iter"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// Source holds the inputs of a batch.
type Source interface {
	Vector(input int) (*column.Vector, error)
	// Stats costs no I/O, and may be nil.
	Stats(input int) *column.Stats
	// Check is called often during the work. An error from it ends the batch.
	Check() error
}

// Frame evaluates expressions over one batch after another. One goroutine uses it, and its zero value is ready for Reset.
// A Frame is also the plan.Row that Each stands on.
type Frame struct {
	source  Source
	rows    int
	vectors []*column.Vector
	row     int
	seeks   uint
	err     error
	tables  map[*plan.Expr]*table
	window  Window
	slab    []uint64 // the memory of the batch's sets
}

// Reset moves to the next batch.
func (f *Frame) Reset(source Source, inputs, rows int) {
	f.source, f.rows, f.err, f.slab = source, rows, nil, f.slab[:0]
	f.vectors = append(f.vectors[:0], make([]*column.Vector, inputs)...)
}

// Rows is the number of rows in the batch.
func (f *Frame) Rows() int { return f.rows }

// Err reports that a column could not be read or that a check failed. All results since Reset are then void.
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

// Check asks the source whether to go on.
func (f *Frame) Check() bool {
	if f.err == nil {
		f.err = f.source.Check()
	}
	return f.err == nil
}

// Seek makes the frame stand on a row. Now and then it checks, since each row may take much time or memory.
func (f *Frame) Seek(row int) {
	if f.row, f.seeks = row, f.seeks+1; f.seeks%32 == 0 {
		f.Check()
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
