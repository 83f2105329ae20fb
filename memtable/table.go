// Package memtable holds one family's recent writes, on copy-on-write B-trees.
//
// An item of the tree is a chunk: an immutable, sorted stretch of one row's cells. An ordinary row is one chunk, so it
// costs one insertion, and a wide row is many, so a change to it costs what it touches.
//
// A row with 70 small columns takes three chunks: 32 cells, 32 cells and 6. The tree orders chunks by the key at which they
// end, so one search finds the chunk for any key. A new column in the middle copies that chunk into two of 17 and 16 cells,
// and a snapshot that was taken earlier still has the old one.
package memtable

import (
	"sort"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/google/btree"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// SharedValueBytes is the size from which a table keeps the caller's value in place of a copy.
const SharedValueBytes = 1 << 20

const (
	degree         = 12 // small, since each batch of writes copies the nodes that it changes
	tombstoneBytes = int64(unsafe.Sizeof(layer.Span{})) + 48
)

func lessTombstone(a, b *layer.Span) bool { return a.End.Less(&b.End) }

// Table is a memtable under change. One goroutine uses it. The zero Table is empty.
type Table struct {
	// Live reads the table as it is now. A change invalidates its cursors.
	Live   Snapshot
	pivot  chunk
	sorter cellSorter

	churn      int64         // since TakeChurn
	takenChurn *atomic.Int64 // since the first snapshot; apart from the table, which snapshots must not keep alive
}

// Snapshot returns the present contents, which later changes leave alone. It takes constant time.
func (t *Table) Snapshot() *Snapshot {
	if t.takenChurn == nil {
		t.takenChurn = new(atomic.Int64)
	}
	s := &Snapshot{summary: t.Live.summary, tableChurn: t.takenChurn, churnBefore: t.takenChurn.Load()}
	if chunks := t.Live.chunks.Load(); chunks != nil {
		s.chunks.Store(chunks.Clone())
	}
	if tombstones := t.Live.tombstones.Load(); tombstones != nil {
		s.tombstones.Store(tombstones.Clone())
	}
	return s
}

// Restore goes back to a snapshot that nothing else uses, provided that none was taken since.
func (t *Table) Restore(s *Snapshot) {
	t.Live.summary = s.summary
	t.Live.chunks.Store(s.chunks.Load())
	t.Live.tombstones.Store(s.tombstones.Load())
}

// Put stores cells of one row, where a later one replaces an earlier one at the same key. It changes the slice but does
// not keep it. It returns the memory that it took.
//
// It drops the versions beside the new cells that the rule hides by their rank, as a flush would, so that a row which is
// written again and again stays small.
func (t *Table) Put(row string, cells []Cell, rule *model.Rule) (bytes int64) {
	if t.Live.chunks.Load() == nil {
		t.Live.chunks.Store(btree.NewG(degree, lessItem))
	}
	cells = t.sorter.sort(cells)
	for i := range cells {
		cell := &cells[i]
		t.Live.qualifiers.Add(cell.Qualifier)
		t.Live.newest = max(t.Live.newest, cell.Timestamp)
		if n := len(cell.Value); chunkBytes <= n && n < SharedValueBytes {
			cell.Value = strings.Clone(cell.Value)
		}
	}
	before := t.Live.bytes
	if hash := layer.HashRow(row); t.Live.rows.mayHold(hash) {
		t.putAmongOthers(row, cells, rule)
	} else {
		t.addToFilter(hash)
		t.store(layer.RowEnd(row), cells, chunkCells)
	}
	return max(t.Live.bytes-before, 0)
}

func (t *Table) addToFilter(hash uint64) {
	if t.Live.count >= rowsPerWord*len(t.Live.rows) {
		larger := make(rowFilter, filterGrowth*(t.Live.count/rowsPerWord+1))
		t.Live.chunks.Load().Ascend(func(it item) bool {
			larger.add(layer.HashRow(it.end.Row))
			return true
		})
		t.Live.rows = larger
	}
	t.Live.rows.add(hash)
}

func (t *Table) putAmongOthers(row string, cells []Cell, rule *model.Rule) {
	for len(cells) > 0 {
		target := t.Live.chunkInRow(&t.pivot, layer.Key{Row: row, Qualifier: cells[0].Qualifier, Timestamp: cells[0].Timestamp})
		if target == nil {
			t.store(layer.RowEnd(row), cells, chunkCells)
			return
		}
		n := sort.Search(len(cells), func(i int) bool { return target.end.CompareInRow(cells[i].Qualifier, cells[i].Timestamp) <= 0 })
		t.addToChunk(target, cells[:n], rule)
		cells = cells[n:]
	}
}

// addToChunk replaces a chunk by one or more that have the added cells too.
func (t *Table) addToChunk(target *chunk, added []Cell, rule *model.Rule) {
	var room [chunkCells + 8]Cell
	merged, next, count := room[:0], 0, target.len()
	most := chunkCells // cells that come at the end are likely to be followed by more, so chunks are left full
	for _, cell := range added {
		key := layer.Key{Row: target.end.Row, Qualifier: cell.Qualifier, Timestamp: cell.Timestamp}
		before := target.countBefore(&key)
		merged, next = append(target.appendCells(merged, next, before), cell), before
		if next < count && key.CompareInRow(target.qualifier(next), target.timestamp(next)) == 0 {
			next++
		}
	}
	if merged = withoutOutranked(target.appendCells(merged, next, count), rule); next < count {
		pieces := (len(merged) + chunkCells - 1) / chunkCells
		most = (len(merged) + pieces - 1) / pieces
	}
	t.store(target.end, merged, most)
}

// withoutOutranked filters sorted cells in place. It keeps the first of each column.
func withoutOutranked(cells []Cell, rule *model.Rule) []Cell {
	kept, newer := cells[:1], 0
	for _, cell := range cells[1:] {
		if newer++; layer.Differ(cell.Qualifier, kept[len(kept)-1].Qualifier) {
			newer = 0
		}
		if newer == 0 || !rule.Hides(newer, cell.Timestamp, 0) {
			kept = append(kept, cell)
		}
	}
	return kept
}

// store inserts cells as chunks of at most a given count, of which the last ends at end.
func (t *Table) store(end layer.Key, cells []Cell, most int) {
	for chunks := t.Live.chunks.Load(); len(cells) > 0; {
		n, pieceEnd := pieceOf(cells, most), end
		if n < len(cells) {
			pieceEnd = layer.Key{Row: end.Row, Qualifier: cells[n-1].Qualifier, Timestamp: cells[n-1].Timestamp}.Next()
		}
		added := newChunk(pieceEnd, cells[:n])
		if old, replaced := chunks.ReplaceOrInsert(itemOf(added)); replaced {
			t.discard(old.chunk)
		}
		t.Live.bytes += added.bytes()
		t.Live.count, cells = chunks.Len(), cells[n:]
	}
}

func (t *Table) discard(c *chunk) {
	t.Live.bytes -= c.bytes()
	t.churn += c.bytes()
}

// TakeChurn returns the memory of the chunks that were replaced or erased since the last call. Only snapshots still hold it.
func (t *Table) TakeChurn() (bytes int64) {
	if bytes, t.churn = t.churn, 0; bytes > 0 && t.takenChurn != nil {
		t.takenChurn.Add(bytes)
	}
	return bytes
}

// Erase removes the table's own cells in a span that is not empty.
func (t *Table) Erase(span layer.Span) {
	var touched []*chunk
	_ = t.Live.ascend(&t.pivot, span.Start, func(it item) bool { // only a spilled snapshot fails
		first := it.key(0)
		if !first.Less(&span.End) {
			return false
		}
		touched = append(touched, it.chunk)
		return true
	})
	for _, c := range touched {
		from, to := c.countBefore(&span.Start), c.countBefore(&span.End)
		if to-from == c.len() {
			t.Live.chunks.Load().Delete(itemOf(c))
			t.discard(c)
			t.Live.count--
		} else if from < to {
			t.store(c.end, c.appendCells(c.appendCells(nil, 0, from), to, c.len()), chunkCells)
		}
	}
}

// Mask adds a tombstone that is not empty, joining it with those that it touches. It returns the memory that it took.
func (t *Table) Mask(span layer.Span) (bytes int64) {
	if !t.Live.masks {
		t.Live.masks = true
		t.Live.tombstones.Store(btree.NewG(degree, lessTombstone))
	}
	tombstones := t.Live.tombstones.Load()
	span = layer.Span{Start: span.Start.Clone(), End: span.End.Clone()}
	bytes = tombstoneBytes + int64(len(span.Start.Row)+len(span.Start.Qualifier)+len(span.End.Row)+len(span.End.Qualifier))
	var touched []*layer.Span
	tombstones.AscendGreaterOrEqual(&layer.Span{End: span.Start}, func(other *layer.Span) bool {
		if span.End.Less(&other.Start) {
			return false
		}
		touched = append(touched, other)
		return true
	})
	for _, other := range touched {
		span = span.Hull(*other)
		tombstones.Delete(other)
	}
	tombstones.ReplaceOrInsert(&span)
	t.Live.bytes += bytes
	return bytes
}

// Gaps returns the keys between a span and the table's nearest tombstones on either side. A gap is Empty if there is no such
// tombstone, or if it touches the span.
func (t *Table) Gaps(span layer.Span) (before, after layer.Span) {
	tombstones := t.Live.tombstones.Load()
	if tombstones == nil {
		return before, after
	}
	pivot := &layer.Span{End: span.Start}
	tombstones.DescendLessOrEqual(pivot, func(other *layer.Span) bool {
		before = layer.Span{Start: other.End, End: span.Start}
		return false
	})
	pivot.End = span.End
	tombstones.AscendGreaterOrEqual(pivot, func(other *layer.Span) bool {
		after = layer.Span{Start: span.End, End: other.Start}
		return false
	})
	return before, after
}
