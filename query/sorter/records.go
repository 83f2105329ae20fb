package sorter

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
)

// Record is a key, whose bytes give its order, and a value.
type Record struct {
	data     string
	keyBytes int
}

// Key returns the key.
func (r Record) Key() string { return r.data[:r.keyBytes] }

// Value returns the value.
func (r Record) Value() string { return r.data[r.keyBytes:] }

// Records is a list of records that copies what it is given into a few large allocations. The zero Records is empty.
type Records struct {
	List  []Record
	arena []byte // only ever appended to
	held  int64
}

// Bytes is about the memory that the records hold, and that sorting them takes.
func (r *Records) Bytes() int64 { return r.held + 24*int64(cap(r.List)) + 32*int64(len(r.List)) }

// Add appends a record to a list.
func Add[T string | []byte](r *Records, key, value T) {
	const largestArena = 256 << 10
	size := len(key) + len(value)
	if cap(r.arena)-len(r.arena) < size {
		r.arena = make([]byte, 0, max(size, min(2*cap(r.arena), largestArena)))
		r.held += int64(cap(r.arena))
	}
	if len(r.List) == cap(r.List) {
		r.List = slices.Grow(r.List, len(r.List)) // append would copy a long list far more often
	}
	r.arena = append(append(r.arena, key...), value...)
	r.List = append(r.List, Record{codec.String(r.arena[len(r.arena)-size:]), len(key)})
}

// Sort orders the records by their keys.
func (r *Records) Sort() {
	if len(r.List) <= fewRecords {
		sortFrom(r.List, nil, nil, 0)
		return
	}
	sortFrom(r.List, make([]Record, len(r.List)), make([]uint64, len(r.List)), 0)
}

const fewRecords = 64

// sortFrom sorts records whose keys agree up to an offset. Comparing strings would miss the cache at each step, so it sorts
// plain integers instead: the first bytes at which the keys differ, over each record's position. Records that those leave
// tied are sorted the same way, from further on.
func sortFrom(records, room []Record, digests []uint64, offset int) {
	if len(records) <= fewRecords {
		slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Key(), b.Key()) })
		return
	}
	rest := func(r Record) string { return r.Key()[min(offset, r.keyBytes):] }
	shared, longest := rest(records[0]), 0
	for _, r := range records {
		shared, longest = shared[:column.SharedPrefix(shared, rest(r))], max(longest, r.keyBytes)
	}
	if offset += len(shared); offset >= longest {
		slices.SortFunc(records, func(a, b Record) int { return a.keyBytes - b.keyBytes })
		return
	}
	positionBits := (bits.Len(uint(len(records))) + 7) &^ 7
	for i, r := range records {
		var next [8]byte
		copy(next[:], rest(r))
		digests[i] = binary.BigEndian.Uint64(next[:])>>positionBits<<positionBits | uint64(i)
	}
	slices.Sort(digests)
	copy(room, records)
	for i, digest := range digests {
		records[i] = room[digest&(1<<positionBits-1)]
	}
	for start, end := 0, 1; start < len(records); start, end = end, end+1 {
		for end < len(records) && digests[end]>>positionBits == digests[start]>>positionBits {
			end++
		}
		if end > start+1 {
			sortFrom(records[start:end], room[start:end], digests[start:end], offset+8-positionBits/8)
		}
	}
}

// Merge returns the records of some sorted lists, in order.
func Merge(lists [][]Record) []Record {
	if len(lists) <= 1 {
		return append(lists, nil)[0]
	}
	a, b := Merge(lists[:len(lists)/2:len(lists)/2]), Merge(lists[len(lists)/2:])
	merged := make([]Record, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		if a[0].Key() <= b[0].Key() {
			merged, a = append(merged, a[0]), a[1:]
		} else {
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
