package shape

import (
	"bytes"
	"errors"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tartandb/tartan/model"
)

// Append appends one of this package's structs, or another made of plain fields, with its maps in order of key.
func Append[T any](dst []byte, document T) []byte {
	encoded, err := json.Marshal(document, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // only a type that JSON cannot hold fails
	}
	return append(dst, encoded...)
}

// Parse reads the document of a request. It refuses unknown and repeated fields with ErrInvalid.
func Parse[T Table | Family | ClusterSettings | Clone | Rename](data []byte) (document T, err error) {
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), &document, json.RejectUnknownMembers(true))
	mismatch, isMismatch := errors.AsType[*json.SemanticError](err)
	if !isMismatch {
		return document, explain(err)
	}
	if errors.Is(err, json.ErrUnknownName) {
		return document, unknownField(mismatch.JSONPointer.LastToken())
	}
	if mismatch.JSONPointer == "" {
		return document, model.ErrInvalid.Errorf("want a JSON object")
	}
	return document, model.ErrInvalid.Errorf("at %s: want %s", model.Quote(string(mismatch.JSONPointer)), describe(mismatch.GoType))
}

func describe(goType reflect.Type) string {
	switch kind := goType.Kind(); {
	case goType == reflect.TypeFor[Duration]():
		return `a duration such as "90s" or "720h"`
	case goType == reflect.TypeFor[Bytes]():
		return `a string or {"base64":"..."}`
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	}
	return "a whole number"
}

// Bytes is a key or qualifier in a struct, kept as the JSON that an Encoding wrote for it.
type Bytes struct{ json []byte }

// Bytes encodes a key or qualifier for a struct.
func (e Encoding) Bytes(bytes string) Bytes { return Bytes{e.AppendBytes(nil, bytes)} }

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) { return b.json, nil }

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	b.json = bytes.Clone(data)
	return nil
}

// Error is the reply to a request that failed.
type Error struct {
	Error struct {
		Code    model.Code `json:"code"`
		Message string     `json:"message"`
		Line    int        `json:"line,omitzero"` // of a JSON Lines body
	} `json:"error"`
	Written *int `json:"written,omitzero"` // rows of a JSON Lines body
}

// NewError describes err.
func NewError(err error) Error {
	var e Error
	e.Error.Code, e.Error.Message = model.CodeOf(err), err.Error()
	return e
}
