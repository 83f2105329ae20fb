// Package memtable holds one family's recent writes, on copy-on-write B-trees.
//
// An item of the tree is a chunk: an immutable, sorted stretch of one row's cells. An ordinary row is one chunk, so it
// costs one insertion, and a wide row is many, so a change to it costs what it touches.
//
// A row with 70 columns takes three chunks: 32 cells, 32 cells and 6. The tree orders chunks by the key at which they end, so
// one search finds the chunk for any key. A new column in the middle copies that chunk into two of 17 and 16 cells, and a
// snapshot that was taken earlier still has the old one.
package memtable

import (
	"encoding/binary"
	"slices"
	"sort"
	"unsafe"

	"github.com/google/btree"

	"github.com/tartandb/tartan/model/layer"
)

const (
	degree     = 12 // small, since each batch of writes copies the nodes that it changes
	chunkCells = 32

	// The heap that the structures take, with the slack in the tree's nodes.
	cellBytes      = int64(unsafe.Sizeof(Cell{})) + 4
	chunkBytes     = int64(unsafe.Sizeof(chunk{}) + 2*unsafe.Sizeof(item{}))
	tombstoneBytes = int64(unsafe.Sizeof(layer.Span{})) + 48
)

// Cell is one version of a column.
type Cell struct {
	Qualifier string
	Timestamp int64
	Value     string
}

func compareCells(a, b Cell) int {
	return (&layer.Key{Qualifier: a.Qualifier, Timestamp: a.Timestamp}).CompareInRow(b.Qualifier, b.Timestamp)
}

// countBefore returns how many of a row's cells are before key.
func countBefore(row string, cells []Cell, key *layer.Key) int {
	switch {
	case key.Row < row:
		return 0
	case key.Row > row:
		return len(cells)
	}
	return sort.Search(len(cells), func(i int) bool { return key.CompareInRow(cells[i].Qualifier, cells[i].Timestamp) <= 0 })
}

// chunk holds the cells, at least one, of the row end.Row from the chunk before it up to end.
type chunk struct {
	end   layer.Key
	cells []Cell // spare capacity belongs to the chunk that replaces this one
}

func (c *chunk) key(i int) layer.Key {
	return layer.Key{Row: c.end.Row, Qualifier: c.cells[i].Qualifier, Timestamp: c.cells[i].Timestamp}
}

// item carries the row's first 16 bytes, which decide most comparisons without following a pointer.
type item struct {
	high, low uint64
	*chunk
}

func itemOf(c *chunk) item {
	var prefix [16]byte
	copy(prefix[:], c.end.Row)
	return item{binary.BigEndian.Uint64(prefix[:8]), binary.BigEndian.Uint64(prefix[8:]), c}
}

func lessItem(a, b item) bool {
	switch {
	case a.high != b.high:
		return a.high < b.high
	case a.low != b.low:
		return a.low < b.low
	}
	return a.end.Less(&b.end)
}

func lessTombstone(a, b *layer.Span) bool { return a.End.Less(&b.End) }

// Table is a memtable under change. One goroutine uses it. The zero Table is empty.
type Table struct {
	// Live reads the table as it is now. A change invalidates its cursors.
	Live    Snapshot
	pivot   chunk
	lastRow string // the highest that was ever put
}

// Snapshot returns the present contents, which later changes leave alone. It takes constant time.
func (t *Table) Snapshot() *Snapshot {
	s := Snapshot{qualifiers: t.Live.qualifiers, newest: t.Live.newest}
	if t.Live.chunks != nil {
		s.chunks = t.Live.chunks.Clone()
	}
	if t.Live.tombstones != nil {
		s.tombstones = t.Live.tombstones.Clone()
	}
	return &s
}

// Restore goes back to a snapshot that nothing else uses, provided that none was taken since.
func (t *Table) Restore(s *Snapshot) { t.Live = *s }

// Put stores cells of one row, where a later one replaces an earlier one at the same key. It reorders the slice but
// does not keep it. It returns the memory that it took, apart from the strings.
func (t *Table) Put(row string, cells []Cell) (bytes int64) {
	if t.Live.chunks == nil {
		t.Live.chunks = btree.NewG(degree, lessItem)
	}
	cells = sortCells(cells)
	for i := range cells {
		t.Live.qualifiers.Add(cells[i].Qualifier)
		t.Live.newest = max(t.Live.newest, cells[i].Timestamp)
	}
	bytes = cellBytes * int64(len(cells))
	if row > t.lastRow { // as in a sorted load
		t.lastRow = row
		return bytes + chunkBytes*t.storeCopy(layer.RowEnd(row), cells)
	}
	for len(cells) > 0 {
		target := t.Live.chunkInRow(&t.pivot, layer.Key{Row: row, Qualifier: cells[0].Qualifier, Timestamp: cells[0].Timestamp})
		if target == nil {
			return bytes + chunkBytes*t.storeCopy(layer.RowEnd(row), cells)
		}
		n := countBefore(row, cells, &target.end)
		bytes += chunkBytes * (t.addToChunk(target, cells[:n]) - 1)
		cells = cells[n:]
	}
	return bytes
}

