package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// top binds the whole expression of a clause.
func (k *translator) top(n *syntax.Node) term { return k.counted(k.bind(n)) }

func (k *translator) bind(n *syntax.Node) term {
	if k.err != nil {
		return null()
	}
	joins, subqueries := k.joins, len(k.subqueries)
	t := k.checked(k.translate(n))
	if k.joins > joins {
		return k.once(n, t, subqueries)
	}
	return t
}

func (k *translator) bindAll(nodes []*syntax.Node) []term { return expr.Map(nodes, k.bind) }

// condition binds a boolean.
func (k *translator) condition(n *syntax.Node) *expr.Expr { return k.truth(k.bind(n)) }

func (b *binder) truth(t term) *expr.Expr {
	if !t.Type.IsText() && !t.Type.IsExact() && t.Type != value.Boolean && t.Type != value.Unknown {
		t = b.failTypes(t.Span, "%s is %s, but a condition is needed here", b.text(t.Span), t.Type)
	}
	return b.checked(t.as(value.Boolean)).as(value.Boolean).Expr
}

func (k *translator) translate(n *syntax.Node) term {
	if n.Query != nil {
		return k.subquery(n)
	}
	switch n.Kind {
	case syntax.Column:
		return k.column(n).term
	case syntax.Cell:
		if column := (&syntax.Node{Span: n.Span, Kind: syntax.Column, Path: n.Path}); k.namesArray(n.Path) {
			return k.subscript(k.bind(column), k.bind(n.Args[0]), n.Span)
		}
		return k.cell(n, k.bind(n.Args[0]))
	case syntax.Subscript:
		return k.subscript(k.bind(n.Args[0]), k.bind(n.Args[1]), n.Span)
	case syntax.Field:
		return k.field(n, k.bind(n.Args[0]))
	case syntax.Star:
		return k.fail(n.Span, "* stands only in the select list and in count(*)")
	case syntax.Row:
		return k.fail(n.Span, "a list in parentheses stands only in a comparison or before IN")
	case syntax.Number:
		if t, ok := number(n.Text, n.Span); ok {
			if t.Type == value.Integer && t.Value.Int() <= math.MaxInt32 {
				t.narrow = "int4"
			}
			return t
		}
		return k.fail(n.Span, "%s is not a number of at most %d digits; a name that starts with a digit needs double quotes",
			model.Quote(n.Text), value.MaxDigits)
	case syntax.String:
		return literal(n.Text, n.Span)
	case syntax.Boolean:
		return term{Expr: expr.Bool(strings.EqualFold(n.Text, "true")).At(n.Span)}
	case syntax.Null:
		return null()
	case syntax.Param:
		return k.params[n.Index].each(func(e *expr.Expr) *expr.Expr { return e.At(n.Span) })
	case syntax.Call:
		return k.call(n)
	case syntax.Array:
		return k.arrayOfTerms(k.bindAll(n.Args), n.Span)
	case syntax.Cast, syntax.TryCast:
		return k.cast(n, k.bindAll(n.Args))
	case syntax.Case, syntax.Switch:
		return k.branches(n)
	}
	return term{Expr: k.test(n)}
}

// test binds an operator whose result is a boolean.
func (k *translator) test(n *syntax.Node) *expr.Expr {
	switch n.Kind {
	case syntax.And:
		return expr.Connect(expr.And, n.Span, expr.Map(n.Args, k.condition)...)
	case syntax.Or:
		return expr.Connect(expr.Or, n.Span, expr.Map(n.Args, k.condition)...)
	case syntax.Not:
		return expr.Not(k.condition(n.Args[0]), n.Span)
	case syntax.IsTrue:
		return expr.First(n.Span, k.condition(n.Args[0]), expr.Bool(false))
	case syntax.Comparison:
		return k.compareRows(n.Relation, k.row(n.Args[0]), k.row(n.Args[1]), n.Span)
	case syntax.In:
		return k.related(value.Equal, k.row(n.Args[0]), expr.Map(n.Args[1:], k.row), n.Span)
	case syntax.Any:
		if list := n.Args[1]; list.Kind == syntax.Array && len(list.Args) > 0 { // there is no need to spell the array out
			return k.related(n.Relation, k.row(n.Args[0]), expr.Map(list.Args, k.row), n.Span)
		}
	}
	args := k.bindAll(n.Args)
	switch n.Kind {
	case syntax.Any:
		return k.anyItem(n.Relation, args[0], args[1], n.Span)
	case syntax.IsNull:
		return isNull(args[0], n.Span)
	case syntax.Distinct:
		return expr.First(n.Span, k.compare(value.NotEqual, args[0], args[1], n.Span),
			expr.Comparison(value.NotEqual, isNull(args[0], n.Span), isNull(args[1], n.Span), n.Span))
	case syntax.Between:
		return expr.Connect(expr.And, n.Span,
			k.compare(value.GreaterOrEqual, args[0], args[1], n.Span), k.compare(value.LessOrEqual, args[0], args[2], n.Span))
	}
	return k.like(n, args).Expr
}

func isNull(t term, span value.Span) *expr.Expr { return expr.NullTest(t.stored(), false, span) }

// row binds a list in parentheses, or one expression as a list of one.
func (k *translator) row(n *syntax.Node) []term {
	if n.Kind == syntax.Row {
		return k.bindAll(n.Args)
	}
	return []term{k.bind(n)}
}

