package parquetfile

import (
	"bytes"
	"io"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/scalar"
)

const (
	writeRows = 256
	// maxBoundBytes is the longest value that may go into statistics, as in Arrow's writer. They hold the least and the
	// greatest value whole, and readers refuse a page header or a footer that is very large.
	maxBoundBytes = 4 << 10
)

// Writer writes a file of optional columns.
type Writer struct {
	file      *parquet.GenericWriter[any]
	out       *redirect
	convert   []converter
	unbounded bool // some column has no least and greatest value in the file
}

// redirect is a writer whose target can change.
type redirect struct{ io.Writer }

// converter returns the typed form of a value that is not null.
type converter func(text string) parquet.Value

// orderedGroup keeps its fields in the given order, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// NewWriter starts a file. Each column's profile must have seen all the values that it will be given.
func NewWriter(out io.Writer, names []string, profiles []scalar.Profile) (*Writer, error) {
	w, root := &Writer{out: &redirect{out}}, orderedGroup{Group: parquet.Group{}}
	options := []parquet.WriterOption{parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest})}
	for i, name := range names {
		if !utf8.ValidString(name) {
			return nil, model.ErrInvalid.Errorf("column name %s is not UTF-8 text, which Parquet needs; use JSON Lines", model.Quote(name))
		}
		profile := &profiles[i]
		node, convert := columnFor(profile)
		if profile.Repeats() && profile.Type() != datatype.Boolean {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		} else if profile.Type() != datatype.Boolean {
			node = parquet.Encoded(node, &parquet.Plain)
		}
		// Readers disagree on where NaN sorts, so some would skip pages that they need.
		if profile.Longest > maxBoundBytes || (profile.HasNaN && profile.Type() == datatype.Float) {
			w.unbounded = true
			options = append(options, parquet.SkipPageStatistics(name), parquet.SkipPageBounds(name))
		}
		if profile.Column != "" && profile.Column != profile.Type() {
			options = append(options, parquet.KeyValueMetadata(typeKey(name), string(profile.Column)))
		}
		root.Group[name], w.convert = parquet.Optional(node), append(w.convert, convert)
		root.fields = append(root.fields, parquet.Group{name: root.Group[name]}.Fields()...)
	}
	w.file = parquet.NewGenericWriter[any](w.out, append(options, parquet.NewSchema("tartan", root))...)
	return w, nil
}

func typeKey(column string) string { return scalar.TypeProperty + "." + column }

func columnFor(p *scalar.Profile) (parquet.Node, converter) {
	integer := func(text string) parquet.Value { return parquet.Int64Value(scalar.Integer(text)) }
	verbatim := func(text string) parquet.Value { return parquet.ByteArrayValue(codec.Bytes(text)) }
	switch p.Type() {
	case datatype.Integer:
		return parquet.Int(64), integer
	case datatype.Decimal:
		if p.Precision() == scalar.NarrowDigits {
			return parquet.Decimal(p.Scale, p.Precision(), parquet.Int64Type), integer
		}
		return parquet.Decimal(p.Scale, p.Precision(), parquet.FixedLenByteArrayType(scalar.WideBytes)),
			func(text string) parquet.Value { return parquet.FixedLenByteArrayValue(scalar.Unscaled(text)) }
	case datatype.Float:
		return parquet.Leaf(parquet.DoubleType), func(text string) parquet.Value { return parquet.DoubleValue(scalar.Float(text)) }
	case datatype.Boolean:
		return parquet.Leaf(parquet.BooleanType), func(text string) parquet.Value { return parquet.BooleanValue(text == "true") }
	case datatype.Date:
		return parquet.Date(), func(text string) parquet.Value { return parquet.Int32Value(scalar.Days(text)) }
	case datatype.Timestamp:
		unit := parquet.Microsecond
		if p.Tick() == time.Nanosecond {
			unit = parquet.Nanosecond
		}
		return parquet.TimestampAdjusted(unit, !p.Local), func(text string) parquet.Value { return parquet.Int64Value(p.Ticks(text)) }
	case datatype.Text:
		return parquet.String(), verbatim
	default:
		return parquet.Leaf(parquet.ByteArrayType), verbatim
	}
}

// Close writes the footer. For a column without bounds parquet-go still writes a page index, in which both bounds are
// empty. A reader that trusted it would skip every page, so the footer is changed to leave it out. It leaves out those
// of the other columns too, because parquet-go's reader takes only all or none.
func (w *Writer) Close() error {
	if !w.unbounded {
		return w.file.Close()
	}
	var tail bytes.Buffer
	out := w.out.Writer
	w.out.Writer = &tail
	if err := w.file.Close(); err != nil {
		return err
	}
	f, err := readFooter(bytes.NewReader(tail.Bytes()), int64(tail.Len()))
	if err != nil {
		return err
	}
	for chunk := range f.chunks {
		chunk.ColumnIndexOffset, chunk.ColumnIndexLength = 0, 0
	}
	if _, err := out.Write(tail.Bytes()[:f.offset]); err != nil {
		return err
	}
	return f.write(out)
}

// Group is a row group. Several may be filled at once, and are then committed one at a time.
type Group struct {
	group   *parquet.ConcurrentRowGroupWriter
	convert []converter
	columns [][]parquet.Value
}

// NewGroup starts a row group.
func (w *Writer) NewGroup() *Group {
	return &Group{group: w.file.BeginRowGroup(), convert: w.convert, columns: make([][]parquet.Value, len(w.convert))}
}

// Add appends a row.
func (g *Group) Add(row []model.Value) error {
	for i, value := range row {
		converted := parquet.NullValue().Level(0, 0, i)
		if value.Kind != model.KindNull {
			converted = g.convert[i](value.Text).Level(0, 1, i)
		}
		g.columns[i] = append(g.columns[i], converted)
	}
	if len(g.columns[0]) < writeRows {
		return nil
	}
	return g.drain()
}

func (g *Group) drain() error {
	for i, column := range g.group.ColumnWriters() {
		if _, err := column.WriteRowValues(g.columns[i]); err != nil {
			return err
		}
		g.columns[i] = g.columns[i][:0]
	}
	return nil
}

// Finish encodes the rows that are still buffered.
func (g *Group) Finish() error {
	if err := g.drain(); err != nil {
		return err
	}
	return g.group.Flush()
}

// Commit appends a finished group to the file.
func (g *Group) Commit() error {
	_, err := g.group.Commit()
	return err
}
