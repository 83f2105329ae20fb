package window

import (
	"math"
	"math/big"

	"github.com/tartandb/tartan/query/value"
)

// exactBits holds the sum of any floats: their 2,098 places, and room to carry.
const exactBits = 2200

// floatSum adds the floats of a frame that slides forwards. Like a sum of a group, it is exact until it is read, so a row that
// leaves the frame can just be subtracted.
type floatSum struct {
	values      []value.Value
	frame       span
	total, term big.Float
	// These count the frame's values that are not NULL, and those among them that total cannot hold.
	terms, nans, positiveInfinities, negativeInfinities int
}

func newFloatSum(values []value.Value) *floatSum {
	s := &floatSum{values: values}
	s.total.SetPrec(exactBits)
	return s
}

// add takes a row in if sign is 1, and out if it is -1.
func (s *floatSum) add(row, sign int) {
	if s.values[row].IsNull() {
		return
	}
	s.terms += sign
	switch f := s.values[row].Float(); {
	case math.IsNaN(f):
		s.nans += sign
	case math.IsInf(f, 1):
		s.positiveInfinities += sign
	case math.IsInf(f, -1):
		s.negativeInfinities += sign
	default:
		s.total.Add(&s.total, s.term.SetFloat64(f*float64(sign)))
	}
}

func (s *floatSum) over(frame span) value.Value {
	for row := s.frame.end; row < frame.end; row++ {
		s.add(row, 1)
	}
	for row := frame.end; row < s.frame.end; row++ {
		s.add(row, -1)
	}
	for row := s.frame.start; row < frame.start; row++ {
		s.add(row, -1)
	}
	for row := frame.start; row < s.frame.start; row++ {
		s.add(row, 1)
	}
	s.frame = frame
	sum, _ := s.total.Float64()
	switch {
	case s.terms == 0:
		return value.Null
	case s.nans > 0 || (s.positiveInfinities > 0 && s.negativeInfinities > 0):
		sum = math.NaN()
	case s.positiveInfinities > 0:
		sum = math.Inf(1)
	case s.negativeInfinities > 0:
		sum = math.Inf(-1)
	}
	return value.FromFloat(sum)
}
