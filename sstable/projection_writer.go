package sstable

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/datatype"
)

// projectionWriter keeps a file's projected columns, still encoded, and sorts them when the file ends.
type projectionWriter struct {
	qualifiers []string // those of the order first
	ordering   int      // how many of them make the order
	pageRows   int

	groups  [][]*column.Vector // by group number: a vector for each qualifier
	entries []projected
	memory  int64
}

type projected struct {
	rank   uint64 // of the first column
	origin origin
}

func newProjectionWriter(projection model.Projection, groupRows int) *projectionWriter {
	w := &projectionWriter{pageRows: (groupRows + 7) / 8}
	for i, qualifier := range slices.Concat(projection.OrderBy, projection.Columns) {
		if !slices.Contains(w.qualifiers, qualifier) {
			w.qualifiers = append(w.qualifiers, qualifier)
		}
		if i < len(projection.OrderBy) {
			w.ordering = len(w.qualifiers)
		}
	}
	return w
}

// addGroup takes in the rows that have the first column. No look-up by that column can want the others.
func (w *projectionWriter) addGroup(number int, vectors map[string]*column.Vector) {
	lead := vectors[w.qualifiers[0]]
	if lead == nil {
		return
	}
	w.groups = append(w.groups, make([][]*column.Vector, number+1-len(w.groups))...)
	for _, qualifier := range w.qualifiers {
		v := vectors[qualifier]
		if v == nil {
			v = column.Absent(lead.Rows)
		}
		w.groups[number] = append(w.groups[number], v)
		w.memory += int64(v.Size())
	}
	for row := range lead.Rows {
		if lead.Has(row) {
			rank, _ := sortKey(lead, row)
			w.entries = append(w.entries, projected{rank, origin(number*column.MaxRows + row)})
		}
	}
	w.memory += 16 * int64(lead.Count)
}

// sortKey orders absent values first, then numbers, dates and times by size, then text by its bytes. The order only has
// to bring like values together, since pages are skipped by their statistics.
func sortKey(v *column.Vector, row int) (rank uint64, text string) {
	if !v.Has(row) {
		return 0, ""
	}
	if text, stored := v.Stored(row); stored {
		var start [8]byte
		copy(start[:], text)
		return 1<<63 | binary.BigEndian.Uint64(start[:])>>1, text
	}
	number := float64(v.Slot(row)) / math.Pow10(v.Scale)
	if scale, offset, ok := v.Instants(); ok {
		number = float64(v.Slot(row)-offset) / math.Pow10(scale)
	} else if v.Type == column.Float {
		number = datatype.KeyFloat(v.Slot(row))
	}
	bits := math.Float64bits(number)
	return (bits ^ (uint64(int64(bits)>>63) | 1<<63)) >> 1, ""
}

func (w *projectionWriter) compare(a, b projected) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	for i := range w.ordering {
		if i == 0 && a.rank < 1<<63 {
			continue
		}
		rankA, textA := sortKey(w.groups[a.origin.group()][i], a.origin.row())
		rankB, textB := sortKey(w.groups[b.origin.group()][i], b.origin.row())
		if order := cmp.Or(cmp.Compare(rankA, rankB), strings.Compare(textA, textB)); order != 0 {
			return order
		}
	}
	return cmp.Compare(a.origin, b.origin)
}

// finish writes the pages and their directory, and appends the projection to its section's root.
func (w *projectionWriter) finish(chunks *chunkWriter, root []byte) []byte {
	slices.SortFunc(w.entries, w.compare)
	var directory []byte
	for rest := w.entries; len(rest) > 0; {
		page := rest[:w.pageLength(rest)]
		directory, rest = w.writePage(chunks, page, directory), rest[len(page):]
	}
	root = binary.AppendUvarint(root, uint64(len(w.qualifiers)))
	for _, qualifier := range w.qualifiers {
		root = codec.AppendText(root, qualifier)
	}
	return chunks.frames.writeChunk(directory, chunks.compression).append(root)
}

// pageLength returns how many of the entries fill a page. The sort may have brought long values together.
func (w *projectionWriter) pageLength(entries []projected) int {
	size := 0
	for i, entry := range entries {
		if i == w.pageRows || size > maxGroupBytes {
			return i
		}
		for _, v := range w.groups[entry.origin.group()] {
			if v.Type == column.Text || v.Misfits != nil {
				value, _ := v.Stored(entry.origin.row())
				size += len(value)
			}
		}
	}
	return len(entries)
}

func (w *projectionWriter) writePage(chunks *chunkWriter, page []projected, directory []byte) []byte {
	var stored Chunks
	for i, qualifier := range w.qualifiers {
		for row, entry := range page {
			if v := w.groups[entry.origin.group()][i]; v.Has(entry.origin.row()) {
				chunks.builder.Add(row, v.Value(entry.origin.row()))
			}
		}
		stored = append(stored, chunks.writeVector(qualifier, chunks.builder.Build(len(page))))
	}
	slices.SortFunc(stored, func(a, b *Chunk) int { return strings.Compare(a.Qualifier, b.Qualifier) })
	origins := make([]int64, len(page))
	for row, entry := range page {
		origins[row] = int64(entry.origin)
	}
	return stored.appendTo(chunks.writeInts(origins).append(binary.AppendUvarint(directory, uint64(len(page)))))
}
