package exec

import (
	"context"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/query/vector"
)

// aggregation is an Aggregate at work. Each core fills groups of its own, and they merge at the end. Groups that outgrow
// their memory are turned into records and given to evict, which is called with a core, and begun anew.
type aggregation struct {
	run    *Run
	node   *plan.Node
	shares shares[*groupShare]
	evict  func(key, partials []byte) error
}

type groupShare struct {
	*group.Groups
	memory holding
}

func (r *Run) newAggregation(n *plan.Node, evict func(key, partials []byte) error) *aggregation {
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
	for key, partials := range s.Records() {
		if err := a.evict(key, partials); err != nil {
			return err
		}
	}
	s.Release()
	s.memory.release()
	s.Groups = group.New(a.node)
	return nil
}

func (a *aggregation) emptyAll() error {
	for _, s := range a.shares.idle {
		if err := a.run.job.Run(func() error { return a.empty(s) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregation) sink() vector.Consumer {
	return func(f *vector.Frame, mask column.Bitmap) error {
		return a.add(func(g *group.Groups) error { return a.run.Raise(a.node.Inputs[0].Identity, f, g.AddBatch(f, mask)) })
	}
}

// addRecords takes groups from another node.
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
		return r.workers.each(ctx, count, r.cores, func(_ context.Context, i int) error {
			return r.job.Run(func() error {
				job(i)
				return nil
			})
		})
	}
}

func (r *Run) aggregate(ctx context.Context, n *plan.Node, out sink) error {
	disk := &overflow{run: r}
	defer disk.close()
	a := r.newAggregation(n, func(key, partials []byte) error { return spill.Add(ctx, disk.get(), key, partials) })
	defer a.release()
	var err error
	if input := n.Inputs[0]; input.Op == plan.Scan && !isSerial(input) {
		err = r.gather(ctx, n, input, a.sink, a.addRecords)
	} else {
		err = r.produce(ctx, input, a.sink)
	}
	feeders := feeders(ctx, out)
	switch {
	case err != nil:
		return err
	case disk.sorter == nil:
		parts, err := a.merge(ctx, true)
		if err != nil {
			return err
		}
		return r.yieldGroups(ctx, parts, feeders)
	}
	if err := a.emptyAll(); err != nil {
		return err
	}
	r.noteSpill(n)
	return r.mergeSpilled(ctx, n, disk.sorter.Sorted(ctx), feeders)
}

func (r *Run) yieldGroups(ctx context.Context, parts group.Parts, feeders *shares[*feeder]) error {
	stretches := parts.Stretches()
	return r.workers.each(ctx, len(stretches), r.cores, func(_ context.Context, i int) error {
		rows, live := stretches[i].Rows()
		return r.job.Run(func() error { return feeders.use(func(p *feeder) error { return p.feed(stretches[i], rows, live) }) })
	})
}

// mergeSpilled builds and yields a few groups at a time.
func (r *Run) mergeSpilled(ctx context.Context, n *plan.Node, records *spill.Cursor, feeders *shares[*feeder]) error {
	memory := holding{budget: &r.memory}
	defer memory.release()
	for records.Valid() {
		m := group.NewMerger(n)
		err := r.job.Run(func() (err error) {
			for count, full := 0, false; err == nil && records.Valid() && (!full || m.Continues(records.Key())); records.Next() {
				if err, count = m.Add(records.Key(), records.Value()), count+1; err == nil && (count%256 == 0 || len(records.Value()) > 1<<10) {
					full = m.Bytes() > r.memory.bufferBytes()
					err = r.require(ctx, &memory, m.Bytes()-r.memory.bufferBytes(), "one group of a median or a string_agg")
				}
			}
			return err
		})
		if err == nil && records.Err() == nil {
			err = r.yieldGroups(ctx, group.Parts{m.Groups}, feeders)
		}
		if m.Release(); err != nil {
			return err
		}
	}
	return records.Err()
}
