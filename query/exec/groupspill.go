package exec

import (
	"context"
	"hash/maphash"
	"sync/atomic"

	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/group"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/spill"
)

const groupPartitions = 64

// groupSpill is the groups that an Aggregate has evicted, in partitions by a hash of their keys. Each partition is then
// aggregated by itself. One that still does not fit is sorted, which brings the records of each group together.
type groupSpill struct {
	run   *Run
	node  *plan.Node
	seed  maphash.Seed
	used  atomic.Bool
	lanes [2]overflow // so that as many partitions can be read at once; a record is a block of one, whose number is its key
}

func (r *Run) newGroupSpill(n *plan.Node) *groupSpill {
	return &groupSpill{run: r, node: n, seed: maphash.MakeSeed(), lanes: [...]overflow{{run: r}, {run: r}}}
}

func (s *groupSpill) close() {
	for i := range s.lanes {
		s.lanes[i].close()
	}
}

func (s *groupSpill) add(ctx context.Context, g *group.Groups) (err error) {
	s.used.Store(true)
	var blocks [groupPartitions][]byte
	flush := func(partition int) {
		if len(blocks[partition]) > 0 && err == nil {
			err = spill.Add(ctx, s.lanes[partition%len(s.lanes)].get(), []byte{byte(partition)}, blocks[partition])
		}
		blocks[partition] = blocks[partition][:0]
	}
	blockBytes := int(min(s.run.memory.bufferBytes()/groupPartitions, 32<<10))
	for record := range g.Records() {
		partition := int(maphash.Bytes(s.seed, record.Bytes[:record.GroupEnd]) % groupPartitions)
		if blocks[partition] = append(blocks[partition], record.Bytes...); len(blocks[partition]) >= blockBytes {
			if flush(partition); err != nil {
				break
			}
		}
	}
	for partition := range blocks {
		flush(partition)
	}
	return err
}

func (s *groupSpill) yield(ctx context.Context, feeders *shares[*feeder]) error {
	return s.run.workers.each(ctx, len(s.lanes), s.run.cores, func(ctx context.Context, lane int) error {
		if s.lanes[lane].sorter == nil {
			return nil
		}
		blocks := s.lanes[lane].sorter.Sorted(ctx)
		for blocks.Valid() {
			if err := s.yieldPartition(ctx, blocks, feeders); err != nil {
				return err
			}
		}
		return blocks.Err()
	})
}

// yieldPartition passes on the groups of the partition that a cursor has reached.
func (s *groupSpill) yieldPartition(ctx context.Context, blocks *spill.Cursor, feeders *shares[*feeder]) error {
	sorted := &overflow{run: s.run}
	defer sorted.close()
	a := s.run.newAggregation(s.node, func(g *group.Groups) error {
		for record := range g.Records() {
			if err := spill.Add(ctx, sorted.get(), record.Bytes[:record.KeyEnd], record.Bytes[record.KeyEnd:]); err != nil {
				return err
			}
		}
		return nil
	})
	defer a.release()
	for partition := blocks.Key(); blocks.Valid() && blocks.Key() == partition; blocks.Next() {
		records := codec.NewReader(blocks.Value())
		if err := s.run.job.Run(func() error { return a.addRecords(records) }); err != nil {
			return err
		}
		if err := records.Finish(); err != nil {
			return err
		}
	}
	switch {
	case blocks.Err() != nil:
		return blocks.Err()
	case sorted.sorter == nil:
		return a.yield(ctx, feeders)
	}
	if err := a.emptyAll(ctx); err != nil {
		return err
	}
	return s.yieldSorted(ctx, sorted.sorter.Sorted(ctx), feeders)
}

// yieldSorted builds and passes on a few groups at a time.
func (s *groupSpill) yieldSorted(ctx context.Context, records *spill.Cursor, feeders *shares[*feeder]) error {
	r := s.run
	memory := holding{budget: &r.memory}
	defer memory.release()
	for records.Valid() {
		m := group.NewMerger(s.node)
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
