// Package join computes joins by hashing. One input, the build side, is held in a Table. The other, the probe side, streams
// past it through a Prober for each core.
//
// The table numbers the distinct keys, and lists the rows of each together. With keys b, a, b, c:
//
//	number  0     1  2
//	key     b     a  c
//	starts  0     2  3  4
//	rows    0, 2  1  3
//
// A match is only a pair of row numbers. A column is copied when an operator above first reads it.
package join

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Table is the build side of a join. Once it is finished, it is safe for concurrent use.
type Table struct {
	// HasNull says that some row of the build side has a NULL in its key.
	HasNull bool
	// Partial says that the table holds one partition of a build side that has rows.
	Partial bool

	node    *plan.Node
	keys    group.Keys
	batches []*vector.Batch
	numbers []int32 // by row, until the table is finished
	count   int     // rows
	starts  []int32
	rows    []int32
	only    []int32 // by number plus one: its one row, or -1; nil if some key has several
	stack   *vector.Stack

	matched []atomic.Uint64 // by row, if the join yields build rows by whether they match
	pending []atomic.Int32  // by number: where its rows that have not matched start, if one match is enough
}

// NewTable returns an empty table, which must be released.
func NewTable(n *plan.Node) *Table { return &Table{node: n, keys: group.NewKeys(n.Keys[n.Build])} }

// RowBytes is about the memory that a table needs for each row, besides its columns.
const RowBytes = 40

// Add takes a batch, over which it resets a frame. If it returns a failure, the frame stands on the row that failed.
func (t *Table) Add(f *vector.Frame, b *vector.Batch) value.Value {
	f.Reset(b, b.Rows)
	t.batches, t.count = append(t.batches, b), t.count+b.Rows
	t.numbers = append(t.numbers, make([]int32, b.Rows)...)
	if len(t.node.Keys[0]) == 0 {
		return value.Null
	}
	return t.keys.Find(f, column.FullBitmap(b.Rows), t.numbers[t.count-b.Rows:])
}

// Finish must come after the last Add.
func (t *Table) Finish() {
	distinct := max(t.keys.Len(), 1)
	t.starts = make([]int32, distinct+1)
	for _, number := range t.numbers {
		t.starts[number+1]++
	}
	for number := range t.keys.Len() {
		if t.keys.HasNull(number) { // such a key equals nothing
			t.HasNull, t.starts[number+1] = true, 0
		}
	}
	unique := slices.Max(t.starts) <= 1
	for number := range distinct {
		t.starts[number+1] += t.starts[number]
	}
	t.rows = make([]int32, t.starts[distinct])
	next := slices.Clone(t.starts)
	for row, number := range t.numbers {
		if next[number] < t.starts[number+1] {
			t.rows[next[number]] = int32(row)
			next[number]++
		}
	}
	if t.numbers = nil; unique {
		t.only = next
		for number := -1; number < distinct; number++ {
			if t.only[number+1] = -1; len(t.rowsOf(int32(number))) > 0 {
				t.only[number+1] = t.rows[t.starts[number]]
			}
		}
	}
	t.stack = vector.NewStack(t.node.Inputs[t.node.Build].Carries, t.batches, int(min(t.node.Estimate, math.MaxInt32)))
	if t.yieldsBuildRows() {
		t.matched = make([]atomic.Uint64, (t.count+63)/64)
	}
	if t.node.Build == 0 && t.node.Kind >= plan.Semi {
		t.pending = make([]atomic.Int32, distinct)
	}
}

// Release lets other queries reuse the table's memory.
func (t *Table) Release() { t.keys.Release() }

// rowsOf returns the rows of a key's number, which is -1 for a key that the table lacks.
func (t *Table) rowsOf(number int32) []int32 {
	if number < 0 {
		return nil
	}
	return t.rows[t.starts[number]:t.starts[number+1]]
}

func (t *Table) yieldsBuildRows() bool {
	return t.node.Kind == plan.Full || (t.node.Build == 0 && t.node.Kind != plan.Inner)
}

// KeepsProbeRows reports whether a join yields the probe rows that match nothing.
func KeepsProbeRows(n *plan.Node) bool {
	return n.Kind == plan.Full || (n.Build == 1 && n.Kind != plan.Inner && n.Kind != plan.Semi)
}

// Empty reports whether no row can match.
func (t *Table) Empty() bool { return len(t.rows) == 0 }

func (t *Table) isMatched(row int32) bool { return t.matched[row>>6].Load()>>(row&63)&1 != 0 }

// match notes that a row has a match, and reports whether it had one before.
func (t *Table) match(row int32) (again bool) {
	return t.isMatched(row) || t.matched[row>>6].Or(1<<(row&63))>>(row&63)&1 != 0
}

// Remainder yields the build rows that the join yields once the whole probe side is done.
func (t *Table) Remainder(yield func(source vector.Source, rows int) error) error {
	var rows []int32
	for row := 0; row < t.count && t.matched != nil; row++ {
		if t.isMatched(int32(row)) == (t.node.Kind == plan.Semi) {
			rows = append(rows, int32(row))
		}
		if len(rows) == maxPairs || (row == t.count-1 && len(rows) > 0) {
			if err := yield(&pairs{table: t, count: len(rows), build: rows}, len(rows)); err != nil {
				return err
			}
			rows = rows[:0]
		}
	}
	return nil
}
