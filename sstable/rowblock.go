package sstable

import (
	"encoding/binary"
	"slices"
	"sort"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// A row block holds sorted cells in segments. A segment is up to segmentCells cells of one row, and decodes by itself,
// so a seek is a binary search over segments even inside a wide row. Every string lies whole in the block, so reading
// copies nothing. The values lie apart from the keys, so that seeking and decoding touch few lines of the CPU's cache.
//
//	block:   values | keys | sizes | base timestamp (8 bytes) | size of values (4) | size of keys (4) | segments (4)
//	keys:    segment...
//	sizes:   for each segment, its size in keys | in values. Unlike offsets, these compress well
//	segment: reference | row, if the reference is 0 | cell...
//	cell:    reference<<1 + timed | qualifier, if the reference is 0 | change of timestamp, if timed | size of value
//
// Rows and qualifiers are length-prefixed. A reference is the offset in keys of an earlier copy. A segment's timestamps
// start from the base. Fixed widths are little-endian, and the other numbers are varints.
const (
	segmentCells     = 24
	blockSuffixBytes = 20
)

// blockBuilder encodes row blocks, one after another.
type blockBuilder struct {
	huge                string // the block's one value, in place of values
	values, keys, sizes []byte
	base                int64
	segments            int
	open                segmentStart // of the last segment, whose sizes are not yet written

	rowAt     int // where keys holds the current row
	timestamp int64
	cells     int // in the open segment
	// qualifiers remembers, by hash, where keys holds a qualifier. A collision only costs a second copy.
	qualifiers [512]struct{ start, text uint32 }
}

func (b *blockBuilder) empty() bool { return len(b.keys) == 0 }
func (b *blockBuilder) size() int {
	return b.valueBytes() + len(b.keys) + len(b.sizes) + blockSuffixBytes
}
func (b *blockBuilder) valueBytes() int { return len(b.huge) + len(b.values) }

// add appends a cell. sameRow says that the cell before it, in whichever block, had the same row. A huge value
// must be alone in its block.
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
		b.keys = binary.AppendUvarint(b.keys, uint64(known.start)<<1|timed)
	} else {
		b.keys = append(b.keys, byte(timed))
		known.start = uint32(len(b.keys))
		b.keys = codec.AppendText(b.keys, qualifier)
		known.text = uint32(len(b.keys) - len(qualifier))
	}
	if timed != 0 {
		b.keys = binary.AppendVarint(b.keys, timestamp-b.timestamp)
		b.timestamp = timestamp
	}
	b.keys = binary.AppendUvarint(b.keys, uint64(len(value)))
	if len(value) >= layer.HugeValueBytes {
		b.huge = value
	} else {
		b.values = append(b.values, value...)
	}
}

// holds reports whether the string whose length is at start, and whose bytes are at text, is s.
func (b *blockBuilder) holds(start, text int, s string) bool {
	size, _ := binary.Uvarint(b.keys[start:text])
	return int(size) == len(s) && string(b.keys[text:text+len(s)]) == s
}

func (b *blockBuilder) startSegment(row string, sameRow bool) {
	b.endSegment()
	b.segments++
	b.timestamp, b.cells = b.base, 0
	if sameRow {
		b.keys = binary.AppendUvarint(b.keys, uint64(b.rowAt))
	} else {
		b.rowAt = len(b.keys) + 1
		b.keys = codec.AppendText(append(b.keys, 0), row)
	}
}

func (b *blockBuilder) endSegment() {
	end := segmentStart{uint32(len(b.keys)), uint32(b.valueBytes())}
	if b.segments > 0 {
		b.sizes = binary.AppendUvarint(b.sizes, uint64(end.key-b.open.key))
		b.sizes = binary.AppendUvarint(b.sizes, uint64(end.value-b.open.value))
	}
	b.open = end
}

// finish returns the block, less any huge value, which leads it. The bytes are valid until the next add.
func (b *blockBuilder) finish() []byte {
	b.endSegment()
	encoded := append(append(b.values, b.keys...), b.sizes...)
	encoded = binary.LittleEndian.AppendUint64(encoded, uint64(b.base))
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(b.valueBytes()))
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(b.keys)))
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(b.segments))
	b.huge, b.values, b.keys, b.sizes, b.segments = "", encoded[:0], b.keys[:0], b.sizes[:0], 0
	clear(b.qualifiers[:])
	return encoded
}

// block is a row block, ready to read.
type block struct {
	values, keys string
	starts       []segmentStart // of each segment, and then the end of the last
	base         int64
}

// segmentStart holds offsets within a block's keys and values.
type segmentStart struct{ key, value uint32 }

