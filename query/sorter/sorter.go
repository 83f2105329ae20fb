// Package sorter computes ORDER BY. Rows that fit in memory stay in their columns, and only their numbers are sorted. For
// a top N, and on disk, each row becomes a record, whose key orders as the row does and whose value is its columns.
package sorter

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// RowBytes is about the memory that Order needs for each row, besides its columns.
const RowBytes = 40

// Order returns the rows of a stack, which has the keys, in order. Spread does jobs, perhaps at once, and waits for them.
func Order(stack *vector.Stack, keys []expr.SortKey, spread func(count int, job func(i int)) error) ([]int32, error) {
	return radixSort(stack.Rows, expr.Map(keys, func(k expr.SortKey) radixKey {
		return radixKey{
			digits: sync.OnceValue(func() *digits { return digitsOf(&k, stack.Of(k.Expr), stack.Rows) }),
			costly: k.Expr.Type.Kind() == value.KindText,
		}
	}), spread)
}

func digitsOf(k *expr.SortKey, c vector.Column, rows int) *digits {
	kind, v := k.Expr.Type.Kind(), c.Vector
	switch {
	case c.Ranked(kind) && uint64(v.Max-v.Min) < math.MaxUint64-1:
		return ranked(k, c, rows)
	case kind == value.KindText && v != nil && v.Plain != nil && v.Present == nil && !k.Descending:
		return &digits{text: v.Plain.At}
	}
	var encoded []byte
	ends := make([]int, rows+1)
	for row := range rows {
		encoded = k.Append(encoded, c.Value(kind, row))
		ends[row+1] = len(encoded)
	}
	return &digits{text: func(row int) string { return codec.String(encoded[ends[row]:ends[row+1]]) }}
}

// ranked numbers the slots from one, which leaves a rank for NULL at each end.
func ranked(k *expr.SortKey, c vector.Column, rows int) *digits {
	v := c.Vector
	last := uint64(v.Max-v.Min) + 2
	d := &digits{ranks: make([]uint64, rows), width: bits.Len64(last)}
	for row, slot := range v.AllSlots() {
		if d.ranks[row] = uint64(slot-v.Min) + 1; k.Descending {
			d.ranks[row] = last - d.ranks[row]
		}
	}
	if k.NullsFirst {
		last = 0
	}
	for row := 0; row < rows && v.Present != nil; row++ {
		if !v.Has(row) {
			d.ranks[row] = last
		}
	}
	return d
}

// Encode yields the key and the value of a record for each row of a batch, which holds a Sort's keys and columns. Each is
// valid until the next.
func Encode(n *plan.Node, b *vector.Batch) iter.Seq2[[]byte, []byte] {
	columnOf := func(e *expr.Expr) vector.Column { return b.Columns[slices.IndexFunc(b.Inputs, e.Equal)] }
	keys, carried := expr.Map(expr.Exprs(n.Order), columnOf), expr.Map(n.Carries, columnOf)
	return func(yield func(key, columns []byte) bool) {
		var key, columns []byte
		for row := range b.Rows {
			key, columns = key[:0], columns[:0]
			for i, c := range keys {
				key = n.Order[i].Append(key, c.Value(n.Order[i].Expr.Type.Kind(), row))
			}
			for i, c := range carried {
				columns = c.Append(columns, n.Carries[i].Type.Kind(), row)
			}
			if !yield(key, columns) {
				return
			}
		}
	}
}

// Decode returns the rows of a Sort that some records' values hold.
func Decode(n *plan.Node, rows []string) *vector.Batch {
	width := len(n.Carries)
	values := make([]value.Value, len(rows)*width)
	for i, row := range rows {
		r := codec.NewReader(row)
		for range leading(n) {
			value.Read(r)
		}
		for c := range width {
			values[c*len(rows)+i] = value.Read(r)
		}
	}
	b := &vector.Batch{Rows: len(rows), Inputs: n.Carries, Columns: make([]vector.Column, width)}
	for c := range b.Columns {
		b.Columns[c] = vector.Listed(values[c*len(rows):][:len(rows)])
	}
	return b
}
