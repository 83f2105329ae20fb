package columns

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/value"
)

// Type is how SQL reads a column.
type Type struct {
	value.Type
	Declared bool
}

// Table is what one query knows of a table's columns. A family that is given as "" stands for all.
type Table struct {
	catalog *Catalog
	schema  *model.Table
	learned model.LearnedTypes

	listed   bool                // this query has listed the columns afresh
	unlisted []plan.Field        // columns that this query found, and that the catalog does not keep
	used     []plan.Field        // the learned types that it relies on; a CellValue is that of a family's values
	surveyed map[plan.Field]bool // those that it has surveyed in full
}

// Schema returns the table's schema.
func (t *Table) Schema() *model.Table { return t.schema }

func (t *Table) families(name string) []model.Family {
	if name == "" {
		return t.schema.Families
	}
	i := slices.IndexFunc(t.schema.Families, func(f model.Family) bool { return f.Name == name })
	return t.schema.Families[i : i+1]
}

func (t *Table) family(name string) *model.Family { return &t.families(name)[0] }

// Known returns the columns that are known to have a qualifier, perhaps in any letter case.
func (t *Table) Known(family, qualifier string, folding bool) (fields []plan.Field) {
	t.listOnce()
	if folding {
		for _, c := range t.Listed() {
			if (family == "" || family == c.Family) && strings.EqualFold(c.Name, qualifier) {
				fields = append(fields, plan.Field{Family: c.Family, Qualifier: c.Name})
			}
		}
		return fields
	}
	families := t.families(family)
	for i := range families {
		if f := (plan.Field{Family: families[i].Name, Qualifier: qualifier}); t.has(&families[i], qualifier) || slices.Contains(t.unlisted, f) {
			fields = append(fields, f)
		}
	}
	return fields
}

// IsWide reports whether a family's qualifiers are known to be data.
func (t *Table) IsWide(family string) bool { return t.learned[t.family(family).ID].Wide }

// IsRecorded reports whether a column's type is declared, or is kept in the catalog.
func (t *Table) IsRecorded(f plan.Field) bool { return t.has(t.family(f.Family), f.Qualifier) }

func (t *Table) has(f *model.Family, qualifier string) bool {
	return f.Columns[qualifier] != "" || t.learned[f.ID].Columns[qualifier].Type != ""
}

// Listed returns the columns whose types are declared or recorded, by family and name.
func (t *Table) Listed() (all []model.ColumnType) {
	for _, f := range t.schema.Families {
		types := map[string]datatype.Type{}
		for name, learned := range t.learned[f.ID].Columns {
			types[name] = learned.Type
		}
		maps.Copy(types, f.Columns)
		for _, name := range slices.Sorted(maps.Keys(types)) {
			if name != "" { // the cell that marks a row with no values
				all = append(all, model.ColumnType{Family: f.Name, Name: name, Type: types[name], Declared: f.Columns[name] != ""})
			}
		}
	}
	return all
}

// KeyName is the column that holds a row's key.
const KeyName = "_key"

// Names returns the qualifier of each of some columns, or family.qualifier where that alone would not tell it from another.
func Names(fields []plan.Field) []string {
	copies := map[string]int{KeyName: 1}
	for _, f := range fields {
		copies[f.Qualifier]++
	}
	return expr.Map(fields, func(f plan.Field) string {
		if copies[f.Qualifier] > 1 {
			return f.Family + "." + f.Qualifier
		}
		return f.Qualifier
	})
}

// Fields returns the columns of Listed, which it lists first if that has never been done.
func (t *Table) Fields() []plan.Field {
	t.listOnce()
	return expr.Map(t.Listed(), func(c model.ColumnType) plan.Field { return plan.Field{Family: c.Family, Qualifier: c.Name} })
}

// Type returns the type of a column that Known, Find or Present has returned.
func (t *Table) Type(column plan.Field) Type {
	f := t.family(column.Family)
	if declared := f.Columns[column.Qualifier]; declared != "" {
		return Type{value.TypeNamed(declared), true}
	}
	learned := t.learned[f.ID].Columns[column.Qualifier]
	if learned.Type == "" || f.Aggregate != model.AggregateNone {
		return t.ValuesType(f.Name)
	}
	t.use(column)
	return Type{Type: value.TypeNamed(learned.Type)}
}

// AbsentType returns the type as which to read a column that no row has yet, so that any value which arrives will fit.
func (t *Table) AbsentType(family string) Type {
	if t.family(family).Aggregate != model.AggregateNone {
		return t.ValuesType(family)
	}
	return Type{Type: value.Text}
}

