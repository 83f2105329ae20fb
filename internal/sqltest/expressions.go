package sqltest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// SQL is built as one string that holds both dialects. Control characters mark where they part, and mark parameters.
var (
	parting   = regexp.MustCompile("\x01([^\x02]*)\x02([^\x03]*)\x03")
	parameter = regexp.MustCompile("\x04[^\x05]*\x05")
)

func forTartan(sql string) string   { return parting.ReplaceAllString(sql, "$1") }
func forPostgres(sql string) string { return parting.ReplaceAllString(sql, "$2") }

func either(tartan, postgres string) string {
	return "\x01" + forTartan(tartan) + "\x02" + forPostgres(postgres) + "\x03"
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// column is an expression that a scope offers.
type column struct {
	sql   string
	kind  kind
	local bool // a subquery cannot use it
}

// scope is what an expression may be made of.
type scope struct {
	columns  []column
	outer    []column
	identity []string // expressions that tell all rows apart, if any are known
	rows     int      // about the most that there can be
	budget   int      // the rows that a subquery may read for each of them; with none there are no subqueries
	groupsOf *scope   // the rows that aggregates read, if the scope is of groups
	windows  bool
}

// alone returns the scope with nothing but its own columns.
func (s scope) alone() scope { return scope{columns: s.columns} }

func (g *Generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *Generator) kind() kind { return Pick(g.Rand, ordered...) }

func (g *Generator) expression(s scope, k kind, depth int) string {
	if g.plain && s.groupsOf == nil && !s.windows {
		return g.column(s, k)
	}
	if depth <= 0 || g.oneIn(4) || k == approximate {
		return g.leaf(s, k)
	}
	return g.expand(s, g.form(scalarForms, k), depth-1, "")
}

func (g *Generator) form(from grammar, k kind) form {
	return Pick(g.Rand, Pick(g.Rand, from.byKind[k]...)...)
}

var plainAggregate = regexp.MustCompile(`^(count\(|sum|avg|\{min)`)

func (g *Generator) leaf(s scope, k kind) string {
	switch {
	case s.windows && k != json && (k == approximate || g.oneIn(2)):
		return g.windowCall(s, k)
	case s.groupsOf != nil && k != json && (k == approximate || !g.oneIn(3)):
		f := g.form(aggregateForms, k)
		for g.plain && k != approximate && !plainAggregate.MatchString(f.tartan) {
			f = g.form(aggregateForms, k)
		}
		return g.aggregate(*s.groupsOf, f, "")
	case g.oneIn(40):
		return "CAST(NULL AS " + postgresTypes[k] + ")"
	case g.oneIn(5):
		return g.constant(k)
	case g.oneIn(4):
		s.columns = slices.Concat(s.columns, s.outer, s.outer)
	}
	return g.column(s, k)
}

// column returns a column of a kind, or a constant if there is none.
func (g *Generator) column(s scope, k kind) string {
	suitable := slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return c.kind != k })
	if len(suitable) == 0 {
		return g.constant(k)
	}
	g.columnsUsed++
	return Pick(g.Rand, suitable...).sql
}

// varying returns an expression that is no constant, as GROUP BY and ORDER BY need. The scope must have a column.
func (g *Generator) varying(s scope) column {
	for {
		k, depth, before := g.kind(), Pick(g.Rand, 0, 0, 1, 2), g.columnsUsed
		if sql := g.expression(s.alone(), k, depth); g.columnsUsed > before {
			return column{sql, k, !slices.Contains(s.columns, column{sql, k, false})}
		}
	}
}

var postgresTypes = map[kind]string{
	integer: "bigint", long: "bigint", decimal: "numeric", float: "float8", text: "text", boolean: "boolean", date: "date",
	timestamp: "timestamptz", interval: "interval", bytes: "bytea", json: "json",
}

