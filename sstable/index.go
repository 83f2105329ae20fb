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
	// The rows of all entries begin with prefix. Their next eight bytes are in abbreviations, which a search reads first.
	prefix        string
	abbreviations []uint64
	children      []Slot[Child] // apart from entries, since the cache keeps these alive after it has evicted the index
}

type indexEntry struct {
	first     layer.Key
	at        handle
	startsRow bool
}

func (e *indexEntry) addTo(builder *blockBuilder) {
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
	entries := make([]indexEntry, decoded.segmentCount())
	cursor := blockCursor{block: decoded}
	for i := range entries {
		if !cursor.enter(i) {
			return nil, errMalformed
		}
		fields := codec.NewReader(cursor.value())
		entries[i] = indexEntry{cursor.key, readHandle(fields), fields.Byte() == 1}
		if fields.Err() != nil || !entries[i].at.plausible() || (i > 0 && !entries[i-1].first.Less(&cursor.key)) {
			return nil, errMalformed
		}
	}
	x := &index[Child]{entries: entries, prefix: entries[0].first.Row, children: make([]Slot[Child], len(entries))}
	shared, last := 0, entries[len(entries)-1].first.Row
	for shared < min(len(x.prefix), len(last)) && x.prefix[shared] == last[shared] {
		shared++
	}
	x.prefix = x.prefix[:shared]
	x.abbreviations = make([]uint64, len(entries))
	for i := range entries {
		x.abbreviations[i] = abbreviate(entries[i].first.Row[len(x.prefix):])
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

// memory returns the bytes that the index takes beside its encoded form.
func (x *index[Child]) memory() int64 {
	return int64(len(x.entries)) * int64(unsafe.Sizeof(indexEntry{})+unsafe.Sizeof(Slot[Child]{})+8)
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
		if probe := x.abbreviations[middle]; probe < wanted || (probe == wanted && x.entries[middle].first.Less(key)) {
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
	if next < len(x.entries) && x.abbreviations[next] == abbreviate(key.Row[len(x.prefix):]) && x.entries[next].begins(key) {
		return next, false
	}
	return next - 1, true
}

// begins reports whether no earlier child can hold a cell at or after key, given that this one does not start before key.
func (e *indexEntry) begins(key *layer.Key) bool {
	return e.first.Row == key.Row && (e.startsRow || e.first == *key)
}

func (r *Reader) page(root *rootIndex, i int, access *layer.Access) (*pageIndex, error) {
	return root.children[i].Load(r, access, func() (*pageIndex, int64, error) {
		entry := &root.entries[i]
		payload, err := r.readFrame(entry.at)
		if err != nil {
			return nil, 0, err
		}
		page, err := decodeIndex[block](codec.String(payload))
		if err != nil || page.entries[0].first != entry.first {
			return nil, 0, r.damaged(entry.at, errMalformed)
		}
		return page, int64(cap(payload)) + page.memory(), nil
	})
}
