package memtable

import (
	"sync/atomic"

	"github.com/google/btree"

	"github.com/tartandb/tartan/model/layer"
)

// Snapshot is a memtable at one instant. Any number of goroutines may read it, even while it is moved to disk by Spill.
type Snapshot struct {
	summary
	// Each tree is nil until it has an item, and again once spilled is set.
	chunks     atomic.Pointer[btree.BTreeG[item]]
	tombstones atomic.Pointer[btree.BTreeG[*layer.Span]] // disjoint
	spilled    atomic.Pointer[Spilled]

	tableChurn  *atomic.Int64 // nil in a table's Live
	churnBefore int64         // tableChurn when the snapshot was taken
}

// summary is the part of a snapshot that stays in memory.
type summary struct {
	// Generation is for the table's owner to number its tables by.
	Generation int64

	rows       rowFilter
	qualifiers layer.QualifierSet
	newest     int64 // the highest timestamp that was ever put
	count      int   // of chunks
	bytes      int64
	masks      bool
}

// Qualifiers returns every qualifier that was ever put, sorted, or false if they were too many to list.
func (s *Snapshot) Qualifiers() (qualifiers []string, listed bool) { return s.qualifiers.Sorted() }

// Empty reports whether there is neither a cell nor a tombstone.
func (s *Snapshot) Empty() bool { return s.count == 0 && !s.masks }

// HasTombstones reports whether the memtable masks anything in older layers.
func (s *Snapshot) HasTombstones() bool { return s.masks }

// Chunks returns a count that is at least the number of rows, and equals it if none is wide.
func (s *Snapshot) Chunks() int { return s.count }

// Bytes returns the memory that the snapshot keeps alive. Snapshots of one table share most of it.
func (s *Snapshot) Bytes() int64 {
	if s.spilled.Load() != nil {
		return 0
	}
	return s.bytes
}

// Churn returns the memory of the chunks that its table has replaced or erased since, as of the last TakeChurn. While that is
// zero, the table holds every chunk of the snapshot.
func (s *Snapshot) Churn() int64 {
	if s.tableChurn == nil {
		return 0
	}
	return s.tableChurn.Load() - s.churnBefore
}

// MayHoldAfter reports false if the row has no cell that is later than a timestamp. The snapshot must not be spilled.
func (s *Snapshot) MayHoldAfter(row string, timestamp int64) bool {
	if s.newest <= timestamp || !s.rows.mayHold(layer.HashRow(row)) {
		return false
	}
	first := s.chunkInRow(&chunk{}, layer.RowStart(row))
	if first == nil {
		return false
	}
	for i := range first.len() {
		if first.timestamp(i) > timestamp {
			return true
		}
	}
	return !first.end.EndsRow() // a wide row is not searched
}

// Sample reports about count rows, in order, each with the bytes of cells that it stands for.
func (s *Snapshot) Sample(count int, report func(row string, bytes int64)) {
	stride, seen := s.count/count+1, 0
	_ = s.ascend(&chunk{}, layer.RowStart(""), func(it item) bool { // a failure only makes the sample smaller
		if seen++; seen%stride == 0 {
			report(it.end.Row, int64(len(it.end.Row)+len(it.packed)-slotBytes*it.len()+len(it.large))*int64(stride))
		}
		return true
	})
}

// ascend visits the chunks that end after key. The caller lends pivot, which would otherwise be allocated.
func (s *Snapshot) ascend(pivot *chunk, key layer.Key, visit func(item) bool) error {
	if chunks := s.chunks.Load(); chunks != nil {
		pivot.end = key.Next()
		chunks.AscendGreaterOrEqual(itemOf(pivot), visit)
		pivot.end = layer.Key{}
	} else if spilled := s.spilled.Load(); spilled != nil {
		return spilled.ascend(key, visit)
	}
	return nil
}

// chunkInRow returns the first chunk of key's row that ends after key, or nil. It looks only in memory.
func (s *Snapshot) chunkInRow(pivot *chunk, key layer.Key) *chunk {
	if chunks := s.chunks.Load(); chunks != nil {
		return chunkInRow(chunks, pivot, key)
	}
	return nil
}

func chunkInRow(chunks *btree.BTreeG[item], pivot *chunk, key layer.Key) (found *chunk) {
	pivot.end = key.Next()
	wanted := itemOf(pivot)
	chunks.AscendGreaterOrEqual(wanted, func(it item) bool {
		if it.high == wanted.high && it.low == wanted.low && it.end.Row == key.Row {
			found = it.chunk
		}
		return false
	})
	pivot.end = layer.Key{}
	return found
}
