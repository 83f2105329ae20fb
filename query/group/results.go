package group

import (
	"math"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Stretch is some of the groups of parts that have been merged and finished. It is a vector.Source with a row for each.
type Stretch struct {
	groups *Groups
	span
	lent [][]int64 // to its columns
}

const maxStretch = 4096

// Stretches covers all the groups.
func (p Parts) Stretches() (all []Stretch) {
	for _, g := range p {
		for _, some := range spans(g.Len(), maxStretch) {
			if some.end-some.first > g.index.repeatsIn(some).Count() {
				all = append(all, Stretch{groups: g, span: some})
			}
		}
	}
	return all
}

// Rows returns the number of rows, and those that count. The others repeat a group that another stretch has.
func (s *Stretch) Rows() (rows int, live column.Bitmap) {
	live = column.FullBitmap(s.end - s.first)
	live.AndNot(s.groups.index.repeatsIn(s.span))
	return s.end - s.first, live
}

// lend returns a zero for each row.
func (s *Stretch) lend() (numbers []int64) {
	int64s.extend(&numbers, s.end-s.first)
	s.lent = append(s.lent, numbers)
	return numbers
}

// Release takes back the memory of the columns.
func (s *Stretch) Release() {
	for i := range s.lent {
		int64s.release(&s.lent[i])
	}
}

// Stats implements vector.Source.
func (*Stretch) Stats(int) *column.Stats { return nil }

// Column implements vector.Source. It gives a vector where the groups hold plain integers.
func (s *Stretch) Column(index int) (vector.Column, error) {
	g := s.groups
	position := g.node.Position(index)
	if position < 0 {
		return vector.Column{}, vector.ErrNoColumn
	}
	if position < len(g.node.Exprs) {
		return s.key(position), nil
	}
	f, rows := g.folds[position-len(g.node.Exprs)], g.rowsOf(position-len(g.node.Exprs))
	numbers, present := s.lend(), column.FullBitmap(s.end-s.first)
	if scale, ok := f.coefficients(numbers, present, s.first, rows); ok {
		return vector.Column{Vector: column.Numbers(numbers, scale, slices.Min(numbers), slices.Max(numbers), present)}, nil
	}
	return vector.Column{At: func(row int) value.Value { return f.result(int32(s.first+row), rows[s.first+row]) }}, nil
}

func (s *Stretch) key(position int) vector.Column {
	g := s.groups
	t, width := g.node.Exprs[position].Type, g.index.table.width
	tokens := g.index.table.tuples[s.first*width+position:]
	each := vector.Column{At: func(row int) value.Value { return g.dictionary.valueOf(t, tokens[row*width]) }}
	if t.Kind() == value.KindText {
		return each
	}
	numbers, present := s.lend(), column.FullBitmap(s.end-s.first)
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for row := range numbers {
		switch token := tokens[row*width]; {
		case token == nullToken:
			present.Clear(row)
		case token < firstOwn || (t == value.Decimal && token > maxCoefficient):
			return each
		default:
			numbers[row], low, high = token, min(low, token), max(high, token)
		}
	}
	if present.Count() < len(numbers) {
		low, high = min(low, 0), max(high, 0)
	}
	scale := 0
	if t == value.Timestamp {
		scale = nanoDigits
	}
	return vector.Column{Vector: column.Numbers(numbers, scale, low, high, present)}
}

// rowsOf returns how many rows or distinct arguments an aggregate covers in each group.
func (g *Groups) rowsOf(aggregate int) []int64 {
	if g.distinct[aggregate] != nil {
		return g.covered[aggregate]
	}
	return g.rows
}
