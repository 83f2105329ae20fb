package plan

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// maxNodes bounds the work for one row. BETWEEN, IN, CASE and aliases repeat an operand, and each repeat counts.
const maxNodes = 100_000

// binder turns syntax into expressions. After an error it carries on with NULLs, and keeps the first error.
type binder struct {
	plan    *Plan
	params  []value.Value
	catalog *Catalog
	inputs  map[Source]int
	aliases map[string]*Expr // the select list, in the clauses that can see it
	clause  string           // the place that is being bound, if it allows no aggregate
	nodes   int              // in the expressions that are finished
	err     error
}

func (b *binder) fail(span syntax.Span, format string, args ...any) *Expr {
	if b.err == nil {
		b.err = b.plan.statement.Errorf(span, format, args...)
	}
	return constant(value.Null, span)
}

// top binds the whole expression of a clause.
func (b *binder) top(n *syntax.Node) *Expr { return b.counted(b.bind(n)) }

func (b *binder) counted(e *Expr) *Expr {
	e = b.checked(e)
	b.nodes += e.size
	return e
}

// checked refuses an expression that is too large, or that has an operand that can never be computed.
func (b *binder) checked(e *Expr) *Expr {
	if b.nodes+e.size > maxNodes && b.err == nil {
		b.err = model.ErrTooLarge.Errorf("the query is over the limit of %d operators and operands", maxNodes)
	}
	if b.err != nil {
		return constant(value.Null, e.span)
	}
	if e.failed() {
		return b.fail(e.span, "%s", b.plan.Explain(e.Value))
	}
	if i := slices.IndexFunc(e.Args, (*Expr).failed); i >= 0 {
		return b.checked(e.Args[i])
	}
	return e
}

func (b *binder) bind(n *syntax.Node) *Expr { return b.checked(b.translate(n)) }

func (b *binder) bindAll(nodes []*syntax.Node) []*Expr {
	args := make([]*Expr, len(nodes))
	for i, n := range nodes {
		args[i] = b.bind(n)
	}
	return args
}

func (b *binder) translate(n *syntax.Node) *Expr {
	switch n.Kind {
	case syntax.Name:
		return b.name(n)
	case syntax.Star:
		return b.fail(n.Span, "* stands only in the select list and in count(*)")
	case syntax.Number:
		number, ok := value.ParseNumber(n.Text)
		if !ok {
			return b.fail(n.Span, "%s is not a number of at most %d digits; a name that starts with a digit needs double quotes",
				model.Quote(n.Text), value.MaxDigits)
		}
		return constant(number.Normalized(), n.Span)
	case syntax.String:
		return constant(value.Text(n.Text), n.Span)
	case syntax.Boolean:
		return constant(value.Bool(strings.EqualFold(n.Text, "true")), n.Span)
	case syntax.Null:
		return constant(value.Null, n.Span)
	case syntax.Param:
		return constant(b.params[n.Index], n.Span)
	case syntax.Call:
		return b.call(n)
	}
	return b.operator(n, b.bindAll(n.Args))
}

func (b *binder) operator(n *syntax.Node, args []*Expr) *Expr {
	asBool := func(e *Expr) *Expr { return e.as(Bool) }
	switch n.Kind {
	case syntax.Comparison:
		return compare(n.Relation, args[0], args[1], n.Span)
	case syntax.And:
		return connect(And, n.Span, mapped(args, asBool)...)
	case syntax.Or:
		return connect(Or, n.Span, mapped(args, asBool)...)
	case syntax.Not:
		return apply(Not, n.Span, asBool(args[0]))
	case syntax.IsNull:
		return isNull(args[0], n.Span)
	case syntax.Between:
		return connect(And, n.Span,
			compare(value.GreaterOrEqual, args[0], args[1], n.Span), compare(value.LessOrEqual, args[0], args[2], n.Span))
	case syntax.In:
		return in(args[0], args[1:], n.Span)
	case syntax.Like:
		return b.like(n, args)
	case syntax.Case:
		return branches(args, n.Span, asBool)
	case syntax.Switch:
		return branches(args[1:], n.Span, func(e *Expr) *Expr { return compare(value.Equal, args[0], e, e.span) })
	default:
		return b.cast(n, args)
	}
}