// decodeBlock reuses the memory of starts.
func decodeBlock(encoded string, starts []segmentStart) (block, error) {
	suffix := len(encoded) - blockSuffixBytes
	if suffix < 0 {
		return block{}, errMalformed
	}
	values, keys, count := fixed32(encoded[suffix+8:]), fixed32(encoded[suffix+12:]), fixed32(encoded[suffix+16:])
	if count <= 0 || values < 0 || values > suffix || keys < 0 || count > (suffix-values-keys)/2 {
		return block{}, errMalformed
	}
	b := block{
		values: encoded[:values], keys: encoded[values : values+keys], starts: append(slices.Grow(starts[:0], count+1), segmentStart{})[:count+1],
		base: int64(binary.LittleEndian.Uint64([]byte(encoded[suffix : suffix+8]))),
	}
	sizes, at := encoded[values+keys:suffix], 0
	for i := range count {
		var keyBytes, valueBytes uint64
		keyBytes, at = uvarintAt(sizes, at)
		valueBytes, at = uvarintAt(sizes, at)
		start := b.starts[i]
		if at < 0 || keyBytes > uint64(keys)-uint64(start.key) || valueBytes > uint64(values)-uint64(start.value) {
			return block{}, errMalformed
		}
		b.starts[i+1] = segmentStart{start.key + uint32(keyBytes), start.value + uint32(valueBytes)}
	}
	return b, nil
}

// prepareForCache returns the memory that the block takes beside its encoded form. If the keys are a small part of that,
// it copies them: the copies of many blocks lie close together in the heap, where the CPU's caches can hold them.
func (b *block) prepareForCache() (bytes int) {
	b.starts = slices.Clone(b.starts)
	if len(b.keys) <= len(b.values)/8 {
		b.keys, bytes = strings.Clone(b.keys), len(b.keys)
	}
	return bytes + 8*len(b.starts)
}

// excerpt returns a block of just one row's segments, perhaps none. It copies its strings, and takes over b's starts.
func (b *block) excerpt(row string) block {
	rowAt := func(segment int) string {
		held, _, _ := segmentAt(b.keys, int(b.starts[segment].key))
		return held
	}
	from := sort.Search(b.segmentCount(), func(i int) bool { return rowAt(i) >= row })
	to := from
	for to < b.segmentCount() && rowAt(to) == row {
		to++
	}
	starts := b.starts[from : to+1]
	first, end := starts[0], starts[to-from]
	for i := range starts {
		starts[i].value -= first.value
	}
	// The keys before the row's own are kept, since those refer to them.
	copied := make([]byte, 0, end.key+end.value-first.value)
	text := codec.String(append(append(copied, b.keys[:end.key]...), b.values[first.value:end.value]...))
	return block{keys: text[:end.key], values: text[end.key:], starts: starts, base: b.base}
}

func (b *block) huge() bool { return len(b.values) >= layer.HugeValueBytes }

func (b *block) segmentCount() int { return len(b.starts) - 1 }

// segmentAt decodes the head of a segment. next is the offset of its first cell, or -1 on a failure.
func segmentAt(keys string, at int) (row string, followOn bool, next int) {
	reference, at := uvarintAt(keys, at)
	from := at
	if reference != 0 {
		from = int(reference)
	}
	row, after := textAt(keys, from)
	if reference == 0 || after < 0 {
		at = after
	}
	return row, reference != 0, at
}

// cellAt decodes a cell. next is the offset after it, or -1 on a failure.
func cellAt(keys string, at int) (qualifier string, change int64, valueBytes uint64, next int) {
	tag, at := uvarintAt(keys, at)
	from := at
	if tag > 1 {
		from = int(tag >> 1)
	}
	// This is textAt, which the compiler will not inline.
	size, from := uvarintAt(keys, from)
	if from < 0 || size > uint64(len(keys)-from) {
		return "", 0, 0, -1
	}
	if qualifier = keys[from : from+int(size)]; tag <= 1 {
		at = from + int(size)
	}
	if tag&1 != 0 {
		var zigzag uint64
		zigzag, at = uvarintAt(keys, at)
		change = int64(zigzag>>1) ^ -int64(zigzag&1)
	}
	valueBytes, at = uvarintAt(keys, at)
	return qualifier, change, valueBytes, at
}

// startsAfter reports whether the first cell of a segment is after key. It reads only the row, where that settles it.
func (b *block) startsAfter(segment int, key *layer.Key) bool {
	row, _, at := segmentAt(b.keys, int(b.starts[segment].key))
	if order := strings.Compare(row, key.Row); order != 0 {
		return order > 0
	}
	qualifier, change, _, _ := cellAt(b.keys, at)
	return key.CompareInRow(qualifier, b.base+change) < 0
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
