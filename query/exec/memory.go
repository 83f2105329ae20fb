package exec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/spill"
)

// budget is one run's count in the memory that a node's long work shares.
type budget struct {
	shared    *sched.Memory
	admission *Admission // nil if the run cannot start again
	held      atomic.Int64
}

// bufferBytes is what any part of a query may hold however full the memory is, so that each makes progress, and what a
// spill gathers before it writes.
func (b *budget) bufferBytes() int64 {
	limit := b.shared.Limit()
	return min(max(limit/32, 64<<10), 16<<20, limit)
}

// add counts bytes that the run has taken or given back, and reports whether the total is within the limit. Others give way
// well before the limit, so that the senior seldom spills on their account.
func (b *budget) add(bytes int64) (within bool) {
	held, used, limit := b.held.Add(bytes), b.shared.Add(bytes), b.shared.Limit()
	if b.admission != nil && bytes > 0 && (held > b.bufferBytes() || used > limit+limit/8) {
		b.admission.grown(used > limit-limit/4)
	}
	return used <= limit
}

// plentiful reports whether there is memory for work that only saves time.
func (b *budget) plentiful() bool { return b.shared.Add(0) < b.shared.Limit()/2 }

// holding is the memory that one part of a query has taken from the budget. One goroutine uses it at a time.
type holding struct {
	budget *budget
	bytes  int64
}

// fits records what the part holds now, and reports whether it may go on holding that. If not, it should spill.
func (h *holding) fits(bytes int64) bool {
	grown := bytes - h.bytes
	h.bytes = bytes
	return h.budget.add(grown) || bytes <= h.budget.bufferBytes()
}

// require is fits for what cannot be spilled. Only the senior may pass the limit with that, so it waits to be the senior. The
// caller holds a core.
func (r *Run) require(ctx context.Context, h *holding, bytes int64, what string) error {
	switch limit := r.memory.shared.Limit(); {
	case h.fits(bytes):
		return nil
	case bytes > limit:
		return r.tooLarge(what)
	case r.memory.admission == nil:
		return nil
	}
	return r.Wait(func() error { return r.memory.admission.awaitSenior(ctx) })
}

func (r *Run) tooLarge(what string) error {
	return model.ErrTooLarge.Errorf("%s needs more than the %.1f MiB of memory that a node gives to queries; "+
		"narrow the query, or raise the node's memory setting", what, float64(r.memory.shared.Limit())/(1<<20))
}

func (h *holding) release() { h.fits(0) }

// overflow is where an operator spills, if it comes to that.
type overflow struct {
	run    *Run
	once   sync.Once
	sorter *spill.Sorter // nil until it is needed
}

func (o *overflow) get() *spill.Sorter {
	o.once.Do(func() { o.sorter = o.run.space.NewSorter(o.run.memory.bufferBytes()) })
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
