package vector

import (
	"iter"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// cursor loads a batch's columns as they are asked for, and stands on one row at a time. It is the expr.Row of that row.
type cursor struct {
	// Canceled, unless it is nil, is called often during the work. An error from it ends the batch.
	Canceled func() error

	source  Source
	rows    int
	columns []Column // by number; zero until loaded
	loaded  []int
	opaque  *column.Vector // stands for any column of the batch that has no vector
	row     int
	seeks   uint
	err     error
}

func (c *cursor) setSource(source Source, rows int) {
	for _, index := range c.loaded {
		c.columns[index] = Column{}
	}
	c.source, c.rows, c.err, c.loaded, c.opaque = source, rows, nil, c.loaded[:0], nil
}

// Rows is the number of rows in the batch.
func (c *cursor) Rows() int { return c.rows }

// Err reports that a column could not be read or that a check failed. All results since Reset are then void.
func (c *cursor) Err() error { return c.err }

// Column loads a column.
func (c *cursor) Column(index int) Column {
	if index >= len(c.columns) || (c.columns[index].Vector == nil && c.columns[index].At == nil) {
		c.load(index)
	}
	return c.columns[index]
}

func (c *cursor) load(index int) {
	var loaded Column
	if c.err == nil {
		loaded, c.err = c.source.Column(index)
	}
	if c.err != nil {
		loaded = Column{Vector: column.Absent(c.rows)}
	}
	if index >= len(c.columns) {
		c.columns = append(c.columns, make([]Column, index+8-len(c.columns))...)
	}
	c.columns[index], c.loaded = loaded, append(c.loaded, index)
}

// Vector returns a column's vector. If it has none, every row is a misfit.
func (c *cursor) Vector(index int) *column.Vector {
	if v := c.Column(index).Vector; v != nil {
		return v
	}
	if c.opaque == nil {
		c.opaque = column.Opaque(c.rows)
	}
	return c.opaque
}

// loadedVector returns a column's vector if it is at hand, or nil.
func (c *cursor) loadedVector(index int) *column.Vector {
	if index >= len(c.columns) {
		return nil
	}
	return c.columns[index].Vector
}

// Stats returns what is known of a column without loading it, which may be nil.
func (c *cursor) Stats(index int) *column.Stats {
	if v := c.loadedVector(index); v != nil {
		return &v.Stats
	}
	return c.source.Stats(index)
}

// Row returns the row that the cursor stands on.
func (c *cursor) Row() int { return c.row }

// Check reports whether to go on.
func (c *cursor) Check() bool {
	if sched.GiveWay(); c.err == nil && c.Canceled != nil {
		c.err = c.Canceled()
	}
	return c.err == nil
}

// Seek makes the cursor stand on a row. Now and then it checks, since each row may take much time.
func (c *cursor) Seek(row int) {
	if c.row, c.seeks = row, c.seeks+1; c.seeks%32 == 0 {
		c.Check()
	}
}

// Each stands on every row of a mask in turn. The loop may clear the row that it was given.
func (c *cursor) Each(mask column.Bitmap) iter.Seq[int] {
	return func(yield func(int) bool) {
		for row := range mask.All() {
			if c.Seek(row); c.err != nil || !yield(row) {
				return
			}
		}
	}
}

// Value implements expr.Row.
func (c *cursor) Value(input *expr.Expr) value.Value {
	return c.Column(input.Index).Value(input.Type.Kind(), c.row)
}

// Typed implements expr.Row.
func (c *cursor) Typed(read *expr.Expr) (value.Value, bool) {
	v := c.Column(read.Sole).Vector
	if v == nil || !v.Has(c.row) || (v.Misfits != nil && v.Misfits.Has(c.row)) {
		return value.Null, false
	}
	if m, ok := MeaningOf(read, &v.Stats); ok {
		return m.Value(v.Slot(c.row)), true
	}
	return value.Null, false
}
