package syntax

import (
	"strings"
)

// These words are not reserved, but without AS they are never an alias.
var (
	afterItem  = wordSet("union intersect except window fetch into")
	afterTable = wordSet("union intersect except window fetch join inner left right full cross natural on using qualify")
)

func (p *parser) seesQuery() bool {
	return p.is("select") || p.sees("values", "(") || (p.is("with") && p.peek().kind != symbol && !p.peek().in(reserved))
}

func (p *parser) query() *Query {
	p.descend()
	defer p.ascend()
	var with []CommonTable
	if p.accept("with") {
		if p.is("recursive") && !p.peek().is("as") {
			p.fail(FeatureNotSupported, p.Span, "WITH RECURSIVE is not supported")
		}
		with = list(p, p.commonTable)
	}
	q := p.finishQuery(p.simpleQuery())
	q.With = with
	return q
}

func (p *parser) commonTable() CommonTable {
	table := CommonTable{Alias: p.tableAlias()}
	p.expect("as")
	_ = p.accept("materialized") || p.accept("not", "materialized")
	table.Query = p.subquery()
	return table
}

func (p *parser) subquery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

// continuesQuery reports whether what was read as a subquery is only the start of one, as in ((SELECT 1) UNION SELECT 2).
func (p *parser) continuesQuery() bool {
	return p.is("union") || p.is("intersect") || p.is("except") || p.is("order") || p.is("limit") || p.is("offset")
}

func parenthesised(q *Query) *Query { return &Query{Span: q.Span, Operands: []*Query{q}} }

// finishQuery reads the set operations and the clauses that follow a query's first operand.
func (p *parser) finishQuery(first *Query) *Query {
	q := p.setOperations(p.intersections(first), func() *Query { return p.intersections(p.simpleQuery()) }, "union", "except")
	if p.accept("order") {
		p.expect("by")
		q.OrderBy = list(p, p.ordering)
	}
	p.limit(q)
	if p.accept("offset") {
		q.Offset = p.expression()
		p.acceptOne("rows", "row")
	}
	if q.Limit == nil {
		p.limit(q)
	}
	if p.seesLock() {
		p.refuseWrite("rows cannot be locked")
	}
	return q
}

func (p *parser) seesLock() bool {
	return p.sees("for", "update") || p.sees("for", "share") || p.sees("for", "no", "key") || p.sees("for", "key", "share")
}

func (p *parser) limit(q *Query) {
	switch start := p.Start; {
	case p.accept("limit", "all"):
	case p.accept("limit"):
		q.Limit = p.expression()
	case p.accept("fetch", "first") || p.accept("fetch", "next"):
		if q.Limit = p.node(Number, "1", start); !p.is("row") && !p.is("rows") {
			q.Limit = p.expression()
		}
		p.acceptOne("rows", "row")
		p.expect("only")
	}
}

func (p *parser) intersections(first *Query) *Query {
	return p.setOperations(first, p.simpleQuery, "intersect")
}

func (p *parser) setOperations(q *Query, operand func() *Query, operators ...string) *Query {
	defer func(depth int) { p.depth = depth }(p.depth)
	for operator := p.acceptOne(operators...); operator != ""; operator = p.acceptOne(operators...) {
		p.descend()
		q = &Query{Span: p.previous.Span, Operator: operator, All: p.acceptOne("all", "distinct") == "all", Operands: []*Query{q}}
		q.Operands = append(q.Operands, operand())
	}
	return q
}

func (p *parser) simpleQuery() *Query {
	q := &Query{Span: p.Span}
	switch {
	case p.is("("):
		return parenthesised(p.subquery())
	case p.accept("values"):
		q.Values = list(p, func() []*Node { return enclosed(p, p.expression) })
	default:
		q.Select = p.selectClauses()
	}
	return q
}

func (p *parser) selectClauses() *Select {
	p.expect("select")
	s := &Select{}
	if p.accept("distinct", "on") {
		s.DistinctOn = enclosed(p, p.expression)
	} else {
		s.Distinct = p.accept("distinct")
	}
	s.Items = list(p, func() Item { return Item{Expr: p.expression(), Alias: p.itemAlias()} })
	if p.is("into") {
		p.refuseWrite("SELECT INTO makes a table")
	}
	if p.accept("from") {
		s.From = p.tables()
	}
	if p.accept("where") {
		s.Where = p.expression()
	}
	if p.accept("group") {
		if p.expect("by"); p.accept("all") {
			s.GroupByAll = true
		} else {
			s.GroupBy = list(p, p.expression)
		}
	}
	if p.accept("having") {
		s.Having = p.expression()
	}
	if p.accept("window") {
		s.Windows = list(p, func() NamedWindow {
			name := p.name()
			p.expect("as")
			return NamedWindow{Name: name, Window: p.window()}
		})
	}
	return s
}

