package sqltest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Generator makes queries on its tables.
type Generator struct {
	*rand.Rand
	Tables []*Table // from the largest

	common      []relation // the entries of the statement's WITH, by name
	plain       bool       // the statement keeps to bare columns and the usual aggregates, for which there are most short cuts
	aliases     int
	nesting     int
	columnsUsed int
}

// New returns the generator of a seed.
func New(seed uint64) *Generator {
	r := rand.New(rand.NewPCG(seed, 0))
	return &Generator{Rand: r, Tables: []*Table{
		newTable(r, "large", cmp.Or(*largeRows, Pick(r, 150, 300, 300, 1500))), newTable(r, "medium", 20+r.IntN(30)), newTable(r, "small", Pick(r, 0, 1, 4, 7, 7, 7)),
	}}
}

// Query is a statement in both dialects.
type Query struct {
	model.Query
	Postgres string
	kinds    []kind
	ordered  bool // the order of its rows is defined
	mayFail  bool
}

func (q Query) String() string {
	return fmt.Sprintf("Tartan:     %s %q\nPostgreSQL: %s", q.SQL, q.Params, q.Postgres)
}

// relation is a query or the name of one. Its columns are c1, c2 and so on.
type relation struct {
	sql     string
	kinds   []kind
	rows    int
	ordered bool
}

func finish(r relation, mayFail bool) Query {
	q := Query{Postgres: forPostgres(r.sql), kinds: r.kinds, ordered: r.ordered, mayFail: mayFail}
	q.SQL = parameter.ReplaceAllStringFunc(forTartan(r.sql), func(marked string) string {
		param := model.Value{Kind: model.KindText, Text: marked[1 : len(marked)-1]}
		if !slices.Contains(q.Params, param) {
			q.Params = append(q.Params, param)
		}
		return fmt.Sprint("$", slices.Index(q.Params, param)+1)
	})
	return q
}

// EveryForm returns a small query for each line of the forms and each trap.
func (g *Generator) EveryForm() (queries []Query) {
	for _, variants := range slices.Concat(scalarForms.lines, probeForms.lines) {
		queries = append(queries, g.probe(Pick(g.Rand, variants...)))
	}
	for _, variants := range aggregateForms.lines {
		f := Pick(g.Rand, variants...)
		from, s := g.table(Pick(g.Rand, g.Tables...), "a")
		sql := "SELECT " + g.aggregate(s, f, "") + " FROM " + from + Pick(g.Rand, "", " GROUP BY n")
		queries = append(queries, finish(relation{sql: sql, kinds: []kind{f.kind}}, false))
	}
	for _, variants := range windowForms.lines {
		f := Pick(g.Rand, variants...)
		from, s := g.table(g.Tables[1], "a")
		queries = append(queries, finish(relation{sql: "SELECT _key, " + g.expand(s, f, 0, g.window(s, true)) + " FROM " + from, kinds: []kind{text, f.kind}}, false))
	}
	for _, variants := range trapForms.lines {
		queries = append(queries, g.trap(variants[0]))
	}
	return queries
}

// probe computes one form. If that can fail it does so for few rows, or it would nearly always fail.
func (g *Generator) probe(f form) Query {
	from, s := g.table(Pick(g.Rand, g.Tables[:2]...), "a")
	mayFail := slices.ContainsFunc(probeForms.lines, func(variants []form) bool { return variants[0] == f })
	if mayFail {
		from += fmt.Sprintf(" WHERE _key IN ('%s', '%s')", keyOf(g.IntN(20)), keyOf(g.IntN(20)))
	}
	return finish(relation{sql: "SELECT _key, " + g.expand(s, f, 0, "") + " FROM " + from, kinds: []kind{text, f.kind}}, mayFail)
}

func (g *Generator) trap(f form) Query {
	_, s := g.table(g.Tables[0], "a")
	r := relation{sql: g.expand(s, f, 0, "")}
	for word := range strings.FieldsSeq(string(f.kind)) {
		r.kinds = append(r.kinds, kind(word))
	}
	return finish(r, true)
}

