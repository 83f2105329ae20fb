package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/function"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

func (k *translator) call(n *syntax.Node) term {
	name := strings.ToLower(n.Text)
	if n.Clauses != nil && n.Clauses.Over != nil {
		return k.windowCall(n, name)
	}
	if aggregate, found := aggregates[name]; found {
		return k.aggregateCall(n, aggregate)
	}
	if _, found := windowFunctions[name]; found {
		return k.fail(n.Span, "%s needs OVER", name)
	}
	if n.Clauses != nil {
		return k.fail(n.Span, "DISTINCT, ORDER BY and FILTER stand only in an aggregate")
	}
	if name == "-" && len(n.Args) == 1 && n.Args[0].Kind == syntax.Number { // the least integer has no positive twin
		if t, ok := number("-"+n.Args[0].Text, n.Span); ok {
			return t
		}
	}
	if f, found := setFunctions[name]; found {
		return k.setCall(n, f)
	}
	args := k.bindAll(n.Args)
	if m, found := macroNamed(name); found {
		if !k.takes(n, m.least, m.most) {
			return null()
		}
		return m.expand(k.binder, n.Span, args)
	}
	switch {
	case name == "||" && len(args) == 2 && slices.ContainsFunc(args, term.isArray):
		return k.joinArrays(n.Span, args)
	case len(args) == 1 && name == "-" && args[0].Type == value.Interval:
		name, args = "*", append(args, integer(-1))
	case len(args) == 1 && (name == "-" || name == "+"):
		args = []term{integer(0), args[0]}
	case len(args) == 2 && name == "timezone" && args[1].wallClock:
		return k.apply("from wall clock", n.Span, args...)
	case function.Named(name) == nil || strings.Contains(name, " "):
		if advice, found := foreignFunctions[name]; found {
			return k.failAs(syntax.UndefinedFunction, n.Span, "there is no function %s; %s", model.Quote(n.Text), advice)
		}
		return k.failAs(syntax.UndefinedFunction, n.Span, "there is no function %s%s", model.Quote(n.Text), columns.Suggest(name, Functions()))
	}
	t := k.apply(name, n.Span, args...)
	t.wallClock = t.Type == value.Timestamp && (name == "timezone" || slices.ContainsFunc(args, func(arg term) bool {
		return arg.wallClock || (arg.Type == value.Date && (name == "+" || name == "-"))
	}))
	return t
}

// foreignFunctions says what to write for functions that are common in other dialects.
var foreignFunctions = func() map[string]string {
	all := map[string]string{}
	for names, advice := range map[string]string{
		"strftime date_format dayname monthname": "write to_char(t, 'YYYY-MM-DD'), with 'FMDay' or 'FMMonth' for a name",
		"strptime str_to_date":                   "write to_timestamp(text, 'DD/MM/YYYY HH24:MI')",
		"date_diff datediff timestampdiff age":   "subtract two dates for days, or write extract(epoch FROM b - a) for seconds",
		"date_add dateadd date_sub":              "add or subtract an interval, as in t + INTERVAL '1 day'",
		"if iif":                                 "write CASE WHEN condition THEN a ELSE b END",
		"group_concat listagg":                   "write string_agg(x, ',')",
		"json_extract json_value":                "write x -> 'name' for JSON, or x ->> 'name' for text",
		"random rand":                            "for a sample, write ORDER BY md5(_key || 'any seed') with a LIMIT",
		"rollup cube":                            "join a query for each grouping with UNION ALL",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = advice
		}
	}
	return all
}()

// Functions lists the names of all operators, functions, aggregates and window functions, but for those of arrays and catalogs.
func Functions() []string {
	return slices.Concat(function.Names(), slices.Sorted(maps.Keys(macros)), slices.Sorted(maps.Keys(aggregates)), slices.Sorted(maps.Keys(windowFunctions)))
}

// takes checks the number of a call's arguments.
func (b *binder) takes(n *syntax.Node, least, most int) bool {
	if len(n.Args) < least {
		b.fail(n.Span, "%s has too few arguments: it needs %d", n.Text, least)
	} else if len(n.Args) > most {
		b.fail(n.Span, "%s has too many arguments: it takes %d", n.Text, most)
	}
	return b.err == nil
}

