// Package jsonlines reads and writes JSON Lines: flat objects, and rows in Tartan's own shape.
package jsonlines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/transfer/internal/record"
)

const space = " \t\r\n"

// Options say where a file's records are.
type Options struct {
	Flat   bool     // objects are never Tartan's own rows
	Wanted []string // fields that a record has, which helps to tell it from a wrapper
	// Records is the path, such as "result.items", of the array of records inside each object. "." is the object itself.
	Records string
	Orient  Orient
	// ReplaceSurrogates reads an escape such as \ud83d, which is half of a character, as U+FFFD.
	ReplaceSurrogates bool
}

// reader turns chunks into records. It does not change once it is open.
type reader struct {
	options Options
	columns *record.Columns
	inArray bool
	ownRows bool
}

// Open returns the objects in a file, which may also be indented or be the elements of one array. A file that starts with
// one of Tartan's own rows is read as such rows, and ownRows says so.
func Open(text *record.Chunker, options Options, columns *record.Columns) (_ record.Source, ownRows bool, err error) {
	r := &reader{options: options, columns: columns}
	head := text.Head().Text
	if start := strings.TrimLeft(head, space); strings.HasPrefix(start, "[") {
		r.inArray = true
		text.Skip(len(head) - len(start) + 1)
	}
	first, err := text.Peek(afterObjects)
	if err != nil {
		return nil, false, err
	}
	// A syntax error is reported when the records are read.
	head = quoteNonFinite(text.Head().Text)
	tokens := lenientDecoder(head)
	object, _ := tokens.ReadValue()
	plain := options.Records == "" && options.Orient == ""
	r.ownRows = plain && !options.Flat && isOwnRow(object)
	if plain && !r.ownRows && object.Kind() == '{' && strings.Trim(head[tokens.InputOffset():], space) == "" && !r.inArray {
		if err := checkSole(codec.String(object), options.Wanted); err != nil {
			return nil, false, record.Invalid(first.Line, "%w", err)
		}
	}
	if r.inArray || bytes.ContainsAny(object, "\r\n") || !strings.ContainsAny(first.Text, "\r\n") {
		return text.Source(afterObjects, r.parse), r.ownRows, nil
	}
	return text.Source(record.AfterLastLine, r.parse), r.ownRows, nil
}

// lenientDecoder reads text in which a string may hold half of a character.
func lenientDecoder(text string) *jsontext.Decoder {
	return jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true))
}

// quoteNonFinite makes strings of the bare NaN, Infinity and -Infinity that Python writes, which JSON does not allow.
func quoteNonFinite(text string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	var quoted strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i)
		case 'N', 'I', '-':
			for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
				if strings.HasPrefix(text[i:], word) {
					quoted.WriteString(text[copied:i] + `"` + word + `"`)
					copied, i = i+len(word), i+len(word)-1
					break
				}
			}
		}
	}
	return quoted.String() + text[copied:]
}

// stringEnd returns the offset of the quote that closes a string, or else of the end of its line or of the text.
func stringEnd(text string, open int) int {
	for i := open + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"', '\n':
			return i
		}
	}
	return len(text)
}

func isOwnRow(object jsontext.Value) bool {
	var row struct {
		Encoding string                               `json:"encoding"`
		Key      jsontext.Value                       `json:"key"`
		Cells    map[string]map[string]jsontext.Value `json:"cells"`
	}
	return json.Unmarshal(object, &row, json.RejectUnknownMembers(true)) == nil && row.Key != nil && row.Cells != nil
}

// afterObjects returns the offset just past the last whole object in text, or 0.
func afterObjects(text string) int {
	whole, depth := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if i = stringEnd(text, i); i < len(text) && text[i] == '\n' {
				return i + 1 // malformed, as the parser will say
			}
		case '{':
			depth++
		case '}':
			if depth--; depth <= 0 {
				whole = i + 1
			}
		}
	}
	return whole
}

// parser holds the state for one chunk.
type parser struct {
	*reader
	source  bytes.Buffer
	tokens  jsontext.Decoder
	rows    shape.Decoder
	numbers map[string]int // a copy of the part of columns that it has needed
	record  record.Record
}

