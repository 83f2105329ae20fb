package plan

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/syntax"
)

// Part is the part of a row, or of a record of cells(), that an input reads.
type Part uint8

// The parts. Only cells() has the last three, and it has no Column.
const (
	Column Part = iota
	Key
	Qualifier
	Timestamp
	CellValue
)

var parts = [...]struct {
	name string
	of   Type
}{Column: {"", Stored}, Key: {"_key", Bytes}, Qualifier: {"_column", Bytes}, Timestamp: {"_timestamp", Number}, CellValue: {"_value", Stored}}

// Name is a column of a table. An empty Family means that the query gave none and none has it, so it is NULL.
type Name struct{ Family, Qualifier string }

// Compare orders names by family and then qualifier.
func (n Name) Compare(other Name) int {
	if order := strings.Compare(n.Family, other.Family); order != 0 {
		return order
	}
	return strings.Compare(n.Qualifier, other.Qualifier)
}

func (n Name) String() string {
	if n.Family == "" {
		return n.Qualifier
	}
	return n.Family + "." + n.Qualifier
}

// Source is where an input comes from.
type Source struct {
	Part Part
	Name // of a Column
}

// Catalog is the columns that were found in the rows that a query can touch. A table's schema does not list them.
type Catalog struct {
	Columns  []Name // sorted
	families map[string][]string
}

// NewCatalog takes columns that are sorted and distinct.
func NewCatalog(columns []Name) *Catalog {
	c := &Catalog{Columns: columns, families: make(map[string][]string, len(columns))}
	for _, name := range c.Columns {
		c.families[name.Qualifier] = append(c.families[name.Qualifier], name.Family)
	}
	return c
}

// Survey is what must be looked up before a plan can run.
type Survey struct {
	Families   []string // list all the qualifiers of these
	Qualifiers []string // find which families have these
}

func (b *binder) input(source Source, span syntax.Span) *Expr {
	index, found := b.inputs[source]
	if !found {
		index, b.inputs[source] = len(b.plan.Inputs), len(b.plan.Inputs)
		b.plan.Inputs = append(b.plan.Inputs, source)
	}
	return build(Expr{Op: Input, Type: parts[source.Part].of, Index: index, span: span})
}

// family returns the family that qualifies a name or a star. The table's own name qualifies nothing.
func (b *binder) family(n *syntax.Node) string {
	table := b.plan.Table
	if len(n.Args) == 0 || table == nil {
		return ""
	}
	prefix := n.Args[0]
	_, err := table.Family(prefix.Text)
	if err != nil && prefix.Text != table.Name {
		b.fail(prefix.Span, "%v", err)
	}
	if err != nil || b.plan.Cells != "" {
		return ""
	}
	return prefix.Text
}

func (b *binder) name(n *syntax.Node) *Expr {
	if e, found := b.aliases[n.Text]; found && len(n.Args) == 0 && (b.clause == "" || !e.aggregates) {
		return e
	}
	if b.plan.Table == nil {
		return b.fail(n.Span, "column %s needs a FROM; text goes in single quotes", model.Quote(n.Text))
	}
	family := b.family(n)
	for part := Key; part <= b.lastPart(); part++ {
		if family == "" && n.Text == parts[part].name {
			return b.input(Source{Part: part}, n.Span)
		}
	}
	if b.plan.Cells != "" {
		return b.fail(n.Span, "cells() has the columns _key, _column, _timestamp and _value, but not %s", model.Quote(n.Text))
	}
	if family == "" {
		family = b.owner(n)
	}
	return b.input(Source{Name: Name{family, n.Text}}, n.Span)
}

func (b *binder) lastPart() Part {
	if b.plan.Cells != "" {
		return CellValue
	}
	return Key
}

// owner returns the one family that has a bare name, if there is one.
func (b *binder) owner(n *syntax.Node) string {
	families := b.plan.Table.Families
	switch {
	case len(families) == 0:
		return ""
	case len(families) == 1:
		return families[0].Name
	case b.catalog == nil:
		b.survey().Qualifiers = append(b.survey().Qualifiers, n.Text)
		return families[0].Name
	}
	owners := b.catalog.families[n.Text]
	if len(owners) == 0 {
		return ""
	}
	if len(owners) > 1 {
		b.fail(n.Span, "column %s is ambiguous: write %s.%s or %s.%[3]s", model.Quote(n.Text), owners[0],
			b.plan.statement.Source(n.Span), owners[1])
	}
	return owners[0]
}

func (b *binder) survey() *Survey {
	if b.plan.Survey == nil {
		b.plan.Survey = &Survey{}
	}
	return b.plan.Survey
}

// star adds the outputs of * or family.*.
func (b *binder) star(n *syntax.Node) {
	if b.plan.Table == nil {
		b.fail(n.Span, "* needs a FROM")
		return
	}
	family := b.family(n)
	for part := Key; part <= b.lastPart() && family == ""; part++ {
		b.output(parts[part].name, b.input(Source{Part: part}, n.Span))
	}
	if b.plan.Cells != "" {
		return
	}
	if b.catalog == nil {
		survey := b.survey()
		for _, f := range b.plan.Table.Families {
			if (family == "" || f.Name == family) && !slices.Contains(survey.Families, f.Name) {
				survey.Families = append(survey.Families, f.Name)
			}
		}
		return
	}
	for _, name := range b.catalog.Columns {
		if b.err != nil || (family != "" && name.Family != family) {
			continue
		}
		label := name.Qualifier
		if len(b.catalog.families[label]) > 1 || label == parts[Key].name {
			label = name.String()
		}
		b.output(label, b.input(Source{Name: name}, n.Span))
	}
}
