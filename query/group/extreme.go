package group

import (
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// extreme is a minimum or a maximum. Where a batch has integers that rank as its values do, it compares only those, and
// keeps the best in a ranking. A group's result is the best of its value and what the rankings hold for it.
type extreme struct {
	*plan.Aggregation
	groups   int
	best     []value.Value // as long as it has had to be
	held     atomic.Int64  // bytes in best
	rankings []*ranking
	scratch  []int64 // the ranks of a ranking that lasts for one batch; all zero between them
}

// ranking holds the best rank of each group over batches whose ranks mean the same.
type ranking struct {
	meaning meaning
	slots   *column.Vector // prints the ranks; nil if they are numbers
	flip    int64          // the bits that make a better rank a greater unsigned integer
	ranks   []int64        // by group, flipped; zero if it has none
}

const maxRankings = 4

// value returns what a group's rank stands for.
func (r *ranking) value(group int32) value.Value {
	switch {
	case int(group) >= len(r.ranks) || r.ranks[group] == 0:
		return value.Null
	case r.slots == nil:
		return value.Number(r.ranks[group]^r.flip, r.meaning.scale)
	}
	return value.String(vector.SlotText(r.slots, r.ranks[group]^r.flip))
}

func (x *extreme) grow(groups int) { x.groups = groups }
func (*extreme) nullCount() *count { return nil }

func (x *extreme) bytes() int64 {
	bytes := cap(x.best)*value.Null.Size() + 8*cap(x.scratch)
	for _, r := range x.rankings {
		if bytes += 8 * cap(r.ranks); r.slots != nil {
			bytes += r.slots.Size()
		}
	}
	return x.held.Load() + int64(bytes)
}

func (x *extreme) release() {
	for _, r := range x.rankings {
		int64s.release(&r.ranks)
	}
}

func (x *extreme) add(group int32, v value.Value) {
	extend(&x.best, x.groups)
	if best := &x.best[group]; x.Prefers(v, *best) {
		x.held.Add(int64(v.Size() - best.Size()))
		*best = v.Clone()
	}
}

func (x *extreme) merge(group int32, partial value.Value, _ int64) { x.add(group, partial) }
func (x *extreme) partial(group int32, rows int64) value.Value     { return x.result(group, rows) }

func (x *extreme) result(group int32, _ int64) (best value.Value) {
	if int(group) < len(x.best) {
		best = x.best[group]
	}
	for _, r := range x.rankings {
		if v := r.value(group); x.Prefers(v, best) {
			best = v
		}
	}
	return best
}

func (x *extreme) coefficients(dst []int64, known column.Bitmap, first int, _ []int64) (scale int, ok bool) {
	if x.best != nil || len(x.rankings) != 1 || x.rankings[0].slots != nil {
		return 0, false
	}
	r := x.rankings[0]
	clear(dst[copy(dst, part(r.ranks, first, len(dst))):])
	for i, rank := range dst {
		if rank == 0 {
			known.Clear(i)
		} else {
			dst[i] ^= r.flip
		}
	}
	return r.meaning.scale, true
}

// lasting returns the ranking that ranks as like does, with room for every group. It is nil if there can be none.
func (x *extreme) lasting(like *ranking) *ranking {
	at := slices.IndexFunc(x.rankings, func(r *ranking) bool { return r.meaning == like.meaning })
	if at < 0 {
		if len(x.rankings) == maxRankings {
			return nil
		}
		at, x.rankings = len(x.rankings), append(x.rankings, &ranking{meaning: like.meaning, slots: like.slots, flip: like.flip})
	}
	int64s.extend(&x.rankings[at].ranks, x.groups)
	return x.rankings[at]
}

func (x *extreme) reserve(other fold) {
	from := other.(*extreme)
	for _, r := range from.rankings {
		if from.lasting(r); x.lasting(r) == nil {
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
	for _, theirs := range from.rankings {
		if own := x.lasting(theirs); own != nil {
			raise(own.ranks, m.to, m.gather(theirs.ranks), 0)
			continue
		}
		for i, group := range m.from {
			x.add(m.to[i], theirs.value(group))
		}
	}
	for i := 0; i < len(m.from) && from.best != nil; i++ {
		x.add(m.to[i], from.best[m.from[i]])
	}
}

// ranks returns integers that rank as the fold does, and from which its argument can be had again.
func (x *extreme) ranks(b *batch) vector.Series {
	switch {
	case x.Fold == plan.Spelling:
		return b.Slots(x.Arg, b.mask)
	case x.Meaning == nil:
		s := b.Ranks(x.Arg, b.mask)
		if x.Arg.Type.Kind() == value.KindNumber {
			s.Slots = nil
		}
		return s
	case x.Arg.Op == expr.Input:
		if _, ordered := vector.MeaningOf(x.Meaning, &b.Vector(x.Arg.Index).Stats); ordered {
			return b.Slots(x.Arg, b.mask)
		}
	}
	return vector.Series{Odd: b.mask}
}

func (x *extreme) addBatch(b *batch) column.Bitmap {
	if b.groups == nil && x.outranks(b) {
		return nil
	}
	s := x.ranks(b)
	plain, _, odd := b.Split(&s, b.mask)
	switch {
	case s.Low == math.MinInt64 || s.High == math.MaxInt64: // flipped, either is zero
		return b.mask
	case plain.Empty():
		return x.contenders(b, odd)
	case b.groups == nil && s.Slots != nil:
		if x.Fold != plan.Spelling && !x.Prefers(value.String(vector.SlotText(s.Slots, x.bound(s.Slots))), x.result(0, 0)) {
			return odd // as when every block has the least date
		}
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
	passing := ranking{meaning: meaningOf(ranks), slots: ranks.Slots, flip: math.MaxInt64}
	if x.Fold == plan.Max {
		passing.flip = math.MinInt64
	}
	if ranks.Slots == nil || ranks.Slots.Dictionary.Size() <= column.SmallDictionary {
		if r := x.lasting(&passing); r != nil {
			r.add(b, ranks, rows)
			return
		}
	}
	extend(&x.scratch, x.groups)
	passing.ranks = x.scratch
	passing.add(b, ranks, rows)
	for row := range rows.All() {
		if group := b.groupOf(row); x.scratch[group] != 0 {
			x.add(group, passing.value(group))
			x.scratch[group] = 0
		}
	}
}

func (r *ranking) add(b *batch, ranks *vector.Series, rows column.Bitmap) {
	for w := range b.Windows(rows) {
		values := ranks.Values(w)
		switch w.Plug(values, r.flip); {
		case b.groups != nil:
			raise(r.ranks, b.groupsOf(w), values, r.flip)
		case r.flip < 0:
			raise(r.ranks, []int32{0}, []int64{slices.Max(values)}, r.flip)
		default:
			raise(r.ranks, []int32{0}, []int64{slices.Min(values)}, r.flip)
		}
	}
}

// contenders narrows rows that have no rank, and may be nil, to those whose text may beat their group's value.
func (x *extreme) contenders(b *batch, rows column.Bitmap) column.Bitmap {
	texts := b.Texts(x.Arg, rows)
	if texts == nil || x.Meaning != nil {
		return rows
	}
	extend(&x.best, x.groups)
	rows = b.Clone(rows)
	for row := range rows.All() {
		if best := x.best[b.groupOf(row)]; !best.IsNull() && (strings.Compare(texts.Plain.At(row), best.Text()) > 0) != (x.Fold == plan.Max) {
			rows.Clear(row)
		}
	}
	return rows
}

// outranks reports whether statistics show that no row of the batch reaches the best so far.
func (x *extreme) outranks(b *batch) bool {
	if x.Arg.Sole < 0 || b.Stats(x.Arg.Sole) == nil {
		return false
	}
	key, best := expr.SortKey{Expr: x.Arg, Descending: x.Fold == plan.Max}, x.result(0, 0)
	if x.Meaning != nil && !best.IsNull() {
		key.Expr, best = x.Meaning, x.Meaning.ReadText(best.Text())
	}
	reaches := expr.Reaches([]expr.SortKey{key}, []value.Value{best})
	return reaches != nil && !vector.MayMatch(reaches, b.Stats(x.Arg.Sole))
}

// bound returns the best slot that a vector can have.
func (x *extreme) bound(v *column.Vector) int64 {
	if x.Fold == plan.Max {
		return v.Max
	}
	return v.Min
}

// findBound looks for a row that holds the vector's own minimum or maximum. It narrows rows.
func (x *extreme) findBound(v *column.Vector, rows column.Bitmap) (row int, found bool) {
	v.KeepRange(rows, x.bound(v), x.bound(v))
	for row := range rows.All() {
		return row, true
	}
	return 0, false
}
