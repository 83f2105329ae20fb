package group

import (
	"iter"

	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// Stretch is some of the groups of parts that have been merged and finished.
type Stretch struct {
	groups *Groups
	span
}

// Stretches covers all the groups.
func (p Parts) Stretches() (all []Stretch) {
	for _, g := range p {
		for _, some := range spans(g.Len()) {
			if some.end-some.first > g.index.repeatsIn(some).Count() {
				all = append(all, Stretch{g, some})
			}
		}
	}
	return all
}

// Reader reads the stretches of one query. One goroutine uses it, and its zero value is ready.
type Reader struct {
	result
	sieve
}

// Results yields each group of a stretch as a row whose inputs are its keys and then its aggregates. Values that
// outlive the groups must be cloned. It may leave out groups that could neither fail the query nor, beside those that it has
// yielded, be in its result.
func (r *Reader) Results(s Stretch) iter.Seq[plan.Row] {
	r.Groups = s.groups
	mask := r.sift(s)
	return func(yield func(plan.Row) bool) {
		for offset := range mask.All() {
			if r.group = int32(s.first + offset); !yield(&r.result) {
				return
			}
		}
	}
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