func branches(args []*Expr, span syntax.Span, test func(*Expr) *Expr) *Expr {
	var conditions, results []*Expr
	for ; len(args) > 1; args = args[2:] {
		conditions, results = append(conditions, test(args[0])), append(results, args[1])
	}
	if len(args) == 0 {
		args = []*Expr{constant(value.Null, span)}
	}
	return choice(conditions, append(results, args[0]), span)
}

func (b *binder) like(n *syntax.Node, args []*Expr) *Expr {
	args = mapped(args, func(e *Expr) *Expr {
		if e = e.as(Stored); strings.EqualFold(n.Text, "ilike") {
			return apply(Lower, e.span, e)
		}
		return e
	})
	var texts [2]string // the pattern and the escape
	for i, arg := range args[1:] {
		if arg.Op != Const {
			return b.fail(arg.span, "the pattern and the escape of LIKE must be constants or parameters")
		}
		if texts[i] = arg.Value.String(); arg.Value.IsNull() {
			return compare(value.Equal, args[0], arg, n.Span)
		}
	}
	pattern, ok := value.CompilePattern(texts[0], texts[1])
	if !ok || (len(args) > 2 && utf8.RuneCountInString(texts[1]) != 1) {
		return b.fail(args[1].span, "a pattern has at most %d bytes and does not end with its escape, which is one character",
			value.MaxPatternBytes)
	}
	identity := value.Text(texts[1] + "\x00" + texts[0])
	return build(Expr{Op: Like, Type: Bool, Pattern: pattern, Value: identity, Args: args[:1], span: n.Span})
}

func (b *binder) cast(n *syntax.Node, args []*Expr) *Expr {
	e, modifiers := args[0], args[1:]
	convert := func(wanted Type, forgiving Op) *Expr {
		if n.Kind == syntax.TryCast && e.Type.IsText() {
			return apply(forgiving, e.span, e)
		}
		return e.as(wanted)
	}
	rounded := func(places *Expr) *Expr { return apply(Round, n.Span, convert(Number, TryNumber), places) }
	if len(modifiers) > 2 || slices.ContainsFunc(modifiers, func(e *Expr) bool { return e.Op != Const || e.Type != Number }) {
		return b.fail(n.Span, "a type takes at most two numbers, as in DECIMAL(15, 2)")
	}
	switch strings.ToLower(n.Text) {
	case "text", "varchar", "string":
		return apply(ToText, n.Span, e)
	case "boolean", "bool":
		return convert(Bool, TryBool)
	case "decimal", "numeric", "number", "double", "float", "real", "float64":
		if len(modifiers) == 2 {
			return rounded(modifiers[1])
		}
		return convert(Number, TryNumber)
	case "integer", "int", "bigint", "smallint", "int64":
		return rounded(constant(value.Int(0), n.Span))
	}
	return b.fail(n.Span, "there is no type %s; use INTEGER, DECIMAL, TEXT or BOOLEAN", model.Quote(n.Text))
}

func (b *binder) call(n *syntax.Node) *Expr {
	name := strings.ToLower(n.Text)
	if slices.Contains([]string{"count", "sum", "avg", "min", "max"}, name) {
		return b.aggregate(n, name)
	}
	args := b.bindAll(n.Args)
	switch {
	case n.Distinct:
		return b.fail(n.Span, "DISTINCT stands only in an aggregate")
	case (name == "-" || name == "+") && len(args) == 1:
		args = []*Expr{constant(value.Int(0), n.Span), args[0]}
	case name == "coalesce" || name == "ifnull":
		if !b.takes(n, 1, math.MaxInt) {
			return constant(value.Null, n.Span)
		}
		common, results := unify(args)
		return build(Expr{Op: Coalesce, Type: common, Args: results, span: n.Span})
	case name == "nullif":
		null := constant(value.Null, n.Span)
		if !b.takes(n, 2, 2) {
			return null
		}
		return choice([]*Expr{compare(value.Equal, args[0], args[1], n.Span)}, []*Expr{null, args[0]}, n.Span)
	}
	op, found := functionsByName[name]
	if !found {
		return b.fail(n.Span, "there is no function %s", model.Quote(n.Text))
	}
	f := &functions[op]
	required := len(f.params) - len(f.defaults)
	if len(args) != len(f.params) && !b.takes(n, required, len(f.params)) {
		return constant(value.Null, n.Span)
	}
	for i, param := range f.params {
		if i == len(args) {
			args = append(args, constant(f.defaults[i-required], n.Span))
		}
		args[i] = args[i].as(param)
	}
	return apply(op, n.Span, args...)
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
