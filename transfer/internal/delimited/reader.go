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
	Delimiter       byte     // 0: detect it
	UsualDelimiter  byte     // for a file with a single column
	HeaderLine      int64    // 0: detect it
	NoHeader        bool     // the first record is data
	Names           []string // replace the header's names
	Wanted          []string // names that the header must have, which helps to find it
	Nulls           []string // texts that the caller takes for NULL, and so are in no doubt
	OftenHeaderless bool     // the file's name is that of a kind that usually has no header
	RowNames        bool     // each record starts with a field that the header leaves out
	Style           Style
	NoQuotes        bool
	SkipComments    bool // lines that start with # are ignored
	SkipHeaders     bool // so are lines that repeat the header
	AllowShort      bool // fields missing at the end of a record are empty
	DropExtra       bool // fields that have no name are ignored
	DecimalComma    bool // 1.234,5 is stored as 1234.5
	KeepCommas      bool // 1.234,5 is stored as typed
	Verbatim        bool // the apostrophes that guard formulas in an export stay
}

// reader turns chunks into records. It does not change once it is open.
type reader struct {
	syntax
	options     Options
	notify      func(string)
	header      []string       // as the file has it
	names       []string       // "" for a column that has none
	numbers     []int          // in record.Columns
	positions   map[string]int // in header
	fields      int            // in each record
	exported    bool           // the file came from Tartan, so its values are exact
	exact       bool           // or from a database, which pads nothing and writes no decimal comma
	commented   bool           // it starts with comments
	quotesEmpty bool           // it quotes only where it must, so "" is an empty value and not a missing one

	paddedStart, paddedEnd bool
	plain                  bool // every column has a name, and a field without quotes is its value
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
	options.infer(head.Text)
	l, err := detect(head, &options)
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
	if options.Style.isDump() && options.Delimiter == 0 && l.delimiter != '\t' { // nothing marks such a byte within a value
		return nil, record.Invalid(l.records[0].line, "pass --delimiter %q if that separates the fields, or else --delimiter tab", l.delimiter)
	}
	if err := l.checkHeader(&options); err != nil {
		return nil, err
	}
	header := l.records[l.header]
	r := &reader{syntax: l.syntax, options: options, notify: notify, commented: l.commented}
	if err := r.name(&l, columns); err != nil {
		return nil, err
	}
	r.fields, r.exact = max(len(r.names), l.recordFields()), r.exported || options.Style.isDump()
	r.quotesEmpty = r.exported || (len(r.names) > 1 && slices.Contains(header.quoted, false) && l.hasBareValues())
	if !r.exact {
		r.paddedStart, r.paddedEnd = l.padding()
	}
	mayHaveDecimals := !r.exact && !options.KeepCommas && (r.delimiter != ',' || options.DecimalComma)
	r.plain = !r.escapes && options.Style != Hive && !r.exported && !r.paddedStart && !r.paddedEnd && !mayHaveDecimals && !slices.Contains(r.names, "")
	if l.header > 0 {
		notify(fmt.Sprintf("took line %d as the header and skipped what is above it; --header-line chooses another line", header.line))
	} else if len(l.records) > 1 && !l.headerIsSettled(&options) && !slices.ContainsFunc(l.records, sampled.hasData) {
		notify(fmt.Sprintf("the file has only words, so the import took line %d, which starts with %s, as the header; "+
			"if that is a record, it is not stored without --no-header", header.line, model.Quote(header.fields[0])))
	}
	if line, found := l.unitsLine(); found && !r.exported {
		notify(fmt.Sprintf("line %d has text where the others have numbers, as a row of units does; it counts as a record", line))
	}
	switch {
	case !options.NoHeader:
		r.header, r.positions = header.fields, map[string]int{}
		for i, name := range r.header {
			r.positions[name] = i
		}
		text.Skip(header.end)
	case options.HeaderLine != 0:
		text.Skip(header.start)
	}
	return text.Source(r.cut, r.parse), nil
}

