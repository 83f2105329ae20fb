package bind

import (
	"slices"

	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// expansion turns each row into several, for the functions that yield a set. Each is a count, and a value for each ordinal up
// to that: unnest(a) has cardinality(a) rows, of which the nth is the nth item. Those of one select list share the ordinal, so
// they run side by side until the longest ends.
type expansion struct {
	ordinal *expr.Expr // nil if there is no such function
	counts  []term
}

type setFunction struct {
	least, most int
	build       func(b *binder, span value.Span, args []term, ordinal term) (count, nth term)
}

var setFunctions = map[string]setFunction{
	"generate_series": {2, 3, func(b *binder, span value.Span, args []term, ordinal term) (count, nth term) {
		if len(args) == 3 && slices.ContainsFunc(args, func(t term) bool {
			return t.Type == value.Date || t.Type == value.Timestamp || t.Type == value.Interval
		}) {
			nth = b.apply("series item", span, args[0], args[2], ordinal)
			nth.wallClock = args[0].wallClock
			return b.apply("series size", span, args...), nth
		}
		args = expr.Map(append(args, integer(1))[:3], func(t term) term {
			if !t.literal && t.Type != value.Integer && t.Type != value.Unknown {
				t = b.failTypes(t.Span, "generate_series takes integers, or two times and an interval")
			}
			return b.checked(t.as(value.Integer))
		})
		start, stop, step := args[0], args[1], args[2]
		if step.Op == expr.Const && step.Value == value.Int(0) {
			b.failAs(syntax.DataException, span, "the step of generate_series cannot be zero")
		}
		count = b.apply("div", span, b.apply("+", span, b.apply("-", span, stop, start), step), step)
		return count, b.apply("+", span, start, b.apply("*", span, b.apply("-", span, ordinal, integer(1)), step))
	}},
	"unnest": {1, 1, unnest},
	"generate_subscripts": {2, 2, func(b *binder, span value.Span, args []term, ordinal term) (count, nth term) {
		before := b.apply("-", span, arrayMacros["array_lower"].expand(b, span, args), integer(1))
		return arrayMacros["array_length"].expand(b, span, args), b.apply("+", span, before, ordinal)
	}},
	// This is information_schema's. Its record of an item x and its ordinal n is held as an array of the two.
	"_pg_expandarray": {1, 1, func(b *binder, span value.Span, args []term, ordinal term) (count, nth term) {
		count, item := unnest(b, span, []term{b.array(args[0], value.Integer).asArray(value.Integer)}, ordinal)
		nth = b.arrayOfTerms([]term{item, ordinal}, span)
		nth.numbered = true
		return count, nth
	}},
}

func unnest(b *binder, span value.Span, args []term, ordinal term) (count, nth term) {
	array := b.array(args[0], value.Text)
	if count = b.apply("array size", span, array); array.Op == expr.Const {
		return count, array.itemFrom(b.apply("nth item", span, array, ordinal))
	}
	return count, b.subscript(array, b.apply("+", span, b.apply("array start", span, array), b.apply("-", span, ordinal, integer(1))), span)
}

// field reads a field of the record that _pg_expandarray yields.
func (b *binder) field(n *syntax.Node, record term) term {
	at := slices.Index([]string{"x", "n"}, n.Text)
	if !record.numbered || at < 0 {
		return b.failAs(syntax.UndefinedColumn, n.Span, "%s has no field %s", b.text(n.Args[0].Span), n.Text)
	}
	return b.subscript(record, integer(int64(at+1)), n.Span)
}

func (k *translator) setCall(n *syntax.Node, f setFunction) term {
	if k.clause != "" || k.noWindows {
		return k.fail(n.Span, "%s yields rows, so it stands only in FROM and in the select list", n.Text)
	}
	defer k.enter("a function that yields rows")()
	args := k.bindAll(n.Args)
	if !k.takes(n, f.least, f.most) {
		return null()
	}
	e := &k.expansion
	if e.ordinal == nil {
		e.ordinal = k.newColumn(value.Integer, n.Span)
	}
	ordinal := term{Expr: e.ordinal}
	count, nth := f.build(k.binder, n.Span, args, ordinal)
	if e.counts = append(e.counts, count.as(value.Integer)); k.err != nil {
		return null()
	}
	within := k.compare(value.LessOrEqual, ordinal, count, n.Span)
	return nth.typed().each(func(face *expr.Expr) *expr.Expr { return expr.When(within, face).At(n.Span) })
}

// expand adds the operator that the functions which yield sets need, if there were any.
func (k *translator) expand() {
	if e := k.expansion; e.ordinal != nil && k.err == nil {
		count := k.extreme("greater of", e.ordinal.Span, e.counts).Expr
		k.attach(count)
		k.node = &plan.Node{Op: plan.Expand, Inputs: []*plan.Node{k.node}, Exprs: []*expr.Expr{count}, Defines: []*expr.Expr{e.ordinal}}
		k.ties = append(slices.Clip(k.ties), expr.SortKey{Expr: e.ordinal})
	}
}
