package group

import (
	"iter"
	"math"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/sstable/column"
)

// Stretch is some of the groups of parts that have been merged and finished.
type Stretch struct {
	groups *Groups
	first  int
}

// Stretches covers all the groups.
func (p Parts) Stretches() (all []Stretch) {
	for _, g := range p {
		for first := 0; first < g.Len(); first += stretch {
			all = append(all, Stretch{g, first})
		}
	}
	return all
}

// Reader reads stretches. One goroutine uses it, and its zero value is ready.
type Reader struct {
	result
	mask    [stretch / 64]uint64
	numbers []int64
}

// Results yields each group of a stretch as a row whose inputs are its keys and then its aggregates. It may leave out
// groups for which one of the conditions, which may be nil, neither holds nor fails.
func (r *Reader) Results(s Stretch, conditions ...*plan.Expr) iter.Seq[plan.Row] {
	r.Groups = s.groups
	count := min(stretch, r.Len()-s.first)
	mask := column.Bitmap(r.mask[:(count+63)/64])
	clear(mask)
	if mask.SetRange(0, count); r.index.repeats != nil {
		mask.AndNot(r.index.repeats[s.first/64:][:len(mask)])
	}
	extend(&r.numbers, count)
	for _, condition := range conditions {
		r.sift(condition, s.first, r.numbers[:count], mask)
	}
	return func(yield func(plan.Row) bool) {
		for offset := range mask.All() {
			if r.group = int32(s.first + offset); !yield(&r.result) {
				return
			}
		}
	}
}

// sift clears from mask groups whose count or sum is on the wrong side of a constant.
func (r *Reader) sift(condition *plan.Expr, first int, numbers []int64, mask column.Bitmap) {
	if condition == nil || mask.Empty() {
		return
	}
	if condition.Op == plan.All {
		for _, term := range condition.Args {
			r.sift(term, first, numbers, mask)
		}
	}
	if condition.Op != plan.Compare || condition.Args[0].Op != plan.Input || condition.Args[1].Value.Kind() != value.KindNumber {
		return
	}
	aggregate := condition.Args[0].Index - len(r.plan.GroupBy)
	if aggregate < 0 {
		return
	}
	scale, ok := r.folds[aggregate].coefficients(numbers, first, r.rowsOf(aggregate))
	low, high := condition.Args[1].Value.Bracket(scale)
	if !ok || max(-low, high) > math.MaxInt64/2 { // Bracket is not exact near the ends
		return
	}
	if condition.Relation&value.Less != 0 {
		low = math.MinInt64
	}
	if condition.Relation&value.Greater != 0 {
		high = math.MaxInt64
	}
	column.KeepBetween(mask, numbers, low, high)
}

// rowsOf returns how many rows or distinct arguments an aggregate covers in each group.
func (g *Groups) rowsOf(aggregate int) []int64 {
	if g.distinct[aggregate] != nil {
		return g.covered[aggregate]
	}
	return g.rows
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
	return r.folds[input-keys].result(r.group, r.rowsOf(input - keys)[r.group])
}

func (r *result) Number(input int) (value.Value, bool) {
	if keys := len(r.plan.GroupBy); input < keys {
		if tag, payload := untoken(r.index.table.tuples[int(r.group)*keys+input]); tag >= tagDigits {
			return value.Decimal(payload, tag-tagDigits), true
		}
	}
	return value.Null, false
}
