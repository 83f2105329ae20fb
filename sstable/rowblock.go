package sstable

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/tartandb/tartan/model/layer"
)

// A row block holds sorted cells in segments. A segment is up to segmentCells cells of one row, and decodes by itself,
// so a seek is a binary search over segments even inside a wide row. Every string lies whole in the block, so reading
// copies nothing.
//
//	block:   segment... | offset of each segment (4 bytes) | base timestamp (8) | number of segments (4)
//	segment: reference | row, if the reference is 0 | cell...
//	cell:    reference<<1 + timed | qualifier, if the reference is 0 | change of timestamp, if timed | value
//
// Strings are length-prefixed. A reference is the offset of an earlier copy of the string. A segment's timestamps start
// from the base. Fixed widths are little-endian, and the other numbers are varints.
const (
	segmentCells     = 24
	blockSuffixBytes = 12
)

// blockBuilder encodes row blocks, one after another.
type blockBuilder struct {
	data     []byte
	segments []byte
	base     int64

	rowAt     int // where data holds the current row
	timestamp int64
	cells     int // in the open segment
	// qualifiers remembers, by hash, where data holds a qualifier. A collision only costs a second copy.
	qualifiers [512]struct{ start, text uint32 }
}

func (b *blockBuilder) empty() bool { return len(b.data) == 0 }
func (b *blockBuilder) size() int   { return len(b.data) + len(b.segments) + blockSuffixBytes }

// add appends a cell. sameRow says that the cell before it, in whichever block, had the same row.
func (b *blockBuilder) add(row string, sameRow bool, qualifier string, timestamp int64, value string) {
	if b.empty() {
		b.base, sameRow = timestamp, false
	}
	if !sameRow || b.cells == segmentCells {
		b.startSegment(row, sameRow)
	}
	b.cells++

	var timed uint64
	if timestamp != b.timestamp {
		timed = 1
	}
	known := &b.qualifiers[xxhash.Sum64String(qualifier)%uint64(len(b.qualifiers))]
	if known.start != 0 && b.holds(int(known.start), int(known.text), qualifier) {
		b.data = binary.AppendUvarint(b.data, uint64(known.start)<<1|timed)
	} else {
		b.data = append(b.data, byte(timed))
		known.start = uint32(len(b.data))
		b.appendText(qualifier)
		known.text = uint32(len(b.data) - len(qualifier))
	}
	if timed != 0 {
		b.data = binary.AppendVarint(b.data, timestamp-b.timestamp)
		b.timestamp = timestamp
	}
	b.appendText(value)
}

// holds reports whether the string whose length is at start, and whose bytes are at text, is s.
func (b *blockBuilder) holds(start, text int, s string) bool {
	size, _ := binary.Uvarint(b.data[start:text])
	return int(size) == len(s) && string(b.data[text:text+len(s)]) == s
}

func (b *blockBuilder) startSegment(row string, sameRow bool) {
	b.segments = binary.LittleEndian.AppendUint32(b.segments, uint32(len(b.data)))
	b.timestamp, b.cells = b.base, 0
	if sameRow {
		b.data = binary.AppendUvarint(b.data, uint64(b.rowAt))
		return
	}
	b.data = append(b.data, 0)
	b.rowAt = len(b.data)
	b.appendText(row)
}

func (b *blockBuilder) appendText(text string) {
	b.data = append(binary.AppendUvarint(b.data, uint64(len(text))), text...)
}

// finish returns the block, which is valid until the next add.
func (b *blockBuilder) finish() []byte {
	encoded := append(b.data, b.segments...)
	encoded = binary.LittleEndian.AppendUint64(encoded, uint64(b.base))
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(b.segments)/4))
	b.data, b.segments = encoded[:0], b.segments[:0]
	clear(b.qualifiers[:])
	return encoded
}

// block is a row block, ready to read.
type block struct {
	data     string
	segments string
	base     int64
}

func decodeBlock(encoded string) (block, error) {
	suffix := len(encoded) - blockSuffixBytes
	if suffix < 0 {
		return block{}, errMalformed
	}
	count := fixed32(encoded[suffix+8:])
	if count <= 0 || count > suffix/4 {
		return block{}, errMalformed
	}
	table := suffix - 4*count
	return block{encoded[:table], encoded[table:suffix], int64(binary.LittleEndian.Uint64([]byte(encoded[suffix : suffix+8])))}, nil
}

func (b *block) segmentCount() int { return len(b.segments) / 4 }

func (b *block) segmentStart(i int) int {
	if i == b.segmentCount() {
		return len(b.data)
	}
	return fixed32(b.segments[4*i:])
}

// startsAfter reports whether the first cell of a segment is after key. It reads only the row, where that settles it.
func (b *block) startsAfter(segment int, key *layer.Key) bool {
	reference, at := uvarintAt(b.data, b.segmentStart(segment))
	if reference != 0 {
		at = int(reference)
	}
	if row, _ := textAt(b.data, at); row != key.Row {
		return row > key.Row
	}
	probe := blockCursor{block: *b}
	return !probe.enter(segment) || key.CompareInRow(probe.key.Qualifier, probe.key.Timestamp) < 0
}

func fixed32(s string) int { return int(binary.LittleEndian.Uint32([]byte(s[:4]))) }

// uvarintAt returns the number at an offset and the offset after it. Like textAt it returns the offset -1 on a failure,
// and fails when given that, so that a caller need check only its last call.
func uvarintAt(data string, at int) (number uint64, next int) {
	for shift := uint(0); uint(at) < uint(len(data)); shift += 7 {
		b := data[at]
		at++
		number |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return number, at
		}
	}
	return 0, -1
}

func textAt(data string, at int) (text string, next int) {
	size, at := uvarintAt(data, at)
	if at < 0 || size > uint64(len(data)-at) {
		return "", -1
	}
	return data[at : at+int(size)], at + int(size)
}
