package model

import (
	"maps"
	"slices"

	"github.com/tartandb/tartan/model/datatype"
)

// ColumnType is a column of a table, with the type that SQL reads it as.
type ColumnType struct {
	Family   string        `json:"family"`
	Name     string        `json:"name"`
	Type     datatype.Type `json:"type"`
	Declared bool          `json:"declared"` // by a user; otherwise it was learned
}

// MaxTypedColumns is the most columns of one family that have a declared type, and the most that have a learned one.
const MaxTypedColumns = 2000

// LearnedTypes is what the catalog has learned of a table's columns, by family id. Unlike a schema it refuses no write, so
// regions never hear of it. It is shared, so treat it as read-only.
type LearnedTypes map[uint32]LearnedFamily

// LearnedFamily is what has been learned of one family.
type LearnedFamily struct {
	Columns map[string]LearnedType `json:"columns,omitempty"` // by qualifier, which is UTF-8
	// Values is the type of all the family's values taken together, once a query has needed it.
	Values LearnedType `json:"values,omitzero"`
	// Wide says that the qualifiers are data, as in a 1:N family. Those that Columns leaves out have the type of Values.
	Wide bool `json:"wide,omitempty"`
}

// LearnedType is a type and where it came from.
type LearnedType struct {
	Type datatype.Type `json:"type"`
	// Stated says that an imported file gave the type. A survey may then widen it but not replace it, so that a Parquet
	// string stays text even if it holds digits.
	Stated bool `json:"stated,omitempty"`
	// Rows is how many rows the table had at the survey, or zero if there was none. At twice that there is another.
	Rows int64 `json:"rows,omitempty"`
}

// With returns what has been learned once news is added. A column of news with an empty type is forgotten.
func (l LearnedTypes) With(news LearnedTypes) LearnedTypes {
	merged := make(LearnedTypes, len(l)+len(news))
	maps.Copy(merged, l)
	for id, added := range news {
		family := LearnedFamily{Columns: map[string]LearnedType{}, Values: l[id].Values, Wide: l[id].Wide || added.Wide}
		if maps.Copy(family.Columns, l[id].Columns); added.Values.Type != "" {
			family.Values = added.Values
		}
		for name, column := range added.Columns {
			old, known := family.Columns[name]
			switch {
			case column.Type == "":
				delete(family.Columns, name)
			case old.Stated:
				family.Columns[name] = LearnedType{Type: datatype.Common(old.Type, column.Type), Stated: true, Rows: column.Rows}
			case known || len(family.Columns) < MaxTypedColumns:
				family.Columns[name] = column
			}
		}
		merged[id] = family
	}
	return merged
}

// Within returns only what the table has a place for: its own families, and qualifiers that can have a type. What is
// empty is nil, so that equal contents are deeply equal.
func (l LearnedTypes) Within(table *Table) (kept LearnedTypes) {
	for i := range table.Families {
		id := table.Families[i].ID
		family := l[id]
		family.Columns = maps.Clone(family.Columns)
		if maps.DeleteFunc(family.Columns, func(name string, _ LearnedType) bool { return !CanBeTyped(name) }); len(family.Columns) == 0 {
			family.Columns = nil
		}
		if family.Columns == nil && family.Values.Type == "" && !family.Wide {
			continue
		}
		if kept == nil {
			kept = LearnedTypes{}
		}
		kept[id] = family
	}
	return kept
}

// After returns what is left once an alteration has made the table altered. A column that it declares or undeclares is
// forgotten, as is a family that it drops.
func (l LearnedTypes) After(alteration Alteration, altered *Table) LearnedTypes {
	forgotten := LearnedTypes{}
	for _, change := range alteration.Families {
		if family, err := altered.Family(change.Name); err == nil {
			for name := range change.Columns {
				forgotten.set(family.ID, name, LearnedType{})
			}
		}
	}
	return l.With(forgotten).Within(altered)
}

func (l LearnedTypes) set(family uint32, name string, column LearnedType) {
	if l[family].Columns == nil {
		l[family] = LearnedFamily{Columns: map[string]LearnedType{}}
	}
	l[family].Columns[name] = column
}

// Stating returns the news that a file gives these types to columns of the table. See Types.StateTypes.
func (l LearnedTypes) Stating(table *Table, columns []ColumnType) (news LearnedTypes, err error) {
	news = LearnedTypes{}
	for _, column := range columns {
		family, err := table.Family(column.Family)
		if err != nil {
			return nil, err
		}
		if !CanBeTyped(column.Name) {
			continue
		}
		if err := validateColumnType(column.Name, column.Type); err != nil {
			return nil, err
		}
		if family.Aggregate == AggregateNone && family.Columns[column.Name] == "" {
			known := datatype.Common(l[family.ID].Columns[column.Name].Type, news[family.ID].Columns[column.Name].Type)
			news.set(family.ID, column.Name, LearnedType{Type: datatype.Common(known, column.Type), Stated: true})
		}
	}
	return news, nil
}

// Stated lists the table's columns whose types a file gave, by family and name.
func (l LearnedTypes) Stated(table *Table) (columns []ColumnType) {
	for _, family := range table.Families {
		learned := l[family.ID].Columns
		for _, name := range slices.Sorted(maps.Keys(learned)) {
			if learned[name].Stated {
				columns = append(columns, ColumnType{Family: family.Name, Name: name, Type: learned[name].Type})
			}
		}
	}
	return columns
}
