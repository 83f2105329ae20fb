package group

import (
	"math"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// leading is the minimum of a ranked value, as arg_min and arg_max have. Making one is costly, so it first finds each group's best
// rank so far on vectors, and only the rows that have that rank go further.
type leading struct {
	*extreme
	rank, value *expr.Expr
	greatest    bool

	scale int
	ranks []int64 // by group, as in a ranking
}

// firstRank returns the number that decides the order of a ranked value, but for ties. It is nil for any other expression.
func firstRank(e *expr.Expr) *expr.SortKey {
	calls := func(e *expr.Expr, name string) bool {
		return e.Op == expr.Call && strings.HasPrefix(e.Function.Name, name)
	}
	if !calls(e, "ranked as") || !calls(e.Args[0], "||") || !calls(e.Args[0].Args[0], "sort key") {
		return nil
	}
	args := e.Args[0].Args[0].Args
	if args[0].Type.Kind() != value.KindNumber || args[1].Op != expr.Const {
		return nil
	}
	return &expr.SortKey{Expr: args[0], Descending: args[1].Value.IsTrue()}
}

func (l *leading) bytes() int64 { return l.extreme.bytes() + int64(8*cap(l.ranks)) }

func (l *leading) release() {
	l.extreme.release()
	int64s.release(&l.ranks)
}

func (l *leading) reserve(other fold)            { l.extreme.reserve(other.(*leading).extreme) }
func (l *leading) absorb(other fold, m *matcher) { l.extreme.absorb(other.(*leading).extreme, m) }

func (l *leading) addBatch(b *batch) column.Bitmap {
	ranks, values := b.Numbers(l.rank, b.mask), b.Presence(l.value, b.mask)
	if ranks.Low == math.MinInt64 || ranks.High == math.MaxInt64 {
		return b.mask
	}
	if ranks.Scale != l.scale {
		l.scale, l.ranks = ranks.Scale, l.ranks[:0]
	}
	plain, further := b.Clone(b.mask), b.NewSet()
	further.Or(b.Take(plain, ranks.Odd))
	further.Or(b.Take(plain, values.Odd))
	plain.AndNot(ranks.Null)
	plain.AndNot(values.Null)
	int64s.extend(&l.ranks, l.groups)
	best := ranking{ranks: l.ranks, flip: math.MaxInt64}
	if l.greatest {
		best.flip = math.MinInt64
	}
	best.add(b, &ranks, plain)
	for w := range b.Windows(plain) {
		own := ranks.Values(w)
		for entry, group := range b.groupsOf(w) {
			if own[entry]^best.flip == l.ranks[group] && !w.IsHole(entry) {
				further.Set(w.Row(entry))
			}
		}
	}
	return further
}
