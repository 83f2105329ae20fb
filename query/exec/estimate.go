package exec

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

// A table keeps no statistics for the planner, so none can be stale. Its size comes from what its files say of themselves,
// and the share of rows that pass a scan's conditions from trying them on a few.
const (
	estimatedRegions = 3
	estimatedMorsels = 3
	estimatedRows    = 1024 // of each morsel
)

// sample is what some regions say of a scan.
type sample struct{ rows, tried, passed int64 }

// estimate implements plan.Estimator.
func (r *Run) estimate(ctx context.Context, tree, n *plan.Node) (table, passing float64, err error) {
	const unknown = 1e6
	source, byKey := n.Source, func(n *plan.Node) bool { return n.Op == plan.Scan && n.Source.Family == "" && isLookup(n.Source.Keys) }
	scans, lookups := 0, 0
	tree.Walk(func(n *plan.Node) {
		if n.Op == plan.Scan {
			scans++
		}
		if byKey(n) {
			lookups++
		}
	})
	switch {
	case byKey(n) || len(source.Keys) == 0:
		return unknown, float64(len(source.Keys)), nil
	case scans == 2 && lookups == 1: // the side to hold is plain, and asking would take longer than the join
		return unknown, unknown, nil
	}
	spans, err := r.spans(ctx, source.Table, source.Keys)
	if err != nil {
		return 0, 0, err
	}
	var mu sync.Mutex
	var total sample
	add := func(s sample, err error) error {
		mu.Lock()
		defer mu.Unlock()
		total = sample{total.rows + s.rows, total.tried + s.tried, total.passed + s.passed}
		return err
	}
	some := spread(spans, estimatedRegions)
	err = r.workers.each(ctx, len(some), len(some), func(ctx context.Context, i int) error {
		return r.regions.Visit(ctx, source.Table, some[i], Visitor{
			Local: func(view *lsm.View) error { return add(takeSample(ctx, n, view)) },
			Task:  func() []byte { return plan.AppendFragment([]byte{taskEstimate}, n) },
			Remote: func(part []byte) error {
				reply := codec.NewReader(codec.String(part))
				return add(sample{reply.Varint(), reply.Varint(), reply.Varint()}, finish(reply))
			},
		})
	})
	table = float64(total.rows) * float64(len(spans)) / float64(max(len(some), 1))
	passing = table * (float64(total.passed) + 0.5) / (float64(total.tried) + 0.5)
	if areSingle(source.Keys) && source.Family == "" {
		passing = min(passing, float64(len(source.Keys)))
	} else if !slices.Equal(source.Keys, plan.Everything) {
		passing /= 4
	}
	return table, min(passing, float64(n.Limit)), err
}

func serveSample(ctx context.Context, n *plan.Node, view *lsm.View, send func([]byte) error) error {
	if n.Op != plan.Scan {
		return model.ErrInternal.Errorf("only a scan can be sampled")
	}
	s, err := takeSample(ctx, n, view)
	if err != nil {
		return err
	}
	return send(binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(nil, s.rows), s.tried), s.passed))
}

func takeSample(ctx context.Context, n *plan.Node, view *lsm.View) (s sample, err error) {
	for _, f := range view.Schema().Families {
		if stack, err := view.Family(f.Name); err == nil && (n.Source.Family == "" || n.Source.Family == f.Name) {
			s.rows = max(s.rows, storedRecords(stack, n.Source.Family != ""))
		}
	}
	keys := within(n.Source.Keys, view.Range())
	if len(n.Where) == 0 || n.Source.Family != "" || len(keys) == 0 {
		return s, nil
	}
	v := newVectorScan(ctx, n.ForConditions(), keys)
	v.request.Conditions, v.request.Ordered = nil, false
	morsels, err := scan.New(view, v.request)
	if err != nil {
		return s, err
	}
	frame, enough, count := vector.NewFrame(ctx.Err), errEnough(), min(morsels.Morsels(), estimatedMorsels)
	for i := 0; i < count && err == nil; i++ {
		err = unless(enough, morsels.Read(ctx, (2*i+1)*morsels.Morsels()/(2*count), func(b *scan.Batch) error {
			thin(b.Live, estimatedRows)
			s.tried += int64(b.Live.Count())
			frame.Reset(scanned{v, b}, b.Rows)
			if frame.FilterAll(n.Where, b.Live); frame.Err() != nil {
				return frame.Err()
			}
			s.passed += int64(b.Live.Count())
			return enough
		}))
	}
	return s, err
}

// thin leaves about so many rows in a set, in evenly spaced words.
func thin(rows column.Bitmap, most int) {
	stride := rows.Count()/most + 1
	for word := range rows {
		if word%stride != 0 {
			rows[word] = 0
		}
	}
}

// storedRecords returns about how many rows or cells a family has. It counts a row once for each layer that has it.
func storedRecords(stack *family.Stack, cells bool) (count int64) {
	for _, l := range stack.Layers {
		if l.Memtable != nil {
			count += int64(l.Memtable.Chunks())
		}
	}
	for _, file := range family.Files(stack.Layers) {
		if cells {
			count += file.Cells
		} else {
			count += file.Rows
		}
	}
	return count
}
