package bind

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// term is an expression with what only the binder needs to know of it.
//
// A stored value has two faces. Its meaning is what comparisons, groups and arithmetic use, and reading it can fail. Its
// spelling is the stored bytes, which results, text functions and IS NULL use. So `SELECT price` returns 1.50 and NA as they
// are, while `WHERE price = 1.5` finds the one and fails on the other. The plan keeps only the faces that are used.
type term struct {
	*expr.Expr
	spelling  *expr.Expr // nil unless the value is stored, and its type is not text
	literal   bool       // quoted text or a text parameter, which takes the type that its place needs
	counter   bool       // an integer that was stored as 8 bytes
	wallClock bool       // a timestamp that was written or made without a zone
	object    bool       // the number of a table or a type, whose spelling is its name

	element  value.Type     // of an array: the type of its items
	narrow   string         // the type that a driver is told, such as int4, if PostgreSQL would give one that is narrower
	numbered bool           // an array of an item and its ordinal, which are its fields x and n
	inferred *datatype.Type // of a parameter that has neither a value nor a type: where the type of its place is noted
}

// named is a column of a relation.
type named struct {
	term
	name  string // by which a query around it refers to it
	label string // that a result shows
}

func null() term { return term{Expr: expr.Null(value.Unknown)} }

func literal(text string, span value.Span) term {
	return term{Expr: expr.Constant(value.Text, value.String(text), span), literal: true}
}

func integer(n int64) term { return term{Expr: expr.Int(n)} }

func number(text string, span value.Span) (term, bool) {
	v, ok := value.ParseNumber(text)
	t := value.Decimal
	if _, _, small := v.Small(); small && !strings.ContainsAny(text, ".eE") {
		t = value.Integer
	}
	return term{Expr: expr.Constant(t, v.Normalized(), span)}, ok
}

// read returns the term for stored text of a type. Strict is for one that was only learned.
func read(text *expr.Expr, t value.Type, strict bool) term {
	if t.IsText() {
		return term{Expr: text}
	}
	return term{Expr: expr.Reading(text, t, strict, text.Span), spelling: text, counter: t == value.Counter}
}

// storedType returns the type as which a term's spelling is read.
func (t term) storedType() value.Type {
	if t.counter {
		return value.Counter
	}
	return t.Type
}

// stored returns the spelling if there is one, and otherwise the meaning.
func (t term) stored() *expr.Expr {
	if t.spelling != nil {
		return t.spelling
	}
	return t.Expr
}

// hasOneSpelling reports whether printing the meaning gives the spelling, so that it need not be carried along.
func (t term) hasOneSpelling() bool {
	return t.spelling != nil && t.Type == value.Integer && !t.counter && (t.Strict || t.spelling.Equal(expr.Converted(t.Expr, value.Text)))
}

// summarised returns a term like t for a value that stands for several of t's, such as their minimum. It asks for a
// spelling only if the meaning does not tell it.
func (t term) summarised(meaning *expr.Expr, spelling func() *expr.Expr) term {
	summary := term{Expr: meaning, counter: t.counter, object: t.object, wallClock: t.wallClock}
	switch {
	case t.hasOneSpelling():
		summary.spelling = expr.Converted(meaning, value.Text)
	case t.spelling != nil && !t.counter:
		summary.spelling = spelling()
	}
	return summary
}

// key returns what is compared, grouped and sorted in place of the meaning. Only an interval's differs: it keeps its months,
// days and hours apart, yet 1 day equals 24 hours.
func (t term) key() *expr.Expr {
	if t.Type == value.Interval {
		return expr.Apply("interval length", t.Span, t.Expr)
	}
	return t.typed().Expr
}

// each changes both faces.
func (t term) each(change func(*expr.Expr) *expr.Expr) term {
	if t.Expr = change(t.Expr); t.spelling != nil {
		t.spelling = change(t.spelling)
	}
	return t
}

// faces returns the meaning, and the spelling if there is one.
func faces(terms ...term) (exprs []*expr.Expr) {
	for _, t := range terms {
		if exprs = append(exprs, t.Expr); t.spelling != nil {
			exprs = append(exprs, t.spelling)
		}
	}
	return exprs
}

