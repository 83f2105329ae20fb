// Package window computes window functions over rows that come sorted by partition and then by the window's order.
package window

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Window holds rows until their partition is complete. One goroutine uses it.
type Window struct {
	node *plan.Node
	// Each expression that the operator needs is evaluated as its row arrives, and kept in a list.
	exprs   []*expr.Expr
	lists   [][]value.Value
	keys    []int           // the lists of the partition's keys
	results [][]value.Value // by call, for the rows of complete partitions
	rows    int
	done    int // rows of complete partitions
	bytes   int64
}

// New returns a Window operator that has no rows.
func New(n *plan.Node) *Window {
	w := &Window{node: n, results: make([][]value.Value, len(n.Calls))}
	for _, e := range slices.Concat(n.Inputs[0].Carries, n.OwnExprs()) {
		if w.position(e) < 0 {
			w.exprs = append(w.exprs, e)
		}
	}
	w.lists, w.keys = make([][]value.Value, len(w.exprs)), expr.Map(n.Exprs, w.position)
	return w
}

func (w *Window) position(e *expr.Expr) int { return slices.IndexFunc(w.exprs, e.Equal) }

// Bytes is about the memory that the operator holds.
func (w *Window) Bytes() int64 { return w.bytes + int64(w.rows*len(w.results)*value.Null.Size()) }

// Complete is how many rows are ready for Take.
func (w *Window) Complete() int { return w.done }

// Add takes the rows of mask. If it returns a failure, the frame stands on the row that failed.
func (w *Window) Add(f *vector.Frame, mask column.Bitmap) value.Value {
	for range f.Each(mask) {
		for i, e := range w.exprs {
			v := e.Eval(f)
			if v.Failed() {
				return v
			}
			w.lists[i], w.bytes = append(w.lists[i], v), w.bytes+int64(v.Size())
		}
		if w.rows > w.done && !w.same(w.keys, w.rows-1, w.rows) {
			w.EndPartition(f.Check)
		}
		w.rows++
	}
	return value.Null
}

func (w *Window) same(lists []int, a, b int) bool {
	return !slices.ContainsFunc(lists, func(i int) bool { return w.lists[i][a].Compare(w.lists[i][b]) != 0 })
}

// EndPartition computes the calls for the rows since the last partition. It may stop early once goOn reports false.
func (w *Window) EndPartition(goOn func() bool) {
	p := partition{window: w, first: w.done, rows: w.rows - w.done, goOn: goOn}
	p.findPeers()
	for i := range w.node.Calls {
		w.results[i] = append(w.results[i], make([]value.Value, p.rows)...)
		p.compute(&w.node.Calls[i], w.results[i][p.first:])
	}
	w.done = w.rows
}

// Take removes the rows of complete partitions, and returns them in batches.
func (w *Window) Take() (batches []*vector.Batch) {
	const batchRows = 4096
	for first := 0; first < w.done; first += batchRows {
		b := &vector.Batch{Rows: min(batchRows, w.done-first), Inputs: w.node.Carries}
		for _, input := range b.Inputs {
			if call := w.node.Position(input.Index); call >= 0 {
				b.Columns = append(b.Columns, vector.Listed(w.results[call][first:]))
			} else {
				b.Columns = append(b.Columns, vector.Listed(w.lists[w.position(input)][first:]))
			}
		}
		batches = append(batches, b)
	}
	w.bytes = 0
	for i, list := range w.lists {
		w.lists[i] = slices.Clone(list[w.done:])
		for _, v := range w.lists[i] {
			w.bytes += int64(v.Size())
		}
	}
	clear(w.results)
	w.rows, w.done = w.rows-w.done, 0
	return batches
}
