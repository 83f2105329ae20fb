package query_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// author makes up a query, with constants that occur in the records.
type author struct {
	*rand.Rand
	records []*record
	names   []string // of the stored columns
	keys    []string // _key, and _column for cells()
	statement
}

func column(name string) term {
	return term{sql: name, stored: name != "_key" && name != "_column", eval: func(r *record) datum { return r.values[name] }}
}

func constant(sql string, d datum) term {
	return term{sql: sql, eval: func(*record) datum { return d }}
}

func quoted(s string) term { return constant("'"+strings.ReplaceAll(s, "'", "''")+"'", text(s)) }

func numeral(s string) term { return constant("("+s+")", asNumber(text(s))) }

// sample returns a value that t has in some record, if it finds one.
func (a *author) sample(t term) string {
	for range min(len(a.records), 5) {
		if d := t.eval(pick(a.Rand, a.records...)); !d.null() && !d.failed {
			return d.export().Text
		}
	}
	return "7"
}

func (a *author) textNear(t term) term {
	s := a.sample(t)
	return quoted(pick(a.Rand, s, s, s, s[:len(s)/2], s+"0"))
}

func (a *author) numberNear(t term) term {
	s := a.sample(t)
	if asNumber(text(s)).failed || a.IntN(5) == 0 {
		s = pick(a.Rand, "0", "3", "-2.5", "10.005", "1e30", "-9223372036854775808")
	}
	return numeral(s)
}

func (a *author) column() term {
	t := column(pick(a.Rand, a.names...))
	if _, bare, qualified := strings.Cut(t.sql, "."); qualified && a.IntN(2) == 0 {
		t.sql = bare
	}
	return t
}

func (a *author) text(depth int) term {
	if depth == 0 || a.IntN(3) > 0 {
		if a.IntN(12) == 0 {
			return column(pick(a.Rand, a.keys...))
		}
		return a.column()
	}
	x, t := a.text(depth-1), term{}
	switch a.IntN(5) {
	case 0:
		from, count := 1+a.IntN(3), a.IntN(5)
		t = strict(fmt.Sprintf("substr(%s, %d, %d)", x.sql, from, count), func(args ...datum) datum {
			characters := strings.Split(*args[0].text, "")
			return text(strings.Join(characters[min(from-1, len(characters)):min(from-1+count, len(characters))], ""))
		}, x)
	case 1:
		t = strict("upper("+x.sql+")", func(args ...datum) datum {
			characters := strings.Split(*args[0].text, "")
			for i, c := range characters {
				if utf8.ValidString(c) {
					characters[i] = strings.ToUpper(c)
				}
			}
			return text(strings.Join(characters, ""))
		}, x)
	case 2:
		y := pick(a.Rand, a.text(0), quoted("5"))
		t, x.stored = coalesced(x, y), x.stored || y.stored
	case 3:
		t = chosen(a.condition(depth-1), x, quoted("12"))
	default:
		return chosen(a.condition(depth-1), quoted("1"), chosen(a.condition(0), quoted("2"), quoted("1")))
	}
	t.stored = x.stored
	return t
}

func coalesced(x, y term) term {
	return term{sql: fmt.Sprintf("coalesce(%s, %s)", x.sql, y.sql), eval: func(r *record) datum {
		if d := x.eval(r); !d.null() {
			return d
		}
		return y.eval(r)
	}}
}

func chosen(when, then, otherwise term) term {
	return term{sql: fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", when.sql, then.sql, otherwise.sql), eval: func(r *record) datum {
		if d := when.decide(r, false); d.failed {
			return d
		} else if d.holds() {
			return then.eval(r)
		}
		return otherwise.eval(r)
	}}
}

func converted(format string, x term) term {
	return strict(fmt.Sprintf(format, x.sql), func(args ...datum) datum { return asNumber(args[0]) }, x)
}

// operand is a number, or text in a place that reads it as one. It mostly avoids text that is not.
func (a *author) operand(depth int) term {
	for range 3 {
		if x := a.text(depth); a.IntN(3) > 0 && !asNumber(text(a.sample(x))).failed {
			return converted("%s", x)
		}
	}
	return a.number(depth)
}

