package exec

import (
	"context"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// recordings holds the groups of each Aggregate that has run, for its plan.Twins that have not.
type recordings struct {
	mu      sync.Mutex
	byTwins map[*plan.Twins]*recording
}

// recording is all the groups of one Aggregate. It only saves time, so it is given up when memory is short.
type recording struct {
	mu      sync.Mutex
	batches []*vector.Batch // whose columns are the Defines of any of the twins
	memory  holding
	dropped bool
	readers int // twins that have yet to finish with it
}

func (s *recordings) get(twins *plan.Twins) *recording {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byTwins[twins]
}

func (s *recordings) keep(twins *plan.Twins, whole *recording) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byTwins[twins] != nil { // two of them ran at once
		whole.memory.release()
		return
	}
	if s.byTwins == nil {
		s.byTwins = map[*plan.Twins]*recording{}
	}
	s.byTwins[twins] = whole
}

// finished forgets a recording after its last reader.
func (s *recordings) finished(twins *plan.Twins, read *recording) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if read.readers--; read.readers == 0 {
		read.memory.release()
		delete(s.byTwins, twins)
	}
}

func (s *recordings) close() {
	for _, unread := range s.byTwins {
		unread.memory.release()
	}
}

// twin does an Aggregate that has twins. A copy that a join has restricted lacks groups that they need, so it records nothing.
func (r *Run) twin(ctx context.Context, n *plan.Node, out sink) error {
	if recorded := r.recordings.get(n.Twins); recorded != nil {
		defer r.recordings.finished(n.Twins, recorded)
		r.update(n, func(profile *Profile) { profile.Reused = true })
		feeders := feeders(ctx, out)
		return r.inTurns(ctx, len(recorded.batches), func(_ context.Context, i int) error {
			b := replayed{recorded.batches[i], n}
			return feeders.use(func(p *feeder) error { return p.feed(b, b.Rows, nil) })
		})
	}
	if n.Origin != n {
		return r.aggregate(ctx, n, out)
	}
	groups := &recording{memory: holding{budget: &r.memory}, readers: n.Twins.Count - 1}
	err := r.aggregate(ctx, n, func() vector.Consumer {
		next := out()
		return func(f *vector.Frame, mask column.Bitmap) error {
			groups.add(n, f, mask)
			return next(f, mask)
		}
	})
	if err != nil || groups.dropped {
		groups.memory.release()
		return err
	}
	r.recordings.keep(n.Twins, groups)
	return nil
}

func (g *recording) add(n *plan.Node, f *vector.Frame, mask column.Bitmap) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.dropped || mask.Empty() {
		return
	}
	b := f.Hold(n.Defines, mask.Rows())
	if g.batches = append(g.batches, b); !g.memory.fits(g.memory.bytes+b.Bytes) || !g.memory.budget.plentiful() {
		g.batches, g.dropped = nil, true
		g.memory.release()
	}
}

// replayed is a recorded batch under the column numbers of one twin.
type replayed struct {
	*vector.Batch
	node *plan.Node
}

func (b replayed) Column(index int) (vector.Column, error) {
	if position := b.node.Position(index); position >= 0 {
		return b.Columns[position], nil
	}
	return vector.Column{}, vector.ErrNoColumn
}
