package jsonlines

import (
	"slices"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// AppendRow appends a line with every version in a row. Each piece of a wide row becomes a line of its own.
func AppendRow(dst []byte, row model.Row) ([]byte, error) {
	encoder := shape.RowEncoder{Versions: true}
	if slices.ContainsFunc(row.Cells, func(cell model.Cell) bool { return !utf8.ValidString(cell.Qualifier) }) {
		encoder.Encoding = shape.Base64
	}
	row.Partial = false
	start := len(dst)
	dst, err := encoder.Append(dst, row)
	if err != nil {
		return nil, err
	}
	if encoder.Encoding == shape.Base64 {
		dst = slices.Insert(dst, start+len("{"), []byte(`"encoding":"base64",`)...)
	}
	return append(dst, '\n'), nil
}

// AppendFlat appends a line with an object of named values.
func AppendFlat(dst []byte, names []string, values []model.Value) []byte {
	dst = append(dst, '{')
	for i, name := range names {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = shape.Text.AppendValue(append(shape.AppendText(dst, name), ':'), values[i])
	}
	return append(dst, '}', '\n')
}