func (r *reader) parse(chunk record.Chunk, yield func(*record.Record) error) error {
	p := parser{reader: r, numbers: map[string]int{}}
	if r.ownRows {
		p.record.Row = &model.Write{}
	}
	text, line := quoteNonFinite(chunk.Text), chunk.Line
	data, lenient := []byte(text), jsontext.AllowInvalidUTF8(r.options.ReplaceSurrogates)
	for {
		rest := strings.TrimLeft(text, space+",")
		line += record.CountLines(text[:len(text)-len(rest)])
		switch {
		case r.inArray && chunk.Last && strings.TrimRight(rest, space) == "]":
			return nil
		case r.inArray && chunk.Last && rest == "":
			return record.Invalid(line, "the file ends before its array is closed")
		case rest == "":
			return nil
		case rest[0] != '{':
			found, _, _ := strings.Cut(rest, "\n")
			return record.Invalid(line, "want a JSON object, but found %s", model.Quote(found))
		}
		p.source = *bytes.NewBuffer(data[len(data)-len(rest):])
		p.tokens.Reset(&p.source, lenient)
		p.record.Line = line
		if err := p.next(rest, yield); err != nil {
			return err
		}
		length := p.tokens.InputOffset()
		text, line = rest[length:], line+record.CountLines(rest[:length])
	}
}

// next yields the record or the records of the object that text starts with.
func (p *parser) next(text string, yield func(*record.Record) error) error {
	if p.options.Orient == "" && (p.options.Records == "" || p.options.Records == ".") {
		if err := p.object(text); err != nil {
			return explain(p.record.Line, text, err)
		}
		return yield(&p.record)
	}
	object, err := p.tokens.ReadValue()
	if err != nil {
		return explain(p.record.Line, text, err)
	}
	return p.unwrap(text[:len(object)], yield)
}

// explain describes a failure to read the object that text starts with.
func explain(line int64, text string, err error) error {
	syntax, located := errors.AsType[*jsontext.SyntacticError](err)
	switch _, lenientErr := lenientDecoder(text).ReadValue(); {
	case !located:
		return fmt.Errorf("line %d: %w", line, err)
	case lenientErr == nil: // the text is UTF-8, so only an escape can be at fault
		return record.Invalid(line, `a string has an escape such as \ud83d that is half of a character; `+
			"pass --replace-surrogates to store U+FFFD in its place")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return record.Invalid(line, "field %s is given twice", model.Quote(syntax.JSONPointer.LastToken()))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return record.Invalid(line, "the object is never closed")
	}
	return record.Invalid(line, "malformed JSON at byte %d of the object: %w", syntax.ByteOffset, syntax.Err)
}

// object reads the object that text starts with.
func (p *parser) object(text string) error {
	if row := p.record.Row; row != nil {
		object, err := p.tokens.ReadValue()
		if err == nil {
			row.Key, row.Mutations, err = p.rows.Row(row.Mutations[:0], object)
		}
		return err
	}
	p.record.Fields = p.record.Fields[:0]
	if _, err := p.tokens.ReadToken(); err != nil {
		return err
	}
	for p.tokens.PeekKind() == '"' {
		name, err := p.value(text)
		if err != nil {
			return err
		}
		field, err := p.value(text)
		if err != nil {
			return err
		}
		if field.Column, err = p.number(name.Text); err != nil {
			return err
		}
		p.record.Fields = append(p.record.Fields, field)
	}
	_, err := p.tokens.ReadToken()
	return err
}

func (p *parser) value(text string) (record.Field, error) {
	raw, err := p.tokens.ReadValue()
	if err != nil {
		return record.Field{}, err
	}
	end := int(p.tokens.InputOffset())
	return fieldOf(text[end-len(raw) : end])
}

// fieldOf returns a string without its quotes, and any other value as it was written, less the spaces between its tokens.
func fieldOf(written string) (record.Field, error) {
	switch {
	case written[0] == '{' || written[0] == '[':
		compact := jsontext.Value(written)
		err := compact.Compact()
		return record.Field{Text: codec.String(compact), Literal: true}, err
	case written[0] == 'n':
		return record.Field{Null: true}, nil
	case written[0] != '"':
		return record.Field{Text: written, Literal: true}, nil
	case strings.IndexByte(written, '\\') < 0:
		return record.Field{Text: written[1 : len(written)-1]}, nil
	}
	if unquoted, err := jsontext.AppendUnquote(nil, written); err == nil {
		return record.Field{Text: codec.String(unquoted)}, nil
	}
	replaced, err := lenientDecoder(written).ReadToken()
	return record.Field{Text: replaced.String()}, err
}

func (p *parser) number(name string) (number int, err error) {
	number, found := p.numbers[name]
	if !found {
		number, err = p.columns.Number(name)
		p.numbers[name] = number
	}
	return number, err
}
