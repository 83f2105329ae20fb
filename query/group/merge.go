package group

import (
	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/query/plan"
)

// Parts is the groups of all of a run's workers.
//
// They merge where they lie. A group that an earlier part has too is added to that one and marked as a repeat, and any
// other stays where it is. So no table changes, and as each group has one counterpart, all cores can share the work.
type Parts []*Groups

// Spread does jobs 0 to count-1, perhaps at once, and waits for them.
type Spread func(count int, job func(i int)) error

// span is the numbers from first up to but not including end. It starts at a word of a bitmap.
type span struct{ first, end int }

const maxSpan = 1024

// spans cuts some numbers finely enough for cores to share even a few hundred.
func spans(count, most int) (all []span) {
	size := min(most, (count/16+64)&^63)
	for first := 0; first < count; first += size {
		all = append(all, span{first, min(first+size, count)})
	}
	return all
}

// Merge leaves each group, and each distinct argument of one, in a single part. With finish it prepares for Results, and
// otherwise for Records. No row may be added afterwards.
func (p Parts) Merge(spread Spread, finish bool) error {
	for i, a := range p[0].node.Aggregates {
		if !a.Distinct {
			continue
		}
		if err := p.markRepeats(spread, func(g *Groups) *index { return g.distinct[i] }, nil); err != nil {
			return err
		}
		if finish {
			if err := spread(len(p), func(part int) { p[part].foldDistinct(i) }); err != nil {
				return err
			}
		}
	}
	for later, from := range p {
		for _, into := range p[:later] {
			into.reserve(from)
		}
	}
	return p.markRepeats(spread, func(g *Groups) *index { return g.index }, (*Groups).absorb)
}

// markRepeats looks for the tuples of one index of each part in the earlier parts. It gives absorb, unless that is nil,
// the numbers that they have in both.
func (p Parts) markRepeats(spread Spread, indexOf func(*Groups) *index, absorb func(into, other *Groups, m *matcher)) error {
	for later := 1; later < len(p); later++ {
		x := indexOf(p[later])
		x.repeats = column.NewBitmap(x.table.count)
		jobs := spans(x.table.count, maxSpan)
		err := spread(len(jobs), func(i int) {
			m := newMatcher(x, jobs[i])
			defer m.release()
			for _, into := range p[:later] {
				if m.match(indexOf(into)) && absorb != nil {
					absorb(into, p[later], m)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reserve makes the arrays of both so long that absorb need not.
func (g *Groups) reserve(other *Groups) {
	for i, f := range g.folds {
		f.reserve(other.folds[i])
	}
}

func (g *Groups) absorb(other *Groups, m *matcher) {
	m.add(g.rows, other.rows)
	for i, f := range g.folds {
		f.absorb(other.folds[i], m)
		m.add(g.covered[i], other.covered[i])
	}
}

// foldDistinct gives the fold of an aggregate each distinct argument that no earlier part has.
func (g *Groups) foldDistinct(aggregate int) {
	pairs, keys := g.distinct[aggregate], len(g.node.Exprs)
	counting := g.node.Aggregates[aggregate].Fold == plan.Count
	if counting && keys == 0 {
		g.covered[aggregate][0] += int64(pairs.table.count - pairs.repeats.Count())
		if null := pairs.table.lookUp([]int64{nullToken}); null >= 0 && !pairs.isRepeat(int(null)) {
			g.covered[aggregate][0]--
		}
		return
	}
	for _, some := range spans(pairs.table.count, maxSpan) {
		sched.GiveWay()
		m := newMatcher(pairs, some)
		groups := m.groupsIn(g.index)
		g.grow()
		for i, argument := range m.column(keys) {
			if argument == nullToken {
				continue
			}
			if g.covered[aggregate][groups[i]]++; !counting {
				g.folds[aggregate].add(groups[i], g.dictionary.valueOf(pairs.keys[keys].Type, argument))
			}
		}
		m.release()
	}
}
