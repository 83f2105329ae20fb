package query_test

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

// This is the oracle of the property test: the rules in docs/sql.md on rationals, with no code of the engine's.

// datum is NULL if no field is set.
type datum struct {
	text   *string
	number *big.Rat
	truth  *bool
	failed bool
}

var failure = datum{failed: true}

func text(s string) datum     { return datum{text: &s} }
func number(n *big.Rat) datum { return datum{number: n} }
func whole(n int64) datum     { return number(big.NewRat(n, 1)) }
func truth(b bool) datum      { return datum{truth: &b} }

func (d datum) null() bool  { return d == datum{} }
func (d datum) holds() bool { return d.truth != nil && *d.truth }

func (d datum) export() model.Value {
	switch {
	case d.text != nil:
		return model.Value{Kind: model.KindText, Text: *d.text}
	case d.number != nil:
		places, _ := d.number.FloatPrec()
		return model.Value{Kind: model.KindNumber, Text: d.number.FloatString(places)}
	case d.truth != nil:
		return model.Value{Kind: model.KindBool, Text: map[bool]string{true: "true", false: "false"}[*d.truth]}
	}
	return model.Value{}
}

var numberSyntax = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// parsed remembers asNumber's answers, which sorting asks for again and again.
var parsed = map[string]datum{}

func asNumber(d datum) datum {
	if d.text == nil {
		return d
	}
	result, known := parsed[*d.text]
	if !known {
		if result = failure; numberSyntax.MatchString(*d.text) {
			n, _ := new(big.Rat).SetString(*d.text)
			result = number(n)
		}
		parsed[*d.text] = result
	}
	return result
}

func asInt64(d datum) datum {
	if len(*d.text) != 8 {
		return failure
	}
	return whole(int64(binary.BigEndian.Uint64([]byte(*d.text))))
}

// order compares two values that are not NULL. With mixed, text that is a number comes first, by its value.
func order(a, b datum, mixed bool) int {
	if x := asNumber(a); mixed && !x.failed {
		a = x
	}
	if y := asNumber(b); mixed && !y.failed {
		b = y
	}
	switch {
	case a.number != nil && b.number != nil:
		return a.number.Cmp(b.number)
	case a.number != nil:
		return -1
	case b.number != nil:
		return 1
	}
	return strings.Compare(a.export().Text, b.export().Text)
}

func totalOrder(a, b datum, mixed bool) int { return cmp.Or(order(a, b, mixed), order(a, b, false)) }

func rounded(n *big.Rat, places int) *big.Rat {
	result, _ := new(big.Rat).SetString(n.FloatString(places))
	return result
}

func floor(n *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(n.Num(), n.Denom())) }

func divided(a, b *big.Rat) datum {
	if b.Sign() == 0 {
		return datum{}
	}
	quotient, places := new(big.Rat).Quo(a, b), 16
	size, ten := new(big.Rat).Abs(quotient), big.NewRat(10, 1)
	for ; size.Cmp(big.NewRat(1, 1)) >= 0; places-- {
		size.Quo(size, ten)
	}
	for ; size.Sign() != 0 && size.Cmp(big.NewRat(1, 10)) < 0; places++ {
		size.Mul(size, ten)
	}
	return number(rounded(quotient, max(places, 6)))
}

func remainder(a, b *big.Rat) datum {
	if b.Sign() == 0 {
		return datum{}
	}
	quotient := new(big.Rat).Quo(a, b)
	quotient.SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
	return number(quotient.Sub(a, quotient.Mul(quotient, b)))
}

func like(text, pattern []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '%':
		return like(text, pattern[1:]) || (len(text) > 0 && like(text[1:], pattern))
	}
	return len(text) > 0 && (pattern[0] == '_' || pattern[0] == text[0]) && like(text[1:], pattern[1:])
}

// record is a row's values by name. A group is its first row, with all of them in members.
type record struct {
	values  map[string]datum
	members []*record
}

// term is an expression, as SQL and as a function.
type term struct {
	sql    string
	stored bool // text in which numbers come first
	eval   func(*record) datum
	// judge, if it is set, evaluates the term or its opposite where only being true counts.
	judge func(r *record, negated bool) datum
}

// decide returns TRUE, FALSE or a failure.
func (t term) decide(r *record, negated bool) datum {
	if t.judge != nil {
		return t.judge(r, negated)
	}
	d := t.eval(r)
	if d.failed {
		return d
	}
	return truth(!d.null() && d.holds() != negated)
}

// strict builds a term that fails if an operand does, and otherwise is NULL if an operand is.
func strict(sql string, apply func(args ...datum) datum, operands ...term) term {
	return term{sql: sql, eval: func(r *record) datum {
		var args []datum
		for _, operand := range operands {
			args = append(args, operand.eval(r))
		}
		if slices.Contains(args, failure) {
			return failure
		}
		if slices.Contains(args, datum{}) {
			return datum{}
		}
		return apply(args...)
	}}
}

// either is OR if settling is true, and AND if it is false.
func either(a, b datum, settling bool) datum {
	for _, d := range []datum{a, b} {
		if d.truth != nil && *d.truth == settling {
			return d
		}
	}
	if a.failed || (a.null() && !b.failed) {
		return a
	}
	return b
}

