package parquetfile

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// Magic starts and ends every Parquet file.
const Magic = "PAR1"

const (
	batchBytes = 2 << 20
	readRows   = 64
	valueBytes = 24 // the size of a parquet.Value
)

type reader struct {
	file *parquet.File
	root *node
}

// Open reads the schema into columns, which must be empty, and returns the rows. If the file must be copied first, it calls
// newTemp, whose result the caller closes once it has read the rows. With vectors, it gives those in place of fields if it can.
func Open(file io.ReaderAt, size int64, columns *record.Columns, newTemp func() (*spool.Temp, error), vectors bool) (_ record.Source, err error) {
	defer refuseDamage(&err)
	if file, size, err = readable(file, size, newTemp); err != nil {
		return nil, err
	}
	r := &reader{}
	r.file, err = parquet.OpenFile(file, size,
		parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
	if err != nil {
		return nil, damaged(err)
	}
	walk := schemaWalk{elements: r.file.Metadata().Schema}
	if r.root, err = walk.node(r.file.Root()); err != nil {
		return nil, err
	}
	if len(r.root.children) == 0 {
		return nil, model.ErrInvalid.Errorf("the file has no columns")
	}
	for _, field := range r.root.children {
		if stated, _ := r.file.Lookup(typeKey(field.name)); datatype.Type(stated).Valid() {
			field.sqlType = datatype.Type(stated)
		}
		if err := columns.Define(field.name, field.sqlType); err != nil {
			return nil, err
		}
	}
	if vectors && r.isFlat() {
		return r.blocks, nil
	}
	return r.batches, nil
}

// readable checks a file, and returns it in a form that parquet-go can read.
func readable(file io.ReaderAt, size int64, newTemp func() (*spool.Temp, error)) (io.ReaderAt, int64, error) {
	f, err := readFooter(file, size)
	if err != nil {
		return nil, 0, damaged(err)
	}
	if err := f.checkSupported(); err != nil {
		return nil, 0, err
	}
	if unpack, err := f.check(file); err != nil || !unpack {
		return file, size, err
	}
	unpacked, err := newTemp()
	if err != nil {
		return nil, 0, err
	}
	if err := f.unpack(file, unpacked); err != nil {
		return nil, 0, err
	}
	size, err = unpacked.Seek(0, io.SeekCurrent)
	return unpacked, size, err
}

func damaged(cause any) error {
	return model.ErrInvalid.Errorf("the file is damaged or is not Parquet: %v", cause)
}

// refuseDamage turns a panic into an error, since parquet-go trusts parts of a file that may be wrong.
func refuseDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}

func (r *reader) batches(submit func(record.Batch) error) (err error) {
	defer refuseDamage(&err)
	next := &batch{root: r.root, first: 1}
	for _, group := range r.file.RowGroups() {
		err := eachRow(group, func(row parquet.Row) error {
			if next.add(row); next.bytes() < batchBytes {
				return nil
			}
			full := next
			next = &batch{root: r.root, first: full.first + int64(len(full.ends)), values: make([]parquet.Value, 0, len(full.values))}
			return submit(full.parse)
		})
		if err != nil {
			return err
		}
	}
	return submit(next.parse)
}

func eachRow(group parquet.RowGroup, yield func(parquet.Row) error) error {
	rows := group.Rows()
	defer rows.Close()
	buffer := make([]parquet.Row, readRows)
	for left := group.NumRows(); left > 0; {
		n, err := rows.ReadRows(buffer[:min(left, readRows)])
		if left -= int64(n); n == 0 && (err == nil || errors.Is(err, io.EOF)) {
			return damaged("a row group has fewer rows than it declares")
		} else if err != nil && !errors.Is(err, io.EOF) {
			return damaged(err)
		}
		for _, row := range buffer[:n] {
			if err := yield(row); err != nil {
				return err
			}
		}
	}
	return nil
}

// batch is a copy of some rows, which outlives the pages that they came from.
type batch struct {
	root   *node
	first  int64 // the number of its first row
	values []parquet.Value
	ends   []int // of each row in values
	arrays []byte
}

func (b *batch) bytes() int { return len(b.values)*valueBytes + len(b.ends)*8 + len(b.arrays) }

func (b *batch) add(row parquet.Row) {
	for _, value := range row {
		if kind := value.Kind(); kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
			start := len(b.arrays)
			b.arrays = append(b.arrays, value.ByteArray()...)
			value = kind.Value(b.arrays[start:]).Level(value.RepetitionLevel(), value.DefinitionLevel(), value.Column())
		} else if kind == parquet.Int96 {
			value = value.Clone()
		}
		b.values = append(b.values, value)
	}
	b.ends = append(b.ends, len(b.values))
}

func (b *batch) parse(yield func(*record.Record) error) (err error) {
	defer refuseDamage(&err)
	var next record.Record
	var text []byte // only ever appended to, so that fields can point into it
	values, start := make(leaves, b.root.endLeaf), 0
	for i, end := range b.ends {
		present := 0
		parquet.Row(b.values[start:end]).Range(func(leaf int, column []parquet.Value) bool {
			values[leaf], present = column, present+min(1, len(column))
			return true
		})
		if present != len(values) {
			return damaged("a column has fewer values than its row group has rows")
		}
		next.Line, next.Fields, start = b.first+int64(i), next.Fields[:0], end
		for number, field := range b.root.children {
			if !field.repeated && values.absent(field) {
				continue
			}
			offset, literal := len(text), true
			if field.print != nil && !field.repeated {
				text, literal = field.print(text, values.take(field))
			} else {
				text = values.appendJSON(text, field)
			}
			next.Fields = append(next.Fields, record.Field{Column: number, Text: codec.String(text[offset:]), Literal: literal})
		}
		if err := yield(&next); err != nil {
			return err
		}
	}
	return nil
}
