package system

import (
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/syntax"
)

// view adds a table to information_schema.
func view(name, columns string, rows func(*Database, func(Row))) {
	define(syntax.InformationSchema, name, int64(13001+len(Names(syntax.InformationSchema))), columns, rows)
}

func init() {
	keys := eachStored(func(r *relation) Row { return Row{"table_name": r.name, "constraint_name": r.keyName()} })

	view("schemata", `catalog_name text tartan, schema_name text, schema_owner text tartan, default_character_set_catalog text,
		default_character_set_schema text, default_character_set_name text, sql_path text`, func(_ *Database, add func(Row)) {
		for _, name := range schemas {
			add(Row{"schema_name": name})
		}
	})
	view("tables", `table_catalog text tartan, table_schema text public, table_name text, table_type text BASE TABLE,
		self_referencing_column_name text, reference_generation text, user_defined_type_catalog text, user_defined_type_schema text,
		user_defined_type_name text, is_insertable_into text NO, is_typed text NO, commit_action text`, func(d *Database, add func(Row)) {
		for _, r := range d.relations() {
			row := Row{"table_schema": r.schema, "table_name": r.name}
			if r.stored == nil {
				row["table_type"] = "VIEW"
			}
			add(row)
		}
	})
	view("columns", `table_catalog text tartan, table_schema text public, table_name text, column_name text, ordinal_position int4,
		column_default text, is_nullable text YES, data_type text, character_maximum_length int4, character_octet_length int4,
		numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, datetime_precision int4, interval_type text,
		interval_precision int4, character_set_catalog text, character_set_schema text, character_set_name text, collation_catalog text,
		collation_schema text, collation_name text, domain_catalog text, domain_schema text, domain_name text, udt_catalog text tartan,
		udt_schema text pg_catalog, udt_name text, scope_catalog text, scope_schema text, scope_name text, maximum_cardinality int4,
		dtd_identifier text, is_self_referencing text NO, is_identity text NO, identity_generation text, identity_start text,
		identity_increment text, identity_maximum text, identity_minimum text, identity_cycle text NO, is_generated text NEVER,
		generation_expression text, is_updatable text NO`, columnRows)
	view("table_constraints", `constraint_catalog text tartan, constraint_schema text public, constraint_name text, table_catalog text tartan,
		table_schema text public, table_name text, constraint_type text PRIMARY KEY, is_deferrable text NO, initially_deferred text NO,
		enforced text YES, nulls_distinct text`, keys)
	view("key_column_usage", `constraint_catalog text tartan, constraint_schema text public, constraint_name text, table_catalog text tartan,
		table_schema text public, table_name text, column_name text _key, ordinal_position int4 1, position_in_unique_constraint int4`, keys)
	view("constraint_column_usage", `table_catalog text tartan, table_schema text public, table_name text, column_name text _key,
		constraint_catalog text tartan, constraint_schema text public, constraint_name text`, keys)
	view("character_sets", `character_set_catalog text, character_set_schema text, character_set_name text UTF8,
		character_repertoire text UCS, form_of_use text UTF8, default_collate_catalog text, default_collate_schema text,
		default_collate_name text`, fixed(nil))
	view("table_privileges", `grantor text tartan, grantee text tartan, table_catalog text tartan, table_schema text public, table_name text,
		privilege_type text SELECT, is_grantable text NO, with_hierarchy text YES`, keys)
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
