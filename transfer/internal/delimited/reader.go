package delimited

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// Options settle what a file leaves in doubt. The zero value refuses each such case with a message.
type Options struct {
	Delimiter      byte     // 0: detect it
	UsualDelimiter byte     // for a file with a single column
	HeaderLine     int64    // 0: detect it
	NoHeader       bool     // the first record is data, and Names are required
	Names          []string // replace the header's names
	Wanted         []string // names that the header must have, which helps to find it
	NoQuotes       bool
	AllowShort     bool // fields missing at the end of a record are empty
	DropExtra      bool // fields that have no name are ignored
	DecimalComma   bool // 1.234,5 is stored as 1234.5
	KeepCommas     bool // 1.234,5 is stored as typed
	Verbatim       bool // the apostrophes that guard formulas in an export stay
}

// reader turns chunks into records. It does not change once it is open.
type reader struct {
	syntax
	options  Options
	notify   func(string)
	header   []string // as the file has it
	names    []string // "" for a column that has none
	numbers  []int    // in record.Columns
	lineEnd  string
	exported bool // the file came from Tartan, so its values are exact

	paddedStart, paddedEnd bool
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([\t -~])"?(\r\n|\r|\n)`)

// Open reads the header into columns and returns the records below it. It tells notify of lines that it skips
// or doubts, at the latest from the last batch.
func Open(text *record.Chunker, options Options, columns *record.Columns, notify func(string)) (record.Source, error) {
	if hint := separatorLine.FindStringSubmatch(text.Head().Text); hint != nil {
		if text.Skip(len(hint[0])); options.Delimiter == 0 {
			options.Delimiter = hint[1][0]
		}
	}
	head := text.Head()
	if !head.Last {
		head.Text = head.Text[:record.AfterLastLine(head.Text)]
	}
	if err := head.Check(); err != nil {
		return nil, err
	}
	l, err := detect(head, options)
	switch {
	case err != nil:
		return nil, err
	case len(l.records) == 0 && l.err != nil:
		return nil, l.err
	case len(l.records) == 0 && !head.Last:
		return nil, model.ErrInvalid.Errorf("no header ends within the first %d bytes of the file", len(text.Head().Text))
	case len(l.records) == 0:
		return nil, model.ErrInvalid.Errorf("the file has no header and no records")
	}
	header := l.records[l.header]
	r := &reader{syntax: l.syntax, options: options, notify: notify, lineEnd: header.lineEnd}
	r.paddedStart, r.paddedEnd = l.padding()
	if err := r.name(header, columns); err != nil {
		return nil, err
	}
	if l.header > 0 {
		notify(fmt.Sprintf("took line %d as the header and skipped the title above it; --header-line chooses another line", header.line))
	}
	if line, found := l.unitsLine(); found && !r.exported {
		notify(fmt.Sprintf("line %d has text where the others have numbers, as a row of units does; it counts as a record", line))
	}
	if options.NoHeader {
		text.Skip(header.start)
	} else {
		r.header = header.fields
		text.Skip(header.end)
	}
	return text.Source(r.cut, r.parse), nil
}

func (r *reader) name(header sampled, columns *record.Columns) error {
	given := header.fields[:width(header.fields)]
	switch {
	case len(r.options.Names) > 0:
		given = r.options.Names
	case r.options.NoHeader:
		return model.ErrInvalid.Errorf("--no-header needs the column names in --header")
	case r.options.HeaderLine == 0 && !slices.ContainsFunc(given, func(name string) bool { return !looksLikeData(name) }):
		return record.Invalid(header.line, "the header looks like data; pass --no-header --header NAME,... if it is, "+
			"or --header-line %d if these are the names", header.line)
	}
	r.exported = given[0] == record.KeyColumn
	r.names, r.numbers = make([]string, len(given)), make([]int, len(given))
	positions := map[string]int{}
	for i, name := range given {
		if name = r.unguard(name); !r.exported {
			name = strings.TrimSpace(name)
		}
		if name == "" {
			continue
		}
		if first, found := positions[name]; found {
			return record.Invalid(header.line, "columns %d and %d are both named %s; name the columns with --header NAME,...",
				first+1, i+1, model.Quote(name))
		}
		number, err := columns.Number(name)
		if err != nil {
			return fmt.Errorf("line %d: %w", header.line, err)
		}
		r.names[i], r.numbers[i], positions[name] = name, number, i
	}
	return nil
}

func (r *reader) unguard(field string) string {
	if r.exported && !r.options.Verbatim && strings.HasPrefix(field, "'") && needsGuard(field[1:]) {
		return field[1:]
	}
	return field
}

func (r *reader) parse(chunk record.Chunk, yield func(*record.Record) error) error {
	s := scanner{syntax: r.syntax, text: chunk.Text, line: chunk.Line}
	var next record.Record
	for s.more() {
		line := s.line
		if err := s.scan(); err != nil {
			return err
		}
		if width(s.fields) == 0 && !s.quoted[0] {
			continue
		}
		next.Line = line
		err := r.checkShape(line, s.fields)
		if err == nil {
			next.Fields, err = r.appendFields(next.Fields[:0], line, &s)
		}
		if err == nil {
			err = yield(&next)
		}
		if err != nil {
			return err
		}
	}
	if chunk.Last && !r.exported && len(next.Fields) > 0 && totalsLabel.MatchString(next.Fields[0].Text) {
		r.notify(fmt.Sprintf("line %d looks like a row of totals; it counts as a record", next.Line))
	}
	return nil
}

var totalsLabel = regexp.MustCompile(`^(?i)\s*((grand )?totals?|sum):?\s*$`)

func (r *reader) appendFields(dst []record.Field, line int64, s *scanner) (_ []record.Field, err error) {
	for i, field := range s.fields {
		if i >= len(r.names) || r.names[i] == "" {
			if blank(field) || r.options.DropExtra {
				continue
			}
			return nil, r.unnamed(line, s, i)
		}
		if field = r.clean(s, i, s.line-line > 1); field == "" {
			continue
		}
		if !r.exported && !r.options.KeepCommas {
			if field, err = r.settleComma(line, i, field); err != nil {
				return nil, err
			}
		}
		dst = append(dst, record.Field{Column: r.numbers[i], Text: field})
	}
	return dst, nil
}

func (r *reader) checkShape(line int64, fields []string) error {
	if len(fields) < len(r.names) && !r.options.AllowShort && width(fields) > 0 {
		return record.Invalid(line, "the record has %d of the header's %d fields; if the rest are just empty, pass --allow-short",
			len(fields), len(r.names))
	}
	if len(fields) > 1 && r.options.HeaderLine == 0 && slices.Equal(fields, r.header) {
		return record.Invalid(line, "the header appears again, as when files are joined; remove it, "+
			"or name the real one with --header-line to store this line as a record")
	}
	return nil
}

func (r *reader) unnamed(line int64, s *scanner, i int) error {
	if i < max(len(r.names), len(r.header)) {
		return record.Invalid(line, "column %d holds %s but has no name in the header; "+
			"name the columns with --header NAME,... or ignore it with --drop-extra", i+1, model.Quote(s.fields[i]))
	}
	return record.Invalid(line, "the record has %d fields but the header has %d; quote a value that holds %q, "+
		"choose another --delimiter, or ignore the extra fields with --drop-extra", width(s.fields), len(r.names), r.delimiter)
}

// clean removes from a field what belongs to the way that the file was saved.
func (r *reader) clean(s *scanner, i int, severalLines bool) string {
	field := s.fields[i]
	switch {
	case !s.quoted[i]:
		if r.paddedStart && i > 0 {
			field = strings.TrimPrefix(field, " ")
		}
		if r.paddedEnd && i == len(s.fields)-1 {
			field = strings.TrimSuffix(field, " ")
		}
	case severalLines && r.lineEnd != "":
		field = strings.ReplaceAll(field, r.lineEnd, "\n")
	}
	return r.unguard(field)
}

var (
	decimalComma    = regexp.MustCompile(`^[-+]?([0-9]+|[0-9]{1,3}([. \x{a0}\x{202f}][0-9]{3})+),[0-9]+$`)
	thousandsComma  = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2},[0-9]{3}$`)
	groupedInteger  = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}([.\x{a0}\x{202f}][0-9]{3}){1,2}$`) // more groups may be an IP address
	toDecimalPoints = strings.NewReplacer(",", ".", ".", "", " ", "", "\u00a0", "", "\u202f", "")
)

// settleComma refuses or converts a number that has a decimal comma.
func (r *reader) settleComma(line int64, i int, field string) (string, error) {
	if last := field[len(field)-1]; last < '0' || last > '9' {
		return field, nil
	}
	hasComma := strings.IndexByte(field, ',') > 0 && decimalComma.MatchString(field)
	switch {
	case r.options.DecimalComma && (hasComma || groupedInteger.MatchString(field)):
		return toDecimalPoints.Replace(field), nil
	case !hasComma, r.delimiter == ',' && thousandsComma.MatchString(field):
		return field, nil
	}
	return "", record.Invalid(line, "%s in column %s looks like a number with a decimal comma; "+
		"pass --decimal-comma to store it as %s, or --keep-commas to store it as typed",
		model.Quote(field), model.Quote(r.names[i]), model.Quote(toDecimalPoints.Replace(field)))
}