// sample returns a value such as some table has.
func (g *Generator) sample(k kind) string {
	switch k {
	case interval:
		return Pick(g.Rand, "1 day", "24 hours", "90 minutes", "1 month", "1 year 2 months", "-3 days", "1 day 02:03:04.5", "0 seconds", "2 weeks", "1.5 hours")
	case bytes:
		return Pick(g.Rand, "a", "", "é")
	}
	for {
		if c := g.IntN(len(fields)); fields[c].kind == k {
			return Pick(g.Rand, g.Tables...).columns[c].style(g.Rand, g.IntN(50))
		}
	}
}

func (g *Generator) constant(k kind) string {
	switch v := g.sample(k); {
	case k == integer || k == long:
		return "(" + v + ")" + wideInteger
	case k == decimal && strings.ContainsAny(v, ".e"):
		return "(" + v + ")"
	case k == boolean:
		return Pick(g.Rand, "TRUE", "FALSE")
	case k == text:
		return quote(v) + either("", "::text")
	case k == date || k == timestamp || k == interval:
		return "(" + strings.ToUpper(postgresTypes[k]) + " " + quote(v) + ")"
	default:
		return "(" + quote(v) + "::" + postgresTypes[k] + ")"
	}
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}|\$\d|[#@]>*`)

// expand fills the holes of a form, and puts tail for its # or @.
func (g *Generator) expand(s scope, f form, depth int, tail string) string {
	var filled []string
	fill := func(hole string) string {
		switch hole[0] {
		case '$':
			return filled[hole[1]-'1']
		case '{':
			filled = append(filled, g.hole(s, hole[1:len(hole)-1], depth))
			return filled[len(filled)-1]
		}
		if len(hole) > 1 { // JSON's operators #> and #>>
			return hole
		}
		return tail
	}
	sql := placeholder.ReplaceAllStringFunc(f.tartan, fill)
	if f.postgres != "" {
		sql = either(sql, placeholder.ReplaceAllStringFunc(f.postgres, fill))
	}
	if f.kind == integer && !strings.HasPrefix(sql, "SELECT") && !strings.HasPrefix(sql, "WITH") {
		return either("", "(") + sql + either("", ")") + wideInteger
	}
	return sql
}

// hole returns text for what stands between braces: one of some words with bars between them, an expression of one of some
// kinds with commas between them, or one of the cases below.
func (g *Generator) hole(s scope, hole string, depth int) string {
	if strings.Contains(hole, "|") {
		return Pick(g.Rand, strings.Split(hole, "|")...)
	}
	words := strings.Fields(hole)
	k := kind(Pick(g.Rand, strings.Split(words[len(words)-1], ",")...))
	switch words[0] {
	case "relation":
		return Pick(g.Rand, "=", "=", "<>", "<", "<=", ">", ">=")
	case "direction":
		return g.direction()
	case "pattern":
		return Pick(g.Rand, `'e+'`, `'^[A-Z]'`, `'\d+$'`, `'(\d)0'`, `'l.'`, `'ß*'`, `'a|0'`, `'^$'`, `'[^a-z ]{2}'`)
	case "zone":
		return Pick(g.Rand, "'America/New_York'", "'Asia/Kolkata'", "'UTC'", "'Australia/Lord_Howe'")
	case "spelling":
		return either("CAST(price AS TEXT)", "price_spelling")
	case "key":
		return quote(keyOf(g.IntN(Pick(g.Rand, 8, 50, g.Tables[0].size))))
	case "table":
		return Pick(g.Rand, g.Tables[:2]...).Schema.Name + " a"
	case "counter":
		if at := slices.IndexFunc(s.columns, func(c column) bool { return strings.HasSuffix(c.sql, ".hits") }); at >= 0 {
			return s.columns[at].sql
		}
		return either("NULL", "NULL::bigint")
	case "small":
		if g.oneIn(2) {
			return fmt.Sprintf("(%d)", g.IntN(9)-2)
		}
		return "(" + g.expression(s, integer, depth) + " % 7)" + either("", "::int")
	case "column":
		return g.column(s, k)
	case "constant":
		return g.constant(k)
	case "quoted": // of no type until it meets one
		if v := g.sample(k); g.oneIn(2) {
			return either("\x04"+v+"\x05", quote(v))
		}
		return quote(g.sample(k))
	case "scalar":
		return g.scalarSubquery(s, k)
	case "rows":
		var kinds []kind
		for _, word := range words[1:] {
			kinds = append(kinds, kind(word))
		}
		return g.subquery(s, kinds)
	}
	return g.expression(s, k, depth)
}

func (g *Generator) direction() string {
	return Pick(g.Rand, "", "", " ASC", " DESC"+nullsLast, " DESC"+nullsLast, " NULLS FIRST", " DESC NULLS FIRST", " DESC NULLS LAST")
}

// aggregate reads no outer column, which would make it an aggregate of the outer query.
func (g *Generator) aggregate(rows scope, f form, over string) string {
	if rows.outer = nil; g.oneIn(7) {
		plain := rows
		plain.groupsOf = nil
		over = " FILTER (WHERE " + g.expression(plain, boolean, 1) + ")" + over
	}
	return g.expand(rows, f, g.IntN(2), over)
}

var notOverWindows = regexp.MustCompile("DISTINCT|ORDER BY")

func (g *Generator) windowCall(s scope, k kind) string {
	for s.windows = false; ; {
		if k != approximate && g.oneIn(2) {
			if f := g.form(windowForms, k); s.identity != nil || strings.Contains(f.tartan, "@") {
				return g.expand(s, f, g.IntN(2), g.window(s, strings.Contains(f.tartan, "#")))
			}
		} else if f := g.form(aggregateForms, k); !notOverWindows.MatchString(f.tartan + f.postgres) {
			return g.aggregate(s, f, g.window(s, s.identity != nil && g.oneIn(2)))
		}
	}
}

// window returns an OVER clause. Only one that leaves no rows tied may count ROWS.
func (g *Generator) window(s scope, total bool) string {
	var clauses, order []string
	if !g.oneIn(3) {
		clauses = append(clauses, "PARTITION BY "+g.varying(s).sql)
	}
	unit, offsets := "RANGE", []string(nil)
	if key := g.varying(s); !g.oneIn(4) {
		order = append(order, key.sql+g.direction())
		offsets = map[kind][]string{
			integer: {"0", "1", "10"}, long: {"5"}, interval: {"INTERVAL '1 day'"}, decimal: {"0.5", "2"}, float: {"0.1", "50"},
			date: {"INTERVAL '2 days'", "INTERVAL '1 month'"}, timestamp: {"INTERVAL '1 hour'", "'0.2 seconds'", "INTERVAL '1 day'"},
		}[key.kind]
	}
	if total {
		for _, key := range s.identity {
			order = append(order, key+g.direction())
		}
		if offsets = nil; !g.oneIn(4) {
			unit, offsets = "ROWS", []string{"0", "1", "2", "30"}
		}
	}
	if order != nil {
		clauses = append(clauses, "ORDER BY "+strings.Join(order, ", "))
	}
	bounds := []string{"UNBOUNDED PRECEDING", "CURRENT ROW", "UNBOUNDED FOLLOWING"}
	if offsets != nil {
		bounds = []string{bounds[0], "? PRECEDING", bounds[1], "? FOLLOWING", bounds[2]}
	}
	if s.rows > 500 { // PostgreSQL computes a frame afresh whenever its start moves
		bounds = []string{"UNBOUNDED PRECEDING", Pick(g.Rand, bounds[1:]...)}
	}
	if start := g.IntN(len(bounds) - 1); !g.oneIn(4) {
		frame := unit + " BETWEEN " + bounds[start] + " AND " + Pick(g.Rand, bounds[max(start, 1):]...)
		for strings.Contains(frame, "?") {
			frame = strings.Replace(frame, "?", Pick(g.Rand, offsets...), 1)
		}
		clauses = append(clauses, frame)
	}
	return " OVER (" + strings.Join(clauses, " ") + ")"
}
