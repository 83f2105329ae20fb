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
	if scale == 0 || s.Magnitude() <= value.MaxExactFloat || !nearest { // one division of exact floats rounds correctly
		floats.fill = func(w *Window, dst []int64) {
			s.Fill(w, dst)
			for i, n := range dst {
				dst[i] = datatype.FloatKey(float64(n) / unit)
			}
		}
	}
	return floats
}

func (f *Frame) floatArithmetic(kernel function.Kernel, a, b Series, wanted column.Bitmap) Series {
	result := f.strict(Series{Low: datatype.FloatKey(math.Inf(-1)), High: datatype.FloatKey(math.NaN())}, a, b, 0)
	if kernel == function.FloatDivide {
		result.Null = f.either(result.Null, f.zeros(&b, wanted))
	}
	result.fill = pairwise(a, b, func(dst, src []int64) { combineFloats(kernel, dst, src[:len(dst)]) })
	return result
}

func combineFloats(kernel function.Kernel, dst, src []int64) {
	switch kernel {
	case function.FloatAdd:
		for i, key := range src {
			dst[i] = datatype.FloatKey(datatype.KeyFloat(dst[i]) + datatype.KeyFloat(key))
		}
	case function.FloatSubtract:
		for i, key := range src {
			dst[i] = datatype.FloatKey(datatype.KeyFloat(dst[i]) - datatype.KeyFloat(key))
		}
	case function.FloatMultiply:
		for i, key := range src {
			dst[i] = datatype.FloatKey(datatype.KeyFloat(dst[i]) * datatype.KeyFloat(key))
		}
	default:
		for i, key := range src {
			dst[i] = datatype.FloatKey(datatype.KeyFloat(dst[i]) / datatype.KeyFloat(key))
		}
	}
}
