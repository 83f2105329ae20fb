package memtable

import (
	"encoding/binary"
	"sort"
	"unsafe"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

const (
	// A chunk holds up to chunkCells cells, and stops short of chunkBytes unless one cell takes it past that.
	chunkCells = 32
	chunkBytes = 4 << 10
	// slotBytes is a cell's timestamp, and the offsets of its qualifier and its value.
	slotBytes = 8 + 2 + 2
	// chunkOverhead is the heap that a chunk takes beside its bytes, with the slack in the tree's nodes and the rowFilter.
	chunkOverhead = int64(unsafe.Sizeof(chunk{})+2*unsafe.Sizeof(item{})) + 20
)

// Cell is one version of a column.
type Cell struct {
	Qualifier string
	Timestamp int64
	Value     string
}

func (c *Cell) packedBytes() int { return slotBytes + len(c.Qualifier) + len(c.Value) }

func compareCells(a, b Cell) int {
	return (&layer.Key{Qualifier: a.Qualifier, Timestamp: a.Timestamp}).CompareInRow(b.Qualifier, b.Timestamp)
}

// chunk holds the cells, at least one, of the row end.Row from the chunk before it up to end.
//
// They are copied into one buffer, so the garbage collector has no pointer to follow for each, and a cell that a reader keeps
// does not keep its whole log entry alive. The cells a=x and bc=yz at the timestamps 7 and 9 are two slots and their text:
//
//	7 24 25   9 26 28   a x bc yz
type chunk struct {
	end    layer.Key
	packed string
	large  string // the value of a lone cell that has chunkBytes or more, so that a change beside it does not copy it
}

// newChunk copies all but a large value. The cells must be a piece, as pieceOf counts them.
func newChunk(end layer.Key, cells []Cell) *chunk {
	c := &chunk{end: end}
	if len(cells[0].Value) >= chunkBytes {
		c.large, cells = cells[0].Value, []Cell{{Qualifier: cells[0].Qualifier, Timestamp: cells[0].Timestamp}}
	}
	size, endQualifier := 0, end.Qualifier
	for i := range cells {
		size += cells[i].packedBytes()
	}
	if end.EndsRow() {
		endQualifier = ""
	}
	buffer := make([]byte, slotBytes*len(cells), size+len(end.Row)+len(endQualifier))
	for i := range cells {
		cell, slot := &cells[i], buffer[slotBytes*i:][:slotBytes]
		binary.LittleEndian.PutUint64(slot, uint64(cell.Timestamp))
		binary.LittleEndian.PutUint16(slot[8:], uint16(len(buffer)))
		binary.LittleEndian.PutUint16(slot[10:], uint16(len(buffer)+len(cell.Qualifier)))
		buffer = append(append(buffer, cell.Qualifier...), cell.Value...)
	}
	text := codec.String(append(append(buffer, end.Row...), endQualifier...))
	if c.packed, c.end.Row = text[:size], text[size:size+len(end.Row)]; endQualifier != "" {
		c.end.Qualifier = text[size+len(end.Row):]
	}
	return c
}

// pieceOf returns how many of the first cells, from one up to most, make a chunk.
func pieceOf(cells []Cell, most int) int {
	n, size := 1, cells[0].packedBytes()
	for ; n < min(most, len(cells)); n++ {
		if size += cells[n].packedBytes(); size > chunkBytes {
			break
		}
	}
	return n
}

func (c *chunk) offset(at int) int { return int(c.packed[at]) | int(c.packed[at+1])<<8 }

func (c *chunk) len() int { return c.offset(8) / slotBytes }

func (c *chunk) timestamp(i int) int64 {
	return int64(binary.LittleEndian.Uint64([]byte(c.packed[slotBytes*i:][:8])))
}

func (c *chunk) qualifier(i int) string {
	return c.packed[c.offset(slotBytes*i+8):c.offset(slotBytes*i+10)]
}

func (c *chunk) value(i int) string {
	if next := slotBytes * (i + 1); next < c.offset(8) {
		return c.packed[c.offset(next-2):c.offset(next+8)]
	}
	if c.large != "" {
		return c.large
	}
	return c.packed[c.offset(slotBytes*i+10):]
}

func (c *chunk) key(i int) layer.Key {
	return layer.Key{Row: c.end.Row, Qualifier: c.qualifier(i), Timestamp: c.timestamp(i)}
}

func (c *chunk) appendCells(cells []Cell, from, to int) []Cell {
	for i := from; i < to; i++ {
		cells = append(cells, Cell{c.qualifier(i), c.timestamp(i), c.value(i)})
	}
	return cells
}

// countBefore returns how many cells are before key.
func (c *chunk) countBefore(key *layer.Key) int {
	switch {
	case key.Row < c.end.Row:
		return 0
	case key.Row > c.end.Row:
		return c.len()
	case key.CompareInRow(c.qualifier(0), c.timestamp(0)) <= 0:
		return 0
	}
	return sort.Search(c.len(), func(i int) bool { return key.CompareInRow(c.qualifier(i), c.timestamp(i)) <= 0 })
}

// newest returns a column's first cell, whose timestamp is Absent if there is none, and its place. It tries a guess first, since
// most rows have the same columns.
func (c *chunk) newest(qualifier string, guess int) (_ Cell, place int) {
	count := c.len()
	if place = guess; guess >= count || c.qualifier(guess) != qualifier || (guess > 0 && !layer.Differ(c.qualifier(guess-1), qualifier)) {
		place = sort.Search(count, func(i int) bool { return c.qualifier(i) >= qualifier })
		if place == count || c.qualifier(place) != qualifier {
			return Cell{Timestamp: Absent}, guess
		}
	}
	return Cell{qualifier, c.timestamp(place), c.value(place)}, place
}

// bytes returns the memory that the chunk takes.
func (c *chunk) bytes() int64 {
	return chunkOverhead + int64(len(c.end.Row)+len(c.packed)+len(c.packed)/16+len(c.large)) // the allocator rounds up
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