// Query returns a random query.
func (g *Generator) Query() Query {
	g.common, g.aliases = nil, 0
	rowBudget := max(8000, 2*g.Tables[0].size) // of the pairs of rows that joins and subqueries look at
	switch g.IntN(20) {
	case 0:
		return g.trap(Pick(g.Rand, trapForms.lines...)[0])
	case 1:
		return g.probe(Pick(g.Rand, probeForms.lines...)[0])
	}
	g.plain = g.oneIn(3)
	defer func() { g.plain = false }()
	var with []string
	for g.oneIn(7) {
		r, name := g.query(g.kinds(), nil, rowBudget/10), g.alias()
		with = append(with, name+" AS ("+r.sql+")")
		r.sql = name
		g.common = append(g.common, r)
	}
	kinds := g.kinds()
	if g.oneIn(8) {
		kinds = append(kinds, approximate)
	}
	r := g.query(kinds, nil, rowBudget)
	if with != nil {
		r.sql = "WITH " + strings.Join(with, ", ") + " " + r.sql
	}
	return finish(r, false)
}

func (g *Generator) kinds() (kinds []kind) {
	for range 1 + g.IntN(3) {
		kinds = append(kinds, g.kind())
	}
	return kinds
}

func (g *Generator) alias() string {
	g.aliases++
	return fmt.Sprint("t", g.aliases)
}

func (g *Generator) depth() int {
	if g.plain {
		return 0
	}
	return Pick(g.Rand, 0, 0, 1, 1, 2, 3-min(g.nesting, 2))
}

// nested notes that a query is being made inside another, until the function that it returns is called.
func (g *Generator) nested() (leave func()) {
	g.nesting++
	return func() { g.nesting-- }
}

const maxNesting = 3

func (g *Generator) query(kinds []kind, outer []column, budget int) relation {
	defer g.nested()()
	if slices.Contains(kinds, approximate) || g.nesting >= maxNesting || !g.oneIn(8) {
		return g.selection(kinds, outer, budget)
	}
	left, right := g.query(kinds, outer, budget/2), g.query(kinds, outer, budget/2)
	operator := Pick(g.Rand, "UNION", "UNION", "INTERSECT", "EXCEPT") + Pick(g.Rand, "", " ALL")
	return g.sorted(relation{sql: "(" + left.sql + ") " + operator + " (" + right.sql + ")", kinds: kinds, rows: left.rows + right.rows})
}

// sorted may order a query by all its columns, and then perhaps limit it.
func (g *Generator) sorted(r relation) relation {
	if slices.Contains(r.kinds, approximate) || !g.oneIn(3) {
		return r
	}
	var order []string
	for _, i := range g.Perm(len(r.kinds)) {
		order = append(order, fmt.Sprint(Pick(g.Rand, "", "c"), i+1, g.direction()))
	}
	r.sql, r.ordered = r.sql+" ORDER BY "+strings.Join(order, ", ")+g.limit(), true
	return r
}

func (g *Generator) limit() string {
	return Pick(g.Rand, "", "", " LIMIT 1", " LIMIT 5", " LIMIT 10 OFFSET 3", " LIMIT 100", " OFFSET 2", Pick(g.Rand, " LIMIT 0", " LIMIT 2"))
}