func meanings(terms []term) []*expr.Expr {
	return expr.Map(terms, func(t term) *expr.Expr { return t.Expr })
}

func termsOf(columns []named) []term { return expr.Map(columns, func(c named) term { return c.term }) }

// as converts a term to a type that conversionCost allows. Text that is not of the type becomes a failure.
func (t term) as(wanted value.Type) term {
	if wanted != value.Unknown {
		t.infer(wanted.Name())
	}
	switch {
	case t.Type == wanted || wanted == value.Unknown:
		t.literal = false
		return t
	case t.Type == value.Unknown:
		return term{Expr: expr.Null(wanted)}
	case t.literal && wanted == value.Date: // as in PostgreSQL, a time of day is dropped
		return term{Expr: expr.Constant(wanted, dateOf(strings.TrimSpace(t.Value.Text())).At(t.Span), t.Span)}
	case wanted == value.Text && t.spelling != nil && !t.counter:
		return term{Expr: t.spelling}
	case wanted == value.Boolean && t.spelling != nil && !t.counter:
		return term{Expr: expr.Reading(t.spelling, wanted, false, t.Span)}
	case t.Type.IsText() && wanted != value.Text && wanted != value.Bytes:
		return term{Expr: expr.Reading(t.Expr, wanted, false, t.Span)}
	}
	return term{Expr: expr.Converted(t.Expr, wanted)}
}

func dateOf(text string) value.Value {
	if day, zone, found := strings.Cut(text, " "); found && datatype.Date.Fits(day) && datatype.Timestamp.Fits(day+" 00:00"+zone) {
		text = day // JDBC writes its zone after a date
	}
	if at := strings.LastIndexAny(text[:max(strings.IndexByte(text, ':'), 0)], " Tt"); at > 0 && datatype.Timestamp.Fits(text) {
		text = text[:at]
	}
	return value.Date.Parse(text)
}

// isPlaceholder reports whether a term is a literal such as 'NA', which a column of any type may hold in place of a value.
func (t term) isPlaceholder() bool {
	return t.literal && datatype.Classify(t.Value.Text()) == datatype.ClassPlaceholder
}

// impossible is the cost of a conversion that needs a CAST, or cannot be made.
const impossible = 1000

// conversionCost says how willingly a term is given to a parameter of a type. It is zero for its own.
func (t term) conversionCost(wanted value.Type) int {
	switch from := t.Type; {
	case from == wanted || from == value.Unknown:
		return 0
	case t.literal && t.as(wanted).Failed():
		return impossible/10 + int(wanted) // so that if nothing else will do, the error names the text
	case t.literal && wanted == value.Date && !datatype.Date.Fits(t.Value.Text()):
		return 5
	case t.literal, from == value.Date && wanted == value.Timestamp, from.IsText() && wanted == value.Text:
		return 1
	case from.IsNumeric() && wanted.IsNumeric() && from < wanted:
		return int(wanted - from)
	case from.IsText() && (wanted == value.Decimal || wanted == value.JSON), from == value.Boolean && wanted.IsExact():
		return 6
	case from.IsText() && wanted != value.Date:
		return 9
	case wanted == value.Text, from == value.Decimal && wanted == value.Integer:
		return 12
	}
	return impossible
}

// commonType returns the type in which values of two types meet, or false if there is none.
func commonType(a, b value.Type) (value.Type, bool) {
	switch a, b = min(a, b), max(a, b); {
	case a == b || a == value.Unknown:
		return b, true
	case b.IsText():
		return value.Text, true
	case a.IsText() && b == value.Integer:
		return value.Decimal, true
	case a.IsText() && b == value.Date:
		return value.Timestamp, true
	}
	return b, a.IsText() || (a >= value.Boolean && b.IsExact()) || (a.IsNumeric() && b.IsNumeric()) || (a == value.Date && b == value.Timestamp)
}

