package bind

import (
	"slices"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// An array is a term of text that knows the type of its items. Each item is printed from its meaning, so two arrays of a type
// are equal if their texts are. Their texts do not have their order, so sorting arrays is refused.

func (t term) isArray() bool { return t.element != value.Unknown }

func arrayOf(element value.Type, text *expr.Expr) term {
	return term{Expr: text, element: max(element, value.Text)}
}

// asArray converts text, NULL or another array.
func (t term) asArray(element value.Type) term {
	if t.infer(element.Name().Array()); t.element == element {
		return t
	}
	return arrayOf(element, expr.Apply("array of "+element.String(), t.Span, t.as(value.Text).Expr))
}

// array converts an operand that must be an array. Quoted text becomes one of the type that is given.
func (b *binder) array(t term, element value.Type) term {
	if t.isArray() {
		return t
	}
	if !t.literal && t.Type != value.Unknown {
		t = b.failTypes(t.Span, "%s is %s, but an array is needed here", b.text(t.Span), t.Type)
	}
	element = max(element, value.Text)
	return b.checked(t.asArray(element)).asArray(element)
}

// ordered refuses an array where an order is needed.
func (b *binder) ordered(t term) term {
	if t.isArray() {
		return b.failAs(syntax.FeatureNotSupported, t.Span, "arrays have no order; compare their items, or CAST them to TEXT")
	}
	return t
}

// item returns a value as it stands in the text of an array.
func (b *binder) item(t term) term {
	if t.isArray() {
		t = b.failAs(syntax.FeatureNotSupported, t.Span, "an array has one dimension, so it cannot hold another")
	}
	return term{Expr: expr.First(t.Span, expr.Apply("array item", t.Span, expr.Converted(t.Expr, value.Text)), expr.String("NULL"))}
}

// inBraces makes an array of items that have commas between them.
func (b *binder) inBraces(element value.Type, items term, span value.Span) term {
	return arrayOf(element, b.apply("||", span, b.apply("||", span, literal("{", span), items), literal("}", span)).as(value.Text).Expr)
}

// arrayOfTerms is ARRAY[a, b].
func (b *binder) arrayOfTerms(terms []term, span value.Span) term {
	if len(terms) == 0 {
		return literal("{}", span)
	}
	var parts []term
	terms = b.unify(terms, span)
	for _, t := range terms {
		parts = append(parts, literal(",", span), b.item(t))
	}
	return b.inBraces(terms[0].Type, b.concat(span, parts[1:]), span)
}

// collected is array_agg.
func (c *aggregation) collected() term {
	return c.inBraces(c.args[0].Type, c.joinedBy(c.item(c.args[0]), literal(",", c.span)), c.span)
}

// collect returns a relation of one row, which has the one column of another as an array. That is ARRAY(query).
func (b *binder) collect(r relation, span value.Span) relation {
	if len(r.columns) != 1 {
		return r
	}
	var g grouping
	c := aggregation{binder: b, span: span, args: termsOf(r.asSource()), order: r.order, add: func(a plan.Aggregation) *expr.Expr { return g.add(b, a, span) }}
	array := c.collected()
	array.Expr = expr.First(span, array.Expr, expr.String("{}"))
	return relation{node: g.group(b, r.node, nil), columns: []named{{term: array}}}
}

func (b *binder) subscript(array, subscript term, span value.Span) term {
	array = b.array(array, value.Text)
	return array.itemFrom(b.apply("item at", span, array, subscript))
}

// itemFrom reads the text of one of the array's items.
func (t term) itemFrom(text term) term { return text.as(t.element) }

// anyItem is `operand = ANY (array)`, or the same with another relation.
func (b *binder) anyItem(relation value.Relation, operand, array term, span value.Span) *expr.Expr {
	if array.literal && relation == value.Equal { // its items are literals, such as 'NA' beside an integer
		array = array.asArray(value.Text)
	}
	array = b.array(array, operand.Type)
	if array.Op == expr.Const && !array.Value.IsNull() {
		items, _, _ := datatype.ParseArray(array.Value.Text())
		rows := expr.Map(items, func(item datatype.Item) []term {
			switch {
			case item.Null:
				return []term{null()}
			case array.element == value.Text:
				return []term{literal(item.Text, array.Span)}
			}
			return []term{array.itemFrom(literal(item.Text, array.Span))}
		})
		return b.related(relation, []term{operand}, rows, span)
	}
	common := max(b.common([]term{operand, {Expr: expr.Null(array.element)}}, span), value.Text)
	if common == value.Interval {
		return b.failAs(syntax.FeatureNotSupported, span, "ANY and ALL take intervals only from a constant or from ARRAY[...]").Expr
	}
	some := expr.Apply("some item", span, array.Expr, b.checked(operand.as(common)).as(common).Expr, expr.Int(int64(relation)))
	return expr.Choice(span, expr.Comparison(value.Equal, array.Expr, expr.String("{}"), span), expr.Bool(false), some)
}

// joinArrays is || of two arrays, or of one and an item.
func (b *binder) joinArrays(span value.Span, args []term) term {
	element := args[slices.IndexFunc(args, term.isArray)].element
	var texts []term
	for _, t := range args {
		if !t.isArray() && !t.literal && t.Type != value.Unknown {
			t = b.arrayOfTerms([]term{t}, span)
		}
		if t = b.array(t, element); t.element != element {
			return b.failTypes(span, "an array of %s cannot be joined to one of %s; add a CAST", element, t.element)
		}
		texts = append(texts, t)
	}
	return arrayOf(element, expr.First(span, b.apply("array followed by", span, texts...).as(value.Text).Expr, texts[0].Expr, texts[1].Expr))
}

// spaced returns the text of an int2vector.
func (b *binder) spaced(vector term) term {
	return b.apply("array joined", vector.Span, vector, literal(" ", vector.Span))
}

// ofDimension makes a function of an array's first subscript and size. It is NULL for an empty array, or another dimension.
func ofDimension(compute func(b *binder, span value.Span, start, size term) term) macro {
	return macro{2, 2, func(b *binder, span value.Span, args []term) term {
		array := b.array(args[0], value.Text)
		size := b.apply("array size", span, array)
		exists := expr.Connect(expr.And, span, b.compare(value.Greater, size, integer(0), span), b.compare(value.Equal, args[1], integer(1), span))
		return term{Expr: expr.When(exists, compute(b, span, b.apply("array start", span, array), size).Expr)}
	}}
}

var arrayMacros = map[string]macro{
	"array_length": ofDimension(func(_ *binder, _ value.Span, _, size term) term { return size }),
	"array_lower":  ofDimension(func(_ *binder, _ value.Span, start, _ term) term { return start }),
	"array_upper": ofDimension(func(b *binder, span value.Span, start, size term) term {
		return b.apply("-", span, b.apply("+", span, start, size), integer(1))
	}),
	"cardinality": {1, 1, func(b *binder, span value.Span, args []term) term {
		return b.apply("array size", span, b.array(args[0], value.Text))
	}},
	"array_position": {2, 2, func(b *binder, span value.Span, args []term) term {
		array := b.array(args[0], args[1].Type)
		return b.apply("item place", span, array, b.item(b.checked(args[1].as(array.element))))
	}},
	"string_to_array": {2, 2, func(b *binder, span value.Span, args []term) term {
		return arrayOf(value.Text, b.apply("array split", span, args...).as(value.Text).Expr)
	}},
	"array_to_string": {2, 2, func(b *binder, span value.Span, args []term) term {
		return b.apply("array joined", span, b.array(args[0], value.Text), args[1])
	}},
}
