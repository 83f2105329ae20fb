package bind

import (
	"strings"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
	"github.com/tartandb/tartan/query/value"
)

func (b *binder) result(c named) plan.Output {
	o := plan.Output{Name: c.label, Expr: c.stored(), Type: c.Type}
	switch {
	case c.counter:
		o.Type = value.Counter
	case c.object:
		c.term = term{Expr: c.spelling}
		o.Type = value.Text
	case c.narrow == system.Vector:
		c.term = b.spaced(c.term)
		c.narrow, o.Expr = system.Vector, c.Expr
	case c.isArray():
		o.Type, o.Array = c.element, true
	}
	if b.session != nil {
		if o.Name, o.Expr = c.name, c.validated(); c.wallClock && c.Type == value.Timestamp {
			o.Narrow = system.Narrow("timestamp")
		} else if c.narrow != "" {
			o.Narrow = system.Narrow(c.narrow)
		}
	}
	return o
}

// validated returns the value as a driver needs it, which fails if it is not one of its type.
func (t term) validated() *expr.Expr {
	switch {
	case t.Type == value.Decimal && t.spelling != nil: // 1.50 keeps its zero
		return expr.When(expr.NullTest(t.Expr, true, t.Span), t.spelling)
	case t.Type == value.JSON:
		return expr.Reading(expr.Apply("valid text", t.Span, t.as(value.Text).Expr), value.JSON, false, t.Span)
	case t.Type == value.Text && t.element != value.Bytes:
		return expr.Apply("valid text", t.Span, t.Expr)
	}
	return t.Expr
}

// alias returns the name that AS gives a column. A driver expects it in lower case, unless it has quotes.
func (b *binder) alias(name syntax.Name) string {
	if b.session != nil && !name.Quoted {
		return strings.ToLower(name.Text)
	}
	return name.Text
}

// postgresName returns the name that PostgreSQL gives an expression with no alias.
func (b *binder) postgresName(n *syntax.Node) string {
	const unnamed = "?column?"
	switch n.Kind {
	case syntax.Column:
		return b.alias(n.Path[len(n.Path)-1])
	case syntax.Cell:
		if n.Args[0].Kind == syntax.String {
			return n.Args[0].Text
		}
		return b.alias(n.Path[len(n.Path)-1])
	case syntax.Call, syntax.Field:
		if syntax.IsIdentifier(n.Text) {
			return strings.ToLower(n.Text)
		}
	case syntax.Cast, syntax.TryCast:
		if name := b.postgresName(n.Args[0]); name != unnamed {
			return name
		}
		return strings.TrimSuffix(n.Text, "[]")
	case syntax.Subscript:
		return b.postgresName(n.Args[0])
	case syntax.Subquery:
		if s := n.Query.Select; s != nil && s.Items[0].Alias.Given() {
			return b.alias(s.Items[0].Alias)
		} else if s != nil {
			return b.postgresName(s.Items[0].Expr)
		}
	case syntax.Case, syntax.Switch:
		return "case"
	case syntax.Exists:
		return "exists"
	case syntax.Array:
		return "array"
	}
	return unnamed
}
