package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/avrofile"
	"github.com/tartandb/tartan/transfer/internal/delimited"
	"github.com/tartandb/tartan/transfer/internal/jsonlines"
	"github.com/tartandb/tartan/transfer/internal/packing"
	"github.com/tartandb/tartan/transfer/internal/parquetfile"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// sniffBytes is how much of a file's start is used to tell its format.
const sniffBytes = 1024

// input is one file of an import, of any format.
type input struct {
	File
	number  int  // among the import's files
	several bool // there are others, so messages must name it

	format     Format
	columns    record.Columns
	partitions []partition
	notes      []string // for the user, once the records have been read
	ownRows    bool     // it holds rows in Tartan's own shape

	file    io.Reader
	counter atomic.Int64
	opened  []io.Closer
}

// Read counts the bytes that are taken from the file.
func (in *input) Read(p []byte) (int, error) {
	n, err := in.file.Read(p)
	in.counter.Add(int64(n))
	return n, err
}

// ReadAt is Read for a regular file.
func (in *input) ReadAt(p []byte, offset int64) (int, error) {
	n, err := in.file.(io.ReaderAt).ReadAt(p, offset)
	in.counter.Add(int64(n))
	return n, err
}

// close releases the file. Batches that it has submitted do not need it.
func (in *input) close() {
	for _, opened := range in.opened {
		opened.Close()
	}
	in.opened = nil
}

func (in *input) newTemp() (*spool.Temp, error) {
	temp, err := spool.NewTemp()
	if err == nil {
		in.opened = append(in.opened, temp)
	}
	return temp, err
}

// unit is what a record's Line counts.
func (in *input) unit() string {
	if in.format.Binary() {
		return "row"
	}
	return "line"
}

// blame adds the file's name to an error, if that is needed.
func (in *input) blame(err error) error {
	if err == nil || !in.several {
		return err
	}
	return fmt.Errorf("%s: %w", cmp.Or(in.Name, "standard input"), err)
}

// open returns the records, or nil for an empty file among several, as Spark writes for a part with no rows.
func (in *input) open(options *ImportOptions) (record.Source, error) {
	file, err := in.Open()
	if err != nil {
		return nil, err
	}
	in.file, in.opened, in.partitions = file, append(in.opened, file), partitionsOf(in.Name)
	stream, packed, err := unpack(bufio.NewReaderSize(in, 64<<10))
	if err != nil {
		return nil, err
	}
	start, err := stream.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, model.ErrInvalid.Errorf("cannot read the file: %w", err)
	}
	in.format = cmp.Or(options.Format, FormatOf(in.Name))
	switch {
	case len(start) == 0 && in.several:
		return nil, nil
	case bytes.HasPrefix(start, []byte(parquetfile.Magic)) && (in.format == "" || !utf8.Valid(start) || slices.Contains(start, 0)):
		return in.openParquet(stream, packed, options)
	case bytes.HasPrefix(start, []byte(avrofile.Magic)):
		in.format = Avro
		return avrofile.Open(stream, &in.columns)
	}
	if err := checkForeign(start); err != nil {
		return nil, err
	}
	if in.format.Binary() {
		return nil, model.ErrInvalid.Errorf("the file does not start as %s does; if it has another format, name that with --input-format", in.format)
	}
	return in.openText(stream, start, options)
}

// unpack takes off the compression of a file that has any.
func unpack(stream *bufio.Reader) (_ *bufio.Reader, packed bool, err error) {
	const magicBytes, maxLayers = 10, 2 // a download is sometimes gzipped once more
	for range maxLayers {
		start, err := stream.Peek(magicBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, false, model.ErrInvalid.Errorf("cannot read the file: %w", err)
		}
		i := slices.IndexFunc(packing.All, func(codec *packing.Codec) bool { return codec.Magic.Match(start) })
		if i < 0 {
			break
		}
		unpacked, err := packing.All[i].NewReader(stream)
		if err != nil {
			return nil, false, model.ErrInvalid.Errorf("the %s file is damaged: %w", packing.All[i].Name, err)
		}
		stream, packed = bufio.NewReaderSize(unpacked, 64<<10), true
	}
	return stream, packed, nil
}

// openParquet copies a stream to a temporary file first, since Parquet is read from its end.
func (in *input) openParquet(stream io.Reader, packed bool, options *ImportOptions) (record.Source, error) {
	in.format = Parquet
	size := in.Size
	if _, isFile := in.file.(*os.File); packed || size == 0 || !isFile {
		temp, err := in.newTemp()
		if err != nil {
			return nil, err
		}
		if size, err = io.Copy(temp, stream); err != nil {
			return nil, err
		}
		in.file = temp
	}
	in.counter.Store(0)
	// A column key stores records as JSON, and only fields say which values are strings.
	return parquetfile.Open(in, size, &in.columns, in.newTemp, len(options.ColumnKey) == 0)
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*[\[\]{"])`)
	// headerlessName matches the names that Spark, Hadoop, Hive and TPC-H's generator give to their text files.
	headerlessName = regexp.MustCompile(`^part-\d{5}-.*c\d{3}|^part-[mr]-\d{5}|^\d{6}_\d|\.tbl(\.|$)`)
)

func (in *input) openText(stream io.Reader, start []byte, options *ImportOptions) (records record.Source, err error) {
	marked := bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
	// Text in UTF-16 has NUL bytes too, but no two characters' worth in a row.
	if !marked && (bytes.Contains(start, []byte("\x00\x00\x00")) && strings.ContainsRune(string(start), utf8.RuneError)) {
		return nil, model.ErrInvalid.Errorf("the file is binary, in no format that is known here; convert it to CSV, JSON Lines, Parquet or Avro")
	}
	text, err := record.NewChunker(stream, options.Encoding)
	if err != nil {
		return nil, err
	}
	if in.format == JSONLines || (in.format == "" && jsonStart.MatchString(text.Head().Text)) {
		in.format = JSONLines
		shape := options.JSON
		shape.Flat, shape.Wanted = options.placesColumns(), options.Key
		records, in.ownRows, err = jsonlines.Open(text, shape, &in.columns)
		return records, err
	}
	dialect := options.Dialect
	dialect.UsualDelimiter, dialect.Nulls = in.format.delimiter(), options.Nulls
	dialect.OftenHeaderless = headerlessName.MatchString(filepath.Base(in.Name))
	dialect.Wanted = slices.DeleteFunc(options.keyColumns(), func(name string) bool {
		return slices.ContainsFunc(in.partitions, func(p partition) bool { return strings.EqualFold(p.column, name) })
	})
	return delimited.Open(text, dialect, &in.columns, func(note string) { in.notes = append(in.notes, note) })
}
