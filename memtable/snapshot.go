package memtable

import (
	"slices"

	"github.com/google/btree"

	"github.com/tartandb/tartan/model/layer"
)

// Snapshot is a memtable at one instant. Any number of goroutines may read it.
type Snapshot struct {
	chunks     *btree.BTreeG[item]        // nil until there is one
	tombstones *btree.BTreeG[*layer.Span] // likewise; disjoint
	qualifiers layer.QualifierSet
	newest     int64 // the highest timestamp that was ever put
}

// Qualifiers returns every qualifier that was ever put, sorted, or false if they were too many to list.
func (s *Snapshot) Qualifiers() (qualifiers []string, listed bool) { return s.qualifiers.Sorted() }

// Empty reports whether there is neither a cell nor a tombstone.
func (s *Snapshot) Empty() bool { return s.Chunks() == 0 && !s.HasTombstones() }

// HasTombstones reports whether the memtable masks anything in older layers.
func (s *Snapshot) HasTombstones() bool { return s.tombstones != nil }

// MayHoldAfter reports false if the row has no cell that is later than a timestamp.
func (s *Snapshot) MayHoldAfter(row string, timestamp int64) bool {
	if s.newest <= timestamp {
		return false
	}
	first := s.chunkInRow(&chunk{}, layer.RowStart(row))
	return first != nil && (first.end != layer.RowEnd(row) || // a wide row is not searched
		slices.ContainsFunc(first.cells, func(c Cell) bool { return c.Timestamp > timestamp }))
}

// Chunks returns a count that is at least the number of rows, and equals it if none is wide.
func (s *Snapshot) Chunks() int {
	if s.chunks == nil {
		return 0
	}
	return s.chunks.Len()
}

// Sample reports about count rows, in order, each with the bytes of cells that it stands for.
func (s *Snapshot) Sample(count int, report func(row string, bytes int64)) {
	stride, seen := s.Chunks()/count+1, 0
	s.ascend(&chunk{}, layer.RowStart(""), func(it item) bool {
		if seen++; seen%stride == 0 {
			bytes := len(it.end.Row)
			for _, cell := range it.cells {
				bytes += len(cell.Qualifier) + len(cell.Value)
			}
			report(it.end.Row, int64(bytes)*int64(stride))
		}
		return true
	})
}

// ascend visits the chunks that end after key. The caller lends pivot, which would otherwise be allocated.
func (s *Snapshot) ascend(pivot *chunk, key layer.Key, visit func(item) bool) {
	if s.chunks != nil {
		pivot.end = key.Next()
		s.chunks.AscendGreaterOrEqual(itemOf(pivot), visit)
	}
}

// chunkInRow returns the first chunk of key's row that ends after key, or nil.
func (s *Snapshot) chunkInRow(pivot *chunk, key layer.Key) (found *chunk) {
	s.ascend(pivot, key, func(it item) bool {
		if wanted := itemOf(pivot); it.high == wanted.high && it.low == wanted.low && it.end.Row == key.Row {
			found = it.chunk
		}
		return false
	})
	return found
}
