package expr

import "github.com/tartandb/tartan/query/value"

// SortKey is one step of an ordering.
type SortKey struct {
	Expr       *Expr
	Descending bool
	NullsFirst bool
}

// Exprs returns the expressions of some keys.
func Exprs(keys []SortKey) []*Expr { return Map(keys, func(k SortKey) *Expr { return k.Expr }) }

// Append appends bytes that order as the key does. The value is not a failure.
func (k *SortKey) Append(dst []byte, v value.Value) []byte {
	switch {
	case v.IsNull() && k.NullsFirst:
		return append(dst, 0)
	case v.IsNull():
		return append(dst, 2)
	}
	start := len(dst) + 1
	if dst = k.Expr.Type.AppendKey(append(dst, 1), v); k.Descending {
		value.Invert(dst[start:])
	}
	return dst
}

// Encoded returns an expression for what Append gives.
func (k *SortKey) Encoded() *Expr {
	return First(k.Expr.Span, Apply("sort key", k.Expr.Span, k.Expr, Bool(k.Descending)), String(string(k.Append(nil, value.Null))))
}

// Reaches returns a condition that holds for each row that does not sort after one with the given values, and fails for each
// row whose first key fails. It tests only the leading keys that are cheap to test, and is nil if there are none.
func Reaches(keys []SortKey, values []value.Value) *Expr {
	const mostKeys = 3
	keys = keys[:min(len(keys), mostKeys)]
	if len(keys) == 0 || values[0].IsNull() {
		return nil
	}
	k, span := keys[0], keys[0].Expr.Span
	test := func(relation value.Relation) *Expr {
		if k.Descending {
			relation = relation.Mirrored()
		}
		return Comparison(relation, k.Expr, Constant(k.Expr.Type, values[0], span), span)
	}
	reaches := test(value.LessOrEqual)
	if rest := Reaches(keys[1:], values[1:]); rest != nil {
		reaches = Connect(All, span, reaches, Connect(Any, span, test(value.Less), rest))
	}
	if k.NullsFirst {
		return Connect(Any, span, reaches, NullTest(k.Expr, false, span))
	}
	return reaches
}

// Equal reports whether two keys order alike.
func (k SortKey) Equal(other SortKey) bool {
	return k.Descending == other.Descending && k.NullsFirst == other.NullsFirst && k.Expr.Equal(other.Expr)
}
