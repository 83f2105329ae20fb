package parquetfile

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/transfer/internal/record"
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

// Open reads the schema into columns, which must be empty, and returns the rows.
func Open(file io.ReaderAt, size int64, columns *record.Columns) (_ record.Source, err error) {
	defer refuseDamage(&err)
	if err := checkLengths(file, size); err != nil {
		return nil, damaged(err)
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
	for i, field := range r.root.children {
		number, err := columns.Number(field.name)
		if err != nil {
			return nil, err
		}
		if number != i {
			return nil, model.ErrInvalid.Errorf("columns %d and %d are both named %s", number+1, i+1, model.Quote(field.name))
		}
	}
	return r.batches, nil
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
		parquet.Row(b.values[start:end]).Range(func(leaf int, column []parquet.Value) bool {
			values[leaf] = column
			return true
		})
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