func (g *Generator) selection(kinds []kind, outer []column, budget int) relation {
	from, s := g.filtered(outer, budget)
	exact, rowKeys := !slices.Contains(kinds, approximate), s.identity
	if !exact || g.oneIn(3) || (g.plain && g.oneIn(2)) {
		var clauses string
		clauses, s = g.grouped(s)
		from, rowKeys = from+clauses, nil
	}
	s.windows = len(s.columns) > 0 && s.rows <= 2000 && g.oneIn(5)
	var items []string
	for i, k := range kinds {
		items = append(items, fmt.Sprintf("%s AS c%d", g.expression(s, k, g.depth()), i+1))
	}
	r := relation{sql: strings.Join(items, ", ") + " FROM " + from, kinds: kinds, rows: s.rows}
	switch choice := g.IntN(10); {
	case choice == 0 && exact:
		r.sql = "SELECT DISTINCT " + r.sql
	case choice == 1 && s.identity != nil:
		on := g.varying(s).sql
		order := on + g.direction() + ", " + g.varying(s).sql + g.direction() + ", " + strings.Join(s.identity, ", ")
		r.sql, r.ordered = "SELECT DISTINCT ON ("+on+") "+r.sql+" ORDER BY "+order+g.limit(), true
		return r
	case choice <= 3 && len(rowKeys) == 1:
		order := Pick(g.Rand, g.varying(s).sql, rowKeys[0]) + g.direction() + either("", ", "+rowKeys[0])
		r.sql, r.ordered = "SELECT "+r.sql+" ORDER BY "+order+g.limit(), true
		return r
	default:
		r.sql = "SELECT " + r.sql
	}
	return g.sorted(r)
}

// filtered returns what follows FROM, to the end of WHERE.
func (g *Generator) filtered(outer []column, budget int) (string, scope) {
	from, s := g.from(outer, budget)
	if s.outer = outer; g.nesting < maxNesting {
		s.budget = budget / max(s.rows, 1)
	}
	var conditions []string
	if len(outer) > 0 && !g.oneIn(4) {
		conditions = append(conditions, g.link(outer, s.columns, Pick(g.Rand, "=", "=", "=", "<", "<>")))
	}
	for g.IntN(5) < 3-len(conditions) {
		conditions = append(conditions, g.condition(s))
	}
	if conditions != nil {
		from += " WHERE " + strings.Join(conditions, Pick(g.Rand, " AND ", " AND ", " AND ", " OR "))
	}
	return from, s
}

// condition favours the shapes that a scan or a join can use.
func (g *Generator) condition(s scope) string {
	k := g.kind()
	shape := Pick(g.Rand, "", "", "", "{column T} {relation} {constant T}", "{column T} {>|<=|<>} {quoted T}", "{column T} {|NOT }IN {rows T}", "{|NOT }EXISTS {rows T}")
	if s.identity != nil && g.oneIn(8) {
		shape = Pick(g.Rand, s.identity...) + Pick(g.Rand, " {relation} {key}", " {|NOT }BETWEEN {key} AND {key}", " {|NOT }IN ({key}, {key})", " {|NOT }LIKE 'k0001%'")
	}
	if shape == "" {
		return g.expand(s, g.form(scalarForms, boolean), g.depth(), "")
	}
	return g.expand(s, form{tartan: strings.ReplaceAll(shape, " T}", " "+string(k)+"}")}, 0, "")
}

// link compares a column of one list with one of another, if any two can be.
func (g *Generator) link(left, right []column, relation string) string {
	family := func(k kind) kind {
		return map[kind]kind{integer: decimal, long: decimal, decimal: decimal, float: decimal, date: date, timestamp: date}[k]
	}
	for range 100 {
		a, b := Pick(g.Rand, left...), Pick(g.Rand, right...)
		if (a.kind == b.kind && a.kind != json) || (family(a.kind) != "" && family(a.kind) == family(b.kind) && g.oneIn(4)) {
			return a.sql + " " + relation + " " + b.sql
		}
	}
	return "TRUE"
}

// grouped returns GROUP BY and HAVING, and the scope of the groups.
func (g *Generator) grouped(rows scope) (clauses string, s scope) {
	s = scope{outer: rows.outer, rows: 1, budget: rows.budget, groupsOf: &rows}
	for range Pick(g.Rand, 0, 1, 1, 1, 2, 3) {
		key := g.varying(rows)
		s.columns, s.identity, s.rows = append(s.columns, key), append(s.identity, key.sql), rows.rows
	}
	if s.identity != nil {
		clauses = " GROUP BY " + strings.Join(s.identity, ", ")
	}
	if g.oneIn(4) {
		return clauses + " HAVING " + g.expression(s, boolean, 1), s
	}
	return clauses, s
}

