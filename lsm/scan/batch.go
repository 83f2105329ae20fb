package scan

import (
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
)

// Batch is some rows, as a vector for each column. It is valid while the yield that was given it runs. The vectors and
// their strings stay valid for ever.
type Batch struct {
	Rows int
	// Live marks the rows that count; the others hold anything. It is never empty, and the caller may change it: if it
	// clears those that it has no use for, Scan.Close can tell a look-up.
	Live column.Bitmap

	reader  *reader
	source  source
	vectors []*column.Vector // for each column, and then the keys
	settled []int
}

// source makes a batch's vectors.
type source interface {
	vector(col int) (*column.Vector, error)
	keys() (*column.Vector, error)
	stats(col int) *column.Stats
}

func (r *reader) newBatch(rows int, live column.Bitmap, from source) *Batch {
	return &Batch{Rows: rows, Live: live, reader: r, source: from, vectors: make([]*column.Vector, len(r.request.Columns)+1)}
}

// Vector returns a column of the request, reading it on first use.
func (b *Batch) Vector(col int) (_ *column.Vector, err error) {
	if b.vectors[col] == nil {
		b.vectors[col], err = b.source.vector(col)
	}
	return b.vectors[col], b.reader.failed(err)
}

// Keys returns the row keys as a Plain vector, reading them on first use.
func (b *Batch) Keys() (_ *column.Vector, err error) {
	last := len(b.vectors) - 1
	if b.vectors[last] == nil {
		b.vectors[last], err = b.source.keys()
	}
	return b.vectors[last], b.reader.failed(err)
}

// Stats describes a column in all the batch's rows, live or not, without reading it. It is nil if that is not known.
func (b *Batch) Stats(col int) *column.Stats { return b.source.stats(col) }

// Settled reports whether every live row is known to pass one of the request's conditions.
func (b *Batch) Settled(condition int) bool { return slices.Contains(b.settled, condition) }

// narrow applies to Live the conditions on the columns that accept chooses.
func (b *Batch) narrow(accept func(col int) bool) error {
	for i, condition := range b.reader.request.Conditions {
		if condition.Narrow == nil || !accept(condition.Column) || b.Settled(i) || b.Live.Empty() {
			continue
		}
		v, err := b.Vector(condition.Column)
		if err != nil {
			return err
		}
		if condition.Narrow(v, b.Live) {
			b.settled = append(b.settled, i)
		}
	}
	return nil
}

func everyColumn(int) bool { return true }

var builders = sync.Pool{New: func() any { return new(column.Builder) }}

// sparseValues gathers a column's values in ascending order of row.
type sparseValues struct {
	rows   []int32
	values []string
}

func (s *sparseValues) add(row int, value string) {
	s.rows, s.values = append(s.rows, int32(row)), append(s.values, value)
}

func (s *sparseValues) build(rows int) *column.Vector {
	builder := builders.Get().(*column.Builder)
	defer builders.Put(builder)
	for i, row := range s.rows {
		builder.Add(int(row), s.values[i])
	}
	return builder.Build(rows)
}
