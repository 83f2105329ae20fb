package exec

import (
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/spill"
)

// budget is the memory that a node's queries share.
type budget struct {
	limit int64
	used  atomic.Int64
}

// bufferBytes is what any part of a query may hold however full the budget is, so that each makes progress, and what a
// spill gathers before it writes.
func (b *budget) bufferBytes() int64 { return min(max(b.limit/32, 64<<10), 16<<20, b.limit) }

// holding is the memory that one part of a query has taken from the budget. One goroutine uses it at a time.
type holding struct {
	budget *budget
	bytes  int64
}

// fits records what the part holds now, and reports whether it may go on holding that. If not, it should spill.
func (h *holding) fits(bytes int64) bool {
	grown := bytes - h.bytes
	h.bytes = bytes
	return h.budget.used.Add(grown) <= h.budget.limit || bytes <= h.budget.bufferBytes()
}

// require is fits for what cannot be spilled.
func (h *holding) require(bytes int64, what string) error {
	switch {
	case h.fits(bytes):
		return nil
	case bytes > h.budget.limit/2:
		return model.ErrTooLarge.Errorf("%s needs more than the %.1f MiB of memory that a node gives to queries; "+
			"narrow the query, or raise the node's memory setting", what, float64(h.budget.limit)/(1<<20))
	}
	return model.ErrBusy.Errorf("other queries are using the memory that %s needs; try again when they have ended", what)
}

func (h *holding) release() { h.fits(0) }

// overflow is where an operator spills, if it comes to that.
type overflow struct {
	executor *Executor
	once     sync.Once
	sorter   *spill.Sorter // nil until it is needed
}

func (o *overflow) get() *spill.Sorter {
	o.once.Do(func() { o.sorter = o.executor.space.NewSorter(o.executor.memory.bufferBytes()) })
	return o.sorter
}

func (o *overflow) close() {
	if o.sorter != nil {
		o.sorter.Close()
	}
}

// shares holds the states of an operator that several goroutines feed. It makes one only when all its others are taken, so
// it has about one for each core however many regions there are.
type shares[T any] struct {
	create func() T
	mu     sync.Mutex
	idle   []T // all of them, once the work has ended
}

func (s *shares[T]) use(work func(T) error) error {
	share := s.take()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle = append(s.idle, share)
	}()
	return work(share)
}

func (s *shares[T]) take() T {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return s.create()
	}
	share := s.idle[last]
	s.idle = s.idle[:last]
	return share
}
