package sstable

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// blockCursor stands on one cell of a row block. A move that reports false has run off the block, or found it broken.
type blockCursor struct {
	block
	key                  layer.Key
	valueStart, valueEnd uint64 // within values

	segment  int
	next     int  // the offset of the cell after this one
	end      int  // of the segment
	followOn bool // the segment goes on with the row of the one before
	broken   bool
}

func (c *blockCursor) value() string { return c.values[c.valueStart:c.valueEnd] }

// enter moves to the first cell of a segment.
func (c *blockCursor) enter(segment int) bool {
	if segment >= c.segmentCount() {
		return false
	}
	c.segment, c.end, c.key.Timestamp = segment, c.segmentStart(segment+1), c.base
	c.key.Row, c.followOn, c.valueEnd, c.next = segmentAt(c.keys, c.segmentStart(segment))
	return c.decode()
}

// decode moves to the cell at c.next.
func (c *blockCursor) decode() bool {
	qualifier, change, size, next := cellAt(c.keys, c.next)
	start := c.valueEnd
	if next < 0 || start+size < start || start+size > uint64(len(c.values)) {
		c.broken = true
		return false
	}
	c.key.Qualifier, c.key.Timestamp = qualifier, c.key.Timestamp+change
	c.valueStart, c.valueEnd, c.next = start, start+size, next
	return true
}

// findSegment returns the last segment from low on that does not start after key, or low-1.
func (c *blockCursor) findSegment(low int, key *layer.Key) int {
	for high := c.segmentCount(); low < high; {
		if middle := (low + high) / 2; c.startsAfter(middle, key) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low - 1
}

// seek moves to the first cell at or after key.
func (c *blockCursor) seek(key *layer.Key) bool {
	return c.enter(max(c.findSegment(0, key), 0)) && c.walk(key)
}

// advance is seek for a key after the current cell. It is quick when the key is near.
func (c *blockCursor) advance(key *layer.Key) bool {
	if next := c.segment + 1; next < c.segmentCount() && !c.startsAfter(next, key) && !c.enter(c.findSegment(next+1, key)) {
		return false
	}
	return c.walk(key)
}

// walk finishes a seek from the segment that may hold key.
func (c *blockCursor) walk(key *layer.Key) bool {
	if c.key.Row > key.Row {
		return true
	}
	if c.key.Row < key.Row || key.EndsRow() {
		return c.enter(c.segment + 1)
	}
	for key.CompareInRow(c.key.Qualifier, c.key.Timestamp) > 0 {
		if c.next >= c.end {
			return c.enter(c.segment + 1)
		}
		if !c.decode() {
			return false
		}
	}
	return true
}

// before returns the key of the last cell before key. The block's first cell must be before key.
func (c *blockCursor) before(key *layer.Key) layer.Key {
	segment := max(c.findSegment(0, key), 0)
	if c.enter(segment) && !c.key.Less(key) && segment > 0 {
		c.enter(segment - 1)
	}
	last := c.key
	for c.next < c.end && c.decode() && c.key.Less(key) {
		last = c.key
	}
	return last
}

// take appends up to most cells of the current row that are before limit, which is nil or in that row.
func (c *blockCursor) take(cells []model.Cell, family string, limit *layer.Key, most int) (_ []model.Cell, more bool) {
	for ; most > 0; most-- {
		if limit != nil && limit.CompareInRow(c.key.Qualifier, c.key.Timestamp) <= 0 {
			break
		}
		cells = layer.AppendCell(cells, family, c.key.Qualifier, c.key.Timestamp, c.value())
		if c.next < c.end {
			if !c.decode() {
				return cells, false
			}
		} else if more := c.enter(c.segment + 1); !more || !c.followOn {
			return cells, more
		}
	}
	return cells, true
}
