package exec

import (
	"cmp"
	"context"
	"errors"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
	"github.com/tartandb/tartan/query/vector"
)

// Run is the work that one node does for one query. It must be closed.
type Run struct {
	*Executor
	Report

	job     sched.Job // a vector.Consumer is always called in one of its turns
	memory  budget
	regions Regions
	sql     string
	pinner  pinner

	recordings recordings
}

// NewRun returns a run of a statement, which its errors quote.
func (e *Executor) NewRun(regions Regions, sql string) *Run {
	return &Run{Executor: e, job: sched.NewJob(sched.Normal), memory: budget{shared: e.memory}, regions: regions, sql: sql}
}

// SQL returns the statement.
func (r *Run) SQL() string { return r.sql }

// Close lets go of the views that the run has pinned, and the groups that it has kept.
func (r *Run) Close() {
	r.pinner.close()
	r.recordings.close()
}

// Optimize returns the plan for a tree that the binder made, of which some expressions are wanted.
func (r *Run) Optimize(ctx context.Context, n *plan.Node, outputs []*expr.Expr) (*plan.Node, error) {
	return plan.Optimize(n, outputs, func(tree, scan *plan.Node) (float64, float64, error) { return r.estimate(ctx, tree, scan) })
}

// Execute gives the rows of a plan to a consumer, in order, on the caller's goroutine. The consumer must use Wait to wait.
func (r *Run) Execute(ctx context.Context, n *plan.Node, consume vector.Consumer) error {
	r.pinner.choose(n)
	return r.produceInOrder(ctx, n, consume)
}

// Wait lets other work have the core of a consumer during a step.
func (r *Run) Wait(step func() error) error { return r.job.Wait(step) }

// Totals returns the one row of an Aggregate that has no keys.
func (r *Run) Totals(ctx context.Context, n *plan.Node) (row []value.Value, err error) {
	columns := n.Defines
	if n, err = r.Optimize(ctx, n, columns); err != nil {
		return nil, err
	}
	err = r.Execute(ctx, n, func(f *vector.Frame, _ column.Bitmap) error {
		f.Seek(0)
		row = expr.Map(columns, f.Value)
		return nil
	})
	return row, err
}

// sink makes a consumer for each goroutine that feeds an operator.
type sink func() vector.Consumer

// produce pushes the rows of an operator into a sink.
func (r *Run) produce(ctx context.Context, n *plan.Node, out sink) error {
	out, done := r.profile(n, out)
	defer done()
	switch n.Op {
	case plan.Scan:
		return r.scan(ctx, n, out)
	case plan.Aggregate:
		if n.Twins != nil {
			return r.twin(ctx, n, out)
		}
		return r.aggregate(ctx, n, out)
	case plan.Sort:
		return r.sort(ctx, n, out)
	case plan.Values:
		return r.values(ctx, n, out)
	case plan.Filter:
		return r.produce(ctx, n.Inputs[0], func() vector.Consumer { return r.filter(n.Inputs[0].Identity, n.Where, false, out()) })
	case plan.Project:
		return r.produce(ctx, n.Inputs[0], func() vector.Consumer { return r.project(n, n.Inputs[0], n.Exprs, out()) })
	case plan.Join:
		return r.join(ctx, n, out)
	case plan.Window:
		return r.window(ctx, n, out)
	case plan.Limit:
		return r.limit(ctx, n, out)
	case plan.Union:
		return r.union(ctx, n, out)
	case plan.Expand:
		return r.expand(ctx, n, out)
	default:
		return r.apply(ctx, n, out)
	}
}

// isSerial reports whether an operator yields its rows in order, on the goroutine that runs it.
func isSerial(n *plan.Node) bool {
	switch n.Op {
	case plan.Scan:
		return n.Source.Ordered || isLookup(n.Source.Keys)
	case plan.Aggregate:
		return len(n.Exprs) == 0
	case plan.Filter, plan.Project:
		return isSerial(n.Inputs[0])
	case plan.Join:
		return isSerial(n.Inputs[1-n.Build])
	case plan.Window:
		return n.Inputs[0].Op != plan.Sort || len(n.Exprs) == 0
	case plan.Union:
		return isSerial(n.Inputs[0]) && isSerial(n.Inputs[1])
	}
	return true
}

// BatchesHeld returns about how many batches of a plan's rows are in memory while its consumer waits.
func (r *Run) BatchesHeld(n *plan.Node) int {
	if isSerial(n) {
		return 1
	}
	return 1 + bufferedBatches + r.cores
}

// produceInOrder gives the rows of an operator to one consumer, on the caller's goroutine.
func (r *Run) produceInOrder(ctx context.Context, n *plan.Node, consume vector.Consumer) error {
	out := func() vector.Consumer { return consume }
	if isSerial(n) {
		return r.produce(ctx, n, out)
	}
	return r.relay(ctx, n.Carries, 1, 1, out, func(ctx context.Context, _ int, out sink) error { return r.produce(ctx, n, out) })
}

// feeder gives batches to one consumer.
type feeder struct {
	frame   vector.Frame
	consume vector.Consumer
}

func newFeeder(ctx context.Context, consume vector.Consumer) *feeder {
	return &feeder{frame: vector.NewFrame(ctx.Err), consume: consume}
}

// feed gives the consumer the rows of a mask, or all of them if it is nil. The caller holds a core.
func (p *feeder) feed(source vector.Source, rows int, mask column.Bitmap) error {
	return p.through(source, rows, mask, p.consume)
}

// through is feed by way of another consumer, which passes rows on to the feeder's.
func (p *feeder) through(source vector.Source, rows int, mask column.Bitmap, first vector.Consumer) error {
	if p.frame.Reset(source, rows); mask == nil {
		mask = p.frame.NewSet()
		mask.SetRange(0, rows)
	}
	if !p.frame.Check() {
		return p.frame.Err()
	}
	err := first(&p.frame, mask)
	return cmp.Or(p.frame.Err(), err)
}

// push is feed for a batch, by a caller that holds no core.
func (r *Run) push(p *feeder, b *vector.Batch) error {
	return r.job.Run(func() error { return p.feed(b, b.Rows, nil) })
}

func feeders(ctx context.Context, out sink) *shares[*feeder] {
	return &shares[*feeder]{create: func() *feeder { return newFeeder(ctx, out()) }}
}

// errEnough says that a limit has been reached, so the work that feeds it can stop. Each limit has its own.
func errEnough() error { return errors.New("there are enough rows") }

// Raise makes an error of a failure at the row that a frame stands on, which some columns name. It returns the frame's own
// error if there is one, and nil if there is no failure.
func (r *Run) Raise(identity []*expr.Expr, f *vector.Frame, failure value.Value) error {
	if !failure.Failed() {
		return f.Err()
	}
	return RaiseAbout(failure.Site().In(r.sql), identity, f, failure)
}

// RaiseAbout is Raise for a failure of the expression that is written as site.
func RaiseAbout(site string, identity []*expr.Expr, f *vector.Frame, failure value.Value) error {
	if f.Err() != nil {
		return f.Err()
	}
	message := failure.ExplainAs(site)
	if names := expr.Map(identity, func(e *expr.Expr) string { return model.Quote(f.Value(e).Text()) }); len(names) == 1 {
		message = "row " + names[0] + ": " + message
	} else if len(names) == 2 {
		message = "row " + names[0] + ", column " + names[1] + ": " + message
	}
	if failure.IsMisfit() {
		return cmp.Or(f.Err(), expr.Misfit(model.ErrInvalid.Errorf("%s", message)))
	}
	return cmp.Or(f.Err(), model.ErrInvalid.Errorf("%s", message))
}
