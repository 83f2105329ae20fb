// Package sstable reads and writes Tartan's immutable sorted files. A file holds one family's cells and tombstones for
// a span of keys. docs/formats/sstable.md describes the bytes.
package sstable

import (
	"cmp"
	"io"
	"math"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Options shape a file. A zero size means the default.
type Options struct {
	Family     model.Family // its layout, compression and indexes
	FileBytes  int64        // at which Writer.Full says so
	BlockBytes int          // of a row block, before compression
	GroupRows  int          // in a group of column chunks
	Format1    bool         // write version 1 of the format, because some node of the cluster reads no other
	Yield      func()       // called between the steps of encoding a group, which takes tens of milliseconds
}

// DefaultFileBytes is the default of Options.FileBytes.
const DefaultFileBytes = 64 << 20

const (
	// Go gives a block of about this size a page of its own, which any use can have once the block is evicted. Smaller blocks
	// share pages, and a cache that shrinks then frees little.
	defaultBlockBytes = 8 << 10
	// highBlockBytes lets similar large values share a block, which still unpacks in a few milliseconds.
	highBlockBytes = 3 << 20
)

// Info describes a finished file.
type Info struct {
	Bytes      int64      `json:"bytes"`
	Checksum   uint32     `json:"checksum"` // CRC-32C of the whole file
	Bounds     layer.Span `json:"bounds"`   // holds every cell and tombstone
	Rows       int64      `json:"rows"`
	Cells      int64      `json:"cells"`
	Tombstones int64      `json:"tombstones,omitempty"`
	RawBytes   int64      `json:"raw_bytes"` // of keys, qualifiers, timestamps and values
	Oldest     int64      `json:"oldest"`    // timestamp of a cell
	Newest     int64      `json:"newest"`
}

// Writer builds one file. Cells come in order and so do tombstones, but the two may interleave in any way.
type Writer struct {
	frames     frameWriter
	rows       rowsWriter
	groups     *groupsWriter // nil in the row layout
	tombstones rowsWriter
	qualifiers layer.QualifierSet
	rowHashes  []uint64
	fileBytes  int64
	version    uint32
	yield      func()

	info        Info
	first, last layer.Key // of the cells
}

// NewWriter starts a file. The caller syncs and closes it after Finish.
func NewWriter(file io.Writer, options Options) *Writer {
	if options.Yield == nil {
		options.Yield = func() {}
	}
	w := &Writer{frames: frameWriter{file: file}, info: Info{Oldest: math.MaxInt64}, version: FormatVersion, yield: options.Yield}
	if options.Format1 {
		w.version = 1
	}
	w.fileBytes = cmp.Or(options.FileBytes, DefaultFileBytes)
	blockBytes := cmp.Or(options.BlockBytes, defaultBlockBytes)
	w.rows = rowsWriter{frames: &w.frames, blockBytes: blockBytes, compression: options.Family.Compression}
	w.tombstones = rowsWriter{frames: &w.frames, blockBytes: blockBytes, compression: model.CompressionFast}
	if options.Family.Compression == model.CompressionHigh {
		w.rows.blockBytes = cmp.Or(options.BlockBytes, highBlockBytes)
	}
	if layout := options.Family.Layout; layout == model.LayoutColumn || layout == model.LayoutBoth {
		w.groups = newGroupsWriter(&w.rows, options)
	}
	return w
}

// Add appends some cells of a row, at least one. More of the row may follow. It keeps the strings but not the slice.
func (w *Writer) Add(row string, cells []model.Cell) error {
	info := &w.info
	if info.Cells == 0 {
		w.first = layer.Key{Row: row, Qualifier: cells[0].Qualifier, Timestamp: cells[0].Timestamp}.Clone()
	}
	if info.Cells == 0 || row != w.last.Row {
		w.rowHashes = append(w.rowHashes, layer.HashRow(row))
		info.Rows++
		info.RawBytes += int64(len(row))
	}
	for i := range cells {
		w.qualifiers.Add(cells[i].Qualifier)
		info.RawBytes += int64(cells[i].Size())
		info.Oldest, info.Newest = min(info.Oldest, cells[i].Timestamp), max(info.Newest, cells[i].Timestamp)
	}
	info.Cells += int64(len(cells))
	last := &cells[len(cells)-1]
	w.last = layer.Key{Row: row, Qualifier: last.Qualifier, Timestamp: last.Timestamp}

	if w.groups != nil {
		w.groups.add(row, cells)
	} else {
		w.rows.add(row, cells)
	}
	return w.frames.err
}

// AddTombstone appends a span that is not empty and starts at or after the end of the one before.
func (w *Writer) AddTombstone(span layer.Span) error {
	w.info.Tombstones++
	w.info.Bounds = w.info.Bounds.Hull(span)
	w.tombstones.add(span.End.Row, []model.Cell{tombstoneCell(span)})
	return w.frames.err
}

// Full reports whether the file should end before the next cell or tombstone, which is in this row. A file ends between
// rows, and between groups, unless that would make it twice its size.
func (w *Writer) Full(row string) bool {
	size := w.frames.offset + 8*int64(len(w.rowHashes)) // the hashes count, which bounds their memory
	if w.groups == nil {
		return size >= w.fileBytes && (row != w.last.Row || size >= 2*w.fileBytes)
	}
	pending := w.groups.pendingBytes()
	if row == w.last.Row {
		return size >= 2*w.fileBytes
	}
	return size+pending >= w.fileBytes && (size+pending >= 2*w.fileBytes || w.groups.endsBefore(row))
}

// Bytes returns how much has been written so far.
func (w *Writer) Bytes() int64 { return w.frames.offset }

// Finish writes the rest of the file.
func (w *Writer) Finish() (Info, error) {
	sections := footer{}
	if w.groups != nil {
		w.groups.finish(sections)
	}
	finishQualifiers(sections, &w.qualifiers)
	w.rows.finish(sections, sectionRows)
	w.tombstones.finish(sections, sectionTombstones)
	info := w.info
	if info.Cells > 0 {
		sections[sectionBloom] = writeBloom(&w.frames, w.rowHashes)
		info.Bounds = info.Bounds.Hull(layer.Span{Start: w.first, End: w.last.Next()})
	}
	sections.finish(&w.frames, w.version)
	info.Bytes, info.Checksum = w.frames.offset, w.frames.checksum
	info.Bounds = layer.Span{Start: info.Bounds.Start.Clone(), End: info.Bounds.End.Clone()}
	return info, w.frames.err
}
