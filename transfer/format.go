// Package transfer moves files into and out of a model.Store: CSV, TSV, JSON Lines, Parquet and Avro.
//
// Its errors are written for users of the command line, and name the flag that settles a doubt.
package transfer

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer/internal/packing"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
	Avro      Format = "avro"
)

// ParseFormat reads a format's name or usual extension.
func ParseFormat(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "csv":
		return CSV, nil
	case "tsv", "tab":
		return TSV, nil
	case "jsonl", "ndjson", "json":
		return JSONLines, nil
	case "parquet":
		return Parquet, nil
	case "avro":
		return Avro, nil
	}
	return "", model.ErrInvalid.Errorf("file format %s is not csv, tsv, jsonl, parquet or avro", model.Quote(name))
}

// FormatOf returns the format that a file's name gives, or "" if it does not tell.
func FormatOf(path string) Format {
	format, _ := ParseFormat(strings.TrimPrefix(extension(path), "."))
	return format
}

// extension returns the extension of a file's name in lower case, after taking off that of its compression.
func extension(path string) string {
	path = strings.ToLower(path)
	if codec := codecOf(path); codec != nil {
		path = strings.TrimSuffix(path, codec.Extension)
	}
	return filepath.Ext(path)
}

func codecOf(path string) *packing.Codec {
	for _, codec := range packing.All {
		if strings.EqualFold(filepath.Ext(path), codec.Extension) {
			return codec
		}
	}
	return nil
}

// Compressor starts a compressed stream. What it writes is whole only once it is closed.
type Compressor func(io.Writer) (io.WriteCloser, error)

// CompressorOf returns the compression that a file's name asks for, or else gzip if that is set, or else nil.
func CompressorOf(path string, gzip bool) (Compressor, error) {
	switch codec := codecOf(path); {
	case codec == nil && gzip:
		return packing.Gzip.NewWriter, nil
	case codec == nil:
		return nil, nil
	case gzip && codec != packing.Gzip:
		return nil, model.ErrInvalid.Errorf("--gzip contradicts the name %s", path)
	case codec.NewWriter == nil:
		return nil, model.ErrInvalid.Errorf("%s can be read but not written; end the name in .gz, .zst or .xz", codec.Name)
	default:
		return codec.NewWriter, nil
	}
}

// Binary reports whether the format has a schema and typed values, and is not text.
func (f Format) Binary() bool { return f == Parquet || f == Avro }

func (f Format) delimiter() byte {
	if f == TSV {
		return '\t'
	}
	return ','
}

// Phase is a stage of a transfer.
type Phase string

// The phases. An import reads, then writes. An export reads, and for a flat format then writes.
const (
	Reading Phase = "reading"
	Writing Phase = "writing"
)

// Progress is told how far a phase has come, never by two goroutines at once. An import reads bytes; everything else
// counts records. The total is 0 when it is not known.
type Progress func(phase Phase, done, total int64)

func (p Progress) report(phase Phase, done, total int64) {
	if p != nil {
		p(phase, done, total)
	}
}
