package vector

import (
	"context"
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// The functions here take a condition that reads one column, and tell a scan what it can leave unread.

// MayMatch reports false only if the condition is neither true nor a failure for any row that stats describes.
func MayMatch(e *plan.Expr, stats *column.Stats) bool {
	mayMatch := func(term *plan.Expr) bool { return MayMatch(term, stats) }
	switch {
	case e.Op == plan.Any:
		return slices.ContainsFunc(e.Args, mayMatch)
	case e.Op == plan.All:
		return !slices.ContainsFunc(e.Args, func(term *plan.Expr) bool { return !mayMatch(term) })
	case stats.Count < stats.Rows && !e.Rejects(&plan.Uniform{}):
		return true
	case stats.Count == 0:
		return false
	case len(e.Args) == 0:
		return true
	case e.Op == plan.IsNull:
		return e.Negated || e.Args[0].Op != plan.Input
	}
	if _, stored, ok := StoredNumber(e.Args[0]); ok && stats.Type == stored && stats.MisfitCount == 0 {
		if intervals, ok := numericIntervals(e, stats.Scale, interval{stats.Min, stats.Max}); ok {
			return len(intervals) > 0
		}
	}
	if e.Args[0].Op != plan.Input {
		return true
	}
	if e.Op == plan.In && !e.Negated {
		members := e.Set.Members
		i := sort.Search(len(members), func(i int) bool { return members[i].String() >= stats.Texts.Start })
		return i < len(members) && stats.Texts.Contains(members[i].String())
	}
	texts, _ := e.TextRanges()
	return slices.ContainsFunc(texts, stats.Texts.Overlaps)
}

// Spellings returns the only values for which the condition can be true or fail in rows that stats describes, for a
// Bloom filter to look for. It returns nil if it cannot tell, or if there are many.
func Spellings(e *plan.Expr, stats *column.Stats) (texts []string) {
	const mostMembers = 16
	var members []value.Value
	switch {
	case e.Op == plan.In && !e.Negated && len(e.Set.Members) <= mostMembers:
		members = e.Set.Members
	case e.Op == plan.Compare && e.Relation == value.Equal && e.Args[1].Op == plan.Const && e.Order == value.ByteOrder:
		members = []value.Value{e.Args[1].Value}
	default:
		return nil
	}
	_, stored, ok := StoredNumber(e.Args[0])
	numeric := e.Args[0].Type == plan.Number
	if !ok || stored != column.Decimal || (numeric && (stats.Type != column.Decimal || stats.MisfitCount > 0)) {
		return nil
	}
	for _, member := range members {
		texts = append(texts, member.String())
		if coefficient, scale, fits := member.Normalized().Small(); fits {
			for scale++; fits && scale <= stats.Scale; scale++ {
				coefficient, fits = value.MultiplyInts(coefficient, 10)
				texts = append(texts, string(value.Decimal(coefficient, scale).AppendNumber(nil)))
			}
		}
	}
	return texts
}

// Narrow clears from mask the rows of v that the condition rules out, and reports whether it holds for all the rest.
func Narrow(ctx context.Context, e *plan.Expr, v *column.Vector, mask column.Bitmap) (exact bool) {
	var f Frame
	f.Reset(lone{v, ctx.Err}, e.Sole+1, v.Rows)
	kept := f.Clone(mask)
	failed := f.Filter(e, kept)
	if f.err != nil {
		return false
	}
	copy(mask, f.either(kept, failed))
	return failed == nil
}

// lone is a Source with one column.
type lone struct {
	vector *column.Vector
	check  func() error
}

func (l lone) Vector(int) (*column.Vector, error) { return l.vector, nil }
func (l lone) Stats(int) *column.Stats            { return nil }
func (l lone) Check() error                       { return l.check() }
