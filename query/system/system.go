// Package system holds the tables of pg_catalog and information_schema, from which PostgreSQL's tools learn what a database
// has. Their rows are made for each query, from the tables that its caller may read.
//
// A Tartan table appears as a table in the schema public, whose primary key is _key. A catalog has all the columns that it has
// in PostgreSQL, since every tool reads others.
package system

import (
	"strings"

	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/syntax"
)

// Table is a table of pg_catalog or information_schema.
type Table struct {
	Schema, Name string
	Columns      []Column

	oid  int64
	rows func(d *Database, add func(Row)) // nil if it never has any
}

// Column is a column of a Table.
type Column struct {
	Name    string
	Type    datatype.Type
	Narrow  string // PostgreSQL's name for its type, if that is one which Tartan reads as Type
	Default datatype.Item
}

// Row has the text of each value by its column's name. A column that it leaves out has its default.
type Row map[string]string

// Rows calls add for each row of the table.
func (t *Table) Rows(d *Database, add func(Row)) error {
	if t.rows != nil {
		t.rows(d, add)
	}
	return d.Err()
}

var tables []*Table

// define adds a table. Each of its columns is a name, a type and perhaps a default, which may be in single quotes.
func define(schema, name string, oid int64, columns string, rows func(d *Database, add func(Row))) {
	t := &Table{Schema: schema, Name: name, oid: oid, rows: rows}
	for column := range strings.SplitSeq(columns, ",") {
		parts := strings.Fields(column)
		c := Column{Name: parts[0], Type: datatype.Type(parts[1]), Default: datatype.Item{Null: len(parts) == 2}}
		switch c.Default.Text = strings.Trim(strings.Join(parts[2:], " "), "'"); parts[1] {
		case "oid", "int2", "int4", Procedure:
			c.Type, c.Narrow = datatype.Integer, parts[1]
		case Vector:
			c.Type, c.Narrow = datatype.Integer.Array(), parts[1]
		case "oid[]":
			c.Type = datatype.Integer.Array()
		}
		t.Columns = append(t.Columns, c)
	}
	tables = append(tables, t)
}

// Find returns a table by its name in any letter case, or nil. With no schema, it looks in pg_catalog.
func Find(schema, name string) *Table {
	if schema == "" {
		schema = syntax.SystemSchema
	}
	for _, t := range tables {
		if t.Schema == schema && strings.EqualFold(t.Name, name) {
			return t
		}
	}
	return nil
}

// Names lists the tables of a schema.
func Names(schema string) (names []string) {
	for _, t := range tables {
		if t.Schema == schema {
			names = append(names, t.Name)
		}
	}
	return names
}

func fixed(rows ...Row) func(*Database, func(Row)) {
	return func(_ *Database, add func(Row)) {
		for _, row := range rows {
			add(row)
		}
	}
}
