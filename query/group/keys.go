package group

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Keys numbers the distinct values of some expressions from zero. It is the hash table of a join.
type Keys struct{ index *index }

// NewKeys returns a table to which Find adds the values that it lacks.
func NewKeys(keys []*expr.Expr) Keys { return Keys{newIndex(keys, &dictionary{})} }

// Prober returns a view of a finished table in which Find looks for other expressions, of the same types, and adds nothing.
// Each goroutine needs its own.
func (k Keys) Prober(keys []*expr.Expr) Keys {
	x := newIndex(keys, k.index.dictionary)
	x.table, x.probing, x.finder = k.index.table, true, (*dictionary).lookUp
	return Keys{x}
}

// Find puts the number of each row of mask in numbers, by row, or -1 if a prober finds none. If it returns a failure, the
// frame stands on the row that failed.
func (k Keys) Find(f *vector.Frame, mask column.Bitmap, numbers []int32) value.Value {
	return k.index.findAll(f, mask, numbers)
}

// Len returns how many distinct values there are.
func (k Keys) Len() int { return k.index.table.count }

// HasNull reports whether part of a value is NULL.
func (k Keys) HasNull(number int) bool {
	return slices.Contains(k.index.table.tuple(number), nullToken)
}

// Value returns one part of a value.
func (k Keys) Value(number, key int) value.Value {
	return k.index.dictionary.valueOf(k.index.keys[key].Type, k.index.table.tuple(number)[key])
}

// Bytes is about the memory that the table holds.
func (k Keys) Bytes() int64 { return k.index.bytes() + k.index.dictionary.bytes() }

// Release lets other queries reuse the memory. Nothing may use this table, or a prober of it, afterwards.
func (k Keys) Release() {
	if k.index.release(); !k.index.probing {
		k.index.dictionary.release()
	}
}
