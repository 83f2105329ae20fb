package vector

import (
	"context"
	"slices"
	"sort"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/value"
)

// The functions here take a condition that reads one column, and tell a scan what it can leave unread.

// MayMatch reports false only if the condition is neither true nor a failure for any row that stats describes.
func MayMatch(e *expr.Expr, stats *column.Stats) bool {
	mayMatch := func(term *expr.Expr) bool { return MayMatch(term, stats) }
	switch {
	case e.Op == expr.Any:
		return slices.ContainsFunc(e.Args, mayMatch)
	case e.Op == expr.All:
		return !slices.ContainsFunc(e.Args, func(term *expr.Expr) bool { return !mayMatch(term) })
	case stats.Count < stats.Rows && !e.Rejects(&expr.Uniform{}):
		return true
	case stats.Count == 0:
		return false
	case len(e.Args) == 0:
		return true
	case e.Op == expr.IsNull:
		return e.Negated || e.Args[0].Op != expr.Input
	}
	if e.Args[0].Type.Kind() == value.KindNumber {
		within, scale, ok := bounds(e.Args[0], stats)
		switch {
		case !ok || stats.MisfitCount > 0:
			return true
		case e.Op == expr.Member:
			return e.Filter.Dense == nil || (within.low <= e.Filter.High && within.high >= e.Filter.Low)
		}
		intervals, ok := numericIntervals(e, scale, within)
		return !ok || len(intervals) > 0
	}
	if e.Args[0].Op != expr.Input {
		return true
	}
	if e.Op == expr.In && !e.Negated {
		members := e.Set.Members
		i := sort.Search(len(members), func(i int) bool { return members[i].Text() >= stats.Texts.Start })
		return i < len(members) && stats.Texts.Contains(members[i].Text())
	}
	texts, _ := e.TextRanges()
	return slices.ContainsFunc(texts, stats.Texts.Overlaps)
}

// Spellings returns the only values for which the condition can be true or fail in rows that stats describes, for a
// Bloom filter to look for. It returns nil if it cannot tell, or if there are many.
func Spellings(e *expr.Expr, stats *column.Stats) (texts []string) {
	const mostMembers = 16
	var members []value.Value
	switch {
	case e.Op == expr.In && !e.Negated && len(e.Set.Members) <= mostMembers:
		members = e.Set.Members
	case e.Op == expr.Compare && e.Relation == value.Equal && e.Args[1].Op == expr.Const:
		members = []value.Value{e.Args[1].Value}
	default:
		return nil
	}
	operand := e.Args[0]
	m, read := MeaningOf(operand, stats)
	if (operand.Op != expr.Input || operand.Type.Kind() != value.KindText) && (!read || !m.Direct() || !operand.Type.IsExact() ||
		stats.Type != column.Decimal || stats.MisfitCount > 0) {
		return nil
	}
	for _, member := range members {
		if member.Kind() != value.KindNumber {
			texts = append(texts, member.Text())
			continue
		}
		texts = append(texts, value.Decimal.Format(member))
		if coefficient, scale, fits := member.Normalized().Small(); fits {
			for scale++; fits && scale <= stats.Scale; scale++ {
				coefficient, fits = value.MultiplyInts(coefficient, 10)
				texts = append(texts, string(value.Number(coefficient, scale).AppendNumber(nil)))
			}
		}
	}
	return texts
}

// Narrow clears from mask the rows of v that the condition rules out, and reports whether it holds for all the rest.
func Narrow(ctx context.Context, e *expr.Expr, v *column.Vector, mask column.Bitmap) (exact bool) {
	f := NewFrame(ctx.Err)
	f.Reset(lone{v}, v.Rows)
	kept := f.Clone(mask)
	failed := f.Filter(e, kept)
	if f.err != nil {
		return false
	}
	copy(mask, f.either(kept, failed))
	return failed == nil
}

// lone is a Source with one column.
type lone struct{ vector *column.Vector }

func (l lone) Column(int) (Column, error) { return Column{Vector: l.vector}, nil }
func (lone) Stats(int) *column.Stats      { return nil }
