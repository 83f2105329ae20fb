package value

import (
	"cmp"
	"encoding/binary"
	"strings"
)

// Order is a way to compare two values of one kind, neither of them NULL. Numbers and booleans have only one.
type Order uint8

// The orders of text.
const (
	ByteOrder Order = iota
	// MixedOrder puts text that is a number first, in numeric order, and then other text in byte order.
	MixedOrder
)

// Compare returns -1, 0 or 1. In MixedOrder "1.5" and "1.50" are equal.
func (o Order) Compare(a, b Value) int { return o.Key(a).Compare(o.Key(b)) }

// Key returns a value that Value.Compare ranks as the order ranks v, so that a sort parses each text once.
func (o Order) Key(v Value) Value {
	if o == MixedOrder && v.kind == KindText && MayBeNumber(v.text) {
		if number, ok := ParseNumber(v.text); ok {
			return number
		}
	}
	return v
}

// Total is Compare with ties broken by bytes, so that a minimum does not depend on which value came first.
func (o Order) Total(a, b Value) int {
	if order := o.Compare(a, b); order != 0 || a.kind != KindText {
		return order
	}
	return strings.Compare(a.text, b.text)
}

// Compare ranks numbers by value, text by bytes and FALSE before TRUE. Numbers come before text, and NULL is last.
func (v Value) Compare(other Value) int {
	switch {
	case v.kind != other.kind:
		return cmp.Compare(other.kind, v.kind)
	case v.kind == KindText:
		return strings.Compare(v.text, other.text)
	case v.scale == other.scale && len(v.text)+len(other.text) == 0:
		return cmp.Compare(v.small, other.small)
	}
	if x, y, ok := aligned(v, other); ok {
		return cmp.Compare(x, y)
	}
	scale := max(v.scale, other.scale)
	return v.bigAt(scale).Cmp(other.bigAt(scale))
}

// Digest returns an integer that never falls as values that are not NULL rise by Compare. A sort that compares digests
// first seldom has to follow a pointer.
func (v Value) Digest() int64 {
	const places, texts = 4, 1 << 61
	if v.kind != KindText {
		below, _ := v.Bracket(places)
		return min(max(below, -texts), texts)
	}
	var start [8]byte
	copy(start[:], v.text)
	return texts + int64(binary.BigEndian.Uint64(start[:])>>4)
}

// Relation is a comparison operator, held as the set of outcomes that make it true.
type Relation uint8

// The relations.
const (
	Less Relation = 1 << iota
	Equal
	Greater
	LessOrEqual    = Less | Equal
	GreaterOrEqual = Greater | Equal
	NotEqual       = Less | Greater
)

// Holds reports whether the relation is true of a result of Compare.
func (r Relation) Holds(order int) bool { return r>>uint(order+1)&1 != 0 }

// Negated returns the relation that holds when r does not.
func (r Relation) Negated() Relation { return r ^ (Less | Equal | Greater) }

// Mirrored returns the relation with its operands swapped.
func (r Relation) Mirrored() Relation { return r&Equal | r&Less<<2 | r&Greater>>2 }

func (r Relation) String() string {
	return [...]string{Less: "<", Equal: "=", Greater: ">", LessOrEqual: "<=", GreaterOrEqual: ">=", NotEqual: "<>"}[r]
}
