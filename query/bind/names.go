package bind

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// scope is the columns that the clauses of a SELECT can name.
type scope struct {
	sources []*source
	shared  []named // by USING
	star    func(value.Span) []named
}

// source is an entry of FROM: a table, or else the columns of a subquery.
type source struct {
	name    string
	aliased bool
	table   *table
	columns []named
	hidden  []syntax.Name // USING has taken these names
}

// matches reports whether a name stands for a text: exactly or, if folding is allowed and it has no quotes, in any case.
func matches(name syntax.Name, text string, folding bool) bool {
	return name.Given() && (name.Text == text || (folding && !name.Quoted && strings.EqualFold(name.Text, text)))
}

// matching returns the items that a name stands for exactly, or if there are none, in any letter case.
func matching[T any](name syntax.Name, items []T, nameOf func(T) string) (found []T) {
	for _, folding := range [...]bool{false, true} {
		for _, item := range items {
			if matches(name, nameOf(item), folding) {
				found = append(found, item)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// lookUp returns the columns of the source that a name stands for.
func (s *source) lookUp(family string, name syntax.Name, folding bool) (found []named) {
	if s.table != nil {
		return s.table.lookUp(family, name, folding)
	}
	for _, c := range s.columns {
		if matches(name, c.name, folding) {
			found = append(found, c)
		}
	}
	return found
}

func (s *source) all(family string, span value.Span) []named {
	if s.table != nil {
		return s.table.all(family, span)
	}
	return s.columns
}

// place is where the last name of a path may be looked for.
type place struct {
	*source
	family string // empty for any
}

// places returns what the names before a column's stand for: a source, a family, or a source and then one of its families.
func (s *scope) places(path []syntax.Name) (places []place) {
	if len(path) == 0 {
		return expr.Map(s.sources, func(s *source) place { return place{source: s} })
	}
	named := matching(path[0], s.sources, func(s *source) string { return s.name })
	searched := named
	if len(named) == 0 && len(path) == 1 {
		searched = s.sources
	}
	for _, source := range searched {
		if family := source.table.family(path[len(path)-1]); family != "" && (len(path) == 2 || len(named) == 0 || !source.aliased) {
			places = append(places, place{source, family})
		} else if len(path) == 1 && len(named) > 0 {
			places = append(places, place{source: source})
		}
	}
	return places
}

// lookUp returns the columns that a path stands for, by the tables' lists of them.
func (s *scope) lookUp(path []syntax.Name) (found []named) {
	prefix, name := path[:len(path)-1], path[len(path)-1]
	places := s.places(prefix)
	for _, folding := range [...]bool{false, true} {
		if len(prefix) == 0 {
			found = (&source{columns: s.shared}).lookUp("", name, folding)
		}
		for _, p := range places {
			if len(prefix) > 0 || !slices.ContainsFunc(p.hidden, func(taken syntax.Name) bool { return strings.EqualFold(taken.Text, name.Text) }) {
				found = append(found, p.lookUp(p.family, name, folding)...)
			}
		}
		if found != nil || name.Quoted {
			break
		}
	}
	return found
}

// namespace finds what the names in one SELECT refer to.
type namespace struct {
	*binder
	outer   *namespace // of the query whose columns it may also read
	scope   scope
	items   []syntax.Item
	aliases []named // the outputs, in the clauses that can name them

	ownNames, outerNames int // how often a name has been found to be its column, and its clauses have named an outer one
}

// resolve finds a column of the query's own tables, or else an alias, or else a column of a query around it.
// A table's list of columns may be out of date, so before a name is refused, each table is searched for it.
func (k *namespace) resolve(n *syntax.Node) (c named, own bool) {
	name := n.Path[len(n.Path)-1]
	for _, search := range [...]bool{false, true} {
		for b := k; b != nil && k.err == nil; b = b.outer {
			if search {
				for _, p := range b.scope.places(n.Path[:len(n.Path)-1]) {
					p.table.search(p.family, name.Text)
				}
			}
			if found := b.scope.lookUp(n.Path); found != nil {
				if b.ownNames++; b != k {
					k.outerNames++
				}
				return b.choose(n, found), b == k
			}
			if b == k && len(n.Path) == 1 {
				if c, found := k.output(name, k.aliases); found {
					return c, false
				}
			}
		}
	}
	if text, found := sessionValues[strings.ToLower(name.Text)]; found && len(n.Path) == 1 && !name.Quoted {
		return named{term{Expr: expr.String(text)}, strings.ToLower(name.Text), name.Text}, false
	}
	return named{term: k.missing(n)}, false
}

func (k *namespace) choose(n *syntax.Node, found []named) named {
	c, text := found[0], k.sql[n.Start:n.End]
	if len(found) > 1 {
		spellings := expr.Map(found[:2], func(c named) string { return c.label })
		if spellings[0] == spellings[1] {
			return named{term: k.failAs(syntax.AmbiguousColumn, n.Span, "column %s is ambiguous: put the name of its table before it", model.Quote(text))}
		}
		return named{term: k.failAs(syntax.AmbiguousColumn, n.Span, "column %s is ambiguous: write %s or %s", model.Quote(text), spellings[0], spellings[1])}
	}
	if c.label = c.name; len(n.Path) > 1 && len(k.scope.sources) == 1 && k.scope.sources[0].table != nil && !k.scope.sources[0].aliased {
		c.label = text
	}
	return c
}

func (k *namespace) missing(n *syntax.Node) term {
	prefix, name := n.Path[:len(n.Path)-1], n.Path[len(n.Path)-1]
	var places []place
	for b := k; b != nil; b = b.outer {
		places = append(places, b.scope.places(prefix)...)
	}
	switch {
	case len(places) == 0 && len(prefix) > 0:
		return k.unknownPlace(prefix)
	case len(places) == 0:
		return k.failAs(syntax.UndefinedColumn, n.Span, "column %s needs a FROM; text goes in single quotes", model.Quote(name.Text))
	}
	if len(prefix) == 0 && k.aliases == nil && slices.ContainsFunc(k.items, func(item syntax.Item) bool { return matches(name, item.Alias.Text, true) }) {
		return k.failAs(syntax.UndefinedColumn, n.Span, "there is no column %s; an alias cannot stand here, so repeat its expression or use a subquery", model.Quote(name.Text))
	}
	known := expr.Map(k.aliases, func(c named) string { return c.name })
	for _, p := range places {
		known = append(known, p.table.names(p.family)...)
		known = append(known, expr.Map(p.columns, func(c named) string { return c.name })...)
	}
	advice := columns.Suggest(name.Text, known)
	if family := places[0].table.someFamily(places[0].family); advice == "" && family != "" {
		advice = "; text goes in single quotes, and a cell that no row has yet can be written " +
			family + "['" + strings.ReplaceAll(name.Text, "'", "''") + "']"
	}
	if advice == "" && len(known) <= 10 {
		advice = "; there is " + strings.Join(known, ", ")
	}
	path := expr.Map(n.Path, func(name syntax.Name) string { return name.Text })
	return k.failAs(syntax.UndefinedColumn, n.Span, "there is no column %s%s", model.Quote(strings.Join(path, ".")), advice)
}

func (k *namespace) unknownPlace(path []syntax.Name) term {
	var known []string
	for _, s := range k.scope.sources {
		if s.aliased && s.table != nil && matches(path[0], s.table.Schema().Name, true) && path[0].Text != s.name {
			return k.fail(path[0].Span, "table %s has the alias %s in this query, so write that", path[0].Text, s.name)
		}
		if known = append(known, s.name); s.table != nil {
			known = append(known, expr.Map(s.table.Schema().Families, func(f model.Family) string { return f.Name })...)
		}
	}
	last := path[len(path)-1]
	return k.failAs(syntax.UndefinedTable, path[0].Span, "FROM has no table or family %s%s", model.Quote(last.Text), columns.Suggest(last.Text, known))
}

// namesArray reports whether a path before brackets is that of an array, and not of a family.
func (k *namespace) namesArray(path []syntax.Name) bool {
	for b := k; b != nil; b = b.outer {
		for _, p := range b.scope.places(path[:len(path)-1]) {
			if slices.ContainsFunc(p.columns, func(c named) bool { return c.isArray() && matches(path[len(path)-1], c.name, true) }) {
				return true
			}
		}
	}
	return false
}

// cell binds family['name'], which is NULL if no row has that cell.
func (k *namespace) cell(n *syntax.Node, name term) term {
	if name.Type == value.Unknown && k.describing() {
		return name.as(value.Text) // a parameter that has no value yet
	}
	if name.Op != expr.Const || !name.Type.IsText() || name.Value.IsNull() {
		return k.fail(n.Args[0].Span, "the name of a cell is text in single quotes, or a parameter")
	}
	for b := k; b != nil; b = b.outer {
		places := b.scope.places(n.Path)
		for i := range places { // a table that has one family stands for it
			if t := places[i].table; t != nil && len(t.Schema().Families) == 1 && t.scan.Source.Family == "" {
				places[i].family = t.Schema().Families[0].Name
			}
		}
		switch {
		case len(places) == 0:
		case len(places) > 1 || places[0].family == "":
			return k.fail(n.Span, "write table.family before the brackets")
		default:
			return places[0].table.cell(places[0].family, name.Value.Text(), n.Span)
		}
	}
	return k.unknownPlace(n.Path)
}

// star returns the columns of *, or of a table's or a family's.
func (k *namespace) star(n *syntax.Node) []named {
	if len(k.scope.sources) == 0 {
		k.fail(n.Span, "* needs a FROM")
		return nil
	}
	if len(n.Path) == 0 {
		return k.scope.star(n.Span)
	}
	places := k.scope.places(n.Path)
	switch len(places) {
	case 0:
		k.unknownPlace(n.Path)
	case 1:
		return places[0].all(places[0].family, n.Span)
	default:
		k.fail(n.Span, "several tables have that family; write table.family.*")
	}
	return nil
}

// output finds a column of the select list by its name.
func (k *namespace) output(name syntax.Name, outputs []named) (_ named, found bool) {
	candidates := matching(name, outputs, func(c named) string { return c.name })
	if len(candidates) == 0 {
		return named{}, false
	}
	if slices.ContainsFunc(candidates, func(c named) bool { return !c.Equal(candidates[0].Expr) }) {
		k.fail(name.Span, "the select list has more than one column %s", model.Quote(name.Text))
	}
	return candidates[0], true
}
