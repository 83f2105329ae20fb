package transfer

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/delimited"
	"github.com/tartandb/tartan/transfer/internal/jsonlines"
	"github.com/tartandb/tartan/transfer/internal/parquetfile"
	"github.com/tartandb/tartan/transfer/internal/record"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// input is an open file of any format.
type input struct {
	records record.Source
	columns record.Columns
	format  Format
	notes   []string // for the user, once the records have been read
	ownRows bool     // it holds rows in Tartan's own shape

	file    io.Reader
	size    int64 // 0 unless file is a regular file
	counter atomic.Int64
	spooled *spool.Temp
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

func (in *input) close() {
	if in.spooled != nil {
		in.spooled.Close()
	}
}

// unit is what a record's Line counts.
func (in *input) unit() string {
	if in.format == Parquet {
		return "row"
	}
	return "line"
}

func (in *input) open(options *ImportOptions) error {
	if file, ok := in.file.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			in.size = info.Size()
		}
	}
	stream := bufio.NewReaderSize(in, 64<<10)
	gzipped := startsWith(stream, "\x1f\x8b")
	if gzipped {
		unpacked, err := gzip.NewReader(stream)
		if err != nil {
			return model.ErrInvalid.Errorf("the gzip file is damaged: %w", err)
		}
		stream = bufio.NewReader(unpacked)
	}
	in.format = options.Format
	switch {
	case startsWith(stream, "PK\x03\x04"):
		return model.ErrInvalid.Errorf("the file is a workbook or a zip archive; save the sheet as CSV, or unpack it")
	case in.format == Parquet || (in.format == "" && startsWith(stream, parquetfile.Magic)):
		return in.openParquet(stream, gzipped)
	}
	return in.openText(stream, options)
}

func startsWith(stream *bufio.Reader, magic string) bool {
	start, _ := stream.Peek(len(magic)) // a failure comes again at the next read
	return bytes.Equal(start, []byte(magic))
}

// openParquet copies a stream to a temporary file first, since Parquet is read from its end.
func (in *input) openParquet(stream io.Reader, gzipped bool) (err error) {
	in.format = Parquet
	if gzipped || in.size == 0 {
		if in.spooled, err = spool.NewTemp(); err != nil {
			return err
		}
		if in.size, err = io.Copy(in.spooled, stream); err != nil {
			return err
		}
		in.file = in.spooled
	}
	in.counter.Store(0)
	in.records, err = parquetfile.Open(in, in.size, &in.columns)
	return err
}

func (in *input) openText(stream io.Reader, options *ImportOptions) error {
	decoded, err := record.Decode(stream, options.Encoding)
	if err != nil {
		return err
	}
	text, err := record.NewChunker(decoded)
	if err != nil {
		return err
	}
	start := strings.Join(strings.Fields(text.Head().Text[:min(len(text.Head().Text), 1024)]), "")
	if in.format == "" && (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[{")) {
		in.format = JSONLines
	}
	if in.format == JSONLines {
		in.records, in.ownRows, err = jsonlines.Open(text, options.placesColumns(), &in.columns)
		return err
	}
	dialect := options.Dialect
	dialect.UsualDelimiter, dialect.Wanted = in.format.delimiter(), options.keyColumns()
	in.records, err = delimited.Open(text, dialect, &in.columns, func(note string) { in.notes = append(in.notes, note) })
	return err
}
