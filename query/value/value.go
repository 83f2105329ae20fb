// Package value defines the values of SQL and what each operator does to them, one value at a time. The vectorised
// executor falls back on these definitions for every case that it cannot prove to be plain integer arithmetic.
package value

import (
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindText
	KindNumber
	KindBool
	// KindFailure is an error held as a value. It is raised only if its row turns out to matter.
	KindFailure
)

// Value is immutable, and the zero Value is NULL. It has four fields so that the compiler keeps it in registers.
//
// A number is an exact decimal, coefficient / 10^scale. A coefficient that is too wide for an int64 has its magnitude
// in text, as big-endian bytes, and its sign in small.
type Value struct {
	kind  Kind
	scale int32
	small int64
	text  string
}

// Null is the missing value.
var Null Value

// Text returns a value that holds any bytes.
func Text(text string) Value { return Value{kind: KindText, text: text} }

// Bool returns TRUE or FALSE.
func Bool(truth bool) Value {
	if truth {
		return Value{kind: KindBool, small: 1}
	}
	return Value{kind: KindBool}
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsTrue reports whether v is TRUE.
func (v Value) IsTrue() bool { return v.kind == KindBool && v.small != 0 }

// String prints a text, number or boolean. A number has no exponent and no trailing zeros after its point.
func (v Value) String() string {
	if v.kind == KindText {
		return v.text
	}
	return v.print()
}

func (v Value) print() string {
	switch v.kind {
	case KindNumber:
		var buffer [32]byte
		return string(v.Normalized().AppendNumber(buffer[:0]))
	case KindBool:
		return strconv.FormatBool(v.IsTrue())
	default:
		return "NULL"
	}
}

// Size is the number of bytes that holding v costs.
func (v Value) Size() int { return 32 + len(v.text) }

// Clone returns v with its own copy of its bytes, so that keeping it pins no block.
func (v Value) Clone() Value {
	v.text = strings.Clone(v.text)
	return v
}

// Export converts a value that is not a failure into a field of a result.
func (v Value) Export() model.Value {
	switch v.kind {
	case KindText:
		return model.Value{Kind: model.KindText, Text: v.text}
	case KindNumber:
		return model.Value{Kind: model.KindNumber, Text: v.print()}
	case KindBool:
		return model.Value{Kind: model.KindBool, Text: v.print()}
	default:
		return model.Value{}
	}
}

// Import converts a parameter of a query. It reports false if the text does not suit the kind.
func Import(param model.Value) (Value, bool) {
	switch param.Kind {
	case model.KindNull:
		return Null, true
	case model.KindText:
		return Text(param.Text), true
	case model.KindNumber:
		return ParseNumber(param.Text)
	case model.KindBool:
		return ParseBool(param.Text)
	default:
		return Null, false
	}
}

// ParseBool reads true or false in any letter case, or 1 or 0.
func ParseBool(text string) (Value, bool) {
	truth := text == "1" || strings.EqualFold(text, "true")
	return Bool(truth), truth || text == "0" || strings.EqualFold(text, "false")
}
