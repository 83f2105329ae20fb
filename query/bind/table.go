package bind

import (
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// table is a stored table in FROM. Its scan gains a field for each column that the query names. The methods that take a
// name also work on a nil table, which has none.
type table struct {
	*columns.Table
	binder *binder
	scan   *plan.Node
	fields map[plan.Field]*expr.Expr

	only string // for cells() and versions(): the one qualifier that WHERE allows, or ""

	// A table that is alone in its FROM knows what the query covers, which decides * and a name that two families have.
	alone    bool
	keys     []model.Range
	findKeys func() []model.Range // nil once keys is set
	written  []string             // the names that the query uses with no family
	owners   map[string][]string  // by qualifier, for those that were looked for: the families that have it in those rows
}

var partNames = [...]string{plan.Key: columns.KeyName, plan.Qualifier: "_column", plan.Timestamp: "_timestamp", plan.CellValue: "_value"}

func (b *binder) openTable(f *syntax.From) *table {
	if b.err != nil {
		return nil
	}
	stored, err := b.catalog.Table(f.Table.Text, !f.Table.Quoted)
	if errors.Is(err, model.ErrNotFound) {
		err = &syntax.Error{State: syntax.UndefinedTable, Offset: f.Start, Message: err.Error(), Cause: err}
	}
	if err != nil {
		b.failWith(err)
		return nil
	}
	source := &plan.Source{Table: stored.Schema(), Keys: plan.Everything, Qualifiers: plan.Everything, Versions: f.Function == "versions"}
	t := &table{Table: stored, binder: b, keys: plan.Everything, fields: map[plan.Field]*expr.Expr{},
		scan: &plan.Node{Op: plan.Scan, Source: source, Limit: plan.NoLimit}}
	if f.Function != "" {
		if source.Family = t.family(f.Family); source.Family == "" {
			_, err := source.Table.Family(f.Family.Text)
			b.failWith(err)
			return nil
		}
	}
	for part := plan.Key; part <= min(t.lastPart(), plan.Timestamp); part++ {
		t.part(part, f.Span)
	}
	return t
}

func (t *table) coveredKeys() []model.Range {
	if find := t.findKeys; find != nil {
		t.findKeys = nil
		t.keys = find()
	}
	return t.keys
}

func (t *table) lastPart() plan.Part {
	if t.scan.Source.Family != "" {
		return plan.CellValue
	}
	return plan.Key
}

// field returns the column of the scan that reads a field, whose values have a type.
func (t *table) field(f plan.Field, of value.Type, span value.Span) *expr.Expr {
	if column, found := t.fields[f]; found {
		return column.At(span)
	}
	if !of.IsText() && f.Part != plan.Timestamp {
		of = value.Text
	}
	column := t.binder.newColumn(of, span)
	t.fields[f], t.scan.Defines, t.scan.Source.Fields = column, append(t.scan.Defines, column), append(t.scan.Source.Fields, f)
	return column
}

func (t *table) part(part plan.Part, span value.Span) named {
	c := named{name: partNames[part], label: partNames[part]}
	switch f := (plan.Field{Part: part}); part {
	case plan.CellValue:
		c.term = t.stored(f, t.valueType(), span)
	case plan.Timestamp:
		c.Expr = t.field(f, value.Integer, span)
	default:
		c.Expr = t.field(f, value.Text, span)
	}
	return c
}

// valueType returns the type of _value: that of the one column which the query reads, or else that of the whole family.
func (t *table) valueType() columns.Type {
	family := t.scan.Source.Family
	if t.only != "" && (len(t.Known(family, t.only, false)) > 0 || (!t.IsWide(family) && t.Discover(plan.Everything, family, t.only))) {
		return t.Type(plan.Field{Family: family, Qualifier: t.only})
	}
	return t.ValuesType(family)
}

func (t *table) stored(f plan.Field, of columns.Type, span value.Span) term {
	return read(t.field(f, of.Type, span), of.Type, !of.Declared)
}

func (t *table) column(f plan.Field, span value.Span) named {
	return named{term: t.stored(f, t.Type(f), span), name: f.Qualifier, label: f.Family + "." + syntax.Quoted(f.Qualifier)}
}

// family returns the family that a name stands for, or "".
func (t *table) family(name syntax.Name) string {
	if t == nil {
		return ""
	}
	if found := matching(name, t.Schema().Families, func(f model.Family) string { return f.Name }); len(found) == 1 {
		return found[0].Name
	}
	return ""
}

// someFamily returns a family for an example, as SQL spells it.
func (t *table) someFamily(preferred string) string {
	switch {
	case t == nil || t.scan.Source.Family != "" || len(t.Schema().Families) == 0:
		return ""
	case preferred != "":
		return syntax.Quoted(preferred)
	}
	return syntax.Quoted(t.Schema().Families[0].Name)
}

// lookUp returns the columns that a name stands for, in one family or, if that is empty, in any.
func (t *table) lookUp(family string, name syntax.Name, folding bool) []named {
	for part := plan.Key; part <= t.lastPart(); part++ {
		if matches(name, partNames[part], folding) && (family == "" || t.scan.Source.Family != "") {
			return []named{t.part(part, name.Span)}
		}
	}
	if t.scan.Source.Family != "" {
		return nil
	}
	fields := t.Known(family, name.Text, folding && !name.Quoted)
	if len(fields) > 0 && t.alone && (folding || (family == "" && len(t.Schema().Families) > 1)) {
		if owners := t.ownersOf(family, name.Text); len(owners) > 0 {
			fields = owners
		}
	}
	if owner, qualifier, dotted := strings.Cut(name.Text, "."); dotted && len(fields) == 0 && family == "" {
		if _, err := t.Schema().Family(owner); err == nil { // "family.qualifier", as * names a column that two families have
			return expr.Map(t.Known(owner, qualifier, false), func(f plan.Field) named { return named{t.column(f, name.Span).term, name.Text, name.Text} })
		}
	}
	return expr.Map(fields, func(f plan.Field) named { return t.column(f, name.Span) })
}

// ownersOf returns the columns with a qualifier in the rows that the query covers. It looks for all the query's names at once.
func (t *table) ownersOf(family, qualifier string) (fields []plan.Field) {
	if _, sought := t.owners[qualifier]; !sought {
		if t.owners == nil {
			t.owners = map[string][]string{}
		}
		wanted := append(t.written, qualifier)
		for _, name := range wanted {
			t.owners[name] = nil
		}
		for _, f := range t.Find(t.coveredKeys(), "", wanted) {
			t.owners[f.Qualifier] = append(t.owners[f.Qualifier], f.Family)
		}
		t.written = nil
	}
	for _, owner := range t.owners[qualifier] {
		if family == "" || family == owner {
			fields = append(fields, plan.Field{Family: owner, Qualifier: qualifier})
		}
	}
	return fields
}

// search looks harder for a name that the table is not known to have: among the rows that the query covers, and then in all.
func (t *table) search(family, qualifier string) {
	if t == nil || t.scan.Source.Family != "" || t.binder.err != nil {
		return
	}
	if !t.Discover(t.coveredKeys(), family, qualifier) {
		t.ListAgain()
	}
}

// cell returns a column that perhaps no row has. Such a one is still read: were it taken for NULL, a write that came before
// the scan would show only in part.
func (t *table) cell(family, qualifier string, span value.Span) term {
	f := plan.Field{Family: family, Qualifier: qualifier}
	if len(t.Known(family, qualifier, false)) == 0 && !t.Discover(t.coveredKeys(), family, qualifier) {
		return t.stored(f, t.AbsentType(family), span)
	}
	return t.column(f, span).term
}

// names lists what the table is known to have, for a suggestion.
func (t *table) names(family string) []string {
	if t == nil {
		return nil
	}
	names := slices.Clone(partNames[plan.Key : t.lastPart()+1])
	if t.scan.Source.Family != "" {
		return names
	}
	for _, c := range t.Listed() {
		if family == "" || family == c.Family {
			names = append(names, c.Name)
		}
	}
	return names
}

// all returns the columns of * or of family.*.
func (t *table) all(family string, span value.Span) (all []named) {
	for part := plan.Key; part <= t.lastPart() && (family == "" || t.scan.Source.Family != ""); part++ {
		all = append(all, t.part(part, span))
	}
	if t.scan.Source.Family != "" {
		return all
	}
	fields := t.starred(family)
	for i, name := range columns.Names(fields) {
		all = append(all, named{t.stored(fields[i], t.Type(fields[i]), span), name, name})
	}
	return all
}

// starred returns the columns that the rows which the query covers have. But a driver is told the columns before it sends a
// key, so it gets all that are known, with any that are new in those rows. Qualifiers that are data it gets only by family.*.
func (t *table) starred(family string) []plan.Field {
	if t.binder.session == nil {
		return t.Present(t.coveredKeys(), family)
	}
	t.Fields() // which finds out whether a family is wide
	if family != "" && t.IsWide(family) {
		return t.Present(t.coveredKeys(), family)
	}
	if family != "" || !slices.ContainsFunc(t.Schema().Families, func(f model.Family) bool { return t.IsWide(f.Name) }) {
		t.Present(t.coveredKeys(), family)
	} else {
		for _, f := range t.Schema().Families {
			if !t.IsWide(f.Name) {
				t.Present(t.coveredKeys(), f.Name)
			}
		}
	}
	return slices.DeleteFunc(t.Fields(), func(f plan.Field) bool { return family != "" && f.Family != family })
}
