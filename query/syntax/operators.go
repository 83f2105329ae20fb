package syntax

import (
	"slices"

	"github.com/tartandb/tartan/query/value"
)

// The levels of precedence, from the loosest, as in PostgreSQL.
const (
	orLevel = iota
	andLevel
	notLevel
	isLevel
	comparisonLevel
	rangeLevel // BETWEEN, IN and LIKE
	otherLevel // ||, ->, ~ and their kin
	sumLevel
	productLevel
	powerLevel
	zoneLevel
	signLevel
)

var operatorLevels = map[string]int{
	"||": otherLevel, "->": otherLevel, "->>": otherLevel, "~": otherLevel, "~*": otherLevel, "!~": otherLevel, "!~*": otherLevel,
	"#>": otherLevel, "#>>": otherLevel, "&": otherLevel, "|": otherLevel,
	"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "%": productLevel, "^": powerLevel,
}

var relations = map[string]value.Relation{
	"=": value.Equal, "==": value.Equal, "<>": value.NotEqual, "!=": value.NotEqual,
	"<": value.Less, "<=": value.LessOrEqual, ">": value.Greater, ">=": value.GreaterOrEqual,
}

// node makes a node that covers the text from start to the last token that was read.
func (p *parser) node(kind Kind, text string, start int, args ...*Node) *Node {
	n := &Node{Span: p.since(start), Kind: kind, Text: text, Args: args}
	for _, arg := range args {
		p.nest(n, arg)
	}
	return n
}

func (p *parser) nest(parent, child *Node) {
	if parent.height = max(parent.height, child.height+1); parent.height > MaxDepth {
		p.tooDeep(parent.Span)
	}
}

func (p *parser) negatedIf(negated bool, n *Node) *Node {
	if negated {
		return p.node(Not, "", n.Start, n)
	}
	return n
}

func (p *parser) expression() *Node { return p.operand(orLevel) }

// operand reads an expression whose operators outside parentheses are all of a level or tighter.
func (p *parser) operand(level int) *Node {
	p.descend()
	defer p.ascend()
	left := p.prefixed()
	for {
		extended := p.extend(left, level)
		if extended == nil {
			return left
		}
		left = extended
	}
}

func (p *parser) prefixed() *Node {
	switch start := p.Start; {
	case p.accept("not"):
		return p.node(Not, "", start, p.operand(notLevel))
	case p.is("-") || p.is("+"):
		sign := p.next().text
		return p.node(Call, sign, start, p.operand(signLevel))
	}
	return p.primary()
}

// extend applies the next operator to left. It returns nil if there is none of a level or tighter.
func (p *parser) extend(left *Node, level int) *Node {
	if p.kind == symbol {
		return p.extendBySymbol(left, level)
	}
	switch {
	case level <= orLevel && p.accept("or"):
		return p.chain(Or, left, p.operand(andLevel))
	case level <= andLevel && p.accept("and"):
		return p.chain(And, left, p.operand(notLevel))
	case level <= isLevel && p.accept("is"):
		negated := p.accept("not")
		return p.negatedIf(negated, p.isTest(left))
	case level <= isLevel && (p.is("isnull") || p.is("notnull")):
		test := p.next()
		return p.negatedIf(test.is("notnull"), p.node(IsNull, "", left.Start, left))
	case level <= zoneLevel && p.accept("at", "time", "zone"):
		return p.node(Call, "timezone", left.Start, p.operand(signLevel), left)
	case p.is("collate") && (p.peek().kind == quotedName || p.peek().is(SystemSchema)):
		return p.collated(left)
	case level <= otherLevel && p.sees("operator", "("):
		return p.namedOperator(left)
	case level <= rangeLevel && (p.is("not") || p.is("between") || p.is("in") || p.is("like") || p.is("ilike")):
		negated := p.accept("not")
		return p.negatedIf(negated, p.rangeTest(left))
	}
	return nil
}

