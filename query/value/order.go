package value

import (
	"cmp"
	"strings"
)

// Compare returns -1, 0 or 1. It ranks numbers by value and text by bytes, and NULL is last.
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
