package system

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/syntax"
)

// Database is what one query sees of the tables and of its session. One goroutine uses it.
type Database struct {
	Catalog  *columns.Catalog
	Settings map[string]string // those of the session that differ from their defaults
	// Mentions lists the constants of the query, which tell the tables that it is about.
	Mentions func() []string

	all       []*relation
	refreshed bool
	err       error
}

// Err returns the first failure to read the catalog.
func (d *Database) Err() error { return cmp.Or(d.err, d.Catalog.Err()) }

// relation is a stored table, or a system one.
type relation struct {
	oid          int64
	schema, name string
	stored       *columns.Table
	columns      []Column // of a stored table, nil until they are needed
}

// A stored table has three numbers in a row: its own, its index's and its primary key's.
const (
	firstStoredOID = 16384
	oidsOfTable    = 3
)

func (r *relation) id() string      { return number(r.oid) }
func (r *relation) indexID() string { return number(r.oid + 1) }
func (r *relation) keyID() string   { return number(r.oid + 2) }
func (r *relation) keyName() string { return r.name + "_pkey" }

// columnCount does not look for columns that are new.
func (r *relation) columnCount() int {
	if r.stored != nil {
		return 1 + len(r.stored.Listed())
	}
	return len(r.columns)
}

func (r *relation) indexDefinition() string {
	return "CREATE UNIQUE INDEX " + Quoted(r.keyName()) + " ON public." + Quoted(r.name) + " USING btree (_key)"
}

func number[N int | int64 | uint32](n N) string { return strconv.FormatInt(int64(n), 10) }

// Quoted returns a name as PostgreSQL spells it.
func Quoted(name string) string {
	if name != strings.ToLower(name) || slices.Contains(syntax.Keywords(), name) {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return syntax.Quoted(name)
}

// relations returns the stored tables, and then the system's.
func (d *Database) relations() []*relation {
	if d.all != nil {
		return d.all
	}
	var names []string
	names, d.err = d.Catalog.Names()
	for _, name := range names {
		switch t, err := d.Catalog.Table(name, false); {
		case err == nil:
			d.all = append(d.all, &relation{oid: firstStoredOID + oidsOfTable*int64(t.Schema().ID), schema: syntax.PublicSchema, name: name, stored: t})
		case !errors.Is(err, model.ErrNotFound) && !errors.Is(err, model.ErrFailedPrecondition): // just dropped, or unfinished
			d.err = cmp.Or(d.err, err)
		}
	}
	for _, t := range tables {
		d.all = append(d.all, &relation{oid: t.oid, schema: t.Schema, name: t.Name, columns: t.Columns})
	}
	return d.all
}

func (d *Database) stored() []*relation { return d.relations()[:len(d.relations())-len(tables)] }

// withColumns returns the relations, with their columns. Finding the columns that are new takes a read of a table. So if
// the query mentions some tables by name or number, only those are read, and the others have the columns that are on record.
func (d *Database) withColumns() []*relation {
	if d.refreshed {
		return d.all
	}
	d.refreshed = true
	mentions := map[string]bool{}
	for _, text := range d.Mentions() {
		mentions[text] = true
	}
	isMentioned := func(r *relation) bool { return mentions[r.name] || mentions[r.id()] || mentions[r.indexID()] }
	everything := !slices.ContainsFunc(d.stored(), isMentioned)
	for _, r := range d.stored() {
		if everything || isMentioned(r) {
			r.stored.Current()
		}
		r.columns = []Column{{Name: columns.KeyName, Type: datatype.Text}}
		fields := r.stored.Fields()
		for i, name := range columns.Names(fields) {
			if !strings.Contains(name, "\x00") {
				r.columns = append(r.columns, Column{Name: name, Type: r.stored.Type(fields[i]).Name()})
			}
		}
	}
	return d.all
}

// Lookup is a function of the catalog, as keys that are each followed by their value.
type Lookup []string

func (l Lookup) all() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for len(l) > 0 && yield(l[0], l[1]) {
			l = l[2:]
		}
	}
}

// RelationNames maps the number of each table and index to its name.
func (d *Database) RelationNames() (l Lookup) {
	for _, r := range d.relations() {
		if r.schema == syntax.InformationSchema {
			l = append(l, r.id(), r.schema+"."+r.name)
		} else if l = append(l, r.id(), Quoted(r.name)); r.stored != nil {
			l = append(l, r.indexID(), Quoted(r.keyName()))
		}
	}
	return l
}

// RelationIDs maps the names of each table and index, without quotes, to its number.
func (d *Database) RelationIDs() (l Lookup) {
	for _, r := range slices.Backward(d.relations()) { // the last entry for a name counts
		if l = append(l, r.schema+"."+r.name, r.id()); r.schema != syntax.InformationSchema {
			l = append(l, r.name, r.id())
		}
		if r.stored != nil {
			l = append(l, r.keyName(), r.indexID())
		}
	}
	return l
}

// IndexDefinitions maps the number of each index to a statement that would make it.
func (d *Database) IndexDefinitions() (l Lookup) {
	for _, r := range d.stored() {
		l = append(l, r.indexID(), r.indexDefinition())
	}
	return l
}

// ConstraintDefinitions maps the number of each constraint to its text.
func (d *Database) ConstraintDefinitions() (l Lookup) {
	for _, r := range d.stored() {
		l = append(l, r.keyID(), "PRIMARY KEY (_key)")
	}
	return l
}

// Visibility maps the number of each table and index to whether its name needs no schema.
func (d *Database) Visibility() (l Lookup) {
	for _, r := range d.relations() {
		if l = append(l, r.id(), strconv.FormatBool(r.schema != syntax.InformationSchema)); r.stored != nil {
			l = append(l, r.indexID(), "true")
		}
	}
	return l
}

var schemaIDs = map[string]string{syntax.SystemSchema: "11", syntax.PublicSchema: "2200", syntax.InformationSchema: "13000"}

var schemas = []string{syntax.SystemSchema, syntax.PublicSchema, syntax.InformationSchema}

// SchemaNames maps the number of each schema to its name.
func (*Database) SchemaNames() (l Lookup) {
	for _, name := range schemas {
		l = append(l, schemaIDs[name], name)
	}
	return l
}

// SchemaIDs is the reverse of SchemaNames.
func (d *Database) SchemaIDs() Lookup {
	l := d.SchemaNames()
	slices.Reverse(l)
	return l
}
