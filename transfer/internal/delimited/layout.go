package delimited

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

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
	lineEnd    string
	afterBlank bool
}

func (s sampled) filled() int {
	return len(slices.DeleteFunc(slices.Clone(s.fields), blank))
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
	records []sampled
	err     error // that ended the sample early
	header  int   // index in records; those before it are a title
}

func sample(head record.Chunk, syntax syntax, fromLine int64) layout {
	l := layout{syntax: syntax}
	s := scanner{syntax: syntax, text: head.Text, line: head.Line}
	if !head.Last {
		s.text = s.text[:syntax.cut(s.text)]
	}
	// The lines above a given header need not be valid CSV.
	for lines := (scanner{syntax: syntax.withoutQuotes(), text: s.text}); s.line < fromLine && lines.more(); s.line++ {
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
		if width(s.fields) > 0 {
			l.records = append(l.records,
				sampled{slices.Clone(s.fields), slices.Clone(s.quoted), line, start, s.offset, s.lineEnd, afterBlank})
		}
		afterBlank = width(s.fields) == 0
	}
	return l
}

func (s syntax) withoutQuotes() syntax { return syntax{delimiter: s.delimiter, unquoted: true} }

// findHeader skips a title. The header is the widest record that names the wanted columns, or failing that the first
// one that is neither a lone field nor in a narrower block that a blank row sets apart.
func (l *layout) findHeader(wanted []string) {
	top := l.records[:min(len(l.records), maxTitleRecords)]
	found := false
	for i, r := range top {
		if r.namesAll(wanted) && (!found || r.filled() > top[l.header].filled()) {
			l.header, found = i, true
		}
	}
	if found || l.usualFields() < 2 {
		return
	}
	l.header = max(0, slices.IndexFunc(top, func(r sampled) bool { return r.filled() > 1 }))
	widest := 0
	for i, r := range top {
		if i > l.header && r.afterBlank && width(r.fields) > widest && !slices.ContainsFunc(r.fields, looksLikeData) {
			l.header = i
			return
		}
		widest = max(widest, width(r.fields))
	}
}

// usualFields is the most common number of fields in a record. A tie goes to the one that reaches its count last.
func (l *layout) usualFields() int {
	counts, usual := map[int]int{}, 0
	for _, r := range l.records {
		if counts[len(r.fields)]++; counts[len(r.fields)] >= counts[usual] {
			usual = len(r.fields)
		}
	}
	return usual
}

var numberOrDate = regexp.MustCompile(`^\s*[-+]?[0-9][-+0-9.,:/ TZ]*$`)

func looksLikeData(field string) bool { return numberOrDate.MatchString(field) }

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
func detect(head record.Chunk, options Options) (layout, error) {
	delimiters := []byte{',', ';', '\t', '|'}
	if options.Delimiter != 0 {
		delimiters = []byte{options.Delimiter}
	}
	var all []layout
	for _, delimiter := range delimiters {
		l := sample(head, syntax{delimiter, options.NoQuotes}, options.HeaderLine)
		if options.HeaderLine == 0 && !options.NoHeader {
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
