package delimited

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tartandb/tartan/transfer/internal/record"
)

const (
	sampleRecords = 200
	// maxTitleRecords is how far down a header is looked for.
	maxTitleRecords = 30
)

// sampled is a record near the start of the file that is not blank.
type sampled struct {
	fields     []string
	quoted     []bool
	line       int64
	start, end int // offsets
	afterBlank bool
}

func (s sampled) filled() int {
	return len(slices.DeleteFunc(slices.Clone(s.fields), blank))
}

func (s sampled) hasData() bool { return slices.ContainsFunc(s.fields, looksLikeData) }

// isComment reports whether a record starts as a comment does. A bare # is a common name for a column.
func isComment(fields []string, quoted []bool) bool {
	return !quoted[0] && strings.HasPrefix(fields[0], "#") && (fields[0] != "#" || len(fields) == 1)
}

func (s sampled) names(column string) bool {
	return slices.ContainsFunc(s.fields, func(field string) bool { return strings.EqualFold(strings.TrimSpace(field), column) })
}

func (s sampled) namesAll(columns []string) bool {
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column string) bool { return !s.names(column) })
}

// layout is the start of a file as one delimiter reads it.
type layout struct {
	syntax
	records   []sampled
	err       error // that ended the sample early
	header    int   // index in records; those before it are a title
	commented bool  // the file starts with comments
}

func sample(head record.Chunk, delimiter byte, options *Options) layout {
	syntax := options.syntax(delimiter)
	l := layout{syntax: syntax}
	s := scanner{syntax: syntax, text: head.Text, line: head.Line}
	if !head.Last {
		s.text = s.text[:syntax.cut(s.text)]
	}
	// The lines above a given header need not be valid CSV.
	for lines := (scanner{syntax: syntax.withoutQuotes(), text: s.text}); s.line < options.HeaderLine && lines.more(); s.line++ {
		if l.err = lines.scan(); l.err != nil {
			return l
		}
		s.offset = lines.offset
	}
	for afterBlank := false; s.more() && len(l.records) < sampleRecords; {
		line, start := s.line, s.offset
		if l.err = s.scan(); l.err != nil {
			break
		}
		if width(s.fields) > 0 && (!options.SkipComments || !isComment(s.fields, s.quoted)) {
			l.records = append(l.records,
				sampled{slices.Clone(s.fields), slices.Clone(s.quoted), line, start, s.offset, afterBlank})
		}
		afterBlank = width(s.fields) == 0
	}
	return l
}

// findHeader skips a title. The header is the widest record that names the wanted columns, or failing that the first
// one that is neither a lone field nor in a narrower block that a blank row sets apart.
func (l *layout) findHeader(wanted []string) {
	top := l.records[:min(len(l.records), maxTitleRecords)]
	found := false
	for i, r := range top {
		if r.namesAll(wanted) && (!found || (r.filled() > top[l.header].filled() && !r.hasData())) {
			l.header, found = i, true
		}
	}
	first := l.afterComments()
	if l.commented = first > 0; found {
		return
	}
	top, l.header = l.records[first:min(len(l.records), first+maxTitleRecords)], first
	usual := l.usualFields(first)
	if usual < 2 {
		return
	}
	l.header += max(0, slices.IndexFunc(top, func(r sampled) bool { return r.filled() > 1 || width(r.fields) == usual }))
	widest := 0
	for i, r := range top {
		if first+i > l.header && r.afterBlank && width(r.fields) > widest && !r.hasData() {
			l.header = first + i
			return
		}
		widest = max(widest, width(r.fields))
	}
}

// afterComments returns the index of the first record that is not a comment. The last line that starts with # is the header
// if data follows it in the same shape, as in "#id,name" above "1,ann".
func (l *layout) afterComments() int {
	first := slices.IndexFunc(l.records, func(r sampled) bool { return !isComment(r.fields, r.quoted) })
	if first > 0 && l.couldName(first-1) && l.records[first].hasData() {
		return first - 1
	}
	return max(0, first)
}

// couldName reports whether a comment could be the header of the record below it, and does not read as prose.
func (l *layout) couldName(i int) bool {
	comment := l.records[i]
	return len(comment.fields) == len(l.records[i+1].fields) && !comment.hasData() && !strings.Contains(comment.fields[0], ": ") &&
		(len(comment.fields) > 1 || !strings.Contains(comment.fields[0], " "))
}

