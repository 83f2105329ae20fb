package function

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/value"
)

// These functions build the aggregates that depend on an order from two that do not: min, and one that collects a list.
//
// A ranked value is a sort key followed by a value, so it orders as
// its key does. Then arg_min(name, age) is "unranked"(min("ranked"("sort key"(age), name))).

func init() {
	for _, t := range allTypes() {
		for name, sign := range map[string]int{"greater of": 1, "lesser of": -1} {
			define(name, t, t, t).as2(func(a, b value.Value) value.Value {
				if a.Compare(b) == -sign {
					return b
				}
				return a
			}).by(map[int]Kernel{1: Greater, -1: Lesser}[sign])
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
		define("mode as "+t.String(), t, text).as1(func(list value.Value) value.Value { return mode(t, sortedList(t, list)) })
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

func sortedList(t value.Type, list value.Value) []value.Value {
	coefficients, scale := value.Coefficients(list.Text())
	if coefficients == nil {
		values := t.Items(list.Text())
		slices.SortFunc(values, value.Value.Compare)
		return values
	}
	slices.Sort(coefficients)
	values := make([]value.Value, len(coefficients))
	for i, coefficient := range coefficients {
		values[i] = value.Number(coefficient, scale)
	}
	return values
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
