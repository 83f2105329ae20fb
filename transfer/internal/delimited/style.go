package delimited

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/transfer/internal/record"
)

// Style says what quotes and backslashes mean in a file, by the program that wrote it. The empty Style reads as Standard
// does, but stops at a record that looks like one of the others.
type Style string

// The styles.
const (
	Standard Style = "standard" // RFC 4180: "" is a quote within quotes, and a backslash is ordinary text
	Spark    Style = "spark"    // within quotes, \" is a quote and \\ a backslash
	Postgres Style = "postgres" // COPY's text: tabs, no quotes, escapes such as \t, and \N for NULL
	MySQL    Style = "mysql"    // as Postgres, but with quotes if the delimiter is not a tab
	Hive     Style = "hive"     // Ctrl-A or tabs between fields, no quotes or escapes, and \N for NULL
)

// Styles lists the styles.
var Styles = []Style{Standard, Spark, Postgres, MySQL, Hive}

const (
	hiveDelimiter = '\x01'
	nullMark      = `\N`
)

// isDump reports whether the style is a database's, in which every byte of a field belongs to its value.
func (s Style) isDump() bool { return s == Postgres || s == MySQL || s == Hive }

// syntax returns how a file with these options and a delimiter is split.
func (o *Options) syntax(delimiter byte) syntax {
	return syntax{
		delimiter:    delimiter,
		unquoted:     o.NoQuotes || o.Style == Postgres || o.Style == Hive || (o.Style == MySQL && delimiter == '\t'),
		quoteEscapes: o.Style == Spark || o.Style == MySQL,
		escapes:      o.Style == Postgres || o.Style == MySQL,
	}
}

// rTable matches the start of what R's write.table writes: quoted names and row names, with spaces between fields.
var rTable = regexp.MustCompile(`^"[^"\n]*"( "[^"\n]*")*\r?\n"[^"\n]*" [^ ,;|\t\r\n]`)

// infer fills in the style and the delimiter where the start of the file, or the style, leaves no doubt of them.
func (o *Options) infer(head string) {
	firstLine, _, _ := strings.Cut(head, "\n")
	fromHive := strings.IndexByte(firstLine, hiveDelimiter) >= 0
	if o.Style == "" && o.Delimiter == 0 && fromHive && !strings.HasPrefix(head, record.KeyColumn) {
		o.Style = Hive
	}
	switch {
	case o.Delimiter != 0:
	case o.Style == Hive && fromHive:
		o.Delimiter = hiveDelimiter
	case o.Style.isDump():
		o.UsualDelimiter = '\t'
	case rTable.MatchString(head):
		o.Delimiter = ' '
	}
}

var (
	unescapeQuoted = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `""`, `"`)
	controlEscapes = map[byte]byte{'0': 0, 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', 'Z': 0x1a}
)

// unescape reads a field of PostgreSQL or MySQL. After a backslash, any byte that names no control character is itself.
func unescape(field string) string {
	if strings.IndexByte(field, '\\') < 0 {
		return field
	}
	value := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+1 < len(field) {
			i++
			c = field[i]
			if control, found := controlEscapes[c]; found {
				c = control
			}
		}
		value = append(value, c)
	}
	return string(value)
}

// escaped matches a field in which every backslash could start an escape. So C:\temp is in doubt, and C:\Users is not.
var escaped = regexp.MustCompile(`^([^\\]*\\([\\0bfnrtvZ]|$))+[^\\]*$`)

// checkBackslashes stops at a record that a database may have written, since its backslashes would be stored as text.
func (r *reader) checkBackslashes(line int64, s *scanner) error {
	for i, field := range s.fields {
		switch {
		case s.quoted[i]:
		case field == nullMark && !slices.Contains(r.options.Nulls, nullMark),
			r.options.Style == "" && r.delimiter == '\t' && strings.Contains(field, `\`) && escaped.MatchString(field),
			r.options.Style == "" && strings.HasSuffix(field, `\`) && r.misfits(s.fields):
			return record.Invalid(line, "the backslash in %s may be an escape; pass%s --style postgres, mysql or hive after the program "+
				"that wrote the file, or --style standard if backslashes are ordinary text", field[:min(len(field), 40)], r.delimiterFlag())
		}
	}
	return nil
}

// delimiterFlag is what must go with the style of a database to keep this delimiter.
func (s syntax) delimiterFlag() string {
	if s.delimiter == '\t' {
		return ""
	}
	return fmt.Sprintf(" --delimiter %q with", s.delimiter)
}

// explainQuotes returns the error for a record whose quotes cannot be read. The text is the part of it that is in doubt.
func (s syntax) explainQuotes(line int64, text, problem string) error {
	if strings.Contains(text, `\"`) && !s.quoteEscapes {
		return record.Invalid(line, `%s; if \" stands for a quote, pass --style spark (for Spark and R), or%s --style mysql`,
			problem, s.delimiterFlag())
	}
	return record.Invalid(line, `%s; write a quote inside a quoted field as "", or pass --no-quotes if quotes are ordinary text in this file`,
		problem)
}

// checkQuotes stops at a record in which two stray quotes may have swallowed delimiters or line ends, which is so if its
// lines are whole records without them. Files of tabs or bars often have no quoting, so a well-formed record is in doubt too.
func (r *reader) checkQuotes(line int64, s *scanner, text string) error {
	misfit := r.misfits(s.fields)
	if !slices.Contains(s.quoted, true) || r.fields < 2 || (!misfit && (r.delimiter == ',' || r.delimiter == ';')) {
		return nil
	}
	if misfit && strings.Contains(text, `\"`) {
		return r.explainQuotes(line, text, fmt.Sprintf("the record has %d fields but the header has %d", len(s.fields), len(r.names)))
	}
	for bare := (scanner{syntax: r.withoutQuotes(), text: text}); bare.more(); {
		if err := bare.scan(); err != nil || (r.misfits(bare.fields) && width(bare.fields) > 0) {
			return err
		}
	}
	return record.Invalid(line, "a quote joins what would otherwise be whole fields or records; "+
		"pass --no-quotes if quotes are ordinary text in this file, or --style standard if they enclose values")
}
