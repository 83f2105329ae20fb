// Package group computes GROUP BY and aggregates. Each worker fills its own Groups, and they merge at the end, in memory
// or as bytes from another node.
package group

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Groups holds the groups of the rows that were added so far. One goroutine uses it.
type Groups struct {
	node       *plan.Node
	counting   bool // how many rows a group has is wanted, and not just that it has some
	dictionary dictionary
	index      *index
	rows       []int64 // by group; see countRows
	folds      []fold  // by aggregate
	// distinct has, for each aggregate with DISTINCT, the pairs of a group's keys and an argument. Its fold stays empty
	// until the parts merge.
	distinct []*index
	covered  [][]int64 // by aggregate with DISTINCT, and group: the arguments that its fold has
	batch    *batch
	cutoff   *cutoff
	tally    *tally
}

// New returns no groups, or one if the operator has no keys.
func New(p *plan.Node) *Groups {
	g := &Groups{
		node: p, cutoff: newCutoff(p), tally: newTally(p),
		distinct: make([]*index, len(p.Aggregates)), covered: make([][]int64, len(p.Aggregates)),
	}
	g.index = newIndex(p.Exprs, &g.dictionary)
	for i, a := range p.Aggregates {
		g.counting = g.counting || (a.Fold == plan.Count && !a.Distinct)
		if g.folds = append(g.folds, newFold(&p.Aggregates[i])); a.Distinct {
			g.distinct[i] = newIndex(append(slices.Clip(p.Exprs), a.Arg), &g.dictionary)
			copy(g.distinct[i].tokenizers, g.index.tokenizers)
		}
	}
	if len(p.Exprs) == 0 {
		g.index.table.find(nil)
	}
	g.grow()
	return g
}

// Len is the number of groups.
func (g *Groups) Len() int { return g.index.table.count }

// Bytes is about the memory that the groups hold.
func (g *Groups) Bytes() int64 {
	bytes := g.dictionary.bytes() + g.index.bytes() + int64(8*cap(g.rows))
	for i, f := range g.folds {
		if bytes += f.bytes(); g.distinct[i] != nil {
			bytes += g.distinct[i].bytes() + int64(8*cap(g.covered[i]))
		}
	}
	return bytes
}

func (g *Groups) grow() {
	if len(g.rows) < g.Len() {
		int64s.extend(&g.rows, g.Len())
		for i, f := range g.folds {
			if f.grow(g.Len()); g.distinct[i] != nil {
				int64s.extend(&g.covered[i], g.Len())
			}
		}
	}
}

// AddBatch adds the rows of mask, which is not empty. If it returns a failure, the frame stands on the row that failed.
func (g *Groups) AddBatch(f *vector.Frame, mask column.Bitmap) value.Value {
	if mask = g.tally.thin(f, g.cutoff.narrow(f, mask)); mask.Empty() {
		return value.Null
	}
	if g.batch == nil {
		g.batch = batches.Get().(*batch)
	}
	b, known := g.batch, g.Len()
	b.Frame, b.mask, b.count, b.few, b.sized = f, mask, mask.Count(), 0, false
	if len(g.node.Exprs) > 0 {
		int32s.extend(&b.groups, f.Rows())
		if failure := g.index.findAll(f, mask, b.groups); failure.Failed() || f.Err() != nil {
			return failure
		}
		g.cutoff.note(g.index, known)
		if g.grow(); g.Len() <= fewGroups {
			b.few = g.Len()
		}
		b.scattered = g.Len() > cachedGroups && g.index.table.slots != nil
	}
	for i, a := range g.node.Aggregates {
		if i%16 == 15 && !f.Check() {
			break
		}
		if a.Distinct {
			if failure := g.distinct[i].addAll(f, mask); failure.Failed() {
				return failure
			}
			continue
		}
		for row := range f.Each(g.folds[i].addBatch(b)) {
			v := a.Argument(f)
			if v.Failed() {
				return v
			}
			g.folds[i].add(b.groupOf(row), v)
		}
	}
	g.countRows(b, known)
	return value.Null
}

// countRows counts the rows of a batch, before which there were so many groups. If the plan needs to know only that a
// group has more rows than NULLs, and there has been no NULL, it is enough to count one row for each new group.
func (g *Groups) countRows(b *batch, known int) {
	if g.counting || b.groups == nil || slices.ContainsFunc(g.folds, hasNulls) {
		b.countRows(g.rows)
		g.tally.addOthers(b, g.rows)
		return
	}
	for group := known; group < len(g.rows); group++ {
		g.rows[group] = 1
	}
}

// Release lets other queries reuse the memory. Nothing may use the groups afterwards.
func (g *Groups) Release() {
	g.dictionary.release()
	g.index.release()
	int64s.release(&g.rows)
	for i, f := range g.folds {
		if f.release(); g.distinct[i] != nil {
			g.distinct[i].release()
			int64s.release(&g.covered[i])
		}
	}
	if g.batch != nil {
		g.batch.release()
	}
}
