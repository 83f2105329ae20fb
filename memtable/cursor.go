package memtable

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

const maxBufferedChunks = 128

// Cursor is the layer.Cursor and layer.Tombstones of a Snapshot. The tree can only call back, so the cursor gathers
// chunks in batches, which grow while it reads on.
type Cursor struct {
	snapshot *Snapshot
	access   *layer.Access

	buffer    []*chunk
	wanted    int // chunks that the buffer was to get; with fewer, the tree has no more
	at        int // in buffer
	cell      int // in buffer[at]
	head      layer.Key
	pivot     chunk
	spanPivot layer.Span
}

// Reset points the cursor at a snapshot. With nil it only lets go of the last one.
func (c *Cursor) Reset(snapshot *Snapshot, access *layer.Access) {
	clear(c.buffer)
	c.snapshot, c.access, c.buffer, c.at = snapshot, access, c.buffer[:0], 0
}

// Err returns nil, since memory cannot fail.
func (c *Cursor) Err() error { return nil }

// Seek implements layer.Cursor.
func (c *Cursor) Seek(key layer.Key) *layer.Key {
	if c.at >= len(c.buffer) || key.Less(&c.head) || !key.Less(&c.buffer[c.at].end) {
		if !c.fill(key, 2) {
			return nil
		}
	}
	current := c.buffer[c.at]
	return c.moveTo(countBefore(current.end.Row, current.cells, &key))
}

// fill gathers the chunks that end after key.
func (c *Cursor) fill(key layer.Key, wanted int) bool {
	clear(c.buffer)
	c.buffer, c.wanted, c.at = c.buffer[:0], wanted, 0
	c.snapshot.ascend(&c.pivot, key, func(it item) bool {
		c.buffer = append(c.buffer, it.chunk)
		return len(c.buffer) < wanted
	})
	return len(c.buffer) > 0
}

// moveTo goes to a cell of the current chunk or, just past its last, to the next chunk.
func (c *Cursor) moveTo(cell int) *layer.Key {
	if current := c.buffer[c.at]; cell == len(current.cells) {
		cell = 0
		if c.at++; c.at == len(c.buffer) && (c.at < c.wanted || !c.fill(current.end, min(4*c.wanted, maxBufferedChunks))) {
			return nil
		}
	}
	c.cell, c.head = cell, c.buffer[c.at].key(cell)
	return &c.head
}

// Take implements layer.Cursor.
func (c *Cursor) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	rest := c.buffer[c.at].cells[c.cell:]
	if c.cell == 0 && rest[0].Qualifier == rest[len(rest)-1].Qualifier {
		most = 1 // these are all versions of one column, and most reads want only the first
	}
	rest = rest[:min(most, len(rest))]
	if limit != nil {
		rest = rest[:countBefore(c.head.Row, rest, limit)]
	}
	for i := range rest {
		cells = layer.AppendCell(cells, c.access.Family, rest[i].Qualifier, rest[i].Timestamp, rest[i].Value)
	}
	return cells, c.moveTo(c.cell + len(rest))
}

// Before implements layer.Cursor.
func (c *Cursor) Before(key layer.Key) (before layer.Key, found bool) {
	if c.snapshot.chunks == nil {
		return before, false
	}
	if around := c.snapshot.chunkInRow(&c.pivot, key); around != nil {
		if n := countBefore(around.end.Row, around.cells, &key); n > 0 {
			return around.key(n - 1), true
		}
	}
	c.pivot.end = key
	c.snapshot.chunks.DescendLessOrEqual(itemOf(&c.pivot), func(it item) bool {
		before, found = it.key(len(it.cells)-1), true
		return false
	})
	return before, found
}

// After implements layer.Tombstones.
func (c *Cursor) After(key layer.Key) (span layer.Span, found bool, _ error) {
	if c.snapshot.HasTombstones() {
		c.spanPivot.End = key.Next()
		c.snapshot.tombstones.AscendGreaterOrEqual(&c.spanPivot, func(next *layer.Span) bool {
			span, found = *next, true
			return false
		})
	}
	return span, found, nil
}
