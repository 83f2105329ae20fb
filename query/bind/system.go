package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/syntax"
	"github.com/tartandb/tartan/query/system"
	"github.com/tartandb/tartan/query/value"
)

// database returns what the system's tables and functions read.
func (b *binder) database() *system.Database {
	if b.volatile = true; b.system == nil {
		b.system = &system.Database{Catalog: b.catalog, Mentions: func() []string {
			return append(b.statement.Constants(), expr.Map(b.params, func(t term) string { return expr.Converted(t.Expr, value.Text).Value.Text() })...)
		}}
		if b.session != nil {
			b.system.Settings = b.session.Settings
		}
	}
	return b.system
}

// systemTable returns the table of pg_catalog or information_schema that an entry of FROM names, or nil. With no schema, a
// stored table of the same name comes first.
func (b *binder) systemTable(f *syntax.From) *system.Table {
	name := f.Table.Text
	if f.Call != nil && len(f.Call.Args) == 0 {
		name = f.Call.Text
	}
	t := system.Find(f.Schema, name)
	switch {
	case f.Function != "":
		return nil
	case t != nil && f.Schema == "":
		names, err := b.catalog.Names()
		if b.failWith(err); slices.Contains(names, name) {
			return nil
		}
	case t == nil && f.Call == nil && f.Schema != "" && f.Schema != syntax.PublicSchema:
		b.failAs(syntax.UndefinedTable, f.Span, "%s has no table %s%s", f.Schema, model.Quote(name), columns.Suggest(name, system.Names(f.Schema)))
	}
	return t
}

// systemRows returns the rows of a system table, as constants.
func (b *binder) systemRows(t *system.Table, span value.Span) relation {
	r := relation{node: &plan.Node{Op: plan.Values}}
	constants := make([]map[datatype.Item]*expr.Expr, len(t.Columns)) // most columns have few values
	for i, c := range t.Columns {
		element, isArray := c.Type.Element()
		column := term{Expr: b.newColumn(value.TypeNamed(c.Type), span), narrow: c.Narrow}
		if isArray {
			column.element = value.TypeNamed(element)
		} else if c.Narrow == system.Procedure {
			column = procedure.named(b, column.Expr, span)
		}
		constants[i] = map[datatype.Item]*expr.Expr{{Null: true}: expr.Null(column.Type)}
		r.node.Defines, r.columns = append(r.node.Defines, column.Expr), append(r.columns, named{column, c.Name, c.Name})
	}
	if b.describing() {
		return r
	}
	b.failWith(t.Rows(b.database(), func(row system.Row) {
		exprs := make([]*expr.Expr, len(t.Columns))
		for i, c := range t.Columns {
			item := c.Default
			if text, given := row[c.Name]; given {
				item = datatype.Item{Text: text}
			}
			if exprs[i] = constants[i][item]; exprs[i] == nil {
				exprs[i] = expr.Constant(r.columns[i].Type, r.columns[i].Type.Parse(item.Text), span)
				constants[i][item] = exprs[i]
			}
		}
		r.node.Rows = append(r.node.Rows, exprs)
	}))
	return r
}

// lookUp returns the text that a function of the catalog has for a key, or NULL.
func (b *binder) lookUp(function func(*system.Database) system.Lookup, key term, span value.Span) term {
	entries := datatype.FormatArray(expr.Map(function(b.database()), func(text string) datatype.Item { return datatype.Item{Text: text} }))
	b.failWith(b.system.Err())
	return b.apply("looked up", span, key.as(value.Text), literal(entries, span))
}

// byOID is lookUp for the number of an object.
func (b *binder) byOID(function func(*system.Database) system.Lookup, oid term, span value.Span) term {
	return b.lookUp(function, term{Expr: b.checked(oid.as(value.Integer)).Expr}, span)
}

// objectType is a type such as regclass, whose values are the numbers of objects and are spelled as their names.
type objectType struct {
	ids, names func(*system.Database) system.Lookup
	missing    syntax.State
}

var procedure = objectType{(*system.Database).ProcedureIDs, (*system.Database).ProcedureNames, syntax.UndefinedFunction}

