// Package vector evaluates expressions over a batch of rows at once, on their encoded columns.
//
// It computes only what it can prove to be plain integer work. Every other row, such as a misfit or one that might
// overflow, is called odd and goes through expr.Expr.Eval, so this package never decides what an operator means.
package vector

import (
	"iter"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// Frame evaluates expressions over one batch after another. One goroutine uses it, and its zero value is ready for Reset.
// A Frame is also the expr.Row that Each stands on.
type Frame struct {
	// Canceled, unless it is nil, is called often during the work. An error from it ends the batch.
	Canceled func() error

	source   Source
	rows     int
	columns  []Column // by number; zero until loaded
	loaded   []int
	opaque   *column.Vector // stands for any column of the batch that has no vector
	row      int
	seeks    uint
	err      error
	tables   map[*expr.Expr]*table
	calls    map[*expr.Expr]*callTable
	window   Window
	words    slab[uint64] // the memory of the batch's sets
	integers slab[int64]  // and of what is computed for all its rows at once
}

// Reset moves to the next batch.
func (f *Frame) Reset(source Source, rows int) {
	for _, index := range f.loaded {
		f.columns[index] = Column{}
	}
	f.source, f.rows, f.err, f.loaded, f.opaque = source, rows, nil, f.loaded[:0], nil
	f.words, f.integers = f.words[:0], f.integers[:0]
}

// Rows is the number of rows in the batch.
func (f *Frame) Rows() int { return f.rows }

// Err reports that a column could not be read or that a check failed. All results since Reset are then void.
func (f *Frame) Err() error { return f.err }

// Column loads a column.
func (f *Frame) Column(index int) Column {
	if index >= len(f.columns) || (f.columns[index].Vector == nil && f.columns[index].At == nil) {
		f.load(index)
	}
	return f.columns[index]
}

func (f *Frame) load(index int) {
	var c Column
	if f.err == nil {
		c, f.err = f.source.Column(index)
	}
	if f.err != nil {
		c = Column{Vector: column.Absent(f.rows)}
	}
	if index >= len(f.columns) {
		f.columns = append(f.columns, make([]Column, index+8-len(f.columns))...)
	}
	f.columns[index], f.loaded = c, append(f.loaded, index)
}

// Vector returns a column's vector. If it has none, every row is a misfit.
func (f *Frame) Vector(index int) *column.Vector {
	if v := f.Column(index).Vector; v != nil {
		return v
	}
	if f.opaque == nil {
		f.opaque = column.Opaque(f.rows)
	}
	return f.opaque
}

// loadedVector returns a column's vector if it is at hand, or nil.
func (f *Frame) loadedVector(index int) *column.Vector {
	if index >= len(f.columns) {
		return nil
	}
	return f.columns[index].Vector
}

// Stats returns what is known of a column without loading it, which may be nil.
func (f *Frame) Stats(index int) *column.Stats {
	if v := f.loadedVector(index); v != nil {
		return &v.Stats
	}
	return f.source.Stats(index)
}

// Row returns the row that the frame stands on.
func (f *Frame) Row() int { return f.row }

// Check reports whether to go on.
func (f *Frame) Check() bool {
	if sched.GiveWay(); f.err == nil && f.Canceled != nil {
		f.err = f.Canceled()
	}
	return f.err == nil
}

// Seek makes the frame stand on a row. Now and then it checks, since each row may take much time.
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

// Value implements expr.Row.
func (f *Frame) Value(input *expr.Expr) value.Value {
	return f.Column(input.Index).Value(input.Type.Kind(), f.row)
}

// Typed implements expr.Row.
func (f *Frame) Typed(read *expr.Expr) (value.Value, bool) {
	v := f.Column(read.Sole).Vector
	if v == nil || !v.Has(f.row) || (v.Misfits != nil && v.Misfits.Has(f.row)) {
		return value.Null, false
	}
	if m, ok := MeaningOf(read, &v.Stats); ok {
		return m.Value(v.Slot(f.row)), true
	}
	return value.Null, false
}
