package exec

import (
	"context"
	"iter"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/sorter"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/query/vector"
)

// sorting is a Sort at work. Each core keeps rows of its own, and they merge at the end.
type sorting struct {
	run    *Run
	node   *plan.Node
	shares shares[*sortShare]
	disk   overflow
}

type sortShare struct {
	*sorter.Sorter
	memory holding
}

// mostRemoteTop is the largest top N that other nodes find for their regions. For any longer sort they send all their rows.
const mostRemoteTop = 1 << 16

func (r *Run) sort(ctx context.Context, n *plan.Node, out sink) error {
	input := n.Inputs[0]
	return r.sortFrom(ctx, n, out, func(into sink) error {
		if input.Op == plan.Scan && !isSerial(input) && n.Limit <= mostRemoteTop {
			top := *n
			top.Offset = 0
			top.Carries = input.Carries // this node sorts the rows again, so it needs the columns of their keys
			return r.gather(ctx, &top, input, into, nil)
		}
		return r.produce(ctx, input, into)
	})
}

// sortFrom sorts the rows that fill gives to a sink.
func (r *Run) sortFrom(ctx context.Context, n *plan.Node, out sink, fill func(sink) error) error {
	s := &sorting{run: r, node: n, disk: overflow{run: r}}
	s.shares.create = func() *sortShare { return &sortShare{sorter.New(n), holding{budget: &r.memory}} }
	defer s.release()
	if err := fill(func() vector.Consumer { return s.consumer(ctx) }); err != nil {
		return err
	}
	all := s.shares.idle
	if s.disk.sorter != nil {
		return s.yieldSpilled(ctx, out)
	}
	lists := make([][]sorter.Record, len(all))
	err := r.spread(ctx)(len(all), func(i int) {
		all[i].Finish()
		lists[i] = all[i].List
	})
	if err != nil {
		return err
	}
	return s.yield(ctx, out, func(yield func(string) bool) {
		for _, record := range sorter.Merge(lists) {
			if !yield(record.Value()) {
				return
			}
		}
	})
}

func (s *sorting) release() {
	for _, share := range s.shares.idle {
		share.memory.release()
	}
	s.disk.close()
}

func (s *sorting) consumer(ctx context.Context) vector.Consumer {
	return func(f *vector.Frame, mask column.Bitmap) error {
		return s.shares.use(func(share *sortShare) error {
			if err := s.run.Raise(s.node.Inputs[0].Identity, f, share.Add(f, mask)); err != nil || share.memory.fits(share.Bytes()) {
				return err
			}
			return s.spill(ctx, share)
		})
	}
}

func (s *sorting) spill(ctx context.Context, share *sortShare) error {
	for _, record := range share.List {
		if err := spill.Add(ctx, s.disk.get(), record.Key(), record.Value()); err != nil {
			return err
		}
	}
	share.Records = sorter.Records{}
	share.memory.release()
	return nil
}

func (s *sorting) yieldSpilled(ctx context.Context, out sink) error {
	for _, share := range s.shares.idle {
		if err := s.run.job.Run(func() error { return s.spill(ctx, share) }); err != nil {
			return err
		}
	}
	s.run.noteSpill(s.node)
	c := s.disk.sorter.Sorted(ctx)
	err := s.yield(ctx, out, func(yield func(string) bool) {
		for c.Valid() && yield(c.Value()) {
			c.Next()
		}
	})
	if err != nil {
		return err
	}
	return c.Err()
}

// yield passes on the first of some encoded rows, from the offset up to the limit.
func (s *sorting) yield(ctx context.Context, out sink, encoded iter.Seq[string]) error {
	const batchRows, batchBytes = 1024, 1 << 20
	feeder, skip, left := newFeeder(ctx, out()), s.node.Offset, s.node.Limit
	return s.run.job.Run(func() error {
		var rows []string
		bytes := 0
		for row := range encoded {
			if left--; left < 0 {
				break
			}
			if skip--; skip >= 0 {
				continue
			}
			if rows, bytes = append(rows, row), bytes+len(row); len(rows) == batchRows || bytes >= batchBytes {
				if err := feeder.feed(sorter.Decode(s.node, rows), len(rows), nil); err != nil {
					return err
				}
				rows, bytes = rows[:0], 0
				s.run.job.Yield()
			}
		}
		if len(rows) == 0 {
			return nil
		}
		return feeder.feed(sorter.Decode(s.node, rows), len(rows), nil)
	})
}
