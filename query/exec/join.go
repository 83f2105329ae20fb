package exec

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/join"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// A join whose build side does not fit in memory cuts both sides into partitions on disk, by a hash of the key, and joins
// each pair of partitions as a join of its own. One that still does not fit is cut again.
const (
	partitions = 32
	mostCuts   = 3
)

// joining is one pass of a Join: all of it, or one partition.
type joining struct {
	run     *Run
	node    *plan.Node
	cuts    int  // how often its rows have been partitioned
	hasNull bool // some other partition of the build side has a NULL key

	build func(out sink) error
	probe func(t *join.Table, out sink) error // is given the finished table, or nil if the build side has spilled

	mu      sync.Mutex
	batches []*vector.Batch
	memory  holding
	spilled *partitioner // of the build side; nil while that fits
}

func (r *Run) join(ctx context.Context, n *plan.Node, out sink) error {
	j := &joining{run: r, node: n.WithoutBuildIdentity()}
	j.build = func(out sink) error {
		return r.produce(ctx, n.Inputs[n.Build], func() vector.Consumer { return r.checked(n.Inputs[n.Build].Identity, n.Keys[n.Build], out()) })
	}
	j.probe = func(t *join.Table, out sink) error {
		input := n.Inputs[1-n.Build]
		if t != nil && !join.KeepsProbeRows(n) {
			if t.Empty() {
				return nil
			}
			input = t.Restrict(input)
		}
		return r.produce(ctx, input, out)
	}
	return j.do(ctx, out)
}

// checked raises the first failure of some expressions, while the rows can still be named.
func (r *Run) checked(identity, exprs []*expr.Expr, next vector.Consumer) vector.Consumer {
	return func(f *vector.Frame, mask column.Bitmap) error {
		for _, e := range exprs {
			if !e.Fallible {
				continue
			}
			s := f.Presence(e, f.Clone(mask))
			_, _, odd := f.Split(&s, mask)
			for range f.Each(odd) {
				if v := e.Eval(f); v.Failed() {
					return r.Raise(identity, f, v)
				}
			}
		}
		return next(f, mask)
	}
}

func (j *joining) do(ctx context.Context, out sink) error {
	j.memory.budget = &j.run.memory
	defer j.memory.release()
	defer func() { j.spilled.close() }()
	hold := holder(j.node.Inputs[j.node.Build].Carries, func(b *vector.Batch) error { return j.hold(ctx, b) })
	if err := j.build(func() vector.Consumer { return hold }); err != nil {
		return err
	}
	if j.spilled != nil {
		return j.byPartition(ctx, out)
	}
	t := join.NewTable(j.node)
	defer t.Release()
	if err := j.run.job.Run(func() error { return j.fill(ctx, t) }); err != nil {
		return err
	}
	var probers []*join.Prober
	err := j.probe(t, func() vector.Consumer {
		p := t.NewProber(out(), j.run.Raise)
		j.mu.Lock()
		defer j.mu.Unlock()
		probers = append(probers, p)
		return p.Add
	})
	for _, p := range probers {
		p.Release()
	}
	if err != nil {
		return err
	}
	feeders := feeders(ctx, out)
	return t.Remainder(func(source vector.Source, rows int) error {
		return j.run.job.Run(func() error { return feeders.use(func(p *feeder) error { return p.feed(source, rows, nil) }) })
	})
}

// hold takes a batch of the build side. The table may have half the budget, since the operators above it need some too.
func (j *joining) hold(ctx context.Context, b *vector.Batch) error {
	j.mu.Lock()
	j.batches = append(j.batches, b)
	if j.spilled == nil {
		bytes := j.memory.bytes + 2*b.Bytes + int64(b.Rows)*join.RowBytes // its columns are copied once more
		modest := bytes <= min(max(j.run.memory.shared.Limit()/2, j.run.memory.bufferBytes()), vector.MaxStackBytes)
		if j.memory.fits(bytes) && modest {
			j.mu.Unlock()
			return nil
		}
		if len(j.node.Domains) == 0 || j.cuts == mostCuts {
			defer j.mu.Unlock()
			const what = "a join with no equation, or with very many rows for one key,"
			if bytes > vector.MaxStackBytes {
				return j.run.tooLarge(what)
			}
			return j.run.require(ctx, &j.memory, bytes, what)
		}
		j.spilled = j.newPartitioner(j.node.Build)
		j.memory.release()
	}
	batches := j.batches
	j.batches = nil
	j.mu.Unlock()
	feeder := newFeeder(ctx, j.spilled.consumer(ctx))
	for _, b := range batches {
		if err := feeder.feed(b, b.Rows, nil); err != nil {
			return err
		}
	}
	return nil
}

