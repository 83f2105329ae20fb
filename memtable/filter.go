package memtable

import "sync/atomic"

// rowFilter is a Bloom filter of a table's rows, which spares most searches for a row that the table lacks. A row sets three
// bits of one word. A table and its snapshots share the filter, since the rows that come later only cost those a search.
type rowFilter []atomic.Uint64

const (
	// rowsPerWord is the load at which a filter is replaced by a larger one. It then lets 1% of other rows through.
	rowsPerWord  = 5
	filterGrowth = 4
)

func (f rowFilter) place(hash uint64) (word *atomic.Uint64, bits uint64) {
	return &f[hash>>32*uint64(len(f))>>32], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)
}

func (f rowFilter) add(hash uint64) {
	word, bits := f.place(hash)
	word.Or(bits)
}

func (f rowFilter) mayHold(hash uint64) bool {
	if len(f) == 0 {
		return false
	}
	word, bits := f.place(hash)
	return word.Load()&bits == bits
}