// checkHeader stops if the header that was found may be a record, which would be lost.
func (l *layout) checkHeader(options *Options) error {
	header := l.records[l.header]
	problem := "the header looks like data"
	switch {
	case l.headerIsSettled(options):
		return nil
	case header.hasData():
	case l.commented && l.header > 0 && l.couldName(l.header-1):
		above := l.records[l.header-1].line
		return record.Invalid(above, "the line may be a comment or the header; pass --skip-comments, or --header-line %d", above)
	case slices.ContainsFunc(l.records, sampled.hasData):
		return nil
	case l.couldBeOneColumn(options):
		return record.Invalid(l.records[0].line, "the line may be a title, or the header of one column whose values hold %q; "+
			"pass --header-line %d if it is a title, or else --delimiter tab", l.delimiter, header.line)
	case options.OftenHeaderless || options.Style.isDump():
		problem = "such files often have no header, and this line may be data"
	case len(l.records) == l.header+1 || l.headerStandsOut():
		return nil
	default:
		problem = "the file has only words, and this line is written like those below it, so it may be data"
	}
	return record.Invalid(header.line, "%s; pass --no-header if it is, with the names in --header NAME,..., "+
		"or --header-line %d if these are the names", problem, header.line)
}

// headerIsSettled reports whether the user, or the name of a column, leaves no doubt about the header.
func (l *layout) headerIsSettled(options *Options) bool {
	header := l.records[l.header]
	return options.NoHeader || options.HeaderLine != 0 || header.fields[0] == record.KeyColumn || header.namesAll(options.Wanted)
}

// headerStandsOut reports whether some name has a style that no value of its column has, as "city" has above "Oslo" and "Rome".
func (l *layout) headerStandsOut() bool {
	for i, name := range l.records[l.header].fields {
		if !slices.ContainsFunc(l.records[l.header+1:], func(r sampled) bool {
			return i < len(r.fields) && styleOf(r.fields[i]) == styleOf(name)
		}) {
			return true
		}
	}
	return false
}

// wordStyle is how a field is written.
type wordStyle struct{ capitalized, lowerCase, digits, underscores, others bool }

func styleOf(field string) (style wordStyle) {
	for i, c := range strings.TrimSpace(field) {
		switch {
		case unicode.IsLetter(c):
			style.capitalized, style.lowerCase = style.capitalized || (i == 0 && unicode.IsUpper(c)), style.lowerCase || unicode.IsLower(c)
		case unicode.IsDigit(c):
			style.digits = true
		case c == '_':
			style.underscores = true
		default:
			style.others = true
		}
	}
	return style
}

// couldBeOneColumn reports whether the title and the header could be a name and its first value, as "name" and "Smith, Jo" are.
func (l *layout) couldBeOneColumn(options *Options) bool {
	header := l.records[l.header]
	return l.header == 1 && len(l.records[0].fields) == 1 && !l.commented && !header.afterBlank && options.Delimiter == 0 &&
		l.delimiter != '\t' && (l.delimiter != options.UsualDelimiter || strings.HasPrefix(header.fields[1], " "))
}

// hasRowNames reports whether R wrote the file with row names. It quotes them and the header, leaves them out of the header,
// and quotes no number.
func (l *layout) hasRowNames() bool {
	header, below := l.records[l.header], l.records[l.header+1:]
	return !slices.Contains(header.quoted, false) && l.hasBareValues() && !slices.ContainsFunc(below, func(r sampled) bool {
		last := len(r.fields) - 1
		return last != len(header.fields) || !r.quoted[0] || (!r.quoted[last] && blank(r.fields[last]))
	})
}

// hasBareValues reports whether some value below the header has no quotes.
func (l *layout) hasBareValues() bool {
	for _, r := range l.records[l.header+1:] {
		for i, field := range r.fields {
			if !r.quoted[i] && field != "" {
				return true
			}
		}
	}
	return false
}

// recordFields is the number of fields that the records have: the header's, unless they all end in more delimiters or fewer.
func (l *layout) recordFields() int {
	header := len(l.records[l.header].fields)
	least := header
	for i, r := range l.records[l.header+1:] {
		if len(r.fields) == header {
			return header
		} else if i == 0 || len(r.fields) < least {
			least = len(r.fields)
		}
	}
	return least
}

// usualFields is the most common number of fields in the records from an index on. A tie goes to the one that reaches its count last.
func (l *layout) usualFields(from int) int {
	counts, usual := map[int]int{}, 0
	for _, r := range l.records[from:] {
		if counts[len(r.fields)]++; counts[len(r.fields)] >= counts[usual] {
			usual = len(r.fields)
		}
	}
	return usual
}

