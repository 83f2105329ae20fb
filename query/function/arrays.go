package function

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/value"
)

// To these functions an array is its text; see datatype.ParseArray. Only the binder knows the type of its items.

var notAnArray = value.Failure("is not an array of one dimension, such as '{1,2}'")

// ofArray makes a function whose first argument is an array.
func ofArray(apply func(items []datatype.Item, first int64, b, c value.Value) value.Value) Apply {
	return func(array, b, c value.Value) value.Value {
		items, first, ok := datatype.ParseArray(array.Text())
		if !ok {
			return notAnArray
		}
		return apply(items, first, b, c)
	}
}

func readItem(t value.Type, item datatype.Item) value.Value {
	if item.Null {
		return value.Null
	}
	return t.Parse(item.Text)
}

func init() {
	define("array item", text, text).as1(func(v value.Value) value.Value { return value.String(datatype.Item{Text: v.Text()}.String()) })
	define("array size", integer, text).as(ofArray(func(items []datatype.Item, _ int64, _, _ value.Value) value.Value {
		return value.Int(int64(len(items)))
	})).mayFail()
	define("array start", integer, text).as(ofArray(func(_ []datatype.Item, first int64, _, _ value.Value) value.Value {
		return value.Int(first)
	})).mayFail()
	define("array joined", text, text, text).as(ofArray(joinItems)).mayFail()
	define("array followed by", text, text, text).as(ofArray(func(items []datatype.Item, _ int64, other, _ value.Value) value.Value {
		more, _, _ := datatype.ParseArray(other.Text())
		if joined := datatype.FormatArray(append(items, more...)); len(joined) <= model.MaxValueBytes {
			return value.String(joined)
		}
		return tooLong
	})).mayFail()
	define("array split", text, text, text).as2(split).mayFail()
	define("item place", integer, text, text).as(ofArray(func(items []datatype.Item, first int64, wanted, _ value.Value) value.Value {
		if i := slices.IndexFunc(items, func(item datatype.Item) bool { return item.String() == wanted.Text() }); i >= 0 {
			return value.Int(first + int64(i))
		}
		return value.Null
	})).mayFail()
	define("name parts", text, text).as1(nameParts).mayFail()
	define("item at", text, text, integer).as(ofArray(func(items []datatype.Item, first int64, subscript, _ value.Value) value.Value {
		return itemAt(items, subscript.Int()-first)
	})).mayFail()
	define("nth item", text, text, integer).prepared(0b01, func(args []value.Value) (Implementation, error) { // of a constant, read once
		items, _, _ := datatype.ParseArray(args[0].Text())
		return Implementation{Apply: func(_, n, _ value.Value) value.Value { return itemAt(items, n.Int()-1) }}, nil
	})
	for _, t := range allTypes() {
		define("array of "+t.String(), text, text).as(ofArray(func(items []datatype.Item, _ int64, _, _ value.Value) value.Value {
			for i, item := range items {
				if v := readItem(t, item); v.Failed() {
					return v
				} else if !v.IsNull() {
					items[i].Text = t.Format(v)
				}
			}
			return value.String(datatype.FormatArray(items))
		})).mayFail()
		define("some item", boolean, text, t, integer).as(ofArray(someItem(t))).mayFail()
	}

	// The constant of "looked up" is an array of keys, each followed by its value.
	define("looked up", text, text, text).prepared(0b10, func(args []value.Value) (Implementation, error) {
		items, _, ok := datatype.ParseArray(args[1].Text())
		if !ok {
			return Implementation{}, errors.New("a lookup needs an array")
		}
		values := make(map[string]value.Value, len(items)/2)
		for ; len(items) > 1; items = items[2:] {
			values[items[0].Text] = value.String(items[1].Text)
		}
		return Implementation{Apply: func(key, _, _ value.Value) value.Value { return values[key.Text()] }}, nil
	})
}

func textArray(texts []string) value.Value {
	items := make([]datatype.Item, len(texts))
	for i, text := range texts {
		items[i].Text = text
	}
	if array := datatype.FormatArray(items); len(array) <= model.MaxValueBytes {
		return value.String(array)
	}
	return tooLong
}

func split(whole, separator value.Value) value.Value {
	const mostItems = 1 << 20
	switch {
	case whole.Text() == "":
		return textArray(nil)
	case separator.Text() == "":
		return textArray([]string{whole.Text()})
	case strings.Count(whole.Text(), separator.Text()) >= mostItems:
		return value.Failure(fmt.Sprintf("has more than %d items", mostItems))
	}
	return textArray(strings.Split(whole.Text(), separator.Text()))
}

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([\pL_][\pL\d_$]*))\s*(\.|$)`)

// nameParts reads a name such as public."Flights" as {public,Flights}.
func nameParts(name value.Value) value.Value {
	const mostParts = 16
	var parts []string
	for rest := name.Text(); len(parts) < mostParts; {
		match := namePart.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		if parts, rest = append(parts, strings.ReplaceAll(match[1], `""`, `"`)+strings.ToLower(match[2])), rest[len(match[0]):]; match[3] == "" {
			return textArray(parts)
		}
	}
	return value.Failure("is not a name")
}

func itemAt(items []datatype.Item, i int64) value.Value {
	if i < 0 || i >= int64(len(items)) {
		return value.Null
	}
	return readItem(text, items[i])
}

func joinItems(items []datatype.Item, _ int64, separator, _ value.Value) value.Value {
	var texts []string
	length := 0
	for _, item := range items {
		if !item.Null {
			texts, length = append(texts, item.Text), length+len(item.Text)+len(separator.Text())
		}
	}
	if length > model.MaxValueBytes {
		return tooLong
	}
	return value.String(strings.Join(texts, separator.Text()))
}

// someItem is the OR of a value's relation to each item.
func someItem(t value.Type) func(items []datatype.Item, _ int64, operand, relation value.Value) value.Value {
	return func(items []datatype.Item, _ int64, operand, relation value.Value) value.Value {
		outcome := value.Bool(false)
		for _, item := range items {
			if v := readItem(t, item); v.IsNull() || v.Failed() {
				outcome = v
			} else if value.Relation(relation.Int()).Holds(operand.Compare(v)) {
				return value.Bool(true)
			}
		}
		return outcome
	}
}
