package sstable

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

const (
	// cellOverheadBytes is what a cell counts for beside its value, which bounds the number of cells in a group.
	cellOverheadBytes = 8
	// maxChunkedBytes is the largest average size of a chunk's values. Longer ones gain little from a chunk, and a get
	// would have to unpack megabytes for one.
	maxChunkedBytes = 1 << 10
)

type bufferedCell struct {
	qualifier, value string
	timestamp        int64
}

// groupBuffer holds the rows of a group until it is known which qualifiers are common among them.
//
// Older versions never go in a chunk, so they wait in a packed form that takes a fraction of the memory. Otherwise a table with
// many versions would get small groups, each of which a query pays for.
type groupBuffer struct {
	keys   []string
	starts []int          // of each row in cells
	cells  []bufferedCell // the newest version of each column
	older  []string       // for each row that has ended
	bytes  int
	copies []byte // only ever appended to, since cells point into it

	// Of the last row. Each older version is its column's place in the row, its age against the version before, and its value.
	lastOlder                  []byte
	lastTimestamp              int64
	lastRowBytes, lastRowCells int

	unpacked []bufferedCell
}

func (b *groupBuffer) rows() int { return len(b.keys) }

// newest returns a row's cells without the older versions.
func (b *groupBuffer) newest(i int) []bufferedCell {
	if i+1 == len(b.starts) {
		return b.cells[b.starts[i]:]
	}
	return b.cells[b.starts[i]:b.starts[i+1]]
}

// row returns all of a row's cells, which are good until the next call. No more may then be added to it.
func (b *groupBuffer) row(i int) []bufferedCell {
	if b.endRow(); b.older[i] == "" {
		return b.newest(i)
	}
	newest, cells, taken := b.newest(i), b.unpacked[:0], 0
	for older := codec.NewReader(b.older[i]); older.Len() > 0; {
		through := int(older.Uvarint()) + 1
		cells, taken = append(cells, newest[taken:through]...), through
		newer := &cells[len(cells)-1]
		cells = append(cells, bufferedCell{qualifier: newer.qualifier, timestamp: newer.timestamp - int64(older.Uvarint()), value: older.Text()})
	}
	b.unpacked = append(cells, newest[taken:]...)
	return b.unpacked
}

func (b *groupBuffer) endRow() {
	if len(b.older) < b.rows() {
		b.older, b.lastOlder = append(b.older, string(b.lastOlder)), b.lastOlder[:0]
	}
}

func (b *groupBuffer) startRow(key string) {
	b.endRow()
	b.keys, b.starts = append(b.keys, key), append(b.starts, len(b.cells))
	b.bytes, b.lastRowBytes, b.lastRowCells = b.bytes+len(key), 0, 0
}

// add appends cells to the last row. It panics unless they sort after the row's others.
func (b *groupBuffer) add(cells []model.Cell) {
	start, packed := b.starts[len(b.starts)-1], len(b.lastOlder)
	for i := range cells {
		cell, last := &cells[i], len(b.cells)-1
		size := len(cell.Value) + cellOverheadBytes
		switch {
		case last < start || b.cells[last].qualifier < cell.Qualifier:
			b.cells, b.bytes = append(b.cells, bufferedCell{cell.Qualifier, b.compactCopy(cell.Value), cell.Timestamp}), b.bytes+size
		case b.cells[last].qualifier == cell.Qualifier && cell.Timestamp < b.lastTimestamp:
			b.lastOlder = binary.AppendUvarint(b.lastOlder, uint64(last-start))
			b.lastOlder = codec.AppendText(binary.AppendUvarint(b.lastOlder, uint64(b.lastTimestamp-cell.Timestamp)), cell.Value)
		default:
			panic(fmt.Sprintf("sstable: column %s is out of order", model.Quote(cell.Qualifier)))
		}
		b.lastTimestamp, b.lastRowBytes = cell.Timestamp, b.lastRowBytes+size
	}
	b.bytes, b.lastRowCells = b.bytes+(len(b.lastOlder)-packed)/2, b.lastRowCells+len(cells)
}

// compactCopy copies a short value to lie beside the others. Each column's pass over values that were scattered about the
// heap would miss the processor's cache at every one.
func (b *groupBuffer) compactCopy(value string) string {
	if len(value) > 64 {
		return value
	}
	if cap(b.copies)-len(b.copies) < len(value) {
		b.copies = make([]byte, 0, 32<<10)
	}
	b.copies = append(b.copies, value...)
	return codec.String(b.copies[len(b.copies)-len(value):])
}

// takeLastRow removes the last row and returns its cells.
func (b *groupBuffer) takeLastRow() []model.Cell {
	last := b.rows() - 1
	cells := appendCells(nil, b.row(last)...)
	b.keys, b.cells, b.starts, b.older = b.keys[:last], b.cells[:b.starts[last]], b.starts[:last], b.older[:last]
	return cells
}

func appendCells(cells []model.Cell, buffered ...bufferedCell) []model.Cell {
	for i := range buffered {
		cells = layer.AppendCell(cells, "", buffered[i].qualifier, buffered[i].timestamp, buffered[i].value)
	}
	return cells
}

func (b *groupBuffer) reset() {
	clear(b.older)
	*b = groupBuffer{keys: b.keys[:0], starts: b.starts[:0], cells: b.cells[:0], older: b.older[:0], copies: b.copies}
}

type qualifierTally struct{ rows, bytes int }

// commonQualifiers returns the qualifiers that deserve a chunk, in no order. It judges from a sample of the rows, so
// that a group in which none does costs little more to write than row blocks.
func (b *groupBuffer) commonQualifiers() []string {
	tallies, sampled, columns := b.sample()
	// A chunk costs about a hundred bytes, so it needs 16 cells, or else a small group that is plainly a table.
	needed := max(3, 16*sampled/b.rows())
	if len(tallies) <= 64 {
		needed = min(needed, sampled/2+1)
	}
	maps.DeleteFunc(tallies, func(_ string, t qualifierTally) bool {
		return t.rows < needed || t.bytes > t.rows*maxChunkedBytes
	})
	common := slices.SortedFunc(maps.Keys(tallies), func(x, y string) int {
		return cmp.Or(cmp.Compare(tallies[y].rows, tallies[x].rows), cmp.Compare(x, y))
	})
	// A get visits every chunk, so their number stays in proportion to the width of a row. If that leaves out most of
	// the cells, the rows are not a table at all.
	common = common[:min(len(common), 32+4*columns/sampled)]
	covered := 0
	for _, qualifier := range common {
		covered += tallies[qualifier].rows
	}
	if len(common) < len(tallies) && covered < columns/2 {
		common = slices.DeleteFunc(common, func(qualifier string) bool { return tallies[qualifier].rows < sampled/4 })
	}
	return common
}

// sample tallies the columns of some rows, and returns how many rows and columns it saw.
func (b *groupBuffer) sample() (tallies map[string]qualifierTally, sampled, columns int) {
	tallies = map[string]qualifierTally{}
	stride := min(1+b.rows()/64, 32)
	for first := 0; first < b.rows(); first += stride {
		// The choice is by hash, since a fixed stride could fall in step with the data.
		for _, cell := range b.newest(first + int(layer.HashRow(b.keys[first])%uint64(min(stride, b.rows()-first)))) {
			tally := tallies[cell.qualifier]
			tallies[cell.qualifier] = qualifierTally{tally.rows + 1, tally.bytes + len(cell.value)}
			columns++
		}
		sampled++
	}
	return tallies, sampled, columns
}