// common returns the type in which some terms meet. Literals have no say, unless there is nothing else.
func (b *binder) common(terms []term, span value.Span) (common value.Type) {
	for _, t := range terms {
		if t.literal {
			continue
		}
		joint, ok := commonType(common, t.Type)
		if !ok {
			advice := "add a CAST"
			if t.Op == expr.Const && t.Type.IsNumeric() && (common == value.Date || common == value.Timestamp) {
				advice = "a date goes in single quotes, as in '2013-07-04'"
			}
			b.failTypes(span, "%s is %s, which cannot be used together with %s; %s", b.text(t.Span), t.Type, common, advice)
			return value.Unknown
		}
		common = joint
	}
	if common == value.Unknown && slices.ContainsFunc(terms, func(t term) bool { return t.literal }) {
		return value.Text
	}
	return common
}

// comparable converts terms so that they can be compared. Integers and decimals need no conversion, nor do kinds of text.
func (b *binder) comparable(span value.Span, terms ...term) []*expr.Expr {
	common := b.common(terms, span)
	if first := terms[0]; len(terms) == 2 && first.Type == value.Integer && first.spelling != nil && terms[1].Type == value.Boolean {
		common = value.Boolean // a column of ones and zeros
	}
	array := slices.IndexFunc(terms, term.isArray)
	return expr.Map(terms, func(t term) *expr.Expr {
		if array >= 0 {
			return b.array(t, terms[array].element).Expr
		}
		if common == value.Bytes {
			t = b.unescaped(t)
		}
		if (t.Type.IsExact() && common.IsExact()) || (t.Type.IsText() && common.IsText()) {
			return t.Expr
		}
		converted := t.as(common)
		if t.literal && converted.Failed() && terms[0].spelling != nil {
			name := b.text(terms[0].Span)
			b.failAs(syntax.InvalidText, t.Span, "%s is %s, but %s; to compare the stored text, write CAST(%[1]s AS TEXT)", name, common, converted.Value.Explain(b.statement.SQL))
		}
		if converted = b.checked(converted); common == value.Interval {
			return converted.as(common).key()
		}
		return converted.Expr
	})
}

// unify converts the alternatives of a CASE, a UNION or their like to one type, with a spelling for all or for none. They
// are text if one is a literal that the type of the others cannot read.
func (b *binder) unify(terms []term, span value.Span) []term {
	if at := slices.IndexFunc(terms, term.isArray); at >= 0 {
		return expr.Map(terms, func(t term) term {
			if t = b.array(t, terms[at].element); t.element != terms[at].element {
				b.failTypes(span, "an array of %s cannot be used together with one of %s; add a CAST", t.element, terms[at].element)
			}
			return t
		})
	}
	common := b.common(terms, span)
	if slices.ContainsFunc(terms, func(t term) bool { return t.literal && t.as(common).Failed() }) {
		common = value.Text
	}
	unified := expr.Map(terms, func(t term) term { return t.as(common) })
	isNull := func(t term) bool { return t.Op == expr.Const && t.Value.IsNull() }
	like := unified[max(slices.IndexFunc(unified, func(t term) bool { return !isNull(t) }), 0)]
	spelled := !slices.ContainsFunc(unified, func(t term) bool {
		return !isNull(t) && (t.spelling == nil || t.counter != like.counter || t.object != like.object)
	})
	for i := range unified {
		switch t := &unified[i]; {
		case !spelled || like.spelling == nil:
			t.spelling, t.counter, t.object = nil, false, false
		case isNull(*t):
			t.spelling, t.counter, t.object = expr.Null(value.Text), like.counter, like.object
		}
	}
	return unified
}

// combine makes one term of unified alternatives, by making one expression of each of their faces.
func combine(unified []term, build func(alternatives []*expr.Expr) *expr.Expr) term {
	combined := term{Expr: build(meanings(unified)), counter: unified[0].counter, object: unified[0].object, element: unified[0].element}
	combined.wallClock = !slices.ContainsFunc(unified, func(t term) bool { return !t.wallClock && (t.Op != expr.Const || !t.Value.IsNull()) })
	if unified[0].spelling != nil {
		combined.spelling = build(expr.Map(unified, term.stored))
	}
	return combined
}
