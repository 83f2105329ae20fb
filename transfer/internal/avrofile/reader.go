// Package avrofile reads and writes Avro's object container files, turning their typed values into text and back.
//
// It walks a file's blocks itself, because ocf.Decoder takes an empty block or a file that is cut within a block's lengths
// for the end, knows neither bzip2 nor xz, and uses one core.
package avrofile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/flate"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/transfer/internal/packing"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/scalar"
)

// Magic starts every file.
const Magic = "Obj\x01"

const (
	batchBytes = 256 << 10 // of blocks as they are stored
	// maxBlockRecords bounds a block whose records take no bytes.
	maxBlockRecords = record.MaxBytes
	// nameProperty holds the name of a column that Avro does not allow as the name of a field.
	nameProperty = "tartan.name"
)

var config = avro.Config{MaxByteSliceSize: model.MaxValueBytes}.Freeze()

// decompressors has an entry for each codec of the specification.
var decompressors = map[string]func([]byte) ([]byte, error){
	"":          new(ocf.NullCodec).Decode,
	"null":      new(ocf.NullCodec).Decode,
	"snappy":    new(ocf.SnappyCodec).Decode,
	"deflate":   streamed(func(r io.Reader) (io.Reader, error) { return flate.NewReader(r), nil }),
	"zstandard": streamed(packing.Zstd.NewReader),
	"bzip2":     streamed(packing.Bzip2.NewReader),
	"xz":        streamed(packing.XZ.NewReader),
}

func streamed(newReader func(io.Reader) (io.Reader, error)) func([]byte) ([]byte, error) {
	return func(packed []byte) ([]byte, error) {
		r, err := newReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		plain, err := io.ReadAll(io.LimitReader(r, record.MaxBytes+1))
		if len(plain) > record.MaxBytes {
			return nil, errors.New("a block is over the limit on a record")
		}
		return plain, err
	}
}

type reader struct {
	file       *bufio.Reader
	sync       [16]byte
	decompress func([]byte) ([]byte, error)
	fields     []printer
}

func damaged(cause error) error {
	return model.ErrInvalid.Errorf("the Avro file is damaged or cut short: %w", cause)
}

// Open reads the schema into columns, which must be empty, and returns the records. A file whose values are not records has
// the one column "value".
func Open(file *bufio.Reader, columns *record.Columns) (record.Source, error) {
	var header ocf.Header
	start := avro.NewReader(file, 1, avro.WithReaderConfig(config)) // a buffer of one byte reads nothing past the header
	if start.ReadVal(ocf.HeaderSchema, &header); start.Error != nil || string(header.Magic[:]) != Magic {
		return nil, model.ErrInvalid.Errorf("the file is damaged or is not Avro")
	}
	r := &reader{file: file, sync: header.Sync, decompress: decompressors[string(header.Meta["avro.codec"])]}
	if r.decompress == nil {
		return nil, model.ErrInvalid.Errorf("the Avro codec %s is not supported; write the file again with deflate",
			model.Quote(string(header.Meta["avro.codec"])))
	}
	schema, err := avro.ParseBytesWithCache(header.Meta["avro.schema"], "", new(avro.SchemaCache))
	if err != nil {
		return nil, model.ErrInvalid.Errorf("the file's Avro schema is not valid: %w", err)
	}
	return r.batches, r.define(schema, columns)
}

func (r *reader) define(schema avro.Schema, columns *record.Columns) error {
	printers := compiler{}
	root, isRecord := schema.(*avro.RecordSchema)
	if !isRecord {
		printField, sqlType := printers.compile(schema)
		r.fields = []printer{printField}
		return columns.Define("value", sqlType)
	}
	if len(root.Fields()) == 0 {
		return model.ErrInvalid.Errorf("the file has no columns")
	}
	for _, field := range root.Fields() {
		printField, sqlType := printers.compile(field.Type())
		if stated, _ := field.Prop(scalar.TypeProperty).(string); datatype.Type(stated).Valid() {
			sqlType = datatype.Type(stated)
		}
		name, renamed := field.Prop(nameProperty).(string)
		if !renamed {
			name = field.Name()
		}
		if err := columns.Define(name, sqlType); err != nil {
			return err
		}
		r.fields = append(r.fields, printField)
	}
	return nil
}

// block is a run of records as the file stores it.
type block struct {
	first, count int64
	data         []byte
}

func (r *reader) batches(submit func(record.Batch) error) error {
	for next, ended := int64(1), false; !ended; {
		var blocks []block
		for size := 0; size < batchBytes; {
			if _, err := r.file.Peek(1); errors.Is(err, io.EOF) {
				ended = true
				break
			} else if err != nil {
				return damaged(err)
			}
			b, err := r.readBlock()
			if err != nil {
				return damaged(err)
			}
			b.first = next
			blocks, next, size = append(blocks, b), next+b.count, size+len(b.data)+len(r.sync)
		}
		if err := submit(func(yield func(*record.Record) error) error { return r.parse(blocks, yield) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readBlock() (b block, err error) {
	if b.count, err = binary.ReadVarint(r.file); err != nil {
		return b, err
	}
	size, err := binary.ReadVarint(r.file)
	if err != nil {
		return b, err
	}
	if b.count < 0 || b.count > maxBlockRecords || size < 0 || size > record.MaxBytes {
		return b, errors.New("a block has a wrong length")
	}
	stored := make([]byte, size+int64(len(r.sync)))
	if _, err := io.ReadFull(r.file, stored); err != nil {
		return b, err
	}
	if b.data = stored[:size]; !bytes.Equal(stored[size:], r.sync[:]) {
		return b, errors.New("a block does not end in the file's marker")
	}
	return b, nil
}

func (r *reader) parse(blocks []block, yield func(*record.Record) error) error {
	var next record.Record
	var text []byte // only ever appended to, so that fields can point into it
	for _, b := range blocks {
		data, err := r.decompress(b.data)
		if err != nil {
			return damaged(err)
		}
		in := &decoder{Reader: avro.NewReader(nil, 0, avro.WithReaderConfig(config)).Reset(data)}
		for i := range b.count {
			next.Line, next.Fields, text = b.first+i, next.Fields[:0], text[len(text):]
			if cap(text) < 1<<10 {
				text = make([]byte, 0, 64<<10)
			}
			for column, printField := range r.fields {
				offset := len(text)
				longer, printed := printField(text, in)
				if text = longer; printed != null {
					next.Fields = append(next.Fields, record.Field{Column: column, Text: codec.String(text[offset:]), Literal: printed == literal})
				}
			}
			if errors.Is(in.Error, model.ErrTooLarge) {
				return model.ErrTooLarge.Errorf("row %d: %w", next.Line, in.Error)
			} else if in.Error != nil {
				return damaged(in.Error)
			}
			if err := yield(&next); err != nil {
				return err
			}
		}
		if in.Peek(); in.Error == nil {
			return damaged(errors.New("a block holds more records than it declares"))
		}
	}
	return nil
}
