package exec

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/lsm/scan"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/vector"
)

const (
	// maxGets is the most keys in a region that are got one by one. More are scanned.
	maxGets = 1024
	// A Sampled scan reads so many morsels of a region, spread over it.
	sampledMorsels = 64
)

// readRegion runs a scan on the keys of a view. If pin is not zero, it reads the view that was pinned under that number.
func (r *Run) readRegion(ctx context.Context, n *plan.Node, view *lsm.View, pin uint64, feeders *shares[*feeder]) error {
	keys := within(n.Source.Keys, view.Range())
	if len(keys) == 0 {
		return nil
	}
	return r.pins.use(pin, view, func(view *lsm.View) error {
		if n.Source.Family == "" && (len(keys) > maxGets || !areSingle(keys)) {
			return r.readVectors(ctx, n, view, keys, feeders)
		}
		if len(keys) == 1 && keys[0].Single() {
			sched.NoteRequest()
		}
		return r.job.Run(func() error {
			return feeders.use(func(p *feeder) error { return r.newRowReader(n, p).read(ctx, view, keys) })
		})
	})
}

// vectorScan is a Scan as a request to package scan.
type vectorScan struct {
	node       *plan.Node
	request    scan.Request
	columns    []int // by field: its place in the request, or -1 for the key
	conditions []int // by term of Where: its place in the request, or -1
}

func newVectorScan(ctx context.Context, n *plan.Node, keys []model.Range) *vectorScan {
	source := n.Source
	v := &vectorScan{node: n, request: scan.Request{Ranges: keys, SkipEmptyRows: source.SkipEmptyRows, Ordered: source.Ordered, Reverse: source.Reverse}}
	for _, f := range source.Fields {
		place := -1
		if f.Part == plan.Cell {
			place, v.request.Columns = len(v.request.Columns), append(v.request.Columns, scan.Column{Family: f.Family, Qualifier: f.Qualifier})
		}
		v.columns = append(v.columns, place)
	}
	for _, term := range n.Where {
		place := -1
		if at, found := vector.Position(n.Defines, term.Sole); found && v.columns[at] >= 0 && term.Rejects(&expr.Uniform{}) {
			place, v.request.Conditions = len(v.request.Conditions), append(v.request.Conditions, scan.Condition{
				Column:   v.columns[at],
				MayMatch: func(stats *column.Stats) bool { return vector.MayMatch(term, stats) },
				Equals:   func(stats *column.Stats) []string { return vector.Spellings(term, stats) },
				Narrow:   func(v *column.Vector, mask column.Bitmap) bool { return vector.Narrow(ctx, term, v, mask) },
			})
		}
		v.conditions = append(v.conditions, place)
	}
	return v
}

// scanned is a batch of a vectorScan, as a vector.Source.
type scanned struct {
	*vectorScan
	batch *scan.Batch
}

func (s scanned) Column(index int) (c vector.Column, err error) {
	switch at, found := vector.Position(s.node.Defines, index); {
	case !found:
		err = vector.ErrNoColumn
	case s.columns[at] < 0:
		c.Vector, err = s.batch.Keys()
	default:
		c.Vector, err = s.batch.Vector(s.columns[at])
	}
	return c, err
}

func (s scanned) Stats(index int) *column.Stats {
	if at, found := vector.Position(s.node.Defines, index); found && s.columns[at] >= 0 {
		return s.batch.Stats(s.columns[at])
	}
	return nil
}

// unchecked returns the terms of Where that no index has applied to the batch.
func (s scanned) unchecked() []*expr.Expr {
	terms := make([]*expr.Expr, 0, len(s.node.Where))
	for i, term := range s.node.Where {
		if place := s.conditions[i]; place < 0 || !s.batch.Settled(place) {
			terms = append(terms, term)
		}
	}
	return terms
}

func (r *Run) readVectors(ctx context.Context, n *plan.Node, view *lsm.View, keys []model.Range, shared *shares[*feeder]) error {
	v := newVectorScan(ctx, n, keys)
	s, err := scan.New(view, v.request)
	if err != nil {
		return err
	}
	defer func() { r.note(n, s.Stats()) }()
	if !n.Source.Sampled {
		defer s.Close()
	}
	read := func(ctx context.Context, morsel int, p *feeder) error {
		next := p.consume
		if n.Source.Reverse {
			next = reverser(ctx, n, next)
		}
		return s.Read(ctx, morsel, func(batch *scan.Batch) error {
			source := scanned{v, batch}
			return p.through(source, batch.Rows, batch.Live, func(f *vector.Frame, mask column.Bitmap) error {
				return r.keep(n.Identity, source.unchecked(), n.Source.Reverse, f, mask, next)
			})
		})
	}
	if n.Source.Ordered {
		out := func() vector.Consumer {
			return func(f *vector.Frame, mask column.Bitmap) error {
				return shared.use(func(p *feeder) error { return p.consume(f, mask) })
			}
		}
		own := shares[*feeder]{create: func() *feeder { return new(feeder) }} // so that morsels reuse the frames' memory
		return r.inOrder(ctx, n.Carries, s.Morsels(), r.cores+1, out, func(ctx context.Context, i int, out sink) error {
			return r.job.Run(func() error {
				return own.use(func(p *feeder) error {
					p.frame.Canceled, p.consume = ctx.Err, out()
					return read(ctx, i, p)
				})
			})
		})
	}
	count := s.Morsels()
	if n.Source.Sampled {
		count = min(count, sampledMorsels)
	}
	return r.inTurns(ctx, count, func(ctx context.Context, i int) error {
		return shared.use(func(p *feeder) error { return read(ctx, i*s.Morsels()/count, p) })
	})
}

// reverser passes on the rows of each batch from the last, as many as the scan's limit.
func reverser(ctx context.Context, n *plan.Node, next vector.Consumer) vector.Consumer {
	feeder := newFeeder(ctx, next)
	return func(f *vector.Frame, mask column.Bitmap) error {
		rows := mask.Rows()
		slices.Reverse(rows)
		b := f.Hold(n.Carries, rows[:min(int64(len(rows)), n.Limit)])
		if f.Err() != nil {
			return f.Err()
		}
		return feeder.feed(b, b.Rows, nil)
	}
}
