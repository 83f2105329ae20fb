package bind

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// inWindow is the clause of a window function's arguments, which may hold an aggregate but no other window function.
const inWindow = "a window function"

// windowing is one call of a window function.
type windowing struct {
	*binder
	span   value.Span
	args   []term
	window *plan.Node // the operator that computes it, which has no input yet
	frame  plan.Frame
}

type windowFunction struct {
	least, most int
	build       func(w *windowing) term
}

var wholePartition = plan.Frame{Start: plan.Bound{Unbounded: true}, End: plan.Bound{Unbounded: true}}

var windowFunctions = map[string]windowFunction{
	"row_number": {0, 0, func(w *windowing) term { return w.place(plan.RowNumber) }},
	"rank":       {0, 0, func(w *windowing) term { return w.place(plan.Rank) }},
	"dense_rank": {0, 0, func(w *windowing) term { return w.place(plan.DenseRank) }},
	"percent_rank": {0, 0, func(w *windowing) term {
		share := w.op("/", w.op("-", w.place(plan.Rank), integer(1)).as(value.Float), w.op("-", w.size(), integer(1)))
		return w.coalesce([]term{share, integer(0)}, w.span)
	}},
	"cume_dist":   {0, 0, func(w *windowing) term { return w.op("/", w.place(plan.LastRank).as(value.Float), w.size()) }},
	"ntile":       {1, 1, (*windowing).ntile},
	"lag":         {1, 3, func(w *windowing) term { return w.shifted("-") }},
	"lead":        {1, 3, func(w *windowing) term { return w.shifted("+") }},
	"first_value": {1, 1, func(w *windowing) term { return w.nth(integer(1)) }},
	"last_value":  {1, 1, func(w *windowing) term { return w.nth(integer(-1)) }},
	"nth_value":   {2, 2, func(w *windowing) term { return w.nth(w.positive(w.args[1])) }},
}

func (k *translator) windowCall(n *syntax.Node, name string) term {
	if k.clause != "" || k.noWindows {
		return k.fail(n.Span, "a window function stands only in the select list and ORDER BY; put the query in a subquery to filter by one")
	}
	defer k.enter(inWindow)()
	spec := k.windows.resolve(k.binder, n.Clauses.Over, len(k.windows.named))
	partition := expr.Map(spec.PartitionBy, func(n *syntax.Node) *expr.Expr { return k.top(n).key() })
	key := null()
	order := k.sortKeys(spec.OrderBy, func(n *syntax.Node) term {
		key = k.top(n)
		return key
	})
	w := &windowing{binder: k.binder, span: n.Span, window: k.windows.operator(k.binder, partition, order), frame: framing{k, order, key.Type}.frame(spec.Frame)}
	if aggregate, found := aggregates[name]; found && !n.Clauses.Distinct {
		ties := slices.Concat(order, k.windowTies())
		return k.aggregation(n, aggregate, ties, func(a plan.Aggregation) *expr.Expr {
			return w.add(plan.WindowCall{Function: plan.Folded, Aggregation: a, Frame: w.frame}, a.Type())
		})
	}
	f, found := windowFunctions[name]
	switch {
	case n.Clauses.Distinct || (found && (n.Clauses.Filter != nil || n.Clauses.OrderBy != nil)):
		return k.fail(n.Span, "%s takes no such clause together with OVER", name)
	case !found:
		return k.fail(n.Span, "there is no window function or aggregate %s", model.Quote(n.Text))
	case !k.takes(n, f.least, f.most):
		return null()
	}
	if w.args = expr.Map(n.Args, k.top); k.err != nil {
		return null()
	}
	return f.build(w)
}

// windowTies returns the order of rows that a window leaves tied, if it is known before the query is grouped.
func (k *translator) windowTies() []expr.SortKey {
	if k.mayGroup {
		return nil
	}
	return k.ties
}

// windowSet is the windows of one SELECT.
type windowSet struct {
	named []syntax.NamedWindow
	nodes []*plan.Node
}

// resolve fills in a window from the one that it names, which is among the first few of the WINDOW clause.
func (s *windowSet) resolve(b *binder, w *syntax.Window, among int) syntax.Window {
	if !w.Base.Given() {
		return *w
	}
	at := slices.IndexFunc(s.named[:among], func(named syntax.NamedWindow) bool { return matches(w.Base, named.Name.Text, true) })
	if at < 0 {
		b.fail(w.Base.Span, "there is no window %s", model.Quote(w.Base.Text))
		return *w
	}
	resolved := s.resolve(b, s.named[at].Window, at)
	if w.PartitionBy != nil || (w.OrderBy != nil && resolved.OrderBy != nil) {
		b.fail(w.Base.Span, "a window that extends %s cannot replace its PARTITION BY or ORDER BY", model.Quote(w.Base.Text))
	}
	if w.OrderBy != nil {
		resolved.OrderBy = w.OrderBy
	}
	if w.Frame != nil {
		resolved.Frame = w.Frame
	}
	return resolved
}

// operator returns the one for a partition and an order, so that calls which share them share a sort.
func (s *windowSet) operator(b *binder, partition []*expr.Expr, order []expr.SortKey) *plan.Node {
	for _, w := range s.nodes {
		if slices.EqualFunc(w.Exprs, partition, (*expr.Expr).Equal) && slices.EqualFunc(w.Order, order, expr.SortKey.Equal) {
			return w
		}
	}
	s.nodes = append(s.nodes, &plan.Node{Op: plan.Window, Exprs: partition, Order: order})
	b.limit(len(s.nodes), maxJoins, "different windows")
	return s.nodes[len(s.nodes)-1]
}

