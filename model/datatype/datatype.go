// Package datatype says how SQL reads stored bytes: the types of column, the spellings that each accepts, and the rule
// by which a type is learned from values. Reads outside SQL return the bytes as they were written, whatever the type.
package datatype

import (
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// Type is the SQL type of a column. Its text is the name that users see.
type Type string

// The types.
const (
	Text      Type = "text"
	Bytes     Type = "bytes"
	Integer   Type = "integer" // decimal digits, within 64 bits
	Decimal   Type = "decimal" // exact
	Float     Type = "float"   // 64 bits, with NaN and the infinities
	Boolean   Type = "boolean"
	Date      Type = "date"
	Timestamp Type = "timestamp" // an instant, in UTC unless it gives a zone
	JSON      Type = "json"
	Counter   Type = "counter" // 8 big-endian bytes, as in Bigtable
)

// Interval is a type that SQL computes, and that no column has.
const Interval Type = "interval"

// All lists the types that a column can have.
var All = []Type{Text, Bytes, Integer, Decimal, Float, Boolean, Date, Timestamp, JSON, Counter}

// Valid reports whether t is one of All.
func (t Type) Valid() bool { return slices.Contains(All, t) }

// Fits reports whether a stored value can be read as the type. One that cannot is a misfit.
func (t Type) Fits(value string) (ok bool) {
	switch t {
	case Text:
		ok = utf8.ValidString(value)
	case Bytes:
		ok = true
	case Integer:
		_, ok = ParseInteger(value)
	case Decimal:
		_, ok = ParseNumeral(value)
	case Float:
		_, ok = ParseFloat(value)
	case Boolean:
		_, ok = ParseBoolean(value)
	case Date:
		_, ok = ParseDate(value)
	case Timestamp:
		_, ok = ParseTimestamp(value)
	case JSON:
		ok = json.Valid([]byte(value))
	case Counter:
		_, ok = ParseCounter(value)
	}
	return ok
}

// Each type of a chain can hold the values of those before it.
var chains = [][]Type{{Integer, Decimal, Float}, {Date, Timestamp}}

// Common returns the narrowest type that holds the values of both a and b. An empty Type has no values.
func Common(a, b Type) Type {
	for _, chain := range chains {
		if i, j := slices.Index(chain, a), slices.Index(chain, b); i >= 0 && j >= 0 {
			return chain[max(i, j)]
		}
	}
	switch {
	case a == b || b == "":
		return a
	case a == "":
		return b
	case a == Bytes || b == Bytes || a == Counter || b == Counter:
		return Bytes
	}
	return Text
}
