package system

import (
	"slices"
	"strings"

	"github.com/tartandb/tartan/query/syntax"
)

// Version is the release of PostgreSQL whose catalogs these are. Tools choose their queries by it.
const Version = "15.0 (Tartan)"

// Owner is the one role, which owns everything.
const Owner = "tartan"

// Setting is a parameter of a session.
type Setting struct {
	Name, Default string
	Reported      bool // the protocol tells the client its value
	// Free says that it can have any value, since it is only a label or is about something that Tartan never does.
	Free bool
	// Alike has the values in lower case that SET takes for a setting which keeps its default.
	Alike []string
}

var (
	on        = []string{"on", "true", "1"}
	onOrOff   = []string{"on", "true", "1", "off", "false", "0"}
	isolation = []string{"read committed", "read uncommitted"}
)

// Settings lists every parameter.
var Settings = []Setting{
	{Name: "application_name", Reported: true, Free: true},
	{Name: "bytea_output", Default: "hex"},
	{Name: "client_encoding", Default: "UTF8", Reported: true, Alike: []string{"utf-8", "'utf-8'", "utf_8", "unicode", "sql_ascii"}},
	{Name: "client_min_messages", Default: "notice", Free: true},
	{Name: "DateStyle", Default: "ISO, MDY", Reported: true, Alike: []string{"iso", "iso,mdy", "iso, ymd", "iso, dmy"}},
	{Name: "default_table_access_method", Default: "tartan"},
	{Name: "default_transaction_isolation", Default: isolation[0], Alike: isolation},
	{Name: "default_transaction_read_only", Default: "on", Reported: true, Alike: onOrOff},
	{Name: "extra_float_digits", Default: "1", Alike: []string{"2", "3"}},
	{Name: "idle_in_transaction_session_timeout", Default: "0"},
	{Name: "in_hot_standby", Default: "off", Reported: true},
	{Name: "integer_datetimes", Default: "on", Reported: true},
	{Name: "IntervalStyle", Default: "postgres", Reported: true},
	{Name: "is_superuser", Default: "off", Reported: true},
	{Name: "jit", Default: "off", Alike: onOrOff},
	{Name: "lc_collate", Default: "C"},
	{Name: "lc_ctype", Default: "C.UTF-8"},
	{Name: "lock_timeout", Default: "0", Free: true},
	{Name: "max_identifier_length", Default: "255"},
	{Name: "max_index_keys", Default: "32"},
	{Name: "role", Default: "none"},
	{Name: "row_security", Default: "on", Free: true},
	{Name: "search_path", Default: syntax.PublicSchema},
	{Name: "server_encoding", Default: "UTF8", Reported: true},
	{Name: "server_version", Default: Version, Reported: true},
	{Name: "server_version_num", Default: "150000"},
	{Name: "session_authorization", Default: Owner, Reported: true},
	{Name: "standard_conforming_strings", Default: "on", Reported: true, Alike: on},
	{Name: "statement_timeout", Default: "0", Free: true},
	{Name: "synchronous_commit", Default: "on", Free: true},
	{Name: "TimeZone", Default: "UTC", Reported: true, Alike: []string{"etc/utc", "gmt", "etc/gmt", "z", "0", "+00:00", "00:00"}},
	{Name: "transaction_isolation", Default: isolation[0], Alike: isolation},
	{Name: "transaction_read_only", Default: "on", Alike: onOrOff},
	{Name: "work_mem", Default: "4MB", Free: true},
}

// FindSetting returns a parameter by its name in any letter case, or nil.
func FindSetting(name string) *Setting {
	if i := slices.IndexFunc(Settings, func(s Setting) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return &Settings[i]
	}
	return nil
}

// IsDefault reports whether a value means the same here as the default.
func (s *Setting) IsDefault(value string) bool {
	value = strings.ToLower(value)
	if s.Name == "search_path" { // as in PostgreSQL, the schemas that do not exist are passed over
		path := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`", `, r) })
		return slices.Contains(path, syntax.PublicSchema) && !slices.Contains(path, syntax.InformationSchema)
	}
	return strings.EqualFold(value, s.Default) || slices.Contains(s.Alike, value)
}

// In returns the parameter's value in a session that has changed some.
func (s *Setting) In(changed map[string]string) string {
	if value, found := changed[strings.ToLower(s.Name)]; found {
		return value
	}
	return s.Default
}

// SettingValues maps the name of each parameter, in lower case, to its value.
func (d *Database) SettingValues() (l Lookup) {
	for _, s := range Settings {
		l = append(l, strings.ToLower(s.Name), s.Default)
	}
	for name, value := range d.Settings {
		l = append(l, name, value)
	}
	return l
}