// itemAlias takes any keyword after AS, but for a FROM that shows the name to have been left out.
func (p *parser) itemAlias() Name {
	switch named := p.accept("as"); {
	case named && p.kind == word && (!p.is("from") || !p.peek().startsName()):
		t := p.next()
		return Name{Span: t.Span, Text: t.text}
	case named || (p.seesName() && !p.in(afterItem)):
		return p.name()
	}
	return Name{}
}

func (p *parser) ordering() Ordering {
	o := Ordering{Expr: p.expression(), Descending: p.acceptOne("asc", "desc") == "desc"}
	if o.NullsFirst = p.accept("nulls", "first"); !o.NullsFirst {
		p.accept("nulls", "last")
	}
	return o
}

// tables reads a FROM clause, in which a comma binds more loosely than JOIN.
func (p *parser) tables() *From {
	defer func(depth int) { p.depth = depth }(p.depth)
	from := p.joins(p.table())
	for p.accept(",") {
		p.descend()
		from = &From{Span: p.Span, Join: "inner", Left: from, Right: p.joins(p.table())}
	}
	return from
}

func (p *parser) joins(from *From) *From {
	defer func(depth int) { p.depth = depth }(p.depth)
	for {
		join := &From{Span: p.Span, Left: from, Join: "inner"}
		kind := p.acceptOne("inner", "cross", "left", "right", "full")
		switch {
		case p.is("natural"):
			p.fail(FeatureNotSupported, p.Span, "NATURAL JOIN would also match on _key; name the columns with USING")
		case kind == "" && !p.is("join"):
			return from
		case kind == "left" || kind == "right" || kind == "full":
			join.Join = kind
			p.accept("outer")
		}
		p.descend()
		p.expect("join")
		switch join.Right, from = p.table(), join; {
		case kind == "cross":
		case p.accept("using"):
			join.Using = enclosed(p, p.name)
		default:
			p.expect("on")
			join.On = p.expression()
		}
	}
}

func (p *parser) table() *From {
	p.descend()
	defer p.ascend()
	from := &From{Span: p.Span}
	switch {
	case !p.accept("("):
		p.namedTable(from)
	case p.seesQuery():
		from.Query = p.query()
		p.expect(")")
	default:
		if from = p.table(); from.Query != nil && p.continuesQuery() {
			from.Query = p.finishQuery(parenthesised(from.Query))
		}
		from = p.joins(from)
		if p.expect(")"); from.Left != nil {
			return from
		}
	}
	if p.accept("as") || (p.seesName() && !p.in(afterTable) && !p.seesLock()) {
		from.Alias = p.tableAlias()
	}
	return from
}

func (p *parser) tableName(from *From) {
	from.Schema = p.schema(1)
	from.Table = p.name()
}

func (p *parser) namedTable(from *From) {
	if p.is("lateral") && p.peek().kind == word && !p.peek().in(reserved) && !p.peek().in(afterTable) {
		p.next() // a function can read the sources before it anyway
	}
	if p.tableName(from); !p.is("(") {
		return
	}
	function := strings.ToLower(from.Table.Text)
	switch function {
	case "lateral":
		p.fail(FeatureNotSupported, from.Span, "LATERAL stands only before a function")
	case "cells", "versions":
		names := enclosed(p, func() Name {
			if p.kind == stringLiteral {
				p.kind = quotedName
			}
			return p.name()
		})
		if len(names) != 2 {
			p.fail(SyntaxError, from.Span, "FROM takes a table, a subquery, cells(table, family) or versions(table, family)")
			return
		}
		from.Function, from.Table, from.Family = function, names[0], names[1]
	default:
		p.next()
		from.Call, from.Table = p.call(function, from.Start), Name{}
		from.Ordinality = p.accept("with", "ordinality")
	}
}

func (p *parser) tableAlias() Alias {
	alias := Alias{Name: p.name()}
	if p.is("(") {
		alias.Columns = enclosed(p, p.name)
	}
	return alias
}

func (p *parser) window() *Window {
	w := &Window{}
	p.expect("(")
	if p.seesName() && !p.is("partition") && !p.is("rows") && !p.is("range") {
		w.Base = p.name()
	}
	if p.accept("partition", "by") {
		w.PartitionBy = list(p, p.expression)
	}
	if p.accept("order", "by") {
		w.OrderBy = list(p, p.ordering)
	}
	if unit := p.acceptOne("rows", "range"); unit != "" {
		w.Frame = &Frame{Span: p.previous.Span, Rows: unit == "rows"}
		between := p.accept("between")
		if w.Frame.Start = p.bound(); between {
			p.expect("and")
			w.Frame.End = p.bound()
		}
	}
	p.expect(")")
	return w
}

func (p *parser) bound() (b Bound) {
	if p.accept("current", "row") {
		return b
	}
	if !p.accept("unbounded") {
		b.Offset = p.operand(otherLevel)
	}
	if b.Direction = 1; p.accept("preceding") {
		b.Direction = -1
	} else {
		p.expect("following")
	}
	return b
}