var objectTypes = map[string]objectType{
	system.Procedure: procedure,
	"regclass":       {(*system.Database).RelationIDs, (*system.Database).RelationNames, syntax.UndefinedTable},
	"regtype":        {(*system.Database).TypeIDs, (*system.Database).TypeNames, syntax.UndefinedObject},
	"regnamespace":   {(*system.Database).SchemaIDs, (*system.Database).SchemaNames, syntax.UndefinedObject},
}

// find converts a name or a number. It is NULL for a name that nothing has.
func (o objectType) find(b *binder, span value.Span, args []term) term {
	t := args[0]
	if t.Type.IsText() || t.Type == value.Unknown {
		t = t.as(value.Text)
		bare := b.apply("replace", span, t, literal(`"`, span), literal("", span))
		id := b.coalesce([]term{b.lookUp(o.ids, bare, span), b.lookUp(o.ids, b.apply("lower", span, t), span), t}, span).as(value.Text)
		t = term{Expr: expr.Attempt(id.as(value.Integer).Expr, id.Expr)}
	}
	return o.named(b, b.convert(t, value.Integer, span).as(value.Integer).Expr, span)
}

// named returns the term for the number of an object.
func (o objectType) named(b *binder, number *expr.Expr, span value.Span) term {
	oid := term{Expr: number}
	return term{Expr: number, spelling: expr.First(span, b.byOID(o.names, oid, span).as(value.Text).Expr, oid.as(value.Text).Expr), object: true}
}

// cast is find, but a constant must name something.
func (o objectType) cast(b *binder, t term, span value.Span) term {
	found := o.find(b, span, []term{t})
	if t.literal && found.Value.IsNull() {
		return b.failAs(o.missing, span, "nothing has the name %s", model.Quote(t.Value.Text()))
	}
	return found
}

func constant(least, most int, t term) macro {
	return macro{least, most, func(*binder, value.Span, []term) term { return t }}
}

