package memtable

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// A cursor that waits keeps its buffer alive, so that is bounded.
const (
	maxBufferedChunks = 128
	maxBufferedBytes  = 256 << 10 // of large values
)

// touchedChunks is how many chunks a cursor that has read on for a while fetches from memory together.
const touchedChunks = 16

// Cursor is the layer.Cursor and layer.Tombstones of a Snapshot. The tree can only call back, so the cursor gathers
// chunks in batches, which grow while it reads on.
type Cursor struct {
	snapshot *Snapshot
	access   *layer.Access

	buffer    []*chunk
	more      bool // the tree may have chunks after those
	at        int  // in buffer
	cell      int  // in buffer[at]
	head      layer.Key
	places    []int // where Pick found each qualifier last
	pivot     chunk
	spanPivot layer.Span
	err       error
}

// Reset points the cursor at a snapshot. With nil it only lets go of the last one.
func (c *Cursor) Reset(snapshot *Snapshot, access *layer.Access) {
	clear(c.buffer)
	c.snapshot, c.access, c.buffer, c.at, c.err = snapshot, access, c.buffer[:0], 0, nil
}

// Err implements layer.Cursor. Only a snapshot that was spilled can fail.
func (c *Cursor) Err() error { return c.err }

// Seek implements layer.Cursor.
func (c *Cursor) Seek(key layer.Key) *layer.Key {
	if c.at >= len(c.buffer) || key.Less(&c.head) || !key.Less(&c.buffer[c.at].end) {
		if !c.fillAt(key) {
			return nil
		}
	}
	return c.moveTo(c.buffer[c.at].countBefore(&key))
}

// fillAt gathers the first chunks for a seek. A read of one row mostly needs one, or none.
func (c *Cursor) fillAt(key layer.Key) bool {
	if c.access.Row == "" || layer.Differ(key.Row, c.access.Row) {
		return c.fill(key, 2)
	}
	return c.snapshot.rows.mayHold(c.access.RowHash) && c.fill(key, 1)
}

// fill gathers the chunks that end after key.
func (c *Cursor) fill(key layer.Key, wanted int) bool {
	clear(c.buffer)
	c.buffer, c.more, c.at = c.buffer[:0], false, 0
	if c.err != nil {
		return false
	}
	bytes := 0
	c.err = c.snapshot.ascend(&c.pivot, key, func(it item) bool {
		c.buffer, bytes = append(c.buffer, it.chunk), bytes+len(it.large)
		c.more = len(c.buffer) == wanted || bytes > maxBufferedBytes
		return !c.more
	})
	return len(c.buffer) > 0 && c.err == nil
}

// moveTo goes to a cell of the current chunk or, just past its last, to the next chunk.
func (c *Cursor) moveTo(cell int) *layer.Key {
	if current := c.buffer[c.at]; cell == current.len() {
		if c.at++; current.end.Row == c.access.Row && current.end.EndsRow() {
			c.at = len(c.buffer)
			return nil
		}
		if cell = 0; c.at == len(c.buffer) && (!c.more || !c.fill(current.end, min(4*c.at, maxBufferedChunks))) {
			return nil
		}
		if c.at%touchedChunks == 0 && len(c.buffer) >= 2*touchedChunks {
			touch(c.buffer[c.at:min(c.at+touchedChunks, len(c.buffer))])
		}
	}
	c.cell, c.head = cell, c.buffer[c.at].key(cell)
	return &c.head
}

// touch brings the start of some chunks into the processor's cache. They lie all over the heap, and it does so little that the
// misses overlap.
//
//go:noinline
func touch(chunks []*chunk) (sum byte) {
	const lineBytes, mostBytes = 64, 1024
	for _, c := range chunks {
		for at, text := 0, c.packed[:min(len(c.packed), mostBytes)]; at < len(text); at += lineBytes {
			sum += text[at]
		}
		sum += c.packed[len(c.packed)-1] // the row's key follows
	}
	return sum
}

// Absent is the timestamp that Pick gives a column that a row lacks.
const Absent = -1

// Pick sets each of cells to the newest version of one of some sorted qualifiers in the head's row, and moves to the next row.
// The head must be the row's first cell.
func (c *Cursor) Pick(qualifiers []string, cells []Cell) *layer.Key {
	if len(c.places) != len(qualifiers) {
		c.places = make([]int, len(qualifiers))
	}
	row := c.head.Row
	if whole := c.buffer[c.at]; whole.end.EndsRow() {
		for i, qualifier := range qualifiers {
			cells[i], c.places[i] = whole.newest(qualifier, c.places[i])
		}
		return c.moveTo(whole.len())
	}
	for i, qualifier := range qualifiers {
		cells[i].Timestamp = Absent
		if head := c.Seek(layer.ColumnStart(row, qualifier)); head != nil && head.Row == row && head.Qualifier == qualifier {
			cells[i] = Cell{qualifier, head.Timestamp, c.buffer[c.at].value(c.cell)}
		}
	}
	return c.Seek(layer.RowEnd(row))
}

// Take implements layer.Cursor.
func (c *Cursor) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	current := c.buffer[c.at]
	end := current.len()
	if c.cell == 0 && !layer.Differ(c.head.Qualifier, current.qualifier(end-1)) {
		most = 1 // these are all versions of one column, and most reads want only the first
	}
	if limit != nil {
		end = current.countBefore(limit)
	}
	end = c.cell + min(most, end-c.cell)
	for i := c.cell; i < end; i++ {
		cells = layer.AppendCell(cells, c.access.Family, current.qualifier(i), current.timestamp(i), current.value(i))
	}
	return cells, c.moveTo(end)
}

// Before implements layer.Cursor.
func (c *Cursor) Before(key layer.Key, skip int) (before layer.Key, found bool) {
	chunks := c.snapshot.chunks.Load()
	if chunks == nil {
		if spilled := c.snapshot.spilled.Load(); spilled != nil && c.err == nil {
			before, found, c.err = spilled.before(key)
		}
		return before, found
	}
	if around := chunkInRow(chunks, &c.pivot, key); around != nil {
		if n := around.countBefore(&key); n > 0 {
			return around.key(n - 1), true
		}
	}
	c.pivot.end = key
	chunks.DescendLessOrEqual(itemOf(&c.pivot), func(it item) bool {
		before, found, skip = it.key(it.len()-1), true, skip-1
		return skip >= 0
	})
	return before, found
}

// After implements layer.Tombstones.
func (c *Cursor) After(key layer.Key) (span layer.Span, found bool, _ error) {
	if tombstones := c.snapshot.tombstones.Load(); tombstones != nil {
		c.spanPivot.End = key.Next()
		tombstones.AscendGreaterOrEqual(&c.spanPivot, func(next *layer.Span) bool {
			span, found = *next, true
			return false
		})
	} else if c.snapshot.masks {
		return c.snapshot.spilled.Load().tombstoneAfter(key)
	}
	return span, found, nil
}