func (s scope) visibleToSubqueries() []column {
	return slices.DeleteFunc(slices.Concat(s.columns, s.outer), func(c column) bool { return c.local })
}

// leastBudget is enough for the smallest table.
const leastBudget = 7

func (g *Generator) subquery(s scope, kinds []kind) string {
	switch {
	case s.budget < leastBudget:
		return "(" + g.values(kinds).sql + ")"
	case g.oneIn(2):
		return "(" + g.query(kinds, nil, min(s.budget*max(s.rows, 1), 4*s.budget)).sql + ")"
	}
	return "(" + g.query(kinds, s.visibleToSubqueries(), s.budget).sql + ")"
}

// scalarSubquery returns a query that has at most one row.
func (g *Generator) scalarSubquery(s scope, k kind) string {
	if s.budget < leastBudget {
		return g.leaf(s, k)
	}
	defer g.nested()()
	outer := Pick(g.Rand, nil, s.visibleToSubqueries(), s.visibleToSubqueries())
	if g.oneIn(4) {
		from, inner := g.table(g.tableWithin(s.budget*20), g.alias())
		inner.outer = outer
		return "(SELECT " + g.expression(inner, k, 1) + " FROM " + from + " WHERE " + inner.identity[0] + " = " + g.key(outer) + ")"
	}
	from, inner := g.filtered(outer, s.budget)
	if g.oneIn(3) {
		return "(SELECT " + g.expression(inner, k, 1) + " FROM " + from + " ORDER BY 1" + g.direction() + " LIMIT 1)"
	}
	having := Pick(g.Rand, "", "", "", " HAVING count(*) <> 1")
	return "(SELECT " + g.aggregate(inner, g.form(aggregateForms, k), "") + " FROM " + from + having + ")"
}

// key returns a column that holds row keys, or else a key.
func (g *Generator) key(columns []column) string {
	keys := []string{quote(keyOf(g.IntN(8)))}
	for _, c := range columns {
		if strings.HasSuffix(c.sql, ".parent") || strings.HasSuffix(c.sql, "._key") {
			keys = append(keys, c.sql, c.sql)
		}
	}
	return Pick(g.Rand, keys...)
}

