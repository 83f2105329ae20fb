package system

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/model/datatype"
)

// Type is a type of PostgreSQL's, with the numbers by which every driver knows it.
type Type struct {
	OID, ArrayOID uint32
	Name, SQLName string
	Size          int16 // in bytes, or -1 if that varies
	Category      string
	As            datatype.Type // that Tartan reads a value of it as
}

// Two types that only the catalogs have.
const (
	Vector    = "int2vector" // an array that is written with blanks between its items
	Procedure = "regproc"    // the number of a function, which is written as its name
)

// types starts with the one that stands for each of Tartan's. The others are narrower.
var types = []Type{
	{25, 1009, "text", "text", -1, "S", datatype.Text},
	{17, 1001, "bytea", "bytea", -1, "U", datatype.Bytes},
	{20, 1016, "int8", "bigint", 8, "N", datatype.Integer},
	{1700, 1231, "numeric", "numeric", -1, "N", datatype.Decimal},
	{701, 1022, "float8", "double precision", 8, "N", datatype.Float},
	{16, 1000, "bool", "boolean", 1, "B", datatype.Boolean},
	{1082, 1182, "date", "date", 4, "D", datatype.Date},
	{1184, 1185, "timestamptz", "timestamp with time zone", 8, "D", datatype.Timestamp},
	{1186, 1187, "interval", "interval", 16, "T", datatype.Interval},
	{114, 199, "json", "json", -1, "U", datatype.JSON},

	{21, 1005, "int2", "smallint", 2, "N", datatype.Integer},
	{23, 1007, "int4", "integer", 4, "N", datatype.Integer},
	{26, 1028, "oid", "oid", 4, "N", datatype.Integer},
	{700, 1021, "float4", "real", 4, "N", datatype.Float},
	{1114, 1115, "timestamp", "timestamp without time zone", 8, "D", datatype.Timestamp},
	{3802, 3807, "jsonb", "jsonb", -1, "U", datatype.JSON},
	{1043, 1015, "varchar", "character varying", -1, "S", datatype.Text},
	{1042, 1014, "bpchar", "character", -1, "S", datatype.Text},
	{18, 1002, "char", `"char"`, 1, "Z", datatype.Text},
	{19, 1003, "name", "name", 64, "S", datatype.Text},
	{2950, 2951, "uuid", "uuid", 16, "U", datatype.Text},
	{22, 1006, Vector, Vector, -1, "A", datatype.Text},
}

const narrowPrefix = "pg_catalog."

// Narrow returns what a result's header calls a type of PostgreSQL's that Tartan does not tell from a wider one, such as int4.
func Narrow(name string) datatype.Type { return datatype.Type(narrowPrefix + name) }

// Widened returns the type as which Tartan reads one that may be Narrow.
func Widened(t datatype.Type) datatype.Type {
	if known, isArray := TypeOf(t); !isArray {
		return known.As
	}
	return t
}

// TypeOf returns the type that a column has in PostgreSQL or, if it is an array, that its items have.
func TypeOf(t datatype.Type) (_ *Type, isArray bool) {
	if t, isArray = t.Element(); t == datatype.Counter {
		t = datatype.Integer
	}
	name, isNarrow := strings.CutPrefix(string(t), narrowPrefix)
	return &types[max(slices.IndexFunc(types, func(known Type) bool { return known.As == t || (isNarrow && known.Name == name) }), 0)], isArray
}

// OIDOf returns the number of a column's type, and the size of its values.
func OIDOf(t datatype.Type) (oid uint32, size int16) {
	known, isArray := TypeOf(t)
	if isArray {
		return known.ArrayOID, -1
	}
	return known.OID, known.Size
}

// TypeNumbered returns the type that has a number, or whose array has it. It returns nil if there is none.
func TypeNumbered(oid uint32) (_ *Type, isArray bool) {
	for i := range types {
		if t := &types[i]; t.OID == oid || t.ArrayOID == oid {
			return t, t.ArrayOID == oid
		}
	}
	return nil, false
}

// TypeNames maps the number of each type to its name in SQL.
func (*Database) TypeNames() (l Lookup) {
	for _, t := range types {
		l = append(l, number(t.OID), t.SQLName, number(t.ArrayOID), t.SQLName+"[]")
	}
	return l
}

// TypeIDs maps the names of each type to its number.
func (*Database) TypeIDs() (l Lookup) {
	for _, t := range types {
		for _, name := range []string{t.Name, t.SQLName, "pg_catalog." + t.Name} {
			l = append(l, name, number(t.OID), name+"[]", number(t.ArrayOID))
		}
	}
	return append(l, "record", "2249", "void", "2278", "trigger", "2279") // no value has these, but tools ask for them
}

const arrayPrefix = "array_"

// procedurePrefix begins the names of the functions with which PostgreSQL reads and writes the type. Some drivers know it by those.
func (t *Type) procedurePrefix() string {
	if t.Category == "D" || t.Category == "T" || t.Name == "numeric" || (t.Category == "U" && t.Name != "bytea") {
		return t.Name + "_"
	}
	return t.Name
}

// ProcedureNames maps a number for each of those functions to its name. None of them can be called.
func (*Database) ProcedureNames() (l Lookup) {
	const firstOID = 9000
	prefixes := []string{arrayPrefix}
	for _, t := range types {
		prefixes = append(prefixes, t.procedurePrefix())
	}
	for _, prefix := range prefixes {
		for _, job := range []string{"in", "out", "recv", "send"} {
			l = append(l, number(firstOID+len(l)/2), prefix+job)
		}
	}
	return l
}

// ProcedureIDs is the reverse of ProcedureNames.
func (d *Database) ProcedureIDs() (l Lookup) {
	for id, name := range d.ProcedureNames().all() {
		l = append(l, name, id, "pg_catalog."+name, id)
	}
	return l
}

// collation returns the number of the type's collation, which is 0 for all but text.
func (t *Type) collation() string {
	if t.Category == "S" {
		return "100"
	}
	return "0"
}

// storage returns PostgreSQL's letter for values of a fixed size, or for the others.
func storage(size int16) string {
	if size < 0 {
		return "x"
	}
	return "p"
}
