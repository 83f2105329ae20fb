package group

import (
	"math"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
	"github.com/tartandb/tartan/sstable/column"
)

// extreme is a minimum, or a maximum if its key descends.
type extreme struct {
	key     plan.SortKey
	groups  int
	best    []value.Value // as long as it has had to be
	held    int64         // bytes in best
	leaders []leader      // by group, during one batch
}

// leader is the best row so far of a batch.
type leader struct {
	lead uint64 // how far its rank is ahead of one worse than any; zero if there is no row yet
	row  int
}

func (x *extreme) grow(groups int) { x.groups = groups }

func (x *extreme) bytes() int64 {
	return x.held + int64(cap(x.best)*value.Null.Size()+16*cap(x.leaders))
}

func (x *extreme) add(group int32, v value.Value) {
	x.best = extended(x.best, x.groups)
	best := &x.best[group]
	if v.IsNull() || v == *best {
		return
	}
	if best.IsNull() || (x.key.Order.Total(v, *best) > 0) == x.key.Descending {
		x.held += int64(v.Size() - best.Size())
		*best = v.Clone()
	}
}

func (x *extreme) merge(group int32, result value.Value, _ int64) { x.add(group, result) }

func (x *extreme) result(group int32, _ int64) value.Value {
	if int(group) < len(x.best) {
		return x.best[group]
	}
	return value.Null
}

func (x *extreme) absorb(other fold, first int, groups []int32) {
	for i, best := range part(other.(*extreme).best, first, len(groups)) {
		x.add(groups[i], best)
	}
}

// addBatch adds nothing itself, but leaves few rows to be added: the best that it can rank in each group.
func (x *extreme) addBatch(b *batch) column.Bitmap {
	if b.groups == nil && x.outranks(b) {
		return nil
	}
	s := b.Ranks(x.key.Expr, b.mask)
	plain, _, odd := b.Split(&s, b.mask)
	contenders := b.NewSet()
	contenders.Or(odd)
	if b.groups == nil && s.Slots != nil {
		if row, found := x.findBound(s.Slots, b.Clone(plain)); found {
			contenders.Set(row)
			return contenders
		}
	}
	if s.Magnitude() == math.MaxInt64 {
		return b.mask
	}
	for _, group := range x.race(b, &s, plain) {
		contenders.Set(x.leaders[group].row)
		x.leaders[group] = leader{}
	}
	return contenders
}

// race finds the leaders among some rows, and returns the groups that have one.
func (x *extreme) race(b *batch, ranks *vector.Series, rows column.Bitmap) (touched []int32) {
	x.leaders = extended(x.leaders, x.groups)
	worst, sign := ranks.High+1, int64(-1)
	if x.key.Descending {
		worst, sign = ranks.Low-1, 1
	}
	for w := range b.Windows(rows) {
		values, groups := ranks.Values(w), b.picked[:w.Len] // which stay zero if there is no GROUP BY
		if w.Plug(values, worst); b.groups != nil {
			groups = b.groupsOf(w)
		}
		for entry := 0; ; entry++ {
			if entry += trailing(x.leaders, groups[entry:], values[entry:], worst, sign); entry == len(values) {
				break
			}
			l := &x.leaders[groups[entry]]
			if l.lead == 0 {
				touched = append(touched, groups[entry])
			}
			*l = leader{uint64((values[entry] - worst) * sign), w.Row(entry)}
		}
	}
	return touched
}

// trailing returns how many ranks come before the first that is ahead of its group's leader.
//
//go:noinline
func trailing(leaders []leader, groups []int32, ranks []int64, worst, sign int64) int {
	for i, group := range groups[:len(ranks)] {
		if uint64((ranks[i]-worst)*sign) > leaders[group].lead {
			return i
		}
	}
	return len(ranks)
}

// outranks reports whether statistics show that no row of the batch reaches the best so far.
func (x *extreme) outranks(b *batch) bool {
	if x.key.Expr.Sole < 0 || b.Stats(x.key.Expr.Sole) == nil {
		return false
	}
	reaches := plan.Reaches([]plan.SortKey{x.key}, []value.Value{x.result(0, 0)})
	return reaches != nil && !vector.MayMatch(reaches, b.Stats(x.key.Expr.Sole))
}

// findBound looks for a row that holds the vector's own minimum or maximum. It narrows rows.
func (x *extreme) findBound(v *column.Vector, rows column.Bitmap) (row int, found bool) {
	bound := v.Min
	if x.key.Descending {
		bound = v.Max
	}
	v.KeepRange(rows, bound, bound)
	for row := range rows.All() {
		return row, true
	}
	return 0, false
}
