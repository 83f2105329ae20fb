// Package shape is the text form of the model: the JSON of rows, tables and query results, and the syntax of column
// lists. The REST API, the command line and JSON Lines files share it.
package shape

import (
	"encoding/base64"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tartandb/tartan/model"
)

// Encoding is how keys, qualifiers and values, which may hold any bytes, are written in JSON.
type Encoding uint8

// The encodings.
const (
	// Text writes UTF-8 as a string and other bytes as {"base64":"..."}. It cannot name a qualifier that is not UTF-8.
	Text Encoding = iota
	// Base64 writes all bytes as a string in standard base64.
	Base64
)

// AppendBytes appends a key or a value.
func (e Encoding) AppendBytes(dst []byte, bytes string) []byte {
	if e == Base64 {
		return appendBase64(dst, bytes)
	}
	quoted, err := jsontext.AppendQuote(dst, bytes)
	if err == nil {
		return quoted
	}
	return append(appendBase64(append(quoted[:len(dst)], `{"base64":`...), bytes), '}')
}

// AppendQualifier appends a qualifier, which must be a JSON string since it names a member of an object.
func (e Encoding) AppendQualifier(dst []byte, qualifier string) ([]byte, error) {
	if e == Base64 {
		return appendBase64(dst, qualifier), nil
	}
	quoted, err := jsontext.AppendQuote(dst, qualifier)
	if err != nil {
		return dst, model.ErrInvalid.Errorf("qualifier %s is not UTF-8; ask for it with encoding=base64", model.Quote(qualifier))
	}
	return quoted, nil
}

// AppendText appends text that is meant for people, such as a message, with any stray bytes replaced.
func AppendText(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the error only reports a replacement
	return dst
}

func appendBase64(dst []byte, bytes string) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(bytes)), '"')
}

// decode returns the bytes that the content of a JSON string stands for.
func (e Encoding) decode(text string) (string, error) {
	if e == Text {
		return text, nil
	}
	bytes, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", model.ErrInvalid.Errorf("%s is not base64", model.Quote(text))
	}
	return string(bytes), nil
}
