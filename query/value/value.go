// Package value defines the values and types of SQL, one value at a time.
//
// A value is text or an exact number, and does not know its type: that belongs to the expression. A boolean is the number 0
// or 1, a date its days since 1970, a timestamp its seconds since then, and a float its datatype.FloatKey. So one equality
// and one order, Compare, serve every type in filters, groups, joins, sorts and statistics alike.
package value

import (
	"math/big"
	"strings"
	"time"

	"github.com/tartandb/tartan/model/datatype"
)

// Kind is the form of a Value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindText
	KindNumber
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

// String returns a value that holds any bytes.
func String(text string) Value { return Value{kind: KindText, text: text} }

// Bool returns TRUE or FALSE.
func Bool(truth bool) Value {
	if truth {
		return Int(1)
	}
	return Int(0)
}

// FromFloat returns a float.
func FromFloat(f float64) Value { return Int(datatype.FloatKey(f)) }

// FromTime returns a timestamp.
func FromTime(t time.Time) Value {
	return Accumulate(Int(t.Unix()), Number(int64(t.Nanosecond()), nanoDigits).Normalized())
}

const nanoDigits = 9

// Kind returns the value's form.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsTrue reports whether a boolean is TRUE.
func (v Value) IsTrue() bool { return v.kind == KindNumber && v.small != 0 }

// Text returns the bytes of a text.
func (v Value) Text() string { return v.text }

// Int returns an integer, or the days of a date.
func (v Value) Int() int64 { return v.small }

// Float returns a float.
func (v Value) Float() float64 { return datatype.KeyFloat(v.small) }

// Time returns a timestamp, in UTC.
func (v Value) Time() time.Time {
	if v.text == "" && v.scale <= nanoDigits {
		unit := Pow10[v.scale]
		return time.Unix(v.small/unit, v.small%unit*Pow10[nanoDigits-v.scale]).UTC()
	}
	seconds, nanos := new(big.Int).QuoRem(v.Round(nanoDigits, HalfAway).bigAt(nanoDigits), big.NewInt(1e9), new(big.Int))
	return time.Unix(seconds.Int64(), nanos.Int64()).UTC()
}

// Size is the number of bytes that holding v costs.
func (v Value) Size() int { return 32 + len(v.text) }

// Clone returns v with its own copy of its bytes, so that keeping it pins no block.
func (v Value) Clone() Value {
	v.text = strings.Clone(v.text)
	return v
}
