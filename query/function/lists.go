package function

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/value"
)

// These functions build the aggregates that depend on an order from two that do not: min, and one that collects a list.
//
// A list is text that holds encoded values end to end. A ranked value is a sort key followed by a value, so it orders as
// its key does. Then arg_min(name, age) is "unranked"(min("ranked"("sort key"(age), name))).

func init() {
	for _, t := range allTypes() {
		for name, sign := range map[string]int{"greater of": 1, "lesser of": -1} {
			define(name, t, t, t).as2(func(a, b value.Value) value.Value {
				if a.Compare(b) == -sign {
					return b
				}
				return a
			})
		}
		define("sort key", text, t, boolean).as2(func(v, descending value.Value) value.Value {
			key := t.AppendKey([]byte{1}, v)
			if descending.IsTrue() {
				value.Invert(key[1:])
			}
			return value.String(codec.String(key))
		})
		define("ranked as "+t.String(), text, text, t).as2(func(key, v value.Value) value.Value {
			return value.String(codec.String(binary.BigEndian.AppendUint32(v.Append([]byte(key.Text())), uint32(len(key.Text())))))
		})
		define("unranked as "+t.String(), t, text).as1(func(ranked value.Value) value.Value { return unranked(t, ranked.Text()) })
		define("discrete percentile as "+t.String(), t, text, float).prepared(0b10, percentile(t, func(sorted []value.Value, fraction float64) value.Value {
			return sorted[max(int(math.Ceil(fraction*float64(len(sorted))))-1, 0)]
		}))
		define("mode as "+t.String(), t, text).as1(func(list value.Value) value.Value { return mode(t, sortedList(t, list)) })
	}
	for _, t := range []value.Type{decimal, float} {
		define("continuous percentile as "+t.String(), t, text, float).prepared(0b10, percentile(t, interpolation(t))).mayFail()
	}
	define("joined list", text, text, text).as2(func(list, separator value.Value) value.Value {
		var texts []string
		length := 0
		for _, ranked := range sortedList(text, list) {
			texts = append(texts, unranked(text, ranked.Text()).Text())
			length += len(texts[len(texts)-1]) + len(separator.Text())
		}
		if length > model.MaxValueBytes {
			return tooLong
		}
		return value.String(strings.Join(texts, separator.Text()))
	}).mayFail()
}

func unranked(t value.Type, ranked string) value.Value {
	end := len(ranked) - 4
	if end < 0 {
		return value.Null
	}
	return t.Read(codec.NewReader(ranked[min(int(binary.BigEndian.Uint32([]byte(ranked[end:]))), end):end]))
}

// sortedList decodes a list. Numbers at one scale, as most are, sort as plain integers.
func sortedList(t value.Type, list value.Value) (values []value.Value) {
	var coefficients []int64
	common := 0
	for r := codec.NewReader(list.Text()); r.Len() > 0; {
		v := t.Read(r)
		coefficient, scale, small := v.Small()
		if len(values) == 0 {
			common = scale
		}
		if small && scale == common {
			coefficients = append(coefficients, coefficient)
		}
		values = append(values, v)
	}
	if len(coefficients) < len(values) {
		slices.SortFunc(values, value.Value.Compare)
		return values
	}
	slices.Sort(coefficients)
	for i, coefficient := range coefficients {
		values[i] = value.Number(coefficient, common)
	}
	return values
}

func percentile(t value.Type, pick func(sorted []value.Value, fraction float64) value.Value) func([]value.Value) (Implementation, error) {
	return func(args []value.Value) (Implementation, error) {
		fraction := args[1].Float()
		if fraction < 0 || fraction > 1 || math.IsNaN(fraction) {
			return Implementation{}, errors.New("a percentile is a fraction from 0 to 1")
		}
		return Implementation{Apply: func(list, _, _ value.Value) value.Value {
			if sorted := sortedList(t, list); len(sorted) > 0 {
				return pick(sorted, fraction)
			}
			return value.Null
		}}, nil
	}
}

func interpolation(t value.Type) func(sorted []value.Value, fraction float64) value.Value {
	return func(sorted []value.Value, fraction float64) value.Value {
		position := value.Multiply(floatToDecimal(value.FromFloat(fraction), -1), value.Int(int64(len(sorted)-1)))
		below := position.Round(0, value.Down)
		low, high, weight := sorted[below.Int()], sorted[position.Round(0, value.Up).Int()], subtract(position, below)
		switch {
		case low == high:
			return low
		case t == float:
			return value.FromFloat(low.Float() + weight.Approximate()*(high.Float()-low.Float()))
		}
		if step := value.Multiply(weight, value.Accumulate(high, value.Negate(low))); !step.Failed() {
			return value.Add(low, step)
		}
		return outOfRange
	}
}

// mode returns the least of the most frequent values.
func mode(t value.Type, sorted []value.Value) (best value.Value) {
	most, compare := 0, value.Value.Compare
	if t == interval {
		compare = func(a, b value.Value) int { return a.Duration().Length().Compare(b.Duration().Length()) }
	}
	for start, end := 0, 0; start < len(sorted); start = end {
		for end < len(sorted) && compare(sorted[end], sorted[start]) == 0 {
			end++
		}
		if end-start > most {
			best, most = sorted[start], end-start
		}
	}
	return best
}
