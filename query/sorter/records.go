package sorter

import (
	"slices"
	"strings"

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
func (r *Records) Bytes() int64 { return r.held + 24*int64(cap(r.List)) + 44*int64(len(r.List)) }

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
	const fewRecords = 32
	if len(r.List) <= fewRecords {
		slices.SortFunc(r.List, func(a, b Record) int { return strings.Compare(a.Key(), b.Key()) })
		return
	}
	unsorted := slices.Clone(r.List)
	keys := &digits{text: func(row int) string { return unsorted[row].Key() }}
	rows, _ := radixSort(len(unsorted), []radixKey{{digits: func() *digits { return keys }}}, inTurn)
	for i, row := range rows {
		r.List[i] = unsorted[row]
	}
}

func inTurn(count int, job func(i int)) error {
	for i := range count {
		job(i)
	}
	return nil
}