// ValuesType returns the type of all a family's values taken together.
func (t *Table) ValuesType(family string) Type {
	f, values := t.family(family), plan.Field{Part: plan.CellValue, Family: family}
	if f.Aggregate != model.AggregateNone {
		return Type{value.Counter, true}
	}
	if t.learned[f.ID].Values.Type == "" {
		t.listOnce()
		t.survey([]plan.Field{values}, true)
	}
	t.use(values)
	return Type{Type: value.TypeNamed(t.learned[f.ID].Values.Type)}
}

func (t *Table) use(column plan.Field) { t.used = append(t.used, column) }

func (t *Table) search(keys []model.Range, family string, qualifiers []string) []plan.Field {
	c := t.catalog
	if c.err != nil {
		return nil
	}
	var families []string
	for _, f := range t.families(family) {
		families = append(families, f.Name)
	}
	var found []plan.Field
	found, c.err = c.data.Search(c.ctx, t.schema, keys, families, slices.Compact(slices.Sorted(slices.Values(qualifiers))))
	return found
}

// Find returns the columns with some qualifiers that have a live cell within some keys.
func (t *Table) Find(keys []model.Range, family string, qualifiers []string) []plan.Field {
	found := t.search(keys, family, qualifiers)
	t.admit(found, syntax.IsIdentifier)
	return found
}

// Discover looks for a qualifier within some keys, and then in the whole table. If it finds it, Known has it from then on.
func (t *Table) Discover(keys []model.Range, family, qualifier string) bool {
	return len(t.Find(keys, family, []string{qualifier})) > 0 ||
		(!slices.Equal(keys, plan.Everything) && len(t.Find(plan.Everything, family, []string{qualifier})) > 0)
}

// Present returns all the columns that have a live cell within some keys.
func (t *Table) Present(keys []model.Range, family string) []plan.Field {
	found := slices.DeleteFunc(t.search(keys, family, nil), func(f plan.Field) bool { return f.Qualifier == "" })
	if len(found) > MaxColumns {
		t.catalog.err = cmp.Or(t.catalog.err, model.ErrTooLarge.Errorf("the query covers more than %d columns; name the ones that you want, "+
			"or read a wide family with FROM cells(table, family)", MaxColumns))
		return nil
	}
	t.admit(found, func(string) bool { return false })
	return found
}

// admit learns the types of columns that were found. In a family whose qualifiers are data, it learns only those that pass
// a test, and leaves the others the type of the family's values.
func (t *Table) admit(found []plan.Field, isColumn func(qualifier string) bool) {
	t.listOnce()
	var unknown []plan.Field
	for _, column := range found {
		if f := t.family(column.Family); !t.has(f, column.Qualifier) && (!t.learned[f.ID].Wide || isColumn(column.Qualifier)) {
			unknown = append(unknown, column)
		}
	}
	t.survey(unknown, true)
	for _, column := range found {
		if !t.has(t.family(column.Family), column.Qualifier) {
			t.unlisted = append(t.unlisted, column)
		}
	}
}

// listOnce lists the columns if some family's never have been.
func (t *Table) listOnce() {
	for i := range t.schema.Families {
		if _, seen := t.learned[t.schema.Families[i].ID]; !seen {
			t.ListAgain()
		}
	}
}

// ListAgain finds the columns that are not known, and learns their types. It does so once in a query.
func (t *Table) ListAgain() {
	if t.listed {
		return
	}
	t.listed = true
	news := model.LearnedTypes{}
	var unknown []plan.Field
	for i := range t.schema.Families {
		f := &t.schema.Families[i]
		if t.learned[f.ID].Wide {
			continue
		}
		found := t.search(plan.Everything, f.Name, nil)
		if news[f.ID] = (model.LearnedFamily{Wide: len(found) > MaxColumns}); len(found) <= MaxColumns {
			unknown = append(unknown, slices.DeleteFunc(found, func(column plan.Field) bool { return t.has(f, column.Qualifier) })...)
		}
	}
	t.learn(news, unknown, true)
}

// smallTable is the most rows for which Current surveys a table again without knowing that it has grown.
const smallTable = 1 << 16

// Current is Listed, after learning what is new.
func (t *Table) Current() []model.ColumnType {
	var small []plan.Field
	for _, c := range t.Listed() {
		if learned := t.learned[t.family(c.Family).ID].Columns[c.Name]; !c.Declared && !learned.Stated && learned.Rows < smallTable {
			small = append(small, plan.Field{Family: c.Family, Qualifier: c.Name})
		}
	}
	t.survey(small, true)
	t.ListAgain()
	return t.Listed()
}