func (g *Generator) values(kinds []kind) relation {
	var rows []string
	for range 1 + g.IntN(4) {
		var row []string
		for _, k := range kinds {
			row = append(row, g.leaf(scope{}, k))
		}
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	return relation{sql: "VALUES " + strings.Join(rows, ", "), kinds: kinds, rows: len(rows)}
}

func (g *Generator) from(outer []column, budget int) (string, scope) {
	from, s := g.source(outer, budget)
	for joins := 0; joins < 3 && g.IntN(10) < 4-g.nesting+min(joins, 1); joins++ {
		join, left := Pick(g.Rand, " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "), s
		room := budget / max(s.rows, 1)
		byKey := room < leastBudget || g.oneIn(5)
		other, right := g.source(outer, room)
		if byKey {
			other, right = g.table(g.tableWithin(budget), g.alias())
		}
		s = scope{columns: slices.Concat(left.columns, right.columns), rows: max(left.rows, 1) * max(right.rows, 1)}
		if left.identity != nil && right.identity != nil {
			s.identity = slices.Concat(left.identity, right.identity)
		}
		on := g.link(left.columns, right.columns, "=")
		switch choice := g.IntN(10); {
		case byKey:
			on, s.rows = right.identity[0]+" = "+g.key(left.columns), left.rows+right.rows
		case choice == 0:
			from += " CROSS JOIN " + other
			continue
		case choice == 1:
			return from + ", " + other, s
		case choice == 2 && len(s.identity) == 2 && len(left.identity) == 1 && joins == 0:
			f := Pick(g.Rand, fields[:len(fields)-2]...)
			s.columns = append(s.columns, column{f.name, f.kind, true}, column{f.name, f.kind, true})
			return from + join + other + " USING (" + f.name + ")", s
		case choice == 3 && join != " FULL JOIN ": // for which PostgreSQL needs an equation
			on = g.link(left.columns, right.columns, Pick(g.Rand, "<", ">=", "IS NOT DISTINCT FROM")) + Pick(g.Rand, "", " OR "+on)
		case choice == 4:
			on += " AND " + g.link(left.columns, right.columns, "=")
		}
		if g.oneIn(3) && (join != " FULL JOIN " || (!strings.HasPrefix(on, "TRUE") && !strings.HasSuffix(on, "'"))) {
			on += " AND " + g.joinCondition(join, s, left, right, budget)
		}
		if join == " FULL JOIN " && strings.HasSuffix(on, "'") && byKey {
			join = " LEFT JOIN "
		}
		from += join + other + " ON " + on
	}
	return from, s
}

// joinCondition gives an outer join no subquery that reads both its sides, which Tartan refuses.
func (g *Generator) joinCondition(join string, both, left, right scope, budget int) string {
	if s := Pick(g.Rand, left, right); g.oneIn(2) {
		return g.condition(scope{columns: s.columns, rows: s.rows, budget: budget / max(both.rows, 1) / (1 + 100*(g.nesting-1))})
	}
	for {
		if sql := g.condition(both.alone()); join == " JOIN " || !strings.Contains(sql, "VALUES") {
			return sql
		}
	}
}

func (g *Generator) tableWithin(budget int) *Table {
	for _, t := range g.Tables {
		if t.size <= budget && !g.oneIn(4) {
			return t
		}
	}
	return g.Tables[len(g.Tables)-1]
}

// source returns one entry of FROM.
func (g *Generator) source(outer []column, budget int) (string, scope) {
	var r relation
	switch choice := g.IntN(16); {
	case choice < 8 && g.common != nil && g.common[choice%len(g.common)].rows <= budget:
		r = g.common[choice%len(g.common)]
	case choice < 3 && g.nesting < maxNesting:
		r = g.query(append(g.kinds(), g.kind()), Pick(g.Rand, nil, outer), budget/2+1)
		r.sql = "(" + r.sql + ")"
	case choice == 4:
		return g.cells(g.tableWithin(budget/6), g.alias())
	case choice == 3:
		r = g.values(g.kinds())
		r.sql = "(" + r.sql + ")"
	default:
		return g.table(g.tableWithin(budget), g.alias())
	}
	alias, s := g.alias(), scope{rows: r.rows}
	var names []string
	for i, k := range r.kinds {
		names = append(names, fmt.Sprint("v", i+1))
		s.columns = append(s.columns, column{sql: alias + "." + names[i], kind: k})
	}
	return r.sql + " " + alias + " (" + strings.Join(names, ", ") + ")", s
}

// cellsFamily has values of so many types that together they are text.
const cellsFamily = "g"

func (g *Generator) cells(t *Table, alias string) (string, scope) {
	s := scope{identity: []string{alias + "._key", alias + "._column"}, rows: 6 * t.size}
	for _, name := range []string{"_key", "_column", "_value"} {
		s.columns = append(s.columns, column{sql: alias + "." + name, kind: text})
	}
	return either("cells("+t.Schema.Name+", "+cellsFamily+")", t.Schema.Name+"_cells") + " " + alias, s
}

// table offers each column under one of the names that it answers to.
func (g *Generator) table(t *Table, alias string) (string, scope) {
	key := alias + "._key"
	s := scope{columns: []column{{sql: key, kind: text}}, identity: []string{key}, rows: t.size}
	for _, f := range fields {
		plain := alias + "." + f.name
		name := Pick(g.Rand, plain, plain, plain, plain, plain, strings.ToLower(plain), alias+"."+strings.ToUpper(f.name),
			either(alias+`."`+f.name+`"`, plain), either(alias+"."+f.family+"."+f.name, plain))
		if s.columns = append(s.columns, column{sql: name, kind: f.kind}); f.hasSpelling() && g.oneIn(8) {
			s.columns = append(s.columns, column{either("CAST("+plain+" AS TEXT)", plain+"_spelling"), text, true})
		}
	}
	return t.Schema.Name + " " + alias, s
}
