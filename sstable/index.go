package sstable

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// A sorted section has two levels of index: a root that leads to pages, and pages that lead to row blocks. The root
// stays in memory; pages go through the cache. Both are row blocks themselves, with a cell for each child. The cell's
// key is the child's first key, and its value is the child's handle and then a byte: 1 if the child starts a row.
type (
	rootIndex = index[pageIndex]
	pageIndex = index[block]
)

const pageBlocks = 128

type index[Child any] struct {
	entries []indexEntry
	text    string // the row and qualifier of each entry
	// The rows of all entries begin with prefix. Their next eight bytes are in abbreviations, which a search reads first.
	prefix        string
	abbreviations []uint64
	children      []Slot[Child] // apart from entries, since the cache keeps these alive after it has evicted the index
}

// indexEntry has no pointer, so the garbage collector need not follow one for each block of every file.
type indexEntry struct {
	at                  handle
	timestamp           int64
	row, qualifier, end uint32 // offsets in text
	startsRow           bool
}

// first returns the first key of a child.
func (x *index[Child]) first(i int) layer.Key {
	e := &x.entries[i]
	return layer.Key{Row: x.text[e.row:e.qualifier], Qualifier: x.text[e.qualifier:e.end], Timestamp: e.timestamp}
}

// childStart is an indexEntry that is being written.
type childStart struct {
	first     layer.Key
	at        handle
	startsRow bool
}

func (e *childStart) addTo(builder *blockBuilder) {
	var buffer [24]byte
	value := append(e.at.append(buffer[:0]), 0)
	if e.startsRow {
		value[len(value)-1] = 1
	}
	builder.add(e.first.Row, false, e.first.Qualifier, e.first.Timestamp, string(value))
}

func decodeIndex[Child any](encoded string) (*index[Child], error) {
	decoded, err := decodeBlock(encoded, nil)
	if err != nil {
		return nil, err
	}
	count := decoded.segmentCount()
	x := &index[Child]{entries: make([]indexEntry, count), abbreviations: make([]uint64, count), children: make([]Slot[Child], count)}
	text := make([]byte, 0, len(decoded.keys))
	cursor := blockCursor{block: decoded}
	for i := range x.entries {
		previous := cursor.key
		if !cursor.enter(i) || (i > 0 && !previous.Less(&cursor.key)) || len(text) > maxPayloadBytes {
			return nil, errMalformed
		}
		e, fields := &x.entries[i], codec.NewReader(cursor.value())
		e.at, e.startsRow, e.timestamp = readHandle(fields), fields.Byte() == 1, cursor.key.Timestamp
		if fields.Err() != nil || !e.at.plausible() {
			return nil, errMalformed
		}
		e.row, e.qualifier = uint32(len(text)), uint32(len(text)+len(cursor.key.Row))
		text = append(append(text, cursor.key.Row...), cursor.key.Qualifier...)
		e.end = uint32(len(text))
	}
	x.text = string(text)
	first, last, shared := x.first(0).Row, x.first(count-1).Row, 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	x.prefix = first[:shared]
	for i := range x.entries {
		x.abbreviations[i] = abbreviate(x.first(i).Row[shared:])
	}
	return x, nil
}

// abbreviate returns a number that sorts as the first eight bytes of s do.
func abbreviate(s string) uint64 {
	var first [8]byte
	copy(first[:], s)
	return binary.BigEndian.Uint64(first[:])
}

// plausible reports whether arithmetic on the handle is safe from overflow.
func (h handle) plausible() bool { return h.offset>>50 == 0 && h.size>>50 == 0 }

// memory returns the bytes that the index takes.
func (x *index[Child]) memory() int64 {
	return int64(len(x.text)) + int64(len(x.entries))*int64(unsafe.Sizeof(indexEntry{})+unsafe.Sizeof(Slot[Child]{})+8)
}

// countBefore returns the number of children that start before key.
func (x *index[Child]) countBefore(key *layer.Key) int {
	rest, shares := strings.CutPrefix(key.Row, x.prefix)
	if !shares {
		if key.Row < x.prefix {
			return 0
		}
		return len(x.entries)
	}
	low, high, wanted := 0, len(x.entries), abbreviate(rest)
	for low < high {
		middle := (low + high) / 2
		if probe := x.abbreviations[middle]; probe < wanted || (probe == wanted && new(x.first(middle)).Less(key)) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// find returns the child in which a seek for key begins, and whether that starts before key.
func (x *index[Child]) find(key *layer.Key) (child int, startsBefore bool) {
	next := x.countBefore(key)
	if next == 0 {
		return 0, false
	}
	if next < len(x.entries) && x.abbreviations[next] == abbreviate(key.Row[len(x.prefix):]) && x.begins(next, key) {
		return next, false
	}
	return next - 1, true
}

// begins reports whether no earlier child can hold a cell at or after key, given that child i does not start before key.
func (x *index[Child]) begins(i int, key *layer.Key) bool {
	first := x.first(i)
	return first.Row == key.Row && (x.entries[i].startsRow || first == *key)
}

func (r *Reader) page(root *rootIndex, i int, access *layer.Access) (*pageIndex, error) {
	return root.children[i].Load(r, access, func() (*pageIndex, int64, error) {
		entry := &root.entries[i]
		payload, err := r.readFrame(entry.at)
		if err != nil {
			return nil, 0, err
		}
		page, err := decodeIndex[block](codec.String(payload))
		if err != nil || page.first(0) != root.first(i) {
			return nil, 0, r.damaged(entry.at, errMalformed)
		}
		return page, page.memory(), nil
	})
}