// systemMacros are the functions that PostgreSQL's tools call.
var systemMacros = func() map[string]macro {
	text := func(s string) term { return term{Expr: expr.String(s)} }
	lookUp := func(most int, function func(*system.Database) system.Lookup, as value.Type) macro {
		return macro{1, most, func(b *binder, span value.Span, args []term) term { return b.byOID(function, args[0], span).as(as) }}
	}
	all := map[string]macro{
		"version":             constant(0, 0, text("PostgreSQL "+system.Version)),
		"pg_encoding_to_char": constant(1, 1, text("UTF8")),
		"pg_client_encoding":  constant(0, 0, text("UTF8")),
		"pg_get_userbyid":     constant(1, 1, text(system.Owner)),
		"pg_my_temp_schema":   constant(0, 0, integer(0)),
		"statement_timestamp": {0, 0, (*binder).currentTime},
		"pg_backend_pid": {0, 0, func(b *binder, _ value.Span, _ []term) term {
			if b.volatile = true; b.session == nil {
				return term{Expr: expr.Null(value.Integer)}
			}
			return term{Expr: expr.Int(int64(b.session.ID)), narrow: "int4"}
		}},
		"pg_typeof": {1, 1, func(b *binder, _ value.Span, args []term) term {
			o := b.result(named{term: args[0].typed()})
			t, _ := system.TypeOf(cmp.Or(o.Narrow, o.Type.Name()))
			if o.Array {
				return text(t.SQLName + "[]")
			}
			return text(t.SQLName)
		}},
		"set_config": {3, 3, func(b *binder, span value.Span, args []term) term {
			if setting := system.FindSetting(args[0].Value.Text()); setting != nil && !setting.Free && args[1].literal && setting.IsDefault(args[1].Value.Text()) {
				return text(setting.Default)
			}
			return b.failAs(syntax.FeatureNotSupported, span, "a query changes no setting; write SET")
		}},
		"pg_size_pretty": {1, 1, func(b *binder, span value.Span, args []term) term {
			return b.apply("||", span, args[0].as(value.Text), text(" bytes"))
		}},
		"format_type":          lookUp(2, (*system.Database).TypeNames, value.Text),
		"pg_get_constraintdef": lookUp(2, (*system.Database).ConstraintDefinitions, value.Text),
		"pg_table_is_visible":  lookUp(1, (*system.Database).Visibility, value.Boolean),
		"pg_get_indexdef": {1, 3, func(b *binder, span value.Span, args []term) term {
			column := append(args, integer(0))[1]
			whole := b.byOID((*system.Database).IndexDefinitions, args[0], span)
			tests := []*expr.Expr{isNull(whole, span), b.compare(value.Equal, column, integer(0), span), b.compare(value.Equal, column, integer(1), span)}
			return b.choice(tests, []term{null(), whole, text(columns.KeyName), text("")}, span)
		}},
		"current_schemas": {1, 1, func(b *binder, span value.Span, args []term) term {
			return arrayOf(value.Text, expr.Choice(span, b.truth(args[0]), expr.String("{pg_catalog,public}"), expr.String("{public}")))
		}},
		"current_setting": {1, 2, func(b *binder, span value.Span, args []term) term {
			setting := b.lookUp((*system.Database).SettingValues, b.apply("lower", span, args[0]), span)
			if args[0].literal && setting.Value.IsNull() && (len(args) == 1 || !b.truth(args[1]).Value.IsTrue()) {
				return b.failAs(syntax.UndefinedObject, span, "there is no setting %s", model.Quote(args[0].Value.Text()))
			}
			return setting
		}},
		"quote_ident":   {1, 1, func(b *binder, span value.Span, args []term) term { return b.quotedName(args[0], span) }},
		"quote_literal": {1, 1, func(b *binder, span value.Span, args []term) term { return b.inQuotes(args[0], "'", span) }},
		"parse_ident": {1, 1, func(b *binder, span value.Span, args []term) term {
			return arrayOf(value.Text, b.apply("name parts", span, args[0]).as(value.Text).Expr)
		}},
		"format":            {1, manyArguments, (*binder).format},
		"json_build_object": {0, manyArguments, (*binder).jsonObject},
	}
	for name, t := range sessionValues {
		all[name] = constant(0, 0, text(t))
	}
	for name, t := range objectTypes {
		all["to_"+name] = macro{1, 1, t.find}
	}
	for name := range strings.FieldsSeq("has_table_privilege has_column_privilege has_any_column_privilege has_schema_privilege has_database_privilege " +
		"has_type_privilege has_function_privilege has_sequence_privilege") {
		all[name] = macro{2, 4, func(b *binder, span value.Span, args []term) term { // a caller sees only what it may read
			return b.apply("~*", span, args[len(args)-1], text("select|usage|connect|execute"))
		}}
	}
	for result, names := range map[*expr.Expr]string{
		expr.Bool(true):          "pg_type_is_visible pg_collation_is_visible pg_function_is_visible pg_operator_is_visible",
		expr.Bool(false):         "pg_is_in_recovery pg_relation_is_publishable pg_is_other_temp_schema",
		expr.Null(value.Integer): "pg_table_size pg_relation_size pg_total_relation_size pg_indexes_size pg_database_size",
		// These are about things that Tartan does not have.
		expr.Null(value.Text): "obj_description col_description shobj_description pg_get_expr pg_get_viewdef pg_get_serial_sequence pg_get_partkeydef " +
			"pg_get_triggerdef pg_get_statisticsobjdef_columns pg_get_function_result pg_get_function_arguments pg_advisory_unlock_all " +
			"pg_get_function_identity_arguments pg_get_functiondef pg_get_ruledef pg_tablespace_location",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = constant(0, 3, term{Expr: result})
		}
	}
	return all
}()

// sessionValues are the functions that can be written without parentheses, where no column has their name.
var sessionValues = map[string]string{
	"user": system.Owner, "current_user": system.Owner, "session_user": system.Owner, "current_role": system.Owner, "current_schema": syntax.PublicSchema,
	"current_catalog": syntax.Catalog, "current_database": syntax.Catalog,
}
