// Package transfer moves files into and out of a model.Store: CSV, TSV, JSON Lines and Parquet.
//
// Its errors are written for users of the command line, and name the flag that settles a doubt.
package transfer

import (
	"path/filepath"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	Parquet   Format = "parquet"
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
	}
	return "", model.ErrInvalid.Errorf("file format %s is not csv, tsv, jsonl or parquet", model.Quote(name))
}

// FormatOf returns what a file's name says about it. The format is empty if the name does not tell.
func FormatOf(path string) (format Format, gzipped bool) {
	path, gzipped = strings.CutSuffix(strings.ToLower(path), ".gz")
	format, _ = ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	return format, gzipped
}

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
