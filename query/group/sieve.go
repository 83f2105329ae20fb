package group

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// sieve rules out groups in bulk, by their counts and sums, where HAVING or a top N goes by one of those.
type sieve struct {
	stretch Stretch
	mask    column.Bitmap // the groups that are left
	// Of the aggregate that was read last:
	numbers []int64
	known   column.Bitmap // the groups that are left and not NULL

	leaders []int64 // ascending: the best numbers so far, complemented if the least come first
	scale   int     // of leaders
}

// maxLeaders is the greatest N of a top N that is sifted.
const maxLeaders = 1024

// sift returns the groups of a stretch that may matter, by their offsets.
func (s *sieve) sift(groups Stretch) column.Bitmap {
	count := groups.end - groups.first
	s.stretch, s.mask = groups, s.mask.Reset(count)
	s.mask.SetRange(0, count)
	s.mask.AndNot(groups.groups.index.repeatsIn(groups.span))
	switch p := groups.groups.plan; {
	case p.Having != nil:
		s.keepPassing(p.Having)
	case p.Offset+p.Limit <= maxLeaders && !p.Distinct && len(p.Sort) > 0 && !p.Sort[0].NullsFirst &&
		!slices.ContainsFunc(p.Sort, func(key plan.SortKey) bool { return key.Expr.Fallible }):
		s.keepLeading(&p.Sort[0], int(p.Offset+p.Limit))
	}
	return s.mask
}

// read sets numbers and known, if an expression is an aggregate whose results are integers at one scale.
func (s *sieve) read(e *plan.Expr) (scale int, ok bool) {
	g, count := s.stretch.groups, s.stretch.end-s.stretch.first
	aggregate := e.Index - len(g.plan.GroupBy)
	if e.Op != plan.Input || aggregate < 0 {
		return 0, false
	}
	s.numbers, s.known = slices.Grow(s.numbers[:0], count)[:count], append(s.known[:0], s.mask...)
	return g.folds[aggregate].coefficients(s.numbers, s.known, s.stretch.first, g.rowsOf(aggregate))
}

func (s *sieve) keepPassing(condition *plan.Expr) {
	if condition.Op == plan.All {
		for _, term := range condition.Args {
			s.keepPassing(term)
		}
	}
	if condition.Op != plan.Compare || condition.Args[1].Value.Kind() != value.KindNumber {
		return
	}
	scale, ok := s.read(condition.Args[0])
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
	column.KeepBetween(s.mask, s.numbers, low, high)
}

// keepLeading keeps the groups that fewer than count others so far are ahead of.
func (s *sieve) keepLeading(key *plan.SortKey, count int) {
	scale, ok := s.read(key.Expr)
	if !ok || count == 0 {
		return
	}
	if scale != s.scale {
		s.scale, s.leaders = scale, s.leaders[:0]
	}
	for i := 0; i < len(s.numbers) && !key.Descending; i++ {
		s.numbers[i] = ^s.numbers[i]
	}
	if len(s.leaders) == count {
		column.KeepBetween(s.known, s.numbers, s.leaders[0], math.MaxInt64)
	}
	for offset := range s.known.All() {
		number := s.numbers[offset]
		if len(s.leaders) == count && number <= s.leaders[0] {
			continue
		}
		if at, _ := slices.BinarySearch(s.leaders, number); len(s.leaders) < count {
			s.leaders = slices.Insert(s.leaders, at, number)
		} else {
			s.leaders[copy(s.leaders, s.leaders[1:at])] = number
		}
	}
	if len(s.leaders) == count {
		for offset := range s.known.All() {
			if s.numbers[offset] < s.leaders[0] {
				s.known.Clear(offset)
			}
		}
		copy(s.mask, s.known)
	}
}
