package syntax

import (
	"slices"
	"strconv"
	"strings"
)

var intervalUnits = wordSet("year years month months week weeks day days hour hours minute minutes second seconds")

func (p *parser) primary() *Node {
	start := p.Start
	switch {
	case p.kind == numberLiteral:
		return p.node(Number, p.next().text, start)
	case p.kind == stringLiteral:
		return p.node(String, p.next().text, start)
	case p.kind == parameter:
		return p.parameter()
	case p.is("true") || p.is("false"):
		return p.node(Boolean, p.next().text, start)
	case p.accept("null"):
		return p.node(Null, "", start)
	case p.accept("*"):
		return p.node(Star, "", start)
	case p.accept("("):
		return p.parts(p.parenthesised(start))
	case p.sees("array", "("):
		p.next()
		return p.withQuery(Array, start, p.subquery())
	case p.accept("array", "[", "]"):
		return p.node(Array, "", start)
	case p.accept("array", "["):
		items := list(p, p.expression)
		p.expect("]")
		return p.node(Array, "", start, items...)
	case p.accept("case"):
		return p.branches(start)
	case p.accept("cast"):
		return p.castCall(Cast, start)
	case p.accept("try_cast"):
		return p.castCall(TryCast, start)
	case p.sees("exists", "("):
		p.next()
		return p.withQuery(Exists, start, p.subquery())
	case p.is("current_date") || p.is("current_timestamp") || p.is("localtimestamp"):
		return p.node(Call, p.next().text, start)
	}
	if literal := p.typedLiteral(); literal != nil {
		return literal
	}
	if p.schema(2) == "" && (p.is(SystemSchema) || p.is(InformationSchema)) {
		p.schema(1) // of a function
	}
	name := p.name()
	if p.accept("(") {
		return p.call(strings.ToLower(name.Text), start)
	}
	n := p.column(name)
	n.Start = start
	return n
}

// parts reads the subscripts and fields that follow an expression in parentheses.
func (p *parser) parts(n *Node) *Node {
	for {
		switch {
		case p.accept("["):
			subscript := p.expression()
			p.expect("]")
			n = p.node(Subscript, "", n.Start, n, subscript)
		case p.accept("."):
			n = p.node(Field, strings.ToLower(p.name().Text), n.Start, n)
		default:
			return n
		}
	}
}

func (p *parser) withQuery(kind Kind, start int, q *Query) *Node {
	n := p.node(kind, "", start)
	n.Query = q
	return n
}

func (p *parser) parenthesised(start int) *Node {
	q, items := p.parenthesisedRest()
	switch {
	case q != nil:
		return p.withQuery(Subquery, start, q)
	case len(items) > 1:
		return p.node(Row, "", start, items...)
	}
	items[0].Span = p.since(start)
	return items[0]
}

func (p *parser) parameter() *Node {
	t := p.next()
	n, numbered := p.node(Param, "", t.Start), t.text != ""
	if p.params > 0 && numbered != p.numbered {
		p.fail(SyntaxError, t.Span, "write every parameter as ? or every one as $1, $2 and so on")
	}
	if n.Index, p.numbered = p.params, numbered; numbered {
		number, err := strconv.ParseUint(t.text, 10, 16)
		if n.Index = int(number) - 1; err != nil || number == 0 {
			p.fail(SyntaxError, t.Span, "parameters are numbered from $1 to $65535")
		}
	}
	p.params = max(p.params, n.Index+1)
	return n
}

func (p *parser) column(first Name) *Node {
	const longestPath = 3
	kind, path, args := Column, []Name{first}, []*Node(nil)
	for kind == Column && len(path) < longestPath && p.accept(".") {
		if p.accept("*") {
			kind = Star
		} else {
			path = append(path, p.name())
		}
	}
	if kind == Column && len(path) < longestPath && p.accept("[") {
		kind, args = Cell, []*Node{p.expression()}
		p.expect("]")
	}
	n := p.node(kind, "", first.Start, args...)
	n.Path = path
	return n
}

func (p *parser) branches(start int) *Node {
	kind, args := Case, []*Node(nil)
	if !p.is("when") {
		kind, args = Switch, append(args, p.expression())
	}
	for more := true; more; more = p.is("when") {
		p.expect("when")
		args = append(args, p.expression())
		p.expect("then")
		args = append(args, p.expression())
	}
	if p.accept("else") {
		args = append(args, p.expression())
	}
	p.expect("end")
	return p.node(kind, "", start, args...)
}

func (p *parser) castCall(kind Kind, start int) *Node {
	p.expect("(")
	operand := p.expression()
	p.expect("as")
	n := p.cast(kind, start, operand)
	p.expect(")")
	n.Span = p.since(start)
	return n
}

