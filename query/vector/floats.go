package vector

import (
	"math"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/value"
)

// The integers of a series of floats are their keys.

// toFloat may miss by one in the last place, unless the nearest floats are asked for.
func toFloat(s Series, nearest bool) Series {
	scale, unit := s.Scale, float64(value.Pow10[s.Scale])
	exactly := func(n int64) int64 { return datatype.FloatKey(value.Number(n, scale).Approximate()) }
	floats := mapped(s, exactly(s.Low), exactly(s.High), exactly)
	if floats.Scale = 0; !nearest {
		floats.Low, floats.High = floats.Low-2, floats.High+2
	}
	if s.fill == nil && nearest {
		floats.fill = nil
	} else if scale == 0 || s.Magnitude() <= value.MaxExactFloat || !nearest { // one division of exact floats rounds correctly
		floats.fill = func(w *Window, dst []int64) {
			s.Fill(w, dst)
			column.DivideToFloats(dst, unit, s.Magnitude())
		}
	}
	return floats
}

func (c *calculator) floatArithmetic(kernel function.Kernel, a, b Series, wanted column.Bitmap) Series {
	result := c.strict(Series{Low: datatype.FloatKey(math.Inf(-1)), High: datatype.FloatKey(math.NaN())}, a, b, 0)
	if kernel == function.FloatDivide {
		result.Null = c.either(result.Null, c.zeros(&b, wanted))
	}
	result.fill = pairwise(a, b, func(dst, src []int64) { column.CombineFloats(column.FloatOp(kernel-function.FloatAdd), dst, src) })
	return result
}
