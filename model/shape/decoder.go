package shape

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// Decoder reads the shapes that hold keys, qualifiers and values. It refuses unknown and repeated fields. Its errors are
// ErrInvalid or ErrTooLarge. The zero Decoder is ready, and one goroutine may reuse it.
type Decoder struct {
	Encoding Encoding
	// InPlace spares a copy of each document, which must then never change again.
	InPlace bool

	source     bytes.Buffer
	tokens     jsontext.Decoder
	text       string // the document; what is decoded is a substring of it unless it has escapes
	mutations  int
	conditions int
}

const byteOrderMark = "\ufeff"

// document runs read on data, which must hold one JSON value and no more.
func (d *Decoder) document(data []byte, read func() error) error {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if !d.InPlace {
		data = bytes.Clone(data)
	}
	d.source, d.text, d.mutations, d.conditions = *bytes.NewBuffer(data), codec.String(data), 0, 0
	d.tokens.Reset(&d.source)
	err := read()
	if rest := d.text[d.tokens.InputOffset():]; err == nil && strings.Trim(rest, " \t\r\n") != "" {
		err = model.ErrInvalid.Errorf("malformed JSON: %s follows the value that ends at byte %d", model.Quote(rest), len(d.text)-len(rest))
	}
	d.source, d.text = bytes.Buffer{}, ""
	d.tokens.Reset(&d.source)
	return explain(err)
}

// explain turns an error from the JSON library into one for the user.
func explain(err error) error {
	if _, coded := errors.AsType[model.Code](err); coded || err == nil {
		return err
	}
	syntax, located := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return model.ErrInvalid.Errorf("want a JSON object, but there is nothing")
	case !located:
		return model.ErrInvalid.Errorf("malformed JSON: %w", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return model.ErrInvalid.Errorf("field %s is given twice", model.Quote(syntax.JSONPointer.LastToken()))
	}
	return model.ErrInvalid.Errorf("malformed JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
}

// invalid returns an error about the value that was read last.
func (d *Decoder) invalid(problem string) error {
	if pointer := d.tokens.StackPointer(); pointer != "" {
		return model.ErrInvalid.Errorf("at %s: %s", model.Quote(string(pointer)), problem)
	}
	return model.ErrInvalid.Errorf("%s", problem)
}

func unknownField(name string) error {
	return model.ErrInvalid.Errorf("unknown field %s", model.Quote(name))
}

// expect reads one token of the given kind.
func (d *Decoder) expect(kind jsontext.Kind, what string) error {
	token, err := d.tokens.ReadToken()
	if err == nil && token.Kind() != kind {
		return d.invalid("want " + what)
	}
	return err
}

// object calls member after each name. It must read the value.
func (d *Decoder) object(what string, member func(name string) error) error {
	if err := d.expect('{', what); err != nil {
		return err
	}
	for d.tokens.PeekKind() == '"' {
		name, err := d.string()
		if err != nil {
			return err
		}
		if err := member(name); err != nil {
			return err
		}
	}
	return d.expect('}', what)
}

// array calls item before each element. It must read the element.
func (d *Decoder) array(what string, item func() error) error {
	if err := d.expect('[', what); err != nil {
		return err
	}
	for d.tokens.PeekKind() != ']' {
		if err := item(); err != nil {
			return err
		}
	}
	return d.expect(']', what)
}

// literal reads a value as it was written.
func (d *Decoder) literal() (string, error) {
	value, err := d.tokens.ReadValue()
	if err != nil {
		return "", err
	}
	end := int(d.tokens.InputOffset())
	return d.text[end-len(value) : end], nil
}

func (d *Decoder) string() (string, error) {
	quoted, err := d.literal()
	switch {
	case err != nil:
		return "", err
	case quoted[0] != '"':
		return "", d.invalid("want a string")
	case strings.IndexByte(quoted, '\\') < 0:
		return quoted[1 : len(quoted)-1], nil
	}
	unquoted, err := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return string(unquoted), err
}

func (d *Decoder) integer() (int64, error) {
	text, err := d.literal()
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, d.invalid("want a whole number that fits in 64 bits")
	}
	return number, nil
}

func (d *Decoder) timestamp() (int64, error) {
	timestamp, err := d.integer()
	if err == nil && (timestamp < 0 || timestamp > model.MaxTimestamp) {
		return 0, d.invalid("the timestamp is out of range")
	}
	return timestamp, err
}

func (d *Decoder) boolean() (bool, error) {
	text, err := d.literal()
	if err == nil && text != "true" && text != "false" {
		return false, d.invalid("want true or false")
	}
	return text == "true", err
}

// bytes reads a key or a value. A number or a boolean stands for the text that it is written with.
func (d *Decoder) bytes() (string, error) {
	switch d.tokens.PeekKind() {
	case '"':
		return d.encoded(d.Encoding)
	case '0', 't', 'f':
		return d.literal()
	case '{':
		return d.wrappedBytes()
	case 'n':
		return "", cmp.Or(d.expect('n', "null"), d.invalid("null cannot be stored; leave the column out, or delete it"))
	}
	return "", d.expect('"', `a string, number or boolean, or {"base64":"..."}`)
}

func (d *Decoder) encoded(encoding Encoding) (string, error) {
	text, err := d.string()
	if err != nil {
		return "", err
	}
	return encoding.decode(text)
}

func (d *Decoder) wrappedBytes() (bytes string, err error) {
	const problem = `the only object that can be a value is {"base64":"..."}; send other JSON inside a string`
	found := false
	err = d.object("an object", func(name string) (err error) {
		if found = name == "base64"; !found {
			return d.invalid(problem)
		}
		bytes, err = d.encoded(Base64)
		return err
	})
	if err == nil && !found {
		return "", d.invalid(problem)
	}
	return bytes, err
}

// countMutation refuses a document as soon as it is too long for one write, since a mutation is far larger than its JSON.
func (d *Decoder) countMutation() error {
	if d.mutations++; d.mutations > model.MaxMutations {
		return model.ErrTooLarge.Errorf("a write to one row is over the limit of %d mutations", model.MaxMutations)
	}
	return nil
}
