package window

import (
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/exact"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// floatSum adds the floats, or the exact products, of a frame that slides forwards. It is exact until it is read, so a row that
// leaves the frame can just be taken out.
type floatSum struct {
	rounds bool
	values []value.Value
	frame  span
	terms  int // the frame's values that are not NULL
	total  exact.Total
	result value.Value
}

func newFloatSum(a *plan.Aggregation, values []value.Value) *floatSum {
	return &floatSum{rounds: a.Fold == plan.Sum, values: values}
}

// apply gives the terms of some rows to a method of the total, and returns how many are not NULL.
func (s *floatSum) apply(rows span, method func(exact.Term)) (count int) {
	for _, v := range s.values[rows.start:rows.end] {
		switch v.Kind() {
		case value.KindNumber:
			method(exact.OfFloat(v.Int()))
		case value.KindText:
			exact.Read(codec.NewReader(v.Text()), method)
		default:
			continue
		}
		count++
	}
	return count
}

func (s *floatSum) over(frame span) value.Value {
	if frame == s.frame {
		return s.result
	}
	if frame.start >= s.frame.end || frame.start < s.frame.start || frame.end < s.frame.end {
		s.frame, s.terms, s.total = span{frame.start, frame.start}, 0, exact.Total{}
	}
	s.terms += s.apply(span{s.frame.end, frame.end}, s.total.Add) - s.apply(span{s.frame.start, frame.start}, s.total.Remove)
	switch s.frame = frame; {
	case s.terms == 0:
		s.result = value.Null
	case s.rounds:
		s.result = value.FromFloat(s.total.Float())
	default:
		s.result = value.String(codec.String(exact.Append(nil, s.total.Terms()...)))
	}
	return s.result
}