func (j *joining) fill(ctx context.Context, t *join.Table) error {
	f := new(vector.NewFrame(ctx.Err))
	for _, b := range j.batches {
		failure := t.Add(f, b)
		f.Check()
		if err := j.run.Raise(j.node.Inputs[j.node.Build].Identity, f, failure); err != nil {
			return err
		}
	}
	t.Finish()
	t.HasNull, t.Partial = t.HasNull || j.hasNull, j.cuts > 0
	return nil
}

func (j *joining) byPartition(ctx context.Context, out sink) error {
	probes := j.newPartitioner(1 - j.node.Build)
	probes.seed = j.spilled.seed
	defer probes.close()
	if err := j.probe(nil, func() vector.Consumer { return probes.consumer(ctx) }); err != nil {
		return err
	}
	j.run.noteSpill(j.node)
	builds, probed := j.spilled.sorter.Sorted(ctx), probes.sorter.Sorted(ctx)
	for partition := range byte(partitions) {
		part := &joining{run: j.run, node: j.node, cuts: j.cuts + 1, hasNull: j.hasNull || j.spilled.hasNull.Load()}
		part.build = func(out sink) error { return j.spilled.replay(ctx, builds, partition, out) }
		part.probe = func(_ *join.Table, out sink) error { return probes.replay(ctx, probed, partition, out) }
		if err := part.do(ctx, out); err != nil {
			return err
		}
	}
	return nil
}

// partitioner writes one side of a join to disk. Each record is a batch, and its key is its partition.
type partitioner struct {
	run     *Run
	node    *plan.Node
	side    int
	seed    maphash.Seed
	sorter  *spill.Sorter
	hasNull atomic.Bool
}

func (j *joining) newPartitioner(side int) *partitioner {
	return &partitioner{run: j.run, node: j.node, side: side, seed: maphash.MakeSeed(), sorter: j.run.space.NewSorter(j.run.memory.bufferBytes())}
}

func (p *partitioner) close() {
	if p != nil {
		p.sorter.Close()
	}
}

func (p *partitioner) consumer(ctx context.Context) vector.Consumer {
	input := p.node.Inputs[p.side]
	var rows [partitions][]int32
	var key, encoded []byte
	return func(f *vector.Frame, mask column.Bitmap) error {
		for row := range f.Each(mask) {
			key = key[:0]
			for _, e := range p.node.Keys[p.side] {
				v := e.Eval(f)
				if v.Failed() {
					return p.run.Raise(input.Identity, f, v)
				}
				if key = v.Normalized().Append(key); v.IsNull() { // it matches nothing, so it may go anywhere
					key = value.Int(int64(row)).Append(key)
					p.hasNull.Store(true)
				}
			}
			partition := maphash.Bytes(p.seed, key) % partitions
			rows[partition] = append(rows[partition], int32(row))
		}
		for partition := range rows {
			if len(rows[partition]) == 0 {
				continue
			}
			encoded, rows[partition] = f.Hold(input.Carries, rows[partition]).Append(encoded[:0]), rows[partition][:0]
			if err := spill.Add(ctx, p.sorter, []byte{byte(partition)}, encoded); err != nil {
				return err
			}
		}
		return nil
	}
}

// replay yields the batches of one partition, which a cursor has reached.
func (p *partitioner) replay(ctx context.Context, c *spill.Cursor, partition byte, out sink) error {
	feeder := newFeeder(ctx, out())
	for ; c.Valid() && c.Key()[0] == partition; c.Next() {
		b, err := vector.ReadBatch(codec.NewReader(c.Value()), p.node.Inputs[p.side].Carries)
		if err == nil {
			err = p.run.push(feeder, b)
		}
		if err != nil {
			return err
		}
	}
	return c.Err()
}
