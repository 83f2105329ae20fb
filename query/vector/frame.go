// Package vector evaluates expressions over a batch of rows at once, on their encoded columns.
//
// It computes only what it can prove to be plain integer work. Every other row, such as a misfit or one that might
// overflow, is called odd and goes through expr.Expr.Eval, so this package never decides what an operator means.
package vector

import "github.com/tartandb/tartan/query/expr"

// Frame evaluates expressions over one batch after another. One goroutine uses it, and its zero value is ready for Reset.
// Its own methods walk an expression and choose how to compute it: the cursor supplies the columns and the odd rows, and the
// calculator does the integer work.
type Frame struct {
	cursor
	calculator
	tables   map[*expr.Expr]*table
	calls    map[*expr.Expr]*callTable
	integers slab[int64] // the memory of what is computed for all the batch's rows at once
}

// NewFrame returns a frame whose Canceled is set.
func NewFrame(canceled func() error) Frame { return Frame{cursor: cursor{Canceled: canceled}} }

// Reset moves to the next batch.
func (f *Frame) Reset(source Source, rows int) {
	f.setSource(source, rows)
	f.resetSets(rows)
	f.integers = f.integers[:0]
}
