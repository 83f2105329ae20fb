// Package group computes GROUP BY and aggregates. Each worker fills its own Groups, and they merge at the end, in memory
// or as bytes from another node.
package group

import (
	"iter"
	"slices"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/sstable/column"
)

// Groups holds the groups of the rows that were added so far. One goroutine uses it.
type Groups struct {
	plan       *plan.Plan
	dictionary dictionary
	index      *index
	rows       []int64 // by group
	folds      []fold  // by aggregate
	// distinct has, for each aggregate with DISTINCT, the pairs of a group's keys and an argument. Its fold stays empty
	// until Finish.
	distinct []*index
	covered  [][]int64 // by aggregate and group: the rows that a result covers
	batch    *batch
}

// New returns no groups, or one if the plan has no GROUP BY.
func New(p *plan.Plan) *Groups {
	g := &Groups{plan: p, distinct: make([]*index, len(p.Aggregates))}
	g.index = newIndex(p.GroupBy, &g.dictionary)
	for i, a := range p.Aggregates {
		if g.folds = append(g.folds, newFold(a, g.folds)); a.Distinct {
			g.distinct[i] = newIndex(append(slices.Clip(p.GroupBy), a.Arg), &g.dictionary)
		}
	}
	if len(p.GroupBy) == 0 {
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
			bytes += g.distinct[i].bytes()
		}
	}
	return bytes
}

func (g *Groups) grow() {
	if len(g.rows) < g.Len() {
		g.rows = extended(g.rows, g.Len())
		for _, f := range g.folds {
			f.grow(g.Len())
		}
	}
}

// AddRow adds one row, or returns a failure.
func (g *Groups) AddRow(row plan.Row) value.Value {
	group, failure := g.index.find(row)
	if failure.Failed() {
		return failure
	}
	g.grow()
	g.rows[group]++
	for i, a := range g.plan.Aggregates {
		var v value.Value
		if a.Distinct {
			_, v = g.distinct[i].find(row)
		} else if v = a.Arg.Eval(row); !v.Failed() {
			g.folds[i].add(group, v)
		}
		if v.Failed() {
			return v
		}
	}
	return value.Null
}

// AddBatch adds the rows of mask, which is not empty. If it returns a failure, the frame stands on the row that failed.
func (g *Groups) AddBatch(f *vector.Frame, mask column.Bitmap) value.Value {
	if g.batch == nil {
		g.batch = new(batch)
	}
	b := g.batch
	b.Frame, b.mask, b.whole, b.few = f, mask, mask.Count() == f.Rows(), 0
	if len(g.plan.GroupBy) > 0 {
		b.groups = extended(b.groups, f.Rows())
		if failure := g.index.findAll(f, mask, b.groups); failure.Failed() || f.Err() != nil {
			return failure
		}
		if g.grow(); g.Len() <= fewGroups {
			b.few = g.Len()
		}
	}
	if len(g.folds) > 0 {
		b.countRows(g.rows)
	}
	for i, a := range g.plan.Aggregates {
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
			v := a.Arg.Eval(f)
			if v.Failed() {
				return v
			}
			g.folds[i].add(b.groupOf(row), v)
		}
	}
	return value.Null
}

// Merge adds the groups of another worker, which must not be used again.
func (g *Groups) Merge(other *Groups) {
	g.index.absorb(other.index, func(first int, groups []int32) {
		g.grow()
		for i, group := range groups {
			g.rows[group] += other.rows[first+i]
		}
		for i, f := range g.folds {
			f.absorb(other.folds[i], first, groups)
		}
	})
	for i, pairs := range g.distinct {
		if pairs != nil {
			pairs.absorb(other.distinct[i], func(int, []int32) {})
		}
	}
}

// Finish must come after the last row or merge, and before Results.
func (g *Groups) Finish() {
	g.covered = make([][]int64, len(g.folds))
	for i, pairs := range g.distinct {
		if g.covered[i] = g.rows; pairs != nil {
			g.covered[i] = g.foldDistinct(pairs, g.plan.Aggregates[i].Fold, g.folds[i])
		}
	}
}

// Results yields a range of the groups, each as a row whose inputs are its keys and then its aggregates. Several
// goroutines may call it at once.
func (g *Groups) Results(from, to int) iter.Seq[plan.Row] {
	return func(yield func(plan.Row) bool) {
		for row := (&result{Groups: g, group: int32(from)}); int(row.group) < to && yield(row); row.group++ {
		}
	}
}

// foldDistinct gives a fold each distinct argument once, and returns how many each group had.
func (g *Groups) foldDistinct(pairs *index, kind plan.Fold, f fold) []int64 {
	counts, keys := make([]int64, g.Len()), len(g.plan.GroupBy)
	for number := range pairs.table.count {
		pair, group := pairs.table.tuple(number), int32(0)
		if keys > 0 {
			group = g.index.table.lookUp(pair[:keys])
		}
		if pair[keys] == nullToken || group < 0 {
			continue
		}
		if counts[group]++; kind != plan.Count {
			f.add(group, g.dictionary.valueOf(pair[keys]))
		}
	}
	return counts
}

// result is a group as a plan.Row.
type result struct {
	*Groups
	group int32
}

func (r *result) Input(input int) value.Value {
	keys := len(r.plan.GroupBy)
	if input < keys {
		return r.dictionary.valueOf(r.index.table.tuples[int(r.group)*keys+input])
	}
	return r.folds[input-keys].result(r.group, r.covered[input-keys][r.group])
}

func (r *result) Number(input int) (value.Value, bool) {
	if keys := len(r.plan.GroupBy); input < keys {
		if tag, payload := untoken(r.index.table.tuples[int(r.group)*keys+input]); tag >= tagDigits {
			return value.Decimal(payload, tag-tagDigits), true
		}
	}
	return value.Null, false
}
