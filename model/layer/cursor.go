package layer

import (
	"github.com/cespare/xxhash/v2"

	"github.com/tartandb/tartan/model"
)

// Cursor reads a layer's cells in order, a stretch of one row at a time. One goroutine uses it.
//
// Its head is a key at or before its next cell: no cell is skipped by it, but there may be none at it, and none in its
// row. That spares a cursor from reading ahead, and bounds the work of each call. A head is borrowed until the next
// call. It is nil when the cursor has finished or failed; Err says which.
type Cursor interface {
	// Seek makes the first cell at or after key the next one, and returns the head, which is not before key.
	Seek(key Key) (head *Key)
	// Take appends the next cells, as far as they are in the head's row and before limit, but no more than most. A nil
	// limit is no bound; otherwise the head must be before it. Take may stop early, even with no cell, but repeating it
	// always gets on. The cells' strings stay valid for ever.
	Take(cells []model.Cell, limit *Key, most int) (_ []model.Cell, head *Key)
	// Before returns an earlier key such that no cell lies between the two, or false if no cell is before key. It is how
	// a reverse read finds its next row or column. It may pass over up to skip rows of each layer first, as far as that is
	// cheap. Call Seek before the next Take.
	Before(key Key, skip int) (Key, bool)
	// Err returns the first failure.
	Err() error
}

// AppendCell is append for Take's inner loops: it fills the new cell in place, where append would build and copy it.
func AppendCell(cells []model.Cell, family, qualifier string, timestamp int64, value string) []model.Cell {
	if len(cells) == cap(cells) {
		cells = append(cells, model.Cell{})
	} else {
		cells = cells[:len(cells)+1]
	}
	cell := &cells[len(cells)-1]
	cell.Family, cell.Qualifier, cell.Timestamp, cell.Value, cell.Label = family, qualifier, timestamp, value, ""
	return cells
}

// Tombstones finds a layer's tombstones, which are disjoint. One goroutine uses it.
type Tombstones interface {
	// After returns the first tombstone that ends after key, or false if there is none. It may instead return an Empty
	// span after key, which says only that no tombstone starts before that.
	After(key Key) (span Span, found bool, err error)
}

// Access describes one read to its cursors, and collects what they cost. One goroutine uses it.
type Access struct {
	Family string // put in each cell
	// Qualifiers, if not empty, are the sorted, disjoint ranges that the read wants. A cursor may leave out the rest.
	Qualifiers []model.Range
	// Row, if not empty, is the only row that the read wants, and RowHash its HashRow. A cursor may leave out the rest.
	Row     string
	RowHash uint64
	// Until, if not empty, is the row up to which the read means to go on, so that a cursor may fetch that much at once.
	Until string
	// Once says that the blocks will not be wanted again, as in a compaction, so they should not be cached.
	Once bool
	// Runs is how many sorted runs the read merges. Their cursors share the room for reading ahead.
	Runs int
	// Room, if not nil, is asked before a huge value is read from a file.
	Room Room

	Cost
}

// HashRow returns the hash by which every Bloom filter knows a row. It is part of the SSTable format.
func HashRow(row string) uint64 { return xxhash.Sum64String(row) }

// Cost counts the blocks that a read used.
type Cost struct {
	BytesRead   int64 // as stored, cached or not
	CacheHits   int64
	CacheMisses int64
}

// Add folds other into c.
func (c *Cost) Add(other Cost) {
	c.BytesRead += other.BytesRead
	c.CacheHits += other.CacheHits
	c.CacheMisses += other.CacheMisses
}

// HugeValueBytes is the size from which a value has a block to itself, and is copied and kept no more than it must be.
const HugeValueBytes = 8 << 20

// Room bounds the huge values that reads hold at once.
type Room interface {
	// AwaitRoom returns once the read may hold a value of this size, or with the error that ends the read.
	AwaitRoom(bytes int) error
}
