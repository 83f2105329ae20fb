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

// reader turns chunks into records. It does not change once it is open.
type reader struct {
	columns *record.Columns
	inArray bool
	ownRows bool
}

// Open returns the objects in a file, which may also be indented or be the elements of one array. Unless flat is set, a
// file that starts with one of Tartan's own rows is read as such rows, and ownRows says so.
func Open(text *record.Chunker, flat bool, columns *record.Columns) (_ record.Source, ownRows bool, err error) {
	r := &reader{columns: columns}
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
	object, _ := jsontext.NewDecoder(strings.NewReader(first.Text)).ReadValue()
	r.ownRows = !flat && isOwnRow(object)
	if r.inArray || bytes.ContainsAny(object, "\r\n") || !strings.ContainsAny(first.Text, "\r\n") {
		return text.Source(afterObjects, r.parse), r.ownRows, nil
	}
	return text.Source(record.AfterLastLine, r.parse), r.ownRows, nil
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
	whole, depth, inString := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString && c == '\n':
			return i + 1 // malformed, as the parser will say
		case inString:
		case c == '{':
			depth++
		case c == '}':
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
	data, text, line := []byte(chunk.Text), chunk.Text, chunk.Line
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
		p.tokens.Reset(&p.source)
		p.record.Line = line
		if err := p.object(rest); err != nil {
			return explain(line, err)
		}
		if err := yield(&p.record); err != nil {
			return err
		}
		length := p.tokens.InputOffset()
		text, line = rest[length:], line+record.CountLines(rest[:length])
	}
}

func explain(line int64, err error) error {
	syntax, located := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !located:
		return fmt.Errorf("line %d: %w", line, err)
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
		if !field.Literal || field.Text != "null" {
			p.record.Fields = append(p.record.Fields, field)
		}
	}
	_, err := p.tokens.ReadToken()
	return err
}

// value reads a string without its quotes, and anything else as it was written, less the spaces between its tokens.
func (p *parser) value(text string) (record.Field, error) {
	raw, err := p.tokens.ReadValue()
	if err != nil {
		return record.Field{}, err
	}
	end := int(p.tokens.InputOffset())
	written := text[end-len(raw) : end]
	switch {
	case written[0] == '{' || written[0] == '[':
		compact := raw.Clone()
		err = compact.Compact()
		return record.Field{Text: codec.String(compact), Literal: true}, err
	case written[0] != '"':
		return record.Field{Text: written, Literal: true}, nil
	case strings.IndexByte(written, '\\') < 0:
		return record.Field{Text: written[1 : len(written)-1]}, nil
	}
	unquoted, err := jsontext.AppendUnquote(nil, written)
	return record.Field{Text: codec.String(unquoted)}, err
}

func (p *parser) number(name string) (number int, err error) {
	number, found := p.numbers[name]
	if !found {
		number, err = p.columns.Number(name)
		p.numbers[name] = number
	}
	return number, err
}