func sortCells(cells []Cell) []Cell {
	ascending := true
	for i := 1; i < len(cells) && ascending; i++ {
		ascending = cells[i-1].Qualifier < cells[i].Qualifier
	}
	if ascending {
		return cells
	}
	slices.SortStableFunc(cells, compareCells)
	kept := cells[:0]
	for i := range cells {
		if i+1 == len(cells) || compareCells(cells[i], cells[i+1]) != 0 {
			kept = append(kept, cells[i])
		}
	}
	return kept
}

// addToChunk replaces a chunk, and returns how many took its place.
func (t *Table) addToChunk(target *chunk, added []Cell) int64 {
	old := target.cells
	if compareCells(old[len(old)-1], added[0]) < 0 {
		if len(old) == chunkCells {
			t.Live.chunks.ReplaceOrInsert(itemOf(&chunk{target.key(len(old) - 1).Next(), old}))
			return 1 + t.storeCopy(target.end, added)
		}
		return t.store(target.end, append(old, added...), chunkCells)
	}
	merged := make([]Cell, 0, len(old)+len(added))
	for _, cell := range added {
		before, replaces := slices.BinarySearchFunc(old, cell, compareCells)
		merged = append(append(merged, old[:before]...), cell)
		if old = old[before:]; replaces {
			old = old[1:]
		}
	}
	merged = append(merged, old...)
	pieces := (len(merged) + chunkCells - 1) / chunkCells
	return t.store(target.end, merged, (len(merged)+pieces-1)/pieces)
}

// storeCopy is store for a slice that it may not keep. A lone cell shares its chunk's allocation.
func (t *Table) storeCopy(end layer.Key, cells []Cell) (chunks int64) {
	if len(cells) > 1 {
		return t.store(end, slices.Clone(cells), chunkCells)
	}
	lone := &struct {
		chunk
		cell [1]Cell
	}{cell: [1]Cell(cells)}
	lone.chunk = chunk{end, lone.cell[:]}
	t.Live.chunks.ReplaceOrInsert(itemOf(&lone.chunk))
	return 1
}

// store inserts cells as chunks of a given size, the last of which ends at end, and returns their number.
func (t *Table) store(end layer.Key, cells []Cell, size int) (chunks int64) {
	for ; len(cells) > size; chunks++ {
		piece := &chunk{end, slices.Clone(cells[:size])} // a copy, so that it does not keep the others' memory alive
		piece.end = piece.key(size - 1).Next()
		t.Live.chunks.ReplaceOrInsert(itemOf(piece))
		cells = cells[size:]
	}
	if chunks > 0 {
		cells = slices.Clone(cells)
	}
	t.Live.chunks.ReplaceOrInsert(itemOf(&chunk{end, cells}))
	return chunks + 1
}

// Erase removes the table's own cells in a span that is not empty.
func (t *Table) Erase(span layer.Span) {
	var touched []*chunk
	t.Live.ascend(&t.pivot, span.Start, func(it item) bool {
		first := it.key(0)
		if !first.Less(&span.End) {
			return false
		}
		touched = append(touched, it.chunk)
		return true
	})
	for _, c := range touched {
		from, to := countBefore(c.end.Row, c.cells, &span.Start), countBefore(c.end.Row, c.cells, &span.End)
		if to-from == len(c.cells) {
			t.Live.chunks.Delete(itemOf(c))
		} else if from < to {
			t.Live.chunks.ReplaceOrInsert(itemOf(&chunk{c.end, slices.Concat(c.cells[:from], c.cells[to:])}))
		}
	}
}

// Mask adds a tombstone that is not empty, joining it with those that it touches. It returns the memory that it took.
func (t *Table) Mask(span layer.Span) (bytes int64) {
	if t.Live.tombstones == nil {
		t.Live.tombstones = btree.NewG(degree, lessTombstone)
	}
	var touched []*layer.Span
	t.Live.tombstones.AscendGreaterOrEqual(&layer.Span{End: span.Start}, func(other *layer.Span) bool {
		if span.End.Less(&other.Start) {
			return false
		}
		touched = append(touched, other)
		return true
	})
	for _, other := range touched {
		span = span.Hull(*other)
		t.Live.tombstones.Delete(other)
	}
	t.Live.tombstones.ReplaceOrInsert(&span)
	return tombstoneBytes + int64(len(span.End.Row))
}