func (a *author) number(depth int) term {
	if depth == 0 {
		x := a.text(0)
		switch {
		case len(a.sample(x)) == 8 && a.IntN(2) == 0:
			return strict("to_int64("+x.sql+")", func(args ...datum) datum { return asInt64(args[0]) }, x)
		case a.IntN(5) == 0:
			return strict("length("+x.sql+")", func(args ...datum) datum { return whole(int64(utf8.RuneCountInString(*args[0].text))) }, x)
		}
		return strict("TRY_CAST("+x.sql+" AS DECIMAL)", func(args ...datum) datum {
			if d := asNumber(args[0]); !d.failed {
				return d
			}
			return datum{}
		}, x)
	}
	x, small := a.operand(depth-1), numeral(pick(a.Rand, "1", "-3", "0.5", "100", "7", "0", "1e17"))
	unary := func(format string, f func(*big.Rat) *big.Rat) term {
		return strict(fmt.Sprintf(format, x.sql), func(args ...datum) datum { return number(f(args[0].number)) }, x)
	}
	switch a.IntN(12) {
	case 0:
		return unary("abs(%s)", func(n *big.Rat) *big.Rat { return new(big.Rat).Abs(n) })
	case 1:
		return unary("round(%s, 1)", func(n *big.Rat) *big.Rat { return rounded(n, 1) })
	case 2:
		return unary("CAST(%s AS INTEGER)", func(n *big.Rat) *big.Rat { return rounded(n, 0) })
	case 3:
		return unary("floor(%s)", floor)
	case 4:
		return coalesced(x, small)
	case 5:
		return chosen(a.condition(depth-1), x, pick(a.Rand, small, a.number(0)))
	}
	return a.arithmetic(x, pick(a.Rand, small, a.operand(depth-1)))
}

func (a *author) arithmetic(x, y term) term {
	operator := pick(a.Rand, "+", "-", "*", "*", "/", "%")
	if a.IntN(4) == 0 {
		x, y = y, x
	}
	return strict(fmt.Sprintf("(%s %s %s)", x.sql, operator, y.sql), func(args ...datum) datum {
		switch m, n := args[0].number, args[1].number; operator {
		case "+":
			return number(new(big.Rat).Add(m, n))
		case "-":
			return number(new(big.Rat).Sub(m, n))
		case "*":
			return number(new(big.Rat).Mul(m, n))
		case "/":
			return divided(m, n)
		default:
			return remainder(m, n)
		}
	}, x, y)
}

var relations = map[string][]int{"<": {-1}, "<=": {-1, 0}, "=": {0}, "<>": {-1, 1}, ">=": {0, 1}, ">": {1}}

func compared(x term, relation string, y term) term {
	return strict(fmt.Sprintf("(%s %s %s)", x.sql, relation, y.sql), func(args ...datum) datum {
		return truth(slices.Contains(relations[relation], order(args[0], args[1], x.stored && y.stored)))
	}, x, y)
}

func (a *author) relation() string { return pick(a.Rand, "<", "<=", "=", "=", "<>", ">=", ">") }

func (a *author) condition(depth int) term {
	if depth == 0 || a.IntN(2) == 0 {
		return a.test(min(depth, 1))
	}
	x, y := a.condition(depth-1), a.condition(depth-1)
	switch a.IntN(5) {
	case 0:
		return negated("(NOT "+x.sql+")", x)
	case 1:
		return connected("("+x.sql+" OR "+y.sql+")", x, y, true)
	}
	return connected("("+x.sql+" AND "+y.sql+")", x, y, false)
}

func (a *author) test(depth int) term {
	x, near, other := a.text(depth), a.textNear, a.text(0)
	switch a.IntN(10) {
	case 0:
		x = pick(a.Rand, x, x, a.number(depth))
		return term{sql: "(" + x.sql + " IS NULL)", eval: func(r *record) datum {
			if d := x.eval(r); !d.failed {
				return truth(d.null())
			}
			return failure
		}}
	case 1:
		s := []rune(a.sample(x))
		part := string(s[a.IntN(len(s)+1)/2 : len(s)-a.IntN(len(s)+1)/2])
		pattern := strings.ReplaceAll(pick(a.Rand, string(s[:len(s)/2])+"%", "%"+part+"%", "%"+part, "_"+part+"%", "%1%2%", "%_"+part+"_%", "_%_"), "\ufffd", "_")
		return strict(fmt.Sprintf("(%s LIKE %s)", x.sql, quoted(pattern).sql), func(args ...datum) datum {
			return truth(like([]rune(*args[0].text), []rune(pattern)))
		}, x)
	case 2:
		x = column(pick(a.Rand, a.keys...))
	case 3, 4, 5, 6:
		x, near, other = a.operand(depth), a.numberNear, a.number(0)
	}
	switch a.IntN(6) {
	case 0:
		return compared(x, a.relation(), other)
	case 1:
		low, high := near(x), near(x)
		return connected(fmt.Sprintf("(%s BETWEEN %s AND %s)", x.sql, low.sql, high.sql), compared(x, ">=", low), compared(x, "<=", high), false)
	case 2:
		first := near(x)
		in, list := compared(x, "=", first), first.sql
		for range pick(a.Rand, 1, 3, 12) {
			member := near(x)
			in, list = connected("", in, compared(x, "=", member), true), list+", "+member.sql
		}
		in.sql = fmt.Sprintf("(%s IN (%s))", x.sql, list)
		return pick(a.Rand, in, in, negated(fmt.Sprintf("(%s NOT IN (%s))", x.sql, list), in))
	case 3:
		return compared(near(x), a.relation(), x)
	}
	return compared(x, a.relation(), near(x))
}

