package sorter

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Top keeps the rows that come first in a Sort's order, as many as its Limit. One goroutine uses it.
//
// It lets twice that many gather and then cuts them down. The last one kept is the bar that later rows must beat.
type Top struct {
	Records
	node  *plan.Node
	eager bool // a key after the first can fail, so each row's keys must all be computed

	bar       string
	barValues []value.Value // of the leading keys
	reaches   *expr.Expr    // the bar as a condition, once it has been needed
	key, row  []byte
	values    []value.Value
}

// leadingKeys is how many of its keys' values a record of a top N starts with, so that it can become the bar.
const leadingKeys = 3

// IsTop reports whether a Sort yields so few rows that it pays to drop the others as they come.
func IsTop(n *plan.Node) bool { return n.Limit <= 1<<16 }

// NewTop takes a Sort for which IsTop holds.
func NewTop(n *plan.Node) *Top {
	eager := slices.ContainsFunc(n.Order[1:], func(k expr.SortKey) bool { return k.Expr.Fallible })
	return &Top{node: n, eager: eager, values: make([]value.Value, len(n.Order))}
}

func leading(n *plan.Node) int {
	if !IsTop(n) {
		return 0
	}
	return min(len(n.Order), leadingKeys)
}

// Add offers the rows of mask, which it changes. If it returns a failure, the frame stands on the row that failed.
func (s *Top) Add(f *vector.Frame, mask column.Bitmap) value.Value {
	keep := int(s.node.Limit)
	if !s.eager || s.laterKeysSucceed(f, mask) {
		if s.reaches == nil && s.barValues != nil {
			s.reaches = expr.Reaches(s.node.Order[:len(s.barValues)], s.barValues)
		}
		if s.reaches != nil {
			mask.Or(f.Filter(s.reaches, mask))
		}
		f.KeepLeading(&s.node.Order[0], mask, keep)
	}
	before := len(s.List)
	for range f.Each(mask) {
		if failure := s.addRow(f); failure.Failed() {
			return failure
		}
	}
	if len(s.List) != before && len(s.List) >= keep && keep <= f.Rows()/64 {
		s.Finish()
	}
	return value.Null
}

// laterKeysSucceed reports whether a row can be dropped by its first key without hiding a failure of another.
func (s *Top) laterKeysSucceed(f *vector.Frame, mask column.Bitmap) bool {
	return !slices.ContainsFunc(s.node.Order[1:], func(k expr.SortKey) bool { return k.Expr.Fallible && f.Presence(k.Expr, mask).Odd != nil })
}

func (s *Top) addRow(f *vector.Frame) value.Value {
	s.key = s.key[:0]
	late := false
	for i := range s.node.Order {
		k := &s.node.Order[i]
		if s.values[i] = k.Expr.Eval(f); s.values[i].Failed() {
			return s.values[i]
		}
		s.key = k.Append(s.key, s.values[i])
		if late = s.bar != "" && string(s.key) > s.bar; late && !s.eager {
			break
		}
	}
	if late {
		return value.Null
	}
	s.row = s.row[:0]
	for _, v := range s.values[:leading(s.node)] {
		s.row = v.Append(s.row)
	}
	for _, input := range s.node.Carries {
		s.row = f.Column(input.Index).Append(s.row, input.Type.Kind(), f.Row())
	}
	if Add(&s.Records, s.key, s.row); int64(len(s.List)) > 2*s.node.Limit {
		s.Finish()
	}
	return value.Null
}

// Finish sorts the records, and drops those that cannot be in the result. More rows may be added afterwards.
func (s *Top) Finish() {
	keep := int(s.node.Limit)
	if s.Sort(); len(s.List) < keep || keep == 0 {
		return
	}
	if all := s.List; len(all) > keep {
		s.Records = Records{}
		for _, r := range all[:keep] {
			Add(&s.Records, r.Key(), r.Value())
		}
	}
	last := s.List[keep-1]
	r := codec.NewReader(last.Value())
	s.bar, s.barValues, s.reaches = last.Key(), make([]value.Value, leading(s.node)), nil
	for i := range s.barValues {
		s.barValues[i] = value.Read(r)
	}
}