// apply calls the signature of a function that its arguments suit best.
func (b *binder) apply(name string, span value.Span, args ...term) term {
	var best *function.Function
	least := impossible
	for _, f := range function.Named(name) {
		if len(f.Params) != len(args) {
			continue
		}
		cost := 0
		for i, param := range f.Params {
			cost += args[i].conversionCost(param)
		}
		if cost < least {
			best, least = f, cost
		}
	}
	if best == nil {
		given := expr.Map(args, func(t term) string { return t.Type.String() })
		return b.failTypes(span, "there is no %s(%s); there is %s", name, strings.Join(given, ", "),
			strings.Join(expr.Map(function.Named(name), (*function.Function).String), ", "))
	}
	converted := make([]*expr.Expr, len(args))
	for i, param := range best.Params {
		converted[i] = b.checked(args[i].as(param)).as(param).Expr
	}
	e, err := expr.Calling(best, span, converted...)
	return b.check(e, err, span)
}

// macro is a function that is written in terms of others, as those must be that are not NULL whenever an argument is.
type macro struct {
	least, most int
	expand      func(b *binder, span value.Span, args []term) term
}

const manyArguments = 1000

func macroNamed(name string) (m macro, found bool) {
	for _, all := range [...]map[string]macro{macros, arrayMacros, systemMacros} {
		if m, found = all[name]; found {
			break
		}
	}
	return m, found
}

var macros = map[string]macro{
	"coalesce": {1, manyArguments, func(b *binder, span value.Span, args []term) term { return b.coalesce(args, span) }},
	"ifnull":   {2, 2, func(b *binder, span value.Span, args []term) term { return b.coalesce(args, span) }},
	"nullif": {2, 2, func(b *binder, span value.Span, args []term) term {
		return b.choice([]*expr.Expr{b.compare(value.Equal, args[0], args[1], span)}, []term{null(), args[0]}, span)
	}},
	"greatest": {1, 100, func(b *binder, span value.Span, args []term) term { return b.extreme("greater of", span, args) }},
	"least":    {1, 100, func(b *binder, span value.Span, args []term) term { return b.extreme("lesser of", span, args) }},
	"concat":   {1, manyArguments, (*binder).concat},
	"concat_ws": {2, manyArguments, func(b *binder, span value.Span, args []term) term {
		separator := args[0].as(value.Text)
		all := b.concat(span, expr.Map(args[1:], func(t term) term { return b.apply("||", span, separator, t.as(value.Text)) }))
		return b.apply("substr", span, all, b.apply("+", span, b.apply("length", span, separator), integer(1)))
	}},
	"to_int64": {1, 1, func(b *binder, span value.Span, args []term) term {
		return term{Expr: b.convert(args[0], value.Counter, span).Expr}
	}},
	"date": {1, 1, func(b *binder, span value.Span, args []term) term { return b.convert(args[0], value.Date, span) }},
	"epoch": {1, 1, func(b *binder, span value.Span, args []term) term {
		return b.apply("date_part", span, literal("epoch", span), args[0])
	}},
	"now": {0, 0, (*binder).currentTime}, "current_timestamp": {0, 0, (*binder).currentTime}, "localtimestamp": {0, 0, (*binder).currentTime},
	"current_date": {0, 0, func(b *binder, span value.Span, _ []term) term { return b.currentTime(span, nil).as(value.Date) }},
}

func (b *binder) currentTime(span value.Span, _ []term) term {
	b.volatile = true
	return term{Expr: expr.Constant(value.Timestamp, value.FromTime(b.now).Round(6, value.Down), span)}
}

// extreme ignores NULLs, by letting some argument that is not NULL stand in for each one that is.
func (b *binder) extreme(pick string, span value.Span, args []term) term {
	unified := meanings(b.unify(expr.Map(args, b.ordered), span))
	some := expr.First(span, unified...)
	best := term{Expr: some}
	for _, arg := range unified[1:] {
		best = b.apply(pick, span, best, term{Expr: expr.First(span, arg, some)})
	}
	return best
}

// concat takes NULL for empty text.
func (b *binder) concat(span value.Span, args []term) term {
	if len(args) == 1 {
		return term{Expr: expr.First(span, args[0].as(value.Text).Expr, expr.String(""))}
	}
	return b.apply("||", span, b.concat(span, args[:len(args)/2]), b.concat(span, args[len(args)/2:]))
}