func (a *author) anyTerm() term {
	return pick(a.Rand, a.column(), a.column(), a.text(2), a.number(a.IntN(3)), a.condition(1))
}

func (a *author) aggregate(names ...string) term {
	name, arg, distinct := pick(a.Rand, names...), a.anyTerm(), a.IntN(5) == 0
	if name == "sum" || name == "avg" {
		arg = a.operand(a.IntN(3))
	}
	if name == "count" && a.IntN(2) == 0 {
		arg, distinct = constant("*", whole(1)), false
	}
	a.arguments = append(a.arguments, arg)
	return term{
		sql:    fmt.Sprintf("%s(%s%s)", name, map[bool]string{true: "DISTINCT "}[distinct], arg.sql),
		stored: arg.stored && name[0] == 'm',
		eval:   func(group *record) datum { return aggregated(name, distinct, arg, group) },
	}
}

func joined(terms []term) string {
	var texts []string
	for _, t := range terms {
		texts = append(texts, t.sql)
	}
	return strings.Join(texts, ", ")
}

func (a *author) write(from string) *statement {
	a.selectList()
	a.sql = fmt.Sprintf("SELECT %s%s FROM %s", map[bool]string{true: "DISTINCT "}[a.distinct], joined(a.outputs), from)
	if a.IntN(4) > 0 {
		a.where = new(a.condition(a.IntN(4)))
		a.sql += " WHERE " + a.where.sql
	}
	if len(a.groupBy) > 0 && len(a.arguments) > 0 {
		a.sql += " GROUP BY " + joined(a.groupBy)
	}
	if len(a.arguments) > 0 && a.IntN(4) == 0 {
		a.having = new(compared(a.aggregate("count", "sum"), a.relation(), numeral("2")))
		a.sql += " HAVING " + a.having.sql
	}
	a.order()
	if a.limit = 1 << 30; a.IntN(3) > 0 {
		a.limit, a.offset = pick(a.Rand, 0, 1, 1, 3, 3, 10, 10, 100), pick(a.Rand, 0, 0, 0, 2)
		a.sql += fmt.Sprintf(" LIMIT %d OFFSET %d", a.limit, a.offset)
	}
	return &a.statement
}

func (a *author) selectList() {
	shape := a.IntN(10)
	for range 1 + a.IntN(5)/2 {
		if shape < 8 {
			a.outputs = append(a.outputs, a.anyTerm())
		}
	}
	if shape < 3 {
		return
	}
	a.grouped, a.groupBy, a.distinct = true, slices.Clone(a.outputs), shape == 3
	for range 1 + a.IntN(3) {
		if shape > 3 {
			a.outputs = append(a.outputs, a.aggregate("count", "sum", "sum", "avg", "min", "max"))
		}
	}
	if shape == 4 {
		a.outputs, a.distinct = a.outputs[len(a.groupBy):], true
	}
}

func (a *author) order() {
	var entries []term
	if !a.grouped && a.IntN(5) == 0 {
		a.backwards = true
		a.sql += " ORDER BY " + strings.Join(a.keys, " DESC, ") + " DESC"
		return
	}
	for range a.IntN(3) {
		place := a.IntN(len(a.outputs))
		o := ordering{term: a.outputs[place], descending: a.IntN(2) == 0, nullsFirst: a.IntN(4) == 0}
		if a.IntN(2) == 0 {
			o.sql = fmt.Sprint(place + 1)
		}
		if !a.grouped && len(entries) == 0 && slices.Contains(a.keys, a.outputs[place].sql) {
			continue // it would stream, and then a LIMIT hides failures that a sort would meet
		}
		o.sql += map[bool]string{true: " DESC"}[o.descending] + map[bool]string{true: " NULLS FIRST"}[o.nullsFirst]
		a.orderBy, entries = append(a.orderBy, o), append(entries, o.term)
	}
	if len(entries) > 0 {
		a.sql += " ORDER BY " + joined(entries)
	}
}
