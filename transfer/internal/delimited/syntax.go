// Package delimited reads and writes CSV and TSV.
//
// It has its own scanner because encoding/csv cannot cut a file into parts for several cores, takes no lone CR as a
// line end, rewrites CRLF inside values, and reads the whole file into memory after a quote that is never closed.
package delimited

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/transfer/internal/record"
)

// syntax is how a file separates its fields. A quote is special only at the start of a field.
type syntax struct {
	delimiter    byte
	unquoted     bool // quotes are never special
	quoteEscapes bool // within quotes, a backslash hides the next byte
	escapes      bool // it does so outside them too, and a lone CR is text
}

func (s syntax) withoutQuotes() syntax { return syntax{delimiter: s.delimiter, unquoted: true} }

// opensField reports whether only spaces lie between the start of a field and the offset.
func (s syntax) opensField(text string, offset int) bool {
	for offset > 0 && text[offset-1] == ' ' && s.delimiter != ' ' {
		offset--
	}
	return offset == 0 || s.endsField(text[offset-1])
}

func (s syntax) endsField(c byte) bool { return c == s.delimiter || c == '\n' || c == '\r' }

// fieldEnd returns the first offset, from one on, that endsField or ends the text. It looks at eight bytes at a time.
func (s syntax) fieldEnd(text string, at int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for delimiters := ones * uint64(s.delimiter); at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(codec.Bytes(text[at : at+8]))
		d, n, r := word^delimiters, word^(ones*'\n'), word^(ones*'\r')
		if zeros := ((d-ones)&^d | (n-ones)&^n | (r-ones)&^r) & tops; zeros != 0 { // the lowest is always right
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	for at < len(text) && !s.endsField(text[at]) {
		at++
	}
	return at
}

// closingQuote returns the offset of the quote that ends the field opened at the given one, or -1.
func (s syntax) closingQuote(text string, open int) int {
	for at := open + 1; at < len(text); at += 2 {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			break
		}
		if s.quoteEscapes {
			if backslash := strings.IndexByte(text[at:at+next], '\\'); backslash >= 0 {
				at += backslash
				continue
			}
		}
		if at += next; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
	return -1
}

// cut returns the length of the whole records at the start of text.
func (s syntax) cut(text string) int {
	if s.escapes {
		return s.cutEscaped(text)
	}
	var lines string // the last stretch outside quotes that has a line end, with all before it
	at := 0
	for !s.unquoted {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			break
		}
		quote := at + next
		if between := text[at:quote]; strings.IndexByte(between, '\n') >= 0 || strings.IndexByte(between, '\r') >= 0 {
			lines = text[:quote+1]
		}
		if s.opensField(text, quote) {
			if quote = s.closingQuote(text, quote); quote < 0 {
				return record.AfterLastLine(lines)
			}
		}
		at = quote + 1
	}
	if end := record.AfterLastLine(text[at:]); end > 0 {
		return at + end
	}
	return record.AfterLastLine(lines)
}

// cutEscaped is cut for a file in which a line end may be escaped, so that only scanning can find the records.
func (s syntax) cutEscaped(text string) (whole int) {
	for records := (scanner{syntax: s, text: text}); records.more(); whole = records.offset {
		err := records.scan()
		if err != nil && !records.unclosed {
			return record.AfterLastLine(text) // the parser will meet the same error
		} else if err != nil || !strings.HasSuffix(records.lineEnd, "\n") {
			break
		}
	}
	return whole
}

// scanner splits text into records.
type scanner struct {
	syntax
	text   string
	offset int
	line   int64

	fields   []string // of the last record
	quoted   []bool
	lineEnd  string // that ended the last record
	unclosed bool   // scan failed because the text ended within quotes
}

func (s *scanner) more() bool { return s.offset < len(s.text) }

// scan reads the next record into fields.
func (s *scanner) scan() error {
	fields, quotes := s.fields[:0], s.quoted[:0]
	text, at, delimiter := s.text, s.offset, s.delimiter
	for {
		start := at
		for at < len(text) && text[at] == ' ' && delimiter != ' ' {
			at++
		}
		var field string
		quoted := at < len(text) && text[at] == '"' && !s.unquoted
		if quoted {
			var err error
			if field, at, err = s.scanQuoted(at); err != nil {
				return err
			}
		} else if s.escapes {
			at = s.afterEscaped(start)
			field = text[start:at]
		} else {
			at = s.fieldEnd(text, at)
			field = text[start:at]
		}
		if len(fields) == record.MaxColumns {
			return model.ErrTooLarge.Errorf("line %d: the record is over the limit of %d fields", s.line, record.MaxColumns)
		}
		fields, quotes = append(fields, field), append(quotes, quoted)
		if at == len(text) || text[at] != delimiter {
			break
		}
		at++
	}
	s.fields, s.quoted = fields, quotes
	s.lineEnd = text[at:min(at+1, len(text))]
	if strings.HasPrefix(text[at:], "\r\n") {
		s.lineEnd = "\r\n"
	}
	s.offset = at + len(s.lineEnd)
	s.line++
	return nil
}

// afterEscaped returns the end of a field that has no quotes and may have escapes.
func (s *scanner) afterEscaped(at int) int {
	for ; at < len(s.text); at++ {
		switch c := s.text[at]; {
		case c == s.delimiter || c == '\n' || (c == '\r' && strings.HasPrefix(s.text[at:], "\r\n")):
			return at
		case c == '\\' && at+1 < len(s.text):
			if at++; s.text[at] == '\n' {
				s.line++
			}
		}
	}
	return at
}

// scanQuoted returns the value of the quoted field that opens at an offset, and the offset of the field's end.
func (s *scanner) scanQuoted(open int) (value string, end int, err error) {
	closing := s.closingQuote(s.text, open)
	if s.unclosed = closing < 0; s.unclosed {
		return "", 0, s.explainQuotes(s.line, s.text[open:], "a quote is never closed")
	}
	value, end = s.text[open+1:closing], closing+1
	for end < len(s.text) && s.text[end] == ' ' && s.delimiter != ' ' {
		end++
	}
	if end < len(s.text) && !s.endsField(s.text[end]) {
		return "", 0, s.explainQuotes(s.line, s.text[open:end], "text follows the closing quote of "+model.Quote(value))
	}
	s.line += record.CountLines(value)
	switch {
	case s.escapes:
		return unescape(value), end, nil
	case s.quoteEscapes:
		return unescapeQuoted.Replace(value), end, nil
	}
	return strings.ReplaceAll(value, `""`, `"`), end, nil
}

func blank(field string) bool { return strings.TrimSpace(field) == "" }

// width is the number of fields up to the last one that is not blank.
func width(fields []string) int {
	n := len(fields)
	for n > 0 && blank(fields[n-1]) {
		n--
	}
	return n
}
