package plan

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// SortKey is one step of an ordering.
type SortKey struct {
	Expr       *Expr
	Order      value.Order
	Descending bool
	NullsFirst bool
}

// Rank returns the form of a row's key that Compare takes.
func (k *SortKey) Rank(row Row) value.Value {
	if k.Order == value.MixedOrder && k.Expr.Op == Input {
		if number, ok := row.Number(k.Expr.Index); ok {
			return number
		}
	}
	return k.Order.Key(k.Expr.Eval(row))
}

// Compare returns a negative number if rank a comes before rank b, and zero if they tie.
func (k *SortKey) Compare(a, b value.Value) int {
	reversed := k.Descending
	if a.IsNull() || b.IsNull() {
		reversed = k.NullsFirst
	}
	if reversed {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// Digest returns an integer that never falls from one rank to the next.
func (k *SortKey) Digest(rank value.Value) int64 {
	switch {
	case rank.IsNull() && k.NullsFirst:
		return math.MinInt64
	case rank.IsNull():
		return math.MaxInt64
	case k.Descending:
		return -rank.Digest()
	}
	return rank.Digest()
}

// Reaches returns a condition that holds for each row that does not sort after the given ranks, and fails for each row
// whose first key fails. It tests only the leading keys that are cheap to test, and is nil if there are none.
func Reaches(keys []SortKey, ranks []value.Value) *Expr {
	const mostKeys = 3
	keys = keys[:min(len(keys), mostKeys)]
	if len(keys) == 0 || ranks[0].IsNull() {
		return nil
	}
	k, rank := keys[0], ranks[0]
	if k.Expr.Type.IsText() {
		rank = value.Text(rank.String())
	}
	test := func(relation value.Relation) *Expr {
		if k.Descending {
			relation = relation.Mirrored()
		}
		return build(Expr{Op: Compare, Type: Bool, Relation: relation, Order: k.Order, Args: []*Expr{k.Expr, constant(rank, k.Expr.span)}})
	}
	reaches := test(value.LessOrEqual)
	if rest := Reaches(keys[1:], ranks[1:]); rest != nil {
		reaches = connect(All, k.Expr.span, reaches, connect(Any, k.Expr.span, test(value.Less), rest))
	}
	if k.NullsFirst {
		return connect(Any, k.Expr.span, reaches, isNull(k.Expr, k.Expr.span))
	}
	return reaches
}

// breakTies orders rows by key where ORDER BY leaves them tied, and drops an order that the table already has.
func (b *binder) breakTies() {
	p := b.plan
	p.Sort = slices.DeleteFunc(p.Sort, func(k SortKey) bool { return k.Expr.Op == Const })
	if len(p.Sort) == 0 {
		return
	}
	identity := []SortKey{{Expr: b.input(Source{Part: Key}, syntax.Span{})}}
	if p.Cells != "" {
		identity = append(identity, SortKey{Expr: b.input(Source{Part: Qualifier}, syntax.Span{})})
	}
	p.Sort = append(p.Sort, identity...)
	if len(p.Keys) == 1 && p.Keys[0].Single() {
		p.Sort = slices.DeleteFunc(p.Sort, func(k SortKey) bool { return k.Expr.equal(identity[0].Expr) })
		identity = identity[1:]
	}
	if len(identity) == 0 {
		p.Sort = nil
		return
	}
	for i, k := range identity {
		if !p.Sort[i].Expr.equal(k.Expr) || p.Sort[i].Descending != p.Sort[0].Descending {
			return
		}
	}
	p.Sort, p.Reverse = nil, p.Sort[0].Descending
}