// cast reads the name of a type, with its precision and scale.
func (p *parser) cast(kind Kind, start int, operand *Node) *Node {
	p.schema(1)
	name, args := strings.ToLower(p.name().Text), []*Node{operand}
	switch name {
	case "double":
		p.accept("precision")
	case "character":
		p.accept("varying")
	}
	if p.is("(") {
		args = append(args, enclosed(p, p.expression)...)
	}
	if name = p.withZone(name); p.accept("[", "]") {
		name += "[]"
	}
	return p.node(kind, name, start, args...)
}

// withZone reads the words that may end the name of a type of timestamp.
func (p *parser) withZone(name string) string {
	if name == "timestamp" && !p.accept("without", "time", "zone") && p.accept("with", "time", "zone") {
		return "timestamptz"
	}
	return name
}

// typedLiteral reads DATE '2027-01-02', INTERVAL '3' DAY, INTERVAL 3 DAY and their like, or returns nil.
func (p *parser) typedLiteral() *Node {
	start, interval := p.Start, p.is("interval")
	if !interval && !p.is("date") && !p.is("timestamp") && !p.is("timestamptz") && !p.is("json") {
		return nil
	}
	if after := p.peek(); after.kind != stringLiteral && (!interval || after.kind != numberLiteral) &&
		!p.sees("timestamp", "with", "time") && !p.sees("timestamp", "without", "time") {
		return nil
	}
	name := p.withZone(strings.ToLower(p.next().text))
	if p.kind != stringLiteral && p.kind != numberLiteral {
		p.unexpected()
	}
	text := p.next()
	if _, err := strconv.ParseFloat(text.text, 64); err == nil && interval && p.in(intervalUnits) {
		unit := p.next()
		if strings.Contains(text.text, ".") && !unit.is("second") && !unit.is("seconds") { // the standard would drop the fraction
			p.fail(SyntaxError, text.Span, "a fraction needs its unit inside the quotes, as in INTERVAL '1.5 days'")
		}
		text.text += " " + unit.text
	}
	return p.node(Cast, name, start, p.node(String, text.text, text.Start))
}

// call reads what follows a function's opening parenthesis.
func (p *parser) call(name string, start int) *Node {
	clauses := Clauses{Distinct: p.accept("distinct")}
	var args []*Node
	if !p.is(")") {
		name, args = p.arguments(name)
	}
	if p.accept("order", "by") {
		clauses.OrderBy = list(p, p.ordering)
	}
	p.expect(")")
	if p.accept("within", "group") {
		p.expect("(", "order", "by")
		clauses.OrderBy, clauses.WithinGroup = list(p, p.ordering), true
		p.expect(")")
	}
	if p.accept("filter", "(", "where") {
		clauses.Filter = p.expression()
		p.expect(")")
	}
	if p.is("over") && !p.peek().in(reserved) && !p.peek().is(",") {
		if p.next(); p.is("(") {
			clauses.Over = p.window()
		} else {
			clauses.Over = &Window{Base: p.name()}
		}
	}
	n := p.node(Call, name, start, args...)
	if clauses.Distinct || clauses.OrderBy != nil || clauses.Filter != nil || clauses.Over != nil {
		n.Clauses = new(clauses)
	}
	return n
}

// arguments also reads the standard's forms that have words for commas, and gives the function that each amounts to.
func (p *parser) arguments(name string) (function string, args []*Node) {
	start := p.Start
	switch name {
	case "extract":
		if p.kind == word {
			p.kind = stringLiteral
		}
		args = append(args, p.primary())
		p.expect("from")
		return "date_part", append(args, p.expression())
	case "position":
		args = append(args, p.operand(otherLevel))
		p.expect("in")
		return "strpos", slices.Insert(args, 0, p.expression())
	case "trim":
		return p.trimArguments()
	}
	if args = list(p, p.expression); name != "substring" || len(args) > 1 {
		return name, args
	}
	if p.accept("from") {
		args = append(args, p.expression())
	} else if p.is("for") {
		args = append(args, p.node(Number, "1", start))
	}
	if p.accept("for") {
		args = append(args, p.expression())
	}
	return name, args
}

func (p *parser) trimArguments() (function string, args []*Node) {
	if function = "trim"; p.peek().kind != symbol {
		switch p.acceptOne("leading", "trailing", "both") {
		case "leading":
			function = "ltrim"
		case "trailing":
			function = "rtrim"
		}
	}
	if !p.is("from") {
		args = list(p, p.expression)
	}
	if p.accept("from") {
		args = slices.Insert(args, 0, p.expression())
	}
	return function, args
}
