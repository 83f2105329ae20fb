package group

import (
	"slices"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// extreme is a minimum, or a maximum if its key descends. A group's result is the best of its value and its leads.
type extreme struct {
	key    plan.SortKey
	groups int
	best   []value.Value // as long as it has had to be
	held   atomic.Int64  // bytes in best
	races  []*race
	heat   []int64 // the leads of a race that lasts for one batch; all zero between them
}

// race ranks the rows of batches whose integers mean the same, without making values of them.
type race struct {
	meaning string
	slots   *column.Vector // prints the ranks; nil if they are numbers
	scale   int
	sign    int64
	leads   []int64 // by group: its best rank, times sign, plus headStart; zero if it has none
}

const (
	headStart = 1 << 62
	maxRaces  = 4
)

// leader returns the value of a group's lead.
func (r *race) leader(group int32) value.Value {
	if int(group) >= len(r.leads) || r.leads[group] == 0 {
		return value.Null
	}
	rank := (r.leads[group] - headStart) * r.sign
	if r.slots == nil {
		return value.Decimal(rank, r.scale)
	}
	return value.Text(vector.SlotText(r.slots, rank))
}

func (x *extreme) grow(groups int) { x.groups = groups }

func (x *extreme) bytes() int64 {
	bytes := cap(x.best)*value.Null.Size() + 8*cap(x.heat)
	for _, r := range x.races {
		if bytes += 8 * cap(r.leads); r.slots != nil {
			bytes += r.slots.Size()
		}
	}
	return x.held.Load() + int64(bytes)
}

func (x *extreme) release() {
	for _, r := range x.races {
		int64s.release(&r.leads)
	}
}

func (x *extreme) beats(v, best value.Value) bool {
	return !v.IsNull() && v != best && (best.IsNull() || (x.key.Order.Total(v, best) > 0) == x.key.Descending)
}

func (x *extreme) add(group int32, v value.Value) {
	extend(&x.best, x.groups)
	if best := &x.best[group]; x.beats(v, *best) {
		x.held.Add(int64(v.Size() - best.Size()))
		*best = v.Clone()
	}
}

func (x *extreme) merge(group int32, result value.Value, _ int64) { x.add(group, result) }

func (x *extreme) result(group int32, _ int64) (best value.Value) {
	if int(group) < len(x.best) {
		best = x.best[group]
	}
	for _, r := range x.races {
		if leader := r.leader(group); x.beats(leader, best) {
			best = leader
		}
	}
	return best
}

func (*extreme) coefficients([]int64, column.Bitmap, int, []int64) (scale int, ok bool) {
	return 0, false
}

// join returns the lasting race that ranks as like does, with a lead for every group. It is nil if there can be none.
func (x *extreme) join(like *race) *race {
	at := slices.IndexFunc(x.races, func(r *race) bool { return r.meaning == like.meaning })
	if at < 0 {
		if like.meaning == "" || len(x.races) == maxRaces {
			return nil
		}
		at, x.races = len(x.races), append(x.races, &race{meaning: like.meaning, slots: like.slots, scale: like.scale, sign: like.sign})
	}
	int64s.extend(&x.races[at].leads, x.groups)
	return x.races[at]
}

func (x *extreme) reserve(other fold) {
	from := other.(*extreme)
	for _, r := range from.races {
		if from.join(r); x.join(r) == nil {
			extend(&x.best, x.groups)
		}
	}
	if from.best != nil {
		extend(&from.best, from.groups)
		extend(&x.best, x.groups)
	}
}

func (x *extreme) absorb(other fold, m *matcher) {
	from := other.(*extreme)
	for _, theirs := range from.races {
		if own := x.join(theirs); own != nil {
			raise(own.leads, m.to, m.gather(theirs.leads), 1, 0)
			continue
		}
		for i, group := range m.from {
			x.add(m.to[i], theirs.leader(group))
		}
	}
	for i := 0; i < len(m.from) && from.best != nil; i++ {
		x.add(m.to[i], from.best[m.from[i]])
	}
}

func (x *extreme) addBatch(b *batch) column.Bitmap {
	if b.groups == nil && x.outranks(b) {
		return nil
	}
	s := b.Ranks(x.key.Expr, b.mask)
	plain, _, odd := b.Split(&s, b.mask)
	switch {
	case s.Magnitude() >= headStart:
		return b.mask
	case plain.Empty():
		return x.contenders(b, odd)
	case b.groups == nil && s.Slots != nil:
		if row, found := x.findBound(s.Slots, b.Clone(plain)); found {
			rows := b.NewSet()
			rows.Or(odd)
			rows.Set(row)
			return rows
		}
	}
	x.addRanks(b, &s, plain)
	return odd
}

func (x *extreme) addRanks(b *batch, ranks *vector.Series, rows column.Bitmap) {
	if x.key.Expr.Type == plan.Number {
		ranks.Slots = nil
	}
	heat := race{meaning: meaning(ranks), slots: ranks.Slots, scale: ranks.Scale, sign: -1}
	if x.key.Descending {
		heat.sign = 1
	}
	if lasting := x.join(&heat); lasting != nil {
		lasting.run(b, ranks, rows)
		return
	}
	extend(&x.heat, x.groups)
	heat.leads = x.heat
	heat.run(b, ranks, rows)
	for row := range rows.All() {
		if group := b.groupOf(row); x.heat[group] != 0 {
			x.add(group, heat.leader(group))
			x.heat[group] = 0
		}
	}
}

func (r *race) run(b *batch, ranks *vector.Series, rows column.Bitmap) {
	for w := range b.Windows(rows) {
		values := ranks.Values(w)
		switch w.Plug(values, -headStart*r.sign); {
		case b.groups != nil:
			raise(r.leads, b.groupsOf(w), values, r.sign, headStart)
		case r.sign > 0:
			r.leads[0] = max(r.leads[0], headStart+slices.Max(values))
		default:
			r.leads[0] = max(r.leads[0], headStart-slices.Min(values))
		}
	}
}

// contenders narrows rows that have no rank, and may be nil, to those whose text may beat their group's value.
func (x *extreme) contenders(b *batch, rows column.Bitmap) column.Bitmap {
	texts := b.Texts(x.key.Expr, rows)
	if texts == nil {
		return rows
	}
	extend(&x.best, x.groups)
	for row := range rows.All() {
		text, best := texts.Plain.At(row), x.best[b.groupOf(row)]
		if !best.IsNull() && (text > best.String()) != x.key.Descending && !value.IsNumber(text) && !value.IsNumber(best.String()) {
			rows.Clear(row)
		}
	}
	return rows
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