// givenNames returns the names of the columns as the options or the header have them.
func (r *reader) givenNames(l *layout) []string {
	header := l.records[l.header]
	given := slices.Clone(header.fields[:width(header.fields)])
	switch {
	case len(r.options.Names) > 0:
		return r.options.Names
	case r.options.NoHeader:
		given = make([]string, len(header.fields))
		for i := range given {
			given[i] = fmt.Sprint("column", i+1)
		}
		return given
	case r.options.RowNames || l.hasRowNames():
		given = slices.Insert(given, 0, "")
	}
	// Other blanks may be the gaps in a row of headings above the real header.
	labelled := slices.ContainsFunc(l.records[l.header+1:], func(below sampled) bool { return !blank(below.fields[0]) })
	if blank(given[0]) && labelled && !slices.ContainsFunc(given[1:], blank) && !slices.Contains(given, record.RowName) &&
		(!r.options.DropExtra || len(given) > len(header.fields)) {
		given[0] = record.RowName
		r.notify(fmt.Sprintf("the first column has no name, and is stored as %s; --header NAME,... gives other names", record.RowName))
	}
	return given
}

func (r *reader) name(l *layout, columns *record.Columns) error {
	header, given := l.records[l.header], r.givenNames(l)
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
	doubting := !r.exported && r.options.Style == ""
	backslashes := !r.exact && r.options.Style != Standard && strings.IndexByte(chunk.Text, '\\') >= 0
	var next record.Record
	for s.more() {
		line, start := s.line, s.offset
		if err := s.scan(); err != nil {
			return err
		}
		if r.isBlank(&s) {
			// A blank line is no record, unless one empty field would look just like it.
			if len(s.fields) > 1 || (len(r.names) == 1 && s.more()) {
				if err := yield(&record.Record{Line: line, Filler: true}); err != nil {
					return err
				}
			}
			continue
		}
		skip, err := r.isAside(line, &s)
		if skip {
			continue
		}
		if err == nil && backslashes {
			err = r.checkBackslashes(line, &s)
		}
		if err == nil && doubting && (s.line-line > 1 || r.misfits(s.fields)) {
			err = r.checkQuotes(line, &s, s.text[start:s.offset])
		}
		if err == nil {
			err = r.checkShape(line, s.fields)
		}
		if next.Line = line; err == nil {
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

// isBlank reports whether the last record holds nothing. In a database's dump, empty fields are values.
func (r *reader) isBlank(s *scanner) bool {
	return width(s.fields) == 0 && !s.quoted[0] && (!r.options.Style.isDump() || len(s.fields) != r.fields)
}

// isAside reports whether the last record is a comment or a repeat of the header that the options skip. One that they do not
// is an error, unless the user has named the header's line and so said that all below it are records.
func (r *reader) isAside(line int64, s *scanner) (bool, error) {
	comment := !r.exact && isComment(s.fields, s.quoted) && s.line-line == 1
	repeat := r.repeatsHeader(s.fields)
	switch {
	case comment && r.options.SkipComments:
		return true, nil
	case repeat && r.options.SkipHeaders && slices.Equal(s.fields[1:], r.header[1:]):
		return true, nil
	case repeat && !slices.Equal(s.fields[1:], r.header[1:]):
		return false, record.Invalid(line, "the header appears again in another order; import the files that were joined, which may be several")
	case repeat && r.options.HeaderLine == 0 && len(r.header) > 1:
		return false, record.Invalid(line, "the header appears again, as when files are joined; pass --skip-repeated-headers")
	case comment && (r.commented || (r.misfits(s.fields) && !r.options.AllowShort && !r.options.DropExtra)):
		return false, record.Invalid(line, "the line looks like a comment; pass --skip-comments to ignore all that start with #")
	}
	return false, nil
}

// repeatsHeader reports whether fields are the header's names in any order. A file's byte-order mark may precede them.
func (r *reader) repeatsHeader(fields []string) bool {
	first := fields[0]
	if marked, found := strings.CutPrefix(first, "\ufeff"); found {
		first = strings.Trim(marked, `"`)
	}
	if _, found := r.positions[first]; !found || len(fields) != len(r.header) {
		return false
	}
	names := append([]string{first}, fields[1:]...)
	slices.Sort(names)
	return slices.Equal(names, slices.Sorted(slices.Values(r.header)))
}

// misfits reports whether a record has more or fewer fields than it should.
func (r *reader) misfits(fields []string) bool {
	return len(fields) != r.fields || (r.fields > len(r.names) && width(fields) > len(r.names))
}

// checkShape refuses a record with another number of fields than the rest, even if the last are blank: a delimiter inside a
// value, or a missing one, moves each later value to another column.
func (r *reader) checkShape(line int64, fields []string) error {
	switch count := len(fields); {
	case count == r.fields, count == len(r.names) && !blank(fields[count-1]):
	case count < r.fields && !r.options.AllowShort && width(fields) > 0:
		return record.Invalid(line, "the record has %d of the header's %d fields; if it is a footer or was cut, remove or mend it, "+
			"and if only its last fields are missing, pass --allow-short", count, r.fields)
	case count > r.fields && !r.options.DropExtra:
		return record.Invalid(line, "the record has %d fields but the header has %d; quote the value that holds %q, "+
			"or if the values are in their columns and the rest (%s) is unwanted, pass --drop-extra",
			count, r.fields, r.delimiter, model.Quote(strings.Join(fields[r.fields:], string(r.delimiter))))
	}
	return nil
}

func (r *reader) appendFields(dst []record.Field, line int64, s *scanner) (_ []record.Field, err error) {
	for i, field := range s.fields {
		if r.plain && !s.quoted[i] && field != "" && i < len(r.names) { // most fields, and all that follows would leave them as they are
			dst = append(dst, record.Field{Column: r.numbers[i], Text: field})
			continue
		}
		if i >= len(r.names) || r.names[i] == "" {
			if blank(field) || r.options.DropExtra {
				continue
			}
			return nil, r.unnamed(line, s, i)
		}
		field, present := r.value(s, i)
		if !present {
			continue
		}
		if !r.exact && !r.options.KeepCommas && field != "" {
			if field, err = r.readDecimalComma(line, i, field); err != nil {
				return nil, err
			}
		}
		dst = append(dst, record.Field{Column: r.numbers[i], Text: field})
	}
	return dst, nil
}

func (r *reader) unnamed(line int64, s *scanner, i int) error {
	if i < max(len(r.names), len(r.header)) {
		return record.Invalid(line, "column %d holds %s but has no name in the header; name the columns with --header NAME,..., "+
			"or if the real header is lower, give it with --header-line", i+1, model.Quote(s.fields[i]))
	}
	remedy := "name them all with --header NAME,..., or if the last are unwanted, pass --drop-extra"
	if len(s.fields) == len(r.names)+1 && len(r.options.Names) == 0 {
		remedy = "if the first is the name of the row, as R writes, pass --row-names; otherwise " + remedy
	}
	return record.Invalid(line, "the records have %d fields but the header has %d; %s", width(s.fields), len(r.names), remedy)
}

// value returns a field without what belongs to the way that the file was saved, and reports false if it is missing.
func (r *reader) value(s *scanner, i int) (_ string, present bool) {
	field := s.fields[i]
	switch {
	case s.quoted[i]:
		return r.unguard(field), field != "" || r.quotesEmpty || r.escapes
	case r.escapes:
		return unescape(field), field != nullMark
	case r.options.Style == Hive:
		return field, field != nullMark
	}
	if r.paddedStart && i > 0 {
		field = strings.TrimPrefix(field, " ")
	}
	if r.paddedEnd && i == len(s.fields)-1 {
		field = strings.TrimSuffix(field, " ")
	}
	return r.unguard(field), field != ""
}

var (
	decimalComma    = regexp.MustCompile(`^[-+]?([0-9]+|[0-9]{1,3}([. \x{a0}\x{202f}][0-9]{3})+),[0-9]+$`)
	thousandsComma  = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2},[0-9]{3}$`)
	groupedInteger  = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}([.\x{a0}\x{202f}][0-9]{3}){1,2}$`) // more groups may be an IP address
	toDecimalPoints = strings.NewReplacer(",", ".", ".", "", " ", "", "\u00a0", "", "\u202f", "")
)

// readDecimalComma refuses or converts a number that has a decimal comma.
func (r *reader) readDecimalComma(line int64, i int, field string) (string, error) {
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
		"pass --decimal-comma to store it as %s, or, if the comma is text or groups thousands, --keep-commas to store it as typed",
		model.Quote(field), model.Quote(r.names[i]), model.Quote(toDecimalPoints.Replace(field)))
}
