package bind

import (
	"encoding/hex"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
	"github.com/tartandb/tartan/query/value"
)

var typesByName = func() map[string]value.Type {
	types := map[string]value.Type{}
	for t, names := range map[value.Type]string{
		value.Text: "text varchar string char character bpchar name", value.Bytes: "bytes bytea blob", value.JSON: "json jsonb",
		value.Interval: "interval", value.Boolean: "boolean bool", value.Integer: "integer int bigint smallint int2 int4 int8 int64 oid",
		value.Decimal: "decimal numeric number", value.Float: "float double real float4 float8 float64", value.Date: "date",
		value.Timestamp: "timestamp timestamptz datetime", value.Counter: "counter",
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = t
		}
	}
	return types
}()

// narrowIntegers have 64 bits like the others, but a driver gets them as PostgreSQL would send them.
var narrowIntegers = map[string]string{"integer": "int4", "int": "int4", "int4": "int4", "smallint": "int2", "int2": "int2", "oid": "oid"}

func (b *binder) cast(n *syntax.Node, args []term) term {
	operand, modifiers := args[0], args[1:]
	if object, found := objectTypes[n.Text]; found {
		return object.cast(b, operand, n.Span)
	}
	if operand.narrow == system.Vector && typesByName[n.Text] == value.Text {
		operand = b.spaced(operand)
	}
	if n.Text == "uuid" {
		operand = operand.as(value.Text)
		if t := b.apply("uuid text", n.Span, operand); n.Kind == syntax.Cast {
			return term{Expr: t.Expr}
		} else if b.err == nil {
			return term{Expr: expr.Attempt(t.Expr, operand.Expr)}
		}
	}
	name, isArray := strings.CutSuffix(n.Text, "[]")
	wanted, found := typesByName[name]
	if !found || (isArray && wanted == value.Counter) {
		return b.failAs(syntax.UndefinedObject, n.Span, "there is no type %s; use TEXT, INTEGER, DECIMAL, FLOAT, BOOLEAN, DATE, TIMESTAMP, INTERVAL, JSON or BYTES",
			model.Quote(n.Text))
	}
	if len(modifiers) > 2 {
		return b.fail(n.Span, "a type takes at most two numbers, as in DECIMAL(15, 2)")
	}
	if wanted == value.Bytes && !isArray {
		operand = b.unescaped(operand)
	}
	var t term
	if isArray {
		t = operand.asArray(wanted)
	} else {
		t = term{Expr: b.convert(operand, wanted, n.Span).Expr}
	}
	switch {
	case isArray:
	case len(modifiers) > 0 && wanted == value.Decimal:
		t = b.apply("with precision", n.Span, t, modifiers[0], append(modifiers, integer(0))[1])
	case len(modifiers) > 0 && wanted == value.Text:
		t = b.apply("left", n.Span, t, modifiers[0])
	}
	if n.Kind == syntax.TryCast {
		t.Expr = expr.Attempt(t.Expr, operand.stored())
	}
	return term{Expr: t.Expr, element: t.element, narrow: narrowIntegers[n.Text], wallClock: t.Type == value.Timestamp && n.Text != "timestamptz"}
}

// unescaped reads a literal such as '\x00ff', which is how a driver writes bytes.
func (b *binder) unescaped(t term) term {
	digits, found := strings.CutPrefix(t.Value.Text(), `\x`)
	if !t.literal || !found || b.session == nil {
		return t
	}
	decoded, err := hex.DecodeString(digits)
	if err != nil {
		return b.failAs(syntax.InvalidText, t.Span, `bytes are written as \x and pairs of hexadecimal digits`)
	}
	return literal(string(decoded), t.Span)
}

// convert is a CAST. A stored value is read afresh, by the most generous type of its kind, so that 007 and 1.5 can be cast
// though they do not fit a column that was taken for integers.
func (b *binder) convert(t term, wanted value.Type, span value.Span) term {
	if wanted == value.Counter {
		if t.counter {
			return t
		}
		return read(t.as(value.Text).At(span), value.Counter, false)
	}
	if t.spelling != nil && !t.counter && !t.object && (t.Type != value.Float || wanted == value.Float) && (t.Type != value.Boolean || !wanted.IsExact()) &&
		(!t.Type.IsExact() || wanted != value.Boolean) {
		t = term{Expr: t.spelling}
	}
	switch {
	case t.Type.IsText() && wanted == value.Integer:
		t = t.as(value.Decimal)
	case t.Type.IsText() && wanted == value.Date && !t.literal:
		t = t.as(value.Timestamp)
	case t.Type.IsText() || t.Type == value.Unknown || t.Type == wanted || wanted == value.Text:
		return t.as(wanted)
	}
	f := function.Conversion(t.Type, wanted)
	if f == nil {
		return b.failTypes(span, "%s cannot be cast to %s", t.Type, wanted)
	}
	e, err := expr.Calling(f, span, t.Expr)
	return b.check(e, err, span)
}