// dataText matches a number, a date, a truth value, or a database's NULL.
var dataText = regexp.MustCompile(`^\s*([-+]?[0-9][-+0-9.,:/ TZ]*|-?[0-9.]+[eE][-+][0-9]+|true|false|\\N)$`)

func looksLikeData(field string) bool { return dataText.MatchString(field) }

// misfits counts the records below the header that do not have its number of fields.
func (l *layout) misfits() int {
	count := 0
	if l.err != nil {
		count = sampleRecords
	}
	for _, r := range l.records[l.header+1:] {
		if len(r.fields) != len(l.records[l.header].fields) {
			count++
		}
	}
	return count
}

// beats reports whether l explains the file at least as well as other in every way, and better in one.
func (l *layout) beats(other *layout) bool {
	misfits := cmp.Compare(l.misfits(), other.misfits())
	title := cmp.Compare(l.records[l.header].line, other.records[other.header].line)
	if other.err != nil && l.err == nil {
		return true
	}
	return misfits <= 0 && title <= 0 && misfits+title < 0
}

// detect finds the delimiter and the header.
func detect(head record.Chunk, options *Options) (layout, error) {
	delimiters := []byte{',', ';', '\t', '|'}
	if options.Delimiter != 0 {
		delimiters = []byte{options.Delimiter}
	}
	var all []layout
	for _, delimiter := range delimiters {
		l := sample(head, delimiter, options)
		if options.HeaderLine == 0 && !options.NoHeader && !options.Style.isDump() {
			l.findHeader(options.Wanted)
		}
		all = append(all, l)
	}
	usual := all[max(0, slices.Index(delimiters, options.UsualDelimiter))]
	rivals := slices.DeleteFunc(all, func(l layout) bool { return len(l.records) == 0 })
	if naming := slices.DeleteFunc(slices.Clone(rivals), func(l layout) bool {
		return !l.records[l.header].namesAll(options.Wanted)
	}); len(naming) > 0 {
		rivals = naming
	}
	rivals = slices.DeleteFunc(rivals, func(l layout) bool { return len(l.records[l.header].fields) < 2 })
	rivals = slices.DeleteFunc(slices.Clone(rivals), func(l layout) bool {
		return slices.ContainsFunc(rivals, func(other layout) bool { return other.beats(&l) })
	})
	switch {
	case len(rivals) == 0:
		return usual, nil
	case len(rivals) == 1:
		return rivals[0], nil
	}
	// Tabs are rare inside values and bars common, so neither leaves a real doubt.
	if i := slices.IndexFunc(rivals, func(l layout) bool { return l.delimiter == '\t' && l.header == 0 }); i >= 0 {
		return rivals[i], nil
	}
	if len(rivals) == 2 && rivals[1].delimiter == '|' && rivals[0].header == 0 {
		return rivals[0], nil
	}
	return layout{}, record.Invalid(rivals[0].records[rivals[0].header].line,
		"both %q and %q could separate the fields; choose with --delimiter", rivals[0].delimiter, rivals[1].delimiter)
}

// padding reports whether every sampled record has a space after each delimiter, and at the end of its line. Spaces so
// regular belong to the file and not to its values.
func (l *layout) padding() (leading, trailing bool) {
	padded, bare := 0, 0
	trailing = strings.HasSuffix(l.records[l.header].fields[len(l.records[l.header].fields)-1], " ")
	for _, r := range l.records[l.header:] {
		for i, field := range r.fields {
			switch {
			case i == 0 || r.quoted[i] || field == "": // these show nothing either way
			case field[0] == ' ':
				padded++
			default:
				bare++
			}
		}
		last := len(r.fields) - 1
		trailing = trailing && (r.quoted[last] || strings.HasSuffix(r.fields[last], " "))
	}
	return padded > 1 && bare == 0, trailing
}

// unitsLine returns the line of the first record if it has text in every column of numbers, as a row of units has.
func (l *layout) unitsLine() (line int64, found bool) {
	const leastRecords = 3
	below := l.records[l.header+1:]
	if len(below) <= leastRecords {
		return 0, false
	}
	for i, field := range below[0].fields {
		numeric := !slices.ContainsFunc(below[1:], func(r sampled) bool { return i >= len(r.fields) || !looksLikeData(r.fields[i]) })
		if numeric && looksLikeData(field) {
			return 0, false
		}
		found = found || (numeric && !blank(field))
	}
	return below[0].line, found
}