func connected(sql string, a, b term, or bool) term {
	return term{
		sql:   sql,
		eval:  func(r *record) datum { return either(a.eval(r), b.eval(r), or) },
		judge: func(r *record, not bool) datum { return either(a.decide(r, not), b.decide(r, not), or != not) },
	}
}

func negated(sql string, a term) term {
	t := strict(sql, func(args ...datum) datum { return truth(!args[0].holds()) }, a)
	t.judge = func(r *record, not bool) datum { return a.decide(r, !not) }
	return t
}

func aggregated(name string, distinct bool, arg term, group *record) datum {
	var values []datum
	seen := map[model.Value]bool{}
	for _, member := range group.members {
		if d := arg.eval(member); !d.null() && !d.failed && (!distinct || !seen[d.export()]) {
			values, seen[d.export()] = append(values, d), true
		}
	}
	compare := func(a, b datum) int { return totalOrder(a, b, arg.stored) }
	switch {
	case name == "count":
		return whole(int64(len(values)))
	case len(values) == 0:
		return datum{}
	case name == "min":
		return slices.MinFunc(values, compare)
	case name == "max":
		return slices.MaxFunc(values, compare)
	}
	total := new(big.Rat)
	for _, d := range values {
		total.Add(total, d.number)
	}
	if name == "avg" {
		return divided(total, big.NewRat(int64(len(values)), 1))
	}
	return number(total)
}

type ordering struct {
	term
	descending, nullsFirst bool
}

// statement is a query as the oracle runs it.
type statement struct {
	sql           string
	distinct      bool
	outputs       []term
	where, having *term
	grouped       bool
	groupBy       []term
	arguments     []term // of the aggregates
	orderBy       []ordering
	backwards     bool // ORDER BY is just the keys, descending
	offset, limit int
}

// run takes records in key order. It reports false if the query must fail.
func (s *statement) run(records []*record) (rows [][]model.Value, ok bool) {
	if s.limit == 0 {
		return nil, true
	}
	if s.backwards {
		records = slices.Clone(records)
		slices.Reverse(records)
	}
	enough := len(records)
	if !s.grouped && len(s.orderBy) == 0 {
		enough = s.offset + s.limit
	}
	if records, ok = filtered(records, s.where, enough); ok && s.grouped {
		records, ok = s.group(records)
	}
	if !ok || !sorted(records, s.orderBy) {
		return nil, false
	}
	var results [][]model.Value
	for _, r := range records {
		if len(results) == s.offset+s.limit {
			break
		}
		var row []model.Value
		for _, output := range s.outputs {
			d := output.eval(r)
			if d.failed && len(results) >= s.offset {
				return nil, false
			}
			row = append(row, d.export())
		}
		if !s.distinct || !slices.ContainsFunc(results, func(other []model.Value) bool { return slices.Equal(row, other) }) {
			results = append(results, row)
		}
	}
	return results[min(s.offset, len(results)):], true
}

func filtered(records []*record, condition *term, enough int) (kept []*record, ok bool) {
	if condition == nil {
		return slices.Clone(records), true
	}
	for _, r := range records {
		if len(kept) == enough {
			break
		}
		if d := condition.decide(r, false); d.failed {
			return nil, false
		} else if d.holds() {
			kept = append(kept, r)
		}
	}
	return kept, true
}

func (s *statement) group(records []*record) (groups []*record, ok bool) {
	byKeys := map[[4]model.Value]*record{}
	if len(s.groupBy) == 0 {
		groups = []*record{{}}
		byKeys[[4]model.Value{}] = groups[0]
	}
	for _, r := range records {
		if slices.ContainsFunc(slices.Concat(s.groupBy, s.arguments), func(t term) bool { return t.eval(r).failed }) {
			return nil, false
		}
		var keys [4]model.Value
		for i, key := range s.groupBy {
			keys[i] = key.eval(r).export()
		}
		if byKeys[keys] == nil {
			byKeys[keys] = &record{values: r.values}
			groups = append(groups, byKeys[keys])
		}
		byKeys[keys].members = append(byKeys[keys].members, r)
	}
	var byKey []ordering
	for _, key := range s.groupBy {
		byKey = append(byKey, ordering{term: key}, ordering{term: term{eval: key.eval}})
	}
	sorted(groups, byKey)
	return filtered(groups, s.having, len(groups))
}

// sorted keeps the order of ties. It reports false if a key fails.
func sorted(records []*record, orderBy []ordering) bool {
	keys := map[*record][]datum{}
	for _, r := range records {
		for _, o := range orderBy {
			keys[r] = append(keys[r], o.eval(r))
		}
		if slices.Contains(keys[r], failure) {
			return false
		}
	}
	sign := map[bool]int{false: 1, true: -1}
	slices.SortStableFunc(records, func(a, b *record) int {
		for i, o := range orderBy {
			x, y := keys[a][i], keys[b][i]
			if x.null() != y.null() {
				return sign[x.null() == o.nullsFirst]
			}
			if result := order(x, y, o.stored); result != 0 {
				return result * sign[o.descending]
			}
		}
		return 0
	})
	return true
}