// framing binds the frame of a window.
type framing struct {
	*translator
	order   []expr.SortKey
	ordered value.Type // of the last expression of the order
}

func (k framing) frame(f *syntax.Frame) plan.Frame {
	if f == nil {
		return plan.Frame{Start: plan.Bound{Unbounded: true}}
	}
	if f.Start.Direction > f.End.Direction || (f.Start.Direction > 0 && f.Start.Offset == nil) || (f.End.Direction < 0 && f.End.Offset == nil) {
		k.fail(f.Span, "the frame ends before it starts")
	}
	return plan.Frame{Rows: f.Rows, Start: k.bound(f, f.Start), End: k.bound(f, f.End)}
}

func (k framing) bound(f *syntax.Frame, b syntax.Bound) plan.Bound {
	switch {
	case b.Offset == nil:
		return plan.Bound{Unbounded: b.Direction != 0}
	case f.Rows:
		return plan.Bound{Rows: int64(b.Direction) * k.count(b.Offset, "ROWS", 0)}
	case len(k.order) != 1:
		k.fail(f.Span, "RANGE with an offset needs an ORDER BY of one expression")
		return plan.Bound{}
	}
	key, offset, operator := term{Expr: k.order[0].Expr}, k.top(b.Offset), "+"
	if (b.Direction < 0) != k.order[0].Descending {
		operator = "-"
	}
	if k.ordered == value.Interval {
		offset = k.apply("interval length", offset.Span, offset)
	}
	if key.Type == value.Integer {
		key = key.as(value.Decimal)
	}
	reach := k.apply(operator, b.Offset.Span, key, offset)
	if reach.Op == expr.Call {
		amount := reach.Args[1]
		if amount.Type == value.Interval {
			amount = expr.Apply("interval length", amount.Span, amount)
		}
		if amount.Op != expr.Const || amount.Value.IsNull() || amount.Value.Compare(value.Int(0)) < 0 {
			k.fail(b.Offset.Span, "RANGE needs a constant that is not negative")
		}
	}
	compared := k.comparable(f.Span, key, reach)
	return plan.Bound{Key: compared[0], Reach: compared[1]}
}

func (w *windowing) add(call plan.WindowCall, t value.Type) *expr.Expr {
	column := w.newColumn(t, w.span)
	w.window.Calls, w.window.Defines = append(w.window.Calls, call), append(w.window.Defines, column)
	return column
}

func (w *windowing) op(name string, a, b term) term { return w.apply(name, w.span, a, b) }

func (w *windowing) place(f plan.WindowFunction) term {
	return term{Expr: w.add(plan.WindowCall{Function: f}, value.Integer)}
}

func (w *windowing) size() term {
	return term{Expr: w.add(plan.WindowCall{Function: plan.Folded, Aggregation: plan.Aggregation{Arg: expr.Int(1)}, Frame: wholePartition}, value.Integer)}
}

func (w *windowing) whole(t term) term {
	if t.conversionCost(value.Integer) == impossible {
		t = w.failTypes(t.Span, "%s is %s, but an integer is needed here", w.text(t.Span), t.Type)
	}
	return w.checked(t.as(value.Integer)).as(value.Integer)
}

func (w *windowing) positive(t term) term {
	if t.infer(datatype.Integer); t.Op == expr.Const && t.Value.IsNull() && w.describing() {
		return integer(1) // a parameter that has no value yet
	}
	if t = w.whole(t); t.Op != expr.Const || t.Value.IsNull() || t.Value.Int() < 1 {
		w.fail(w.span, "a constant of at least 1 is needed here")
	}
	return t
}

// ntile gives the first size % buckets buckets one row more than the others.
func (w *windowing) ntile() term {
	buckets, size, before := w.positive(w.args[0]), w.size(), w.op("-", w.place(plan.RowNumber), integer(1))
	small, large := w.op("div", size, buckets), w.op("%", size, buckets)
	inLarge, inSmall := w.op("div", before, w.op("+", small, integer(1))), w.op("div", w.op("-", before, large), small)
	bucket := w.choice([]*expr.Expr{w.compare(value.Less, inLarge, large, w.span)}, []term{inLarge, inSmall}, w.span)
	return w.op("+", bucket, integer(1)).as(value.Integer)
}

func (w *windowing) shifted(sign string) term {
	args := append(w.args, []term{integer(1), null()}[len(w.args)-1:]...)
	ahead := w.op(sign, integer(0), w.whole(args[1]))
	return combine(w.unify([]term{args[0].typed(), args[2]}, w.span), func(faces []*expr.Expr) *expr.Expr {
		return w.add(plan.WindowCall{Function: plan.Shifted, Args: []*expr.Expr{faces[0], ahead.Expr, faces[1]}}, faces[0].Type)
	})
}

func (w *windowing) nth(place term) term {
	t := w.args[0].typed().each(func(face *expr.Expr) *expr.Expr {
		return w.add(plan.WindowCall{Function: plan.Nth, Args: []*expr.Expr{face, place.Expr}, Frame: w.frame}, face.Type)
	})
	t.literal = false
	return t
}

// overWindow returns the rows of a node with the columns of a window. Rows that the window leaves tied go by ties, if some
// call can tell them apart.
func overWindow(input, window *plan.Node, ties []expr.SortKey) *plan.Node {
	if !slices.ContainsFunc(window.Calls, plan.WindowCall.CountsRows) {
		ties = nil
	}
	partition := expr.Map(window.Exprs, func(e *expr.Expr) expr.SortKey { return expr.SortKey{Expr: e} })
	return window.With(relation{node: input, order: slices.Concat(partition, window.Order, ties)}.sorted(plan.NoLimit))
}
