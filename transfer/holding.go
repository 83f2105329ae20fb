package transfer

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/transfer/internal/spool"
)

// part is some records of a file, ready to wait until all have been checked: packed if they could be, or else sorted.
type part struct {
	packed      packedRows
	first, last string // keys of the packed rows; empty if they are numbered
	run         spool.Run
}

// holding keeps an import's records between reading and writing, in bounded memory.
//
// While the records come in order of key, or have none, they wait as the columns that the table will store, and are never
// sorted. At the first part that breaks the order or could not be packed, they all move to an external sort.
type holding struct {
	inOrder *spool.Queue // of packedRows; nil once the sorter has taken over
	lastKey string
	sorter  *spool.Sorter
	sorting atomic.Bool // tells the readers that packing is of no more use
	packers packers
}

func newHolding(memoryBytes int) *holding {
	return &holding{inOrder: spool.NewQueue(memoryBytes / 2), sorter: spool.NewSorter(memoryBytes), packers: make(packers, sched.Cores()+2)}
}

// add takes the next part.
func (h *holding) add(ctx context.Context, p part) error {
	if h.inOrder != nil && p.packed != "" && (p.first > h.lastKey || p.first+h.lastKey == "") {
		h.lastKey = p.last
		return h.inOrder.Add(string(p.packed))
	}
	sort := func(packed string) error {
		entries, err := packedRows(packed).entries()
		if err != nil {
			return err
		}
		return h.sorter.Add(ctx, spool.NewRun(entries))
	}
	if queue := h.inOrder; queue != nil {
		h.inOrder = nil
		h.sorting.Store(true)
		if err := errors.Join(queue.Each(sort), queue.Close()); err != nil {
			return err
		}
	}
	if p.packed != "" {
		return sort(string(p.packed))
	}
	return h.sorter.Add(ctx, p.run)
}

// each calls yield for every record in order. The entry is borrowed, but its strings may be kept.
func (h *holding) each(ctx context.Context, yield func(*spool.Entry) error) error {
	if h.inOrder == nil {
		return h.sorter.Each(ctx, yield)
	}
	return h.inOrder.Each(func(packed string) error {
		entries, err := packedRows(packed).entries()
		for i := 0; i < len(entries) && err == nil; i++ {
			err = yield(&entries[i])
		}
		if err != nil {
			return err
		}
		return context.Cause(ctx)
	})
}

// close removes the temporary files.
func (h *holding) close() {
	if h.sorter.Close(); h.inOrder != nil {
		h.inOrder.Close()
	}
}
