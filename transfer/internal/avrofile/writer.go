package avrofile

import (
	"compress/flate"
	"fmt"
	"io"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/scalar"
)

const blockBytes = 256 << 10

// Writer writes a file of records whose fields may all be null.
type Writer struct {
	file   *ocf.Encoder
	encode []encoder
}

// encoder writes the typed form of a value that is not null.
type encoder func(out *avro.Writer, text string)

type (
	recordSchema struct {
		Type   string        `json:"type"`
		Name   string        `json:"name"`
		Fields []fieldSchema `json:"fields"`
	}
	fieldSchema struct {
		Name    string        `json:"name"`
		Type    [2]any        `json:"type"` // "null", and the name of a type or a logicalSchema
		Default *struct{}     `json:"default"`
		Column  *string       `json:"tartan.name,omitzero"`
		SQLType datatype.Type `json:"tartan.type,omitzero"`
	}
	logicalSchema struct {
		Type        string `json:"type"`
		LogicalType string `json:"logicalType"`
		Precision   int    `json:"precision,omitzero"`
		Scale       int    `json:"scale,omitzero"`
	}
)

// NewWriter starts a file. Each column's profile must have seen all the values that it will be given.
func NewWriter(out io.Writer, names []string, profiles []scalar.Profile) (*Writer, error) {
	w, schema := &Writer{}, recordSchema{Type: "record", Name: "Row"}
	for i, name := range fieldNames(names) {
		if !utf8.ValidString(names[i]) {
			return nil, model.ErrInvalid.Errorf("column name %s is not UTF-8 text, which Avro needs; use JSON Lines", model.Quote(names[i]))
		}
		profile := &profiles[i]
		field, encode := fieldFor(profile)
		if field.Name = name; name != names[i] {
			field.Column = &names[i]
		}
		if profile.Column != profile.Type() {
			field.SQLType = profile.Column
		}
		schema.Fields, w.encode = append(schema.Fields, field), append(w.encode, encode)
	}
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	// The encoder would read a bare *os.File, to append to it.
	w.file, err = ocf.NewEncoder(string(text), struct{ io.Writer }{out}, ocf.WithEncoderSchemaCache(new(avro.SchemaCache)),
		ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return text, nil }),
		ocf.WithCompressionLevel(flate.BestSpeed), ocf.WithBlockLength(0), ocf.WithBlockSize(blockBytes))
	return w, err
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// fieldNames returns distinct names that Avro allows. A name that it allows already stays as it is.
func fieldNames(columns []string) []string {
	taken := map[string]bool{}
	for _, column := range columns {
		taken[column] = true
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		stem := notInName.ReplaceAllString(column, "_")
		if stem == "" || (stem[0] >= '0' && stem[0] <= '9') {
			stem = "_" + stem
		}
		names[i] = stem
		for n := 2; stem != column && taken[names[i]]; n++ {
			names[i] = fmt.Sprint(stem, "_", n)
		}
		taken[names[i]] = true
	}
	return names
}

func fieldFor(p *scalar.Profile) (field fieldSchema, encode encoder) {
	field.Type[0] = "null"
	switch schema := &field.Type[1]; p.Type() {
	case datatype.Integer:
		*schema, encode = "long", func(out *avro.Writer, text string) { out.WriteLong(scalar.Integer(text)) }
	case datatype.Decimal:
		*schema = logicalSchema{"bytes", "decimal", p.Precision(), p.Scale}
		encode = func(out *avro.Writer, text string) { out.WriteBytes(scalar.Unscaled(text)) }
	case datatype.Float:
		*schema, encode = "double", func(out *avro.Writer, text string) { out.WriteDouble(scalar.Float(text)) }
	case datatype.Boolean:
		*schema, encode = "boolean", func(out *avro.Writer, text string) { out.WriteBool(text == "true") }
	case datatype.Date:
		*schema = logicalSchema{Type: "int", LogicalType: "date"}
		encode = func(out *avro.Writer, text string) { out.WriteInt(scalar.Days(text)) }
	case datatype.Timestamp:
		logical := "timestamp-micros"
		if p.Tick() == time.Nanosecond {
			logical = "timestamp-nanos"
		}
		if p.Local {
			logical = "local-" + logical
		}
		*schema = logicalSchema{Type: "long", LogicalType: logical}
		encode = func(out *avro.Writer, text string) { out.WriteLong(p.Ticks(text)) }
	case datatype.Text:
		*schema, encode = "string", (*avro.Writer).WriteString
	default:
		*schema, encode = "bytes", (*avro.Writer).WriteString
	}
	return field, encode
}

// Close writes the last block.
func (w *Writer) Close() error { return w.file.Close() }

// Group is a run of encoded records. Several may be filled at once, and are then committed one at a time.
type Group struct {
	writer  *Writer
	encoded *avro.Writer
	ends    []int
}

// NewGroup starts a group.
func (w *Writer) NewGroup() *Group {
	return &Group{writer: w, encoded: avro.NewWriter(nil, blockBytes)}
}

// Add appends a row.
func (g *Group) Add(row []model.Value) error {
	for i, value := range row {
		if value.Kind == model.KindNull {
			g.encoded.WriteLong(0)
		} else {
			g.encoded.WriteLong(1)
			g.writer.encode[i](g.encoded, value.Text)
		}
	}
	g.ends = append(g.ends, g.encoded.Buffered())
	return nil
}

// Commit appends the group to the file.
func (g *Group) Commit() error {
	start := 0
	for _, end := range g.ends {
		if _, err := g.writer.file.Write(g.encoded.Buffer()[start:end]); err != nil {
			return err
		}
		start = end
	}
	return nil
}
