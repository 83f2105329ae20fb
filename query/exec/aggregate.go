package exec

import (
	"context"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// aggregation is an Aggregate at work. Each core fills groups of its own, and they merge at the end. Groups that outgrow
// their memory are given to evict, which is called with a core, and begun anew.
type aggregation struct {
	run    *Run
	node   *plan.Node
	shares shares[*groupShare]
	evict  func(*group.Groups) error
}

type groupShare struct {
	*group.Groups
	memory holding
}

func (r *Run) newAggregation(n *plan.Node, evict func(*group.Groups) error) *aggregation {
	a := &aggregation{run: r, node: n, evict: evict}
	a.shares.create = func() *groupShare { return &groupShare{group.New(n), holding{budget: &r.memory}} }
	return a
}

func (a *aggregation) release() {
	for _, s := range a.shares.idle {
		s.Release()
		s.memory.release()
	}
	a.shares.idle = nil
}

func (a *aggregation) add(fill func(*group.Groups) error) error {
	return a.shares.use(func(s *groupShare) error {
		if err := fill(s.Groups); err != nil || s.memory.fits(s.Bytes()) {
			return err
		}
		return a.empty(s)
	})
}

func (a *aggregation) empty(s *groupShare) error {
	if err := a.evict(s.Groups); err != nil {
		return err
	}
	s.Release()
	s.memory.release()
	s.Groups = group.New(a.node)
	return nil
}

func (a *aggregation) emptyAll(ctx context.Context) error {
	return a.run.inTurns(ctx, len(a.shares.idle), func(_ context.Context, i int) error { return a.empty(a.shares.idle[i]) })
}

func (a *aggregation) sink() vector.Consumer {
	return func(f *vector.Frame, mask column.Bitmap) error {
		return a.add(func(g *group.Groups) error { return a.run.Raise(a.node.Inputs[0].Identity, f, g.AddBatch(f, mask)) })
	}
}

// addRecords takes groups from another node, or from disk.
func (a *aggregation) addRecords(r *codec.Reader) error {
	return a.add(func(g *group.Groups) error {
		for r.Len() > 0 {
			g.MergeRecord(r)
		}
		return nil
	})
}

// merge leaves each group in one share, of which there is then at least one.
func (a *aggregation) merge(ctx context.Context, finish bool) (group.Parts, error) {
	_ = a.shares.use(func(*groupShare) error { return nil })
	parts := make(group.Parts, len(a.shares.idle))
	for i, s := range a.shares.idle {
		parts[i] = s.Groups
	}
	return parts, parts.Merge(a.run.spread(ctx), finish)
}

// spread shares jobs among the cores.
func (r *Run) spread(ctx context.Context) group.Spread {
	return func(count int, job func(i int)) error {
		return r.inTurns(ctx, count, func(_ context.Context, i int) error {
			job(i)
			return nil
		})
	}
}

func (r *Run) aggregate(ctx context.Context, n *plan.Node, out sink) error {
	disk := r.newGroupSpill(n)
	defer disk.close()
	a := r.newAggregation(n, func(g *group.Groups) error { return disk.add(ctx, g) })
	defer a.release()
	var err error
	if input := n.Inputs[0]; input.Op == plan.Scan && !isSerial(input) {
		err = r.gather(ctx, n, input, a.sink, a.addRecords)
	} else {
		err = r.produce(ctx, input, a.sink)
	}
	if err != nil {
		return err
	}
	if !disk.used.Load() {
		return a.yield(ctx, feeders(ctx, out))
	}
	if err := a.emptyAll(ctx); err != nil {
		return err
	}
	r.noteSpill(n)
	return disk.yield(ctx, feeders(ctx, out))
}

// yield passes on the groups, none of which has been evicted.
func (a *aggregation) yield(ctx context.Context, feeders *shares[*feeder]) error {
	parts, err := a.merge(ctx, true)
	if err != nil {
		return err
	}
	return a.run.yieldGroups(ctx, parts, feeders)
}

func (r *Run) yieldGroups(ctx context.Context, parts group.Parts, feeders *shares[*feeder]) error {
	stretches := parts.Stretches()
	return r.inTurns(ctx, len(stretches), func(_ context.Context, i int) error {
		stretch := &stretches[i]
		defer stretch.Release()
		rows, live := stretch.Rows()
		return feeders.use(func(p *feeder) error { return p.feed(stretch, rows, live) })
	})
}
