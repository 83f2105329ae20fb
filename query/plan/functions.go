package plan

import (
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/query/value"
)

// The operators that are plain functions of operands that are not NULL.
const (
	Not Op = firstFunction + iota
	ToNumber
	TryNumber
	ToBool
	TryBool
	ToText
	ToInt64
	Add
	Subtract
	Multiply
	Divide
	Remainder
	Abs
	Round
	Floor
	Ceil
	Concat
	Substr
	Lower
	Upper
	Trim
	Length
	ops
)

// function describes an operator. A parameter or result of type Stored takes either kind of text: the result is Stored
// if an operand is.
type function struct {
	name     string
	params   []Type
	defaults []value.Value // of the last parameters
	result   Type
	fallible bool
	apply    func(a, b, c value.Value) value.Value
}

var (
	oneText    = []Type{Stored}
	oneNumber  = []Type{Number}
	twoNumbers = []Type{Number, Number}
	zero       = []value.Value{value.Int(0)}
)

var functions = [ops]function{
	Not:       {result: Bool, apply: unary(func(v value.Value) value.Value { return value.Bool(!v.IsTrue()) })},
	ToNumber:  {result: Number, fallible: true, apply: unary(value.ToNumber)},
	TryNumber: {result: Number, apply: unary(forgiving(value.ToNumber))},
	ToBool:    {result: Bool, fallible: true, apply: unary(value.ToBool)},
	TryBool:   {result: Bool, apply: unary(forgiving(value.ToBool))},
	ToText:    {result: Bytes, apply: textual(value.Text)},
	ToInt64:   {name: "to_int64", params: oneText, result: Number, fallible: true, apply: textual(value.ToInt64)},
	Add:       {name: "+", params: twoNumbers, result: Number, fallible: true, apply: binary(value.Add)},
	Subtract: {name: "-", params: twoNumbers, result: Number, fallible: true,
		apply: func(a, b, _ value.Value) value.Value { return value.Add(a, value.Negate(b)) }},
	Multiply:  {name: "*", params: twoNumbers, result: Number, fallible: true, apply: binary(value.Multiply)},
	Divide:    {name: "/", params: twoNumbers, result: Number, fallible: true, apply: binary(value.Divide)},
	Remainder: {name: "%", params: twoNumbers, result: Number, apply: binary(value.Remainder)},
	Abs:       {name: "abs", params: oneNumber, result: Number, apply: unary(value.Abs)},
	Round: {name: "round", params: twoNumbers, defaults: zero, result: Number, fallible: true,
		apply: func(a, b, _ value.Value) value.Value { return value.Rounded(a, b, value.HalfAway) }},
	Floor: {name: "floor", params: oneNumber, result: Number, fallible: true, apply: whole(value.Down)},
	Ceil:  {name: "ceil", params: oneNumber, result: Number, fallible: true, apply: whole(value.Up)},
	Concat: {name: "||", params: []Type{Stored, Stored}, result: Stored, fallible: true,
		apply: func(a, b, _ value.Value) value.Value { return value.Concat(a.String(), b.String()) }},
	Substr: {name: "substr", params: []Type{Stored, Number, Number}, defaults: []value.Value{value.Int(1 << 40)}, result: Stored,
		apply: func(a, b, c value.Value) value.Value { return value.Text(value.NewSlice(b, c).Of(a.String())) }},
	Lower: {name: "lower", params: oneText, result: Stored, apply: recased(strings.ToLower)},
	Upper: {name: "upper", params: oneText, result: Stored, apply: recased(strings.ToUpper)},
	Trim: {name: "trim", params: oneText, result: Stored,
		apply: textual(func(text string) value.Value { return value.Text(strings.Trim(text, " ")) })},
	Length: {name: "length", params: oneText, result: Number,
		apply: textual(func(text string) value.Value { return value.Int(int64(utf8.RuneCountInString(text))) })},
}

var functionsByName = func() map[string]Op {
	byName := map[string]Op{"substring": Substr, "ceiling": Ceil}
	for op, f := range functions {
		if f.name != "" {
			byName[f.name] = Op(op)
		}
	}
	return byName
}()

type application = func(a, b, c value.Value) value.Value

func unary(f func(value.Value) value.Value) application {
	return func(a, _, _ value.Value) value.Value { return f(a) }
}

func binary(f func(a, b value.Value) value.Value) application {
	return func(a, b, _ value.Value) value.Value { return f(a, b) }
}

func textual(f func(string) value.Value) application {
	return func(a, _, _ value.Value) value.Value { return f(a.String()) }
}

func recased(change func(string) string) application {
	return textual(func(text string) value.Value { return value.Text(value.MapCase(text, change)) })
}

func whole(rounding value.Rounding) application {
	return func(a, _, _ value.Value) value.Value { return value.Rounded(a, value.Int(0), rounding) }
}

func forgiving(convert func(value.Value) value.Value) func(value.Value) value.Value {
	return func(v value.Value) value.Value {
		if v = convert(v); v.Failed() {
			return value.Null
		}
		return v
	}
}