func (b *binder) compare(relation value.Relation, left, right term, span value.Span) *expr.Expr {
	if left.Op == expr.Const && right.Op != expr.Const {
		left, right, relation = right, left, relation.Mirrored()
	}
	if relation != value.Equal && relation != value.NotEqual {
		left, right = b.ordered(left), b.ordered(right)
	} else if left.spelling != nil && right.isPlaceholder() {
		return expr.Comparison(relation, left.spelling, right.Expr, span)
	}
	if left.Type == value.Date && right.Type == value.Timestamp && right.Op == expr.Const {
		// A midnight is its date, and dates can be compared as they are stored.
		if day := expr.Converted(right.Expr, value.Date); value.Int(day.Value.Int()*datatype.DaySeconds) == right.Value {
			right = term{Expr: day}
		}
	}
	operands := b.comparable(span, left, right)
	return expr.Comparison(relation, operands[0], operands[1], span)
}

// compareRows compares two lists as a dictionary orders words.
func (b *binder) compareRows(relation value.Relation, left, right []term, span value.Span) *expr.Expr {
	switch {
	case len(left) != len(right):
		return b.fail(span, "one side has %d columns, and the other %d", len(left), len(right)).Expr
	case len(left) == 1:
		return b.compare(relation, left[0], right[0], span)
	case relation == value.NotEqual:
		return expr.Not(b.compareRows(value.Equal, left, right, span), span)
	}
	rest := expr.Connect(expr.And, span, b.compare(value.Equal, left[0], right[0], span), b.compareRows(relation, left[1:], right[1:], span))
	if relation == value.Equal {
		return rest
	}
	return expr.Connect(expr.Or, span, b.compare(relation&^value.Equal, left[0], right[0], span), rest)
}

// related is the OR of an operand's relation to each of some others, as IN is. Constants that it may equal become one set.
func (b *binder) related(relation value.Relation, operand []term, others [][]term, span value.Span) *expr.Expr {
	var alternatives []*expr.Expr
	constants := operand[:1:1]
	for _, item := range others {
		if relation == value.Equal && len(operand) == 1 && len(item) == 1 && item[0].Op == expr.Const && !item[0].Value.IsNull() &&
			(operand[0].spelling == nil || !item[0].isPlaceholder()) {
			constants = append(constants, item[0])
		} else {
			alternatives = append(alternatives, b.compareRows(relation, operand, item, span))
		}
	}
	if len(constants) > 1 {
		converted := b.comparable(span, constants...)
		alternatives = append(alternatives, expr.InSet(converted[0], expr.Map(converted[1:], func(e *expr.Expr) value.Value { return e.Value }), span))
	}
	return expr.Connect(expr.Or, span, alternatives...)
}

func (b *binder) like(n *syntax.Node, args []term) term {
	texts := expr.Map(args, func(t term) *expr.Expr {
		switch {
		case n.Text == "ilike":
			return expr.Apply("lower", t.Span, t.as(value.Text).Expr)
		case t.Type.IsText():
			return t.Expr
		}
		return t.as(value.Text).Expr
	})
	escape := ""
	if b.session != nil {
		escape = `\`
	}
	operand, pattern := texts[0], texts[1]
	if len(texts) > 2 {
		if texts[2].Op != expr.Const {
			return b.fail(n.Args[2].Span, "the escape of LIKE must be a constant or a parameter")
		}
		if escape = texts[2].Value.Text(); texts[2].Value.IsNull() {
			return term{Expr: expr.Null(value.Boolean)}
		}
	}
	if pattern.Op == expr.Const && pattern.Value.IsNull() {
		return term{Expr: expr.Null(value.Boolean)}
	}
	e, err := expr.Matching(operand, pattern.Value.Text(), escape, n.Span)
	if err == nil && (pattern.Op != expr.Const || pattern.Failed()) {
		e = expr.Apply("like pattern", n.Span, expr.Converted(operand, value.Text), expr.Converted(pattern, value.Text), expr.String(escape))
	}
	return b.check(e, err, n.Args[1].Span)
}

func (k *translator) branches(n *syntax.Node) term {
	args, test := n.Args, k.condition
	if n.Kind == syntax.Switch {
		operand := k.bind(args[0])
		args, test = args[1:], func(n *syntax.Node) *expr.Expr { return k.compare(value.Equal, operand, k.bind(n), n.Span) }
	}
	var conditions []*expr.Expr
	var results []term
	for ; len(args) > 1; args = args[2:] {
		conditions, results = append(conditions, test(args[0])), append(results, k.bind(args[1]))
	}
	if len(args) == 0 {
		return k.choice(conditions, append(results, null()), n.Span)
	}
	return k.choice(conditions, append(results, k.bind(args[0])), n.Span)
}

// choice takes one more result than conditions.
func (b *binder) choice(conditions []*expr.Expr, results []term, span value.Span) term {
	return combine(b.unify(results, span), func(results []*expr.Expr) *expr.Expr {
		var args []*expr.Expr
		for i, condition := range conditions {
			args = append(args, condition, results[i])
		}
		return expr.Choice(span, append(args, results[len(conditions)])...)
	})
}

func (b *binder) coalesce(terms []term, span value.Span) term {
	return combine(b.unify(terms, span), func(args []*expr.Expr) *expr.Expr { return expr.First(span, slices.Clone(args)...) })
}
