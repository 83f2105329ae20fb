package parquetfile

import (
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/record"
)

const writeRows = 256

// Writer writes a file of optional columns.
type Writer struct {
	file     *parquet.GenericWriter[any]
	profiles []Profile
}

// orderedGroup keeps its fields in the given order, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// NewWriter starts a file. Each column's profile must have seen all the values that it will be given.
func NewWriter(out io.Writer, names []string, profiles []Profile) (*Writer, error) {
	root := orderedGroup{Group: parquet.Group{}}
	profiles = slices.Clone(profiles)
	for i, name := range names {
		if strings.ToValidUTF8(name, "") != name {
			return nil, model.ErrInvalid.Errorf("column name %s is not UTF-8 text, which Parquet needs; use JSON Lines", model.Quote(name))
		}
		node := profiles[i].node()
		if name == record.KeyColumn { // keys are bytes whatever they look like, and never repeat
			profiles[i].excluded |= kindString - 1
			node = parquet.Encoded(profiles[i].node(), &parquet.Plain)
		} else if profiles[i].kind() != kindBoolean {
			node = parquet.Encoded(node, &parquet.RLEDictionary)
		}
		root.Group[name] = parquet.Optional(node)
		root.fields = append(root.fields, parquet.Group{name: root.Group[name]}.Fields()...)
	}
	file := parquet.NewGenericWriter[any](out, parquet.NewSchema("tartan", root), parquet.Compression(&parquet.Zstd))
	return &Writer{file: file, profiles: profiles}, nil
}

// Close writes the footer.
func (w *Writer) Close() error { return w.file.Close() }

// Group is a row group. Several may be filled at once, and are then committed one at a time.
type Group struct {
	group    *parquet.ConcurrentRowGroupWriter
	profiles []Profile
	columns  [][]parquet.Value
}

// NewGroup starts a row group.
func (w *Writer) NewGroup() *Group {
	return &Group{group: w.file.BeginRowGroup(), profiles: w.profiles, columns: make([][]parquet.Value, len(w.profiles))}
}

// Add appends a row.
func (g *Group) Add(row []model.Value) error {
	for i, value := range row {
		converted := parquet.NullValue().Level(0, 0, i)
		if value.Kind != model.KindNull {
			converted, _ = g.profiles[i].convert(g.profiles[i].kind(), value)
			converted = converted.Level(0, 1, i)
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
