package system

import (
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/syntax"
)

func init() {
	oid := int64(13000)
	view := func(name, columns string, rows func(*Database, func(Row))) {
		oid++
		define(syntax.InformationSchema, name, oid, columns, rows)
	}
	const (
		ofTable      = "table_catalog text tartan, table_schema text public, table_name text, "
		ofConstraint = "constraint_catalog text tartan, constraint_schema text public, constraint_name text, "
	)
	keys := eachStored(func(r *relation) Row { return Row{"table_name": r.name, "constraint_name": r.keyName()} })

	view("schemata", "catalog_name text tartan, schema_name text, schema_owner text tartan", func(_ *Database, add func(Row)) {
		for _, name := range schemas {
			add(Row{"schema_name": name})
		}
	})
	view("tables", ofTable+"table_type text BASE TABLE, is_insertable_into text NO, is_typed text NO", func(d *Database, add func(Row)) {
		for _, r := range d.relations() {
			row := Row{"table_schema": r.schema, "table_name": r.name}
			if r.stored == nil {
				row["table_type"] = "VIEW"
			}
			add(row)
		}
	})
	view("columns", ofTable+`column_name text, ordinal_position integer, column_default text, is_nullable text YES, data_type text,
		character_maximum_length integer, character_octet_length integer, numeric_precision integer, numeric_precision_radix integer,
		numeric_scale integer, datetime_precision integer, collation_name text, domain_name text, udt_catalog text tartan,
		udt_schema text pg_catalog, udt_name text, is_identity text NO, identity_generation text, is_generated text NEVER,
		generation_expression text, is_updatable text NO`, columnRows)
	view("table_constraints", ofConstraint+ofTable+"constraint_type text PRIMARY KEY, is_deferrable text NO, initially_deferred text NO", keys)
	view("key_column_usage", ofConstraint+ofTable+"column_name text _key, ordinal_position integer 1, position_in_unique_constraint integer", keys)
	view("constraint_column_usage", ofTable+ofConstraint+"column_name text _key", keys)
	view("character_sets", "character_set_name text UTF8, character_repertoire text UCS, form_of_use text UTF8", fixed(nil))

	view("referential_constraints", ofConstraint+`unique_constraint_catalog text, unique_constraint_schema text, unique_constraint_name text,
		match_option text, update_rule text, delete_rule text`, nil)
	view("routines", "specific_name text, routine_catalog text, routine_schema text, routine_name text, routine_type text, data_type text", nil)
	view("views", ofTable+"view_definition text, check_option text, is_updatable text", nil)
}

func columnRows(d *Database, add func(Row)) {
	for _, r := range d.withColumns() {
		for i, c := range r.columns {
			t, isArray := TypeOf(c.Type)
			row := Row{"table_schema": r.schema, "table_name": r.name, "column_name": c.Name, "ordinal_position": number(i + 1),
				"data_type": t.SQLName, "udt_name": t.Name}
			switch {
			case isArray:
				row["data_type"], row["udt_name"] = "ARRAY", "_"+t.Name
			case i == 0 && r.stored != nil:
				row["is_nullable"] = "NO"
			case t.As == datatype.Integer:
				row["numeric_precision"], row["numeric_precision_radix"], row["numeric_scale"] = "64", "2", "0"
			case t.As == datatype.Float:
				row["numeric_precision"], row["numeric_precision_radix"] = "53", "2"
			case t.As == datatype.Timestamp:
				row["datetime_precision"] = "6"
			}
			add(row)
		}
	}
}
