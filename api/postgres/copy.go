package postgres

import (
	"bytes"
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/query/syntax"
)

const (
	binaryCopyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryCopyTrailer = "\xff\xff"
)

// copyOut runs COPY ... TO STDOUT.
func (s *session) copyOut(ctx context.Context, p *portal) error {
	w, err := newCopyWriter(p.Options)
	if err != nil {
		return err
	}
	rows := int64(0)
	err = s.query(ctx, p, false, func(batch model.QueryBatch) error {
		if w.columns == nil {
			w.valueEncoder, w.columns = valueEncoder{s.types}, newColumns(batch)
			w.begin(s.conn)
		}
		rows += int64(len(batch.Rows))
		return s.sendEach(batch.Rows, 'd', w.appendLine)
	})
	if err != nil {
		return err
	}
	if w.formats.binary(0) {
		s.conn.send(&pgproto3.CopyData{Data: append(w.pending, binaryCopyTrailer...)})
	}
	s.conn.send(&pgproto3.CopyDone{})
	s.complete(p.Tag, rows)
	return nil
}

// copyWriter writes rows in one of COPY's formats: text, csv or binary.
type copyWriter struct {
	rowEncoder
	csv, header, quoteAll bool
	delimiter, null       string
	quote                 string
	special               string // the bytes that make a field need quotes or escapes
	escaper               *strings.Replacer

	pending []byte // the binary header, which goes with the first row
	field   []byte
}

func newCopyWriter(given []syntax.Option) (*copyWriter, error) {
	options := map[string]string{"format": "text", "header": "false", "delimiter": "\t", "null": `\N`, "quote": `"`, "escape": "", "force_quote": "", "encoding": "utf8"}
	for _, o := range given {
		if o.Name == "format" && strings.EqualFold(o.Value, "csv") {
			options["delimiter"], options["null"] = ",", ""
		}
	}
	for _, o := range given {
		if _, known := options[o.Name]; !known {
			return nil, refuse(syntax.FeatureNotSupported, "COPY has no option %s; it has FORMAT, HEADER, DELIMITER, NULL, QUOTE, ESCAPE and FORCE_QUOTE *", model.Quote(o.Name))
		}
		options[o.Name] = o.Value
	}
	format, escape := strings.ToLower(options["format"]), options["escape"]
	w := &copyWriter{csv: format == "csv", delimiter: options["delimiter"], null: options["null"], quote: options["quote"], quoteAll: options["force_quote"] == "*"}
	if escape == "" {
		escape = w.quote
	}
	header, ok := parseSwitch(options["header"])
	switch w.header = header; {
	case !ok || (format != "text" && format != "binary" && !w.csv):
		return nil, refuse(invalidParameter, "COPY's FORMAT is text, csv or binary, and its HEADER true or false")
	case len(w.delimiter) != 1 || len(w.quote) != 1 || len(escape) != 1 || strings.ContainsAny(w.delimiter+w.null, "\r\n") || strings.Contains(w.null, w.delimiter) ||
		(w.csv && w.delimiter == w.quote) || (!w.csv && strings.Contains(`\.abcdefghijklmnopqrstuvwxyz0123456789`, w.delimiter)):
		return nil, refuse(invalidParameter, "COPY's DELIMITER, QUOTE and ESCAPE are one byte each, and must not be mistaken for each other, for NULL or for a line's end")
	case !strings.EqualFold(strings.ReplaceAll(options["encoding"], "-", ""), "utf8") || (options["force_quote"] != "" && !w.quoteAll):
		return nil, refuse(syntax.FeatureNotSupported, "COPY's ENCODING can only be UTF8, and its FORCE_QUOTE only *")
	case format == "binary":
		w.formats, w.pending = formats{pgtype.BinaryFormatCode}, []byte(binaryCopyHeader)
	case w.csv:
		w.special, w.escaper = w.delimiter+w.quote+"\r\n", strings.NewReplacer(w.quote, escape+w.quote, escape, escape+escape)
	default:
		w.special = w.delimiter + "\\\b\f\n\r\t\v"
		w.escaper = strings.NewReplacer(`\`, `\\`, "\b", `\b`, "\f", `\f`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`, w.delimiter, `\`+w.delimiter)
	}
	return w, nil
}

func parseSwitch(text string) (on, ok bool) {
	if strings.EqualFold(text, "on") || strings.EqualFold(text, "off") {
		return len(text) == len("on"), true
	}
	return datatype.ParseBoolean(text)
}

func (w *copyWriter) begin(c *conn) {
	response := &pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, len(w.columns.names))}
	if w.formats.binary(0) {
		response.OverallFormat = pgtype.BinaryFormatCode
		for i := range response.ColumnFormatCodes {
			response.ColumnFormatCodes[i] = pgtype.BinaryFormatCode
		}
	}
	if c.send(response); !w.header || w.formats.binary(0) {
		return
	}
	var line []byte
	for _, name := range w.columns.names {
		line = append(w.appendField(line, []byte(printable(name)), false), w.delimiter...)
	}
	c.send(&pgproto3.CopyData{Data: append(line[:len(line)-1], '\n')})
}

func (w *copyWriter) appendLine(dst []byte, row []model.Value) (_ []byte, err error) {
	if w.formats.binary(0) {
		dst, w.pending = append(dst, w.pending...), nil
		return w.appendRow(dst, row)
	}
	for i, v := range row {
		if v.Kind == model.KindNull {
			dst = append(dst, w.null...)
		} else if w.field, err = w.append(w.field[:0], w.columns.kinds[i], false, v.Text); err != nil {
			return nil, err
		} else {
			dst = w.appendField(dst, w.field, w.quoteAll)
		}
		dst = append(dst, w.delimiter...)
	}
	return append(dst[:len(dst)-1], '\n'), nil
}

func (w *copyWriter) appendField(dst, field []byte, quoted bool) []byte {
	special := bytes.ContainsAny(field, w.special)
	switch {
	case w.csv && (quoted || special || string(field) == w.null || string(field) == `\.`):
		return append(append(append(dst, w.quote...), w.escaper.Replace(string(field))...), w.quote...)
	case special:
		return append(dst, w.escaper.Replace(string(field))...)
	}
	return append(dst, field...)
}