func (p *parser) extendBySymbol(left *Node, level int) *Node {
	if p.accept("::") {
		return p.cast(Cast, left.Start, left)
	}
	if own, found := operatorLevels[p.text]; found && own >= level {
		operator := p.next().text
		return p.node(Call, operator, left.Start, left, p.operand(own+1))
	}
	relation, found := relations[p.text]
	if !found || level > comparisonLevel {
		return nil
	}
	switch p.next(); {
	case p.sees("any", "(") || p.sees("some", "("):
		return p.quantified(left, relation)
	case p.sees("all", "("):
		return p.negatedIf(true, p.quantified(left, relation.Negated()))
	}
	n := p.node(Comparison, "", left.Start, left, p.operand(rangeLevel))
	n.Relation = relation
	return n
}

// quantified reads ANY or ALL, and a query or an array in parentheses.
func (p *parser) quantified(left *Node, relation value.Relation) *Node {
	p.next()
	p.expect("(")
	q, items := p.parenthesisedRest()
	if q == nil && items[0].Kind == Subquery {
		q = items[0].Query
	}
	if q != nil {
		return p.any(left, relation, q)
	}
	if len(items) > 1 {
		p.fail(SyntaxError, items[1].Span, "ANY and ALL take a query or one array; a list goes after IN")
	}
	n := p.node(Any, "", left.Start, left, items[0])
	n.Relation = relation
	return n
}

// collated reads COLLATE, which changes nothing, since text has one order.
func (p *parser) collated(left *Node) *Node {
	p.next()
	p.schema(1)
	if name := p.name(); !slices.Contains([]string{"default", "C", "POSIX", "ucs_basic"}, name.Text) {
		p.fail(FeatureNotSupported, name.Span, `text sorts by its bytes, so the only collation is "C"`)
	}
	return left
}

// namedOperator reads OPERATOR(pg_catalog.~) and its right operand.
func (p *parser) namedOperator(left *Node) *Node {
	p.expect("operator", "(")
	p.schema(1)
	kind, relation := Call, relations[p.text]
	if relation != 0 {
		kind = Comparison
	}
	if p.kind != symbol {
		p.unexpected()
	}
	operator := p.next().text
	p.expect(")")
	n := p.node(kind, operator, left.Start, left, p.operand(otherLevel+1))
	n.Relation = relation
	return n
}

func (p *parser) any(left *Node, relation value.Relation, q *Query) *Node {
	n := p.node(Any, "", left.Start, left)
	n.Relation, n.Query = relation, q
	return n
}

// chain keeps a run of ANDs or ORs flat.
func (p *parser) chain(kind Kind, left, right *Node) *Node {
	if left.Kind != kind {
		return p.node(kind, "", left.Start, left, right)
	}
	left.Args, left.End = append(left.Args, right), right.End
	p.nest(left, right)
	return left
}

// isTest reads what follows IS or IS NOT.
func (p *parser) isTest(left *Node) *Node {
	switch {
	case p.accept("true"):
		return p.node(IsTrue, "", left.Start, left)
	case p.accept("false"):
		return p.node(IsTrue, "", left.Start, p.negatedIf(true, left))
	case p.accept("distinct", "from"):
		return p.node(Distinct, "", left.Start, left, p.operand(comparisonLevel))
	}
	if !p.accept("unknown") {
		p.expect("null")
	}
	return p.node(IsNull, "", left.Start, left)
}

func (p *parser) rangeTest(left *Node) *Node {
	args := []*Node{left}
	switch test := p.acceptOne("between", "in", "like", "ilike"); test {
	case "between":
		args = append(args, p.operand(otherLevel))
		p.expect("and")
		return p.node(Between, "", left.Start, append(args, p.operand(otherLevel))...)
	case "in":
		p.expect("(")
		q, items := p.parenthesisedRest()
		if q != nil {
			return p.any(left, value.Equal, q)
		}
		return p.node(In, "", left.Start, append(args, items...)...)
	case "":
		p.unexpected()
		return left
	default:
		if args = append(args, p.operand(otherLevel)); p.accept("escape") {
			args = append(args, p.operand(otherLevel))
		}
		return p.node(Like, test, left.Start, args...)
	}
}

// parenthesisedRest reads the query or the list that follows an opening parenthesis, and the closing one.
func (p *parser) parenthesisedRest() (q *Query, items []*Node) {
	if p.seesQuery() {
		q = p.query()
	} else if items = list(p, p.expression); len(items) == 1 && items[0].Kind == Subquery && p.continuesQuery() {
		q = p.finishQuery(parenthesised(items[0].Query))
	}
	p.expect(")")
	return q, items
}
