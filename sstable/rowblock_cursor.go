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
	start := c.starts[segment]
	c.segment, c.end, c.valueEnd, c.key.Timestamp = segment, int(c.starts[segment+1].key), uint64(start.value), c.base
	// The usual segment starts with a short row of its own.
	if head := c.keys[start.key:]; len(head) > 2 && head[0] == 0 && head[1] < 0x80 && int(head[1]) <= len(head)-2 {
		c.key.Row, c.followOn, c.next = head[2:2+int(head[1])], false, int(start.key)+2+int(head[1])
	} else {
		c.key.Row, c.followOn, c.next = segmentAt(c.keys, int(start.key))
	}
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

// findNear is findSegment that first tries the two segments before the cursor's, one of which a reverse scan wants.
func (c *blockCursor) findNear(key *layer.Key) int {
	for segment := c.segment - 1; segment >= max(c.segment-2, 0); segment-- {
		if !c.startsAfter(segment, key) {
			if segment < c.segment-1 || c.startsAfter(segment+1, key) {
				return segment
			}
			break
		}
	}
	return c.findSegment(0, key)
}

// seek moves to the first cell at or after key.
func (c *blockCursor) seek(key *layer.Key) bool {
	return c.enter(max(c.findNear(key), 0)) && c.walk(key)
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

// before returns the key of the last cell before key, in the segment that is skip before the one with that cell. The block's first
// cell must be before key.
func (c *blockCursor) before(key *layer.Key, skip int) layer.Key {
	segment := max(c.findNear(key)-skip, 0)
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
	for most > 0 && (limit == nil || limit.CompareInRow(c.key.Qualifier, c.key.Timestamp) > 0) {
		before := len(cells)
		cells = layer.AppendCell(cells, family, c.key.Qualifier, c.key.Timestamp, c.value())
		if limit == nil && most >= segmentCells {
			cells = c.takePlain(cells, family)
		}
		if most -= len(cells) - before; c.next < c.end {
			if !c.decode() {
				return cells, false
			}
		} else if more := c.enter(c.segment + 1); !more || !c.followOn {
			return cells, more
		}
	}
	return cells, true
}

// takePlain is the inner loop of a scan. It appends the segment's next cells for as long as they have the usual form: a
// short qualifier that the block has had before, the same timestamp, and a value under 16 KiB. Call decode or enter next.
func (c *blockCursor) takePlain(cells []model.Cell, family string) []model.Cell {
	keys, values, at, valueAt, timestamp := c.keys, c.values, c.next, int(c.valueEnd), c.key.Timestamp
	segment, spare := keys[:c.end], cells[len(cells):min(cap(cells), len(cells)+segmentCells-1)]
	taken := 0
	for ; taken < len(spare); taken++ {
		tag, next := shortUvarintAt(segment, at)
		size, next := shortUvarintAt(segment, next)
		from := tag>>1 + 1
		if next < 0 || tag == 0 || tag&1 != 0 || from > len(keys) || size > len(values)-valueAt {
			break
		}
		length := int(keys[from-1])
		if length >= 0x80 || length > len(keys)-from {
			break
		}
		cell := &spare[taken]
		cell.Family, cell.Qualifier, cell.Timestamp = family, keys[from:from+length], timestamp
		cell.Value, cell.Label = values[valueAt:valueAt+size], ""
		at, valueAt = next, valueAt+size
	}
	c.next, c.valueEnd = at, uint64(valueAt)
	return cells[:len(cells)+taken]
}

// shortUvarintAt is uvarintAt for numbers of one or two bytes. It fails on longer ones.
func shortUvarintAt(data string, at int) (number, next int) {
	if uint(at) < uint(len(data)) && data[at] < 0x80 {
		return int(data[at]), at + 1
	}
	if at >= 0 && at+1 < len(data) && data[at+1] < 0x80 {
		return int(data[at]&0x7f) | int(data[at+1])<<7, at + 2
	}
	return 0, -1
}
