// Package query runs SQL on tables.
//
// A statement goes from text to a tree (package syntax), to typed operators (bind, with the types that columns finds), to
// a plan (plan), which exec runs over vectors (vector, group, join, sorter and window). What an expression means is
// defined once, for one row, in expr, function and value.
package query

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/bind"
	"github.com/tartandb/tartan/query/columns"
	"github.com/tartandb/tartan/query/exec"
	"github.com/tartandb/tartan/query/expr"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/query/syntax"
)

// Regions is how a query reaches the catalog and the data.
type Regions interface {
	columns.Store
	exec.Regions
	// Read is Store.Read, for a read that is known to be valid.
	Read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error)
}

// Visitor is the work to do on one region.
type Visitor = exec.Visitor

// Engine runs a node's queries, and its part of other nodes'. It is safe for concurrent use.
type Engine struct {
	*exec.Executor
	now     func() time.Time
	timeout time.Duration
	lookups lookups
}

// Options are what an Engine works with.
type Options struct {
	Memory  *sched.Memory
	Spill   *spill.Space
	Now     func() time.Time
	Timeout time.Duration // of a query whose context has no deadline
}

// NewEngine returns an engine that needs no closing.
func NewEngine(options Options) *Engine {
	return &Engine{Executor: exec.NewExecutor(options.Memory, options.Spill), now: options.Now, timeout: options.Timeout}
}

// Columns lists a table's columns with their types, by family and name. It first learns what is new.
func (e *Engine) Columns(ctx context.Context, regions Regions, table string) ([]model.ColumnType, error) {
	catalog := columns.NewCatalog(ctx, regions, e.NewRun(regions, ""))
	t, err := catalog.Table(table, false)
	if err != nil {
		return nil, err
	}
	all := t.Current()
	return all, catalog.Err()
}

// Run streams the result of a query. It calls yield on the caller's goroutine. An error from yield ends it and is returned
// as it is, and a panic in yield goes on up. Any other panic becomes an error.
func (e *Engine) Run(ctx context.Context, regions Regions, q model.Query, yield func(model.QueryBatch) error) (stats model.QueryStats, err error) {
	to := &caller{yield: yield}
	defer func() {
		if !to.yielding {
			if cause := recover(); cause != nil {
				err = exec.Bug(cause)
			}
		}
	}()
	shape, key := shapeOf(q)
	batch, err := e.lookups.answer(ctx, regions, shape, key, &stats)
	if err == nil {
		err = to.give(batch)
	} else if errors.Is(err, errNoPlan) {
		r := &request{engine: e, regions: regions, query: q, shape: shape, key: key, caller: to}
		err = r.answer(ctx, q.SQL)
		stats = r.stats
	}
	switch {
	case to.err != nil:
		err = to.err
	case err != nil:
		err = model.CodeOf(err).Errorf("%w", err)
	}
	return stats, err
}

// request is a query that is planned afresh, on the node that it came to.
type request struct {
	engine  *Engine
	regions Regions
	query   model.Query
	shape   shape
	key     string // empty if it cannot be a lookup
	caller  *caller
	stats   model.QueryStats

	statement    *syntax.Statement
	catalog      *columns.Catalog
	dependencies *dependencies
	admission    *exec.Admission
	started      time.Time // the one time that the whole query sees
}

// caller is where a result goes.
type caller struct {
	yield    func(model.QueryBatch) error
	started  bool // it has had some of the result, so the query cannot start again
	yielding bool
	limit    timeLimit
	err      error
}

func (c *caller) give(batch model.QueryBatch) error {
	defer c.limit.pause()()
	c.started, c.yielding = true, true
	c.err = c.yield(batch)
	c.yielding = false
	return c.err
}

// errTypesChanged says that a query must start again, since it used a type that has just been found to be out of date.
var errTypesChanged = errors.New("the types have changed")

// answer runs the query until it has run with types that hold. That ends, since a query surveys each column only once.
func (r *request) answer(ctx context.Context, sql string) (err error) {
	if r.statement, err = syntax.Parse(sql); err != nil {
		return err
	}
	ctx, stop := r.caller.limit.start(ctx, r.engine.timeout)
	defer stop()
	defer func() { err = causeOf(ctx, err) }()
	r.admission = r.engine.Admit()
	defer r.admission.Close()
	// Searches and surveys are a run of their own, so that the query's statistics count only its plan.
	r.dependencies = &dependencies{Data: r.engine.NewRun(r.regions, ""), keys: []model.Range{model.Only(r.key)}, others: r.key == ""}
	r.catalog, r.started = columns.NewCatalog(ctx, r.regions, r.dependencies), r.engine.now()
	defer func() { r.stats.Warnings = r.catalog.Changes() }()
	for {
		err := r.attempt(ctx)
		if errors.Is(err, expr.ErrMisfit) && r.catalog.Relearn(nil) {
			if r.caller.started {
				return model.ErrFailedPrecondition.Errorf("%v; the column has been given a type that suits its values now, so run the query again", err)
			}
			continue
		}
		if !errors.Is(err, errTypesChanged) && !errors.Is(err, exec.ErrGaveWay) {
			return err
		}
	}
}

// causeOf replaces the error of work that was cancelled by the reason, if Tartan did the cancelling.
func causeOf(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && (errors.Is(cause, exec.ErrGaveWay) || errors.Is(cause, model.ErrDeadlineExceeded)) {
		return cause
	}
	return err
}

func (r *request) attempt(ctx context.Context) (err error) {
	bound, err := bind.Statement(r.statement, r.query, r.catalog, r.started)
	if err != nil {
		return err
	}
	q := bound.Query
	if r.query.Session != nil && r.query.Session.Describe {
		return r.caller.give(description(r.statement, bound))
	}
	r.dependencies.others = r.dependencies.others || bound.Volatile || !r.catalog.HasOneTable()
	run, ctx, err := r.admission.Attempt(ctx, r.regions, r.statement.SQL)
	if err != nil {
		return err
	}
	defer run.Close()
	defer func() { r.stats, err = run.Stats(), causeOf(ctx, err) }()
	q.Root, err = run.Optimize(ctx, q.Root, expr.Map(q.Outputs, func(o plan.Output) *expr.Expr { return o.Expr }))
	if err != nil {
		return err
	}
	if r.engine.lookups.keep(r.shape, r.statement, q, r.catalog, r.dependencies); r.statement.Explain {
		return r.explain(ctx, run, q)
	}
	return r.execute(ctx, run, q, r.caller.give)
}

// description returns the batch that describes a statement.
func description(s *syntax.Statement, bound bind.Result) model.QueryBatch {
	batch := headerOf(bound.Query)
	if s.Explain {
		batch = planHeader
	}
	batch.ParamTypes = bound.ParamTypes
	return batch
}

// execute gives the result to yield. Before the first batch, and again at the end, it checks whether the run has seen that
// a table has doubled.
func (r *request) execute(ctx context.Context, run *exec.Run, q *plan.Query, yield func(model.QueryBatch) error) error {
	checked := func(batch model.QueryBatch) error {
		if !r.caller.started && r.catalog.Relearn(run.RowsSeen) {
			return errTypesChanged
		}
		return yield(batch)
	}
	d := newDelivery(run, q, checked)
	if err := run.Execute(ctx, q.Root, d.add); err != nil {
		return err
	}
	streamed := d.started
	if err := d.finish(); err != nil {
		return err
	}
	if streamed {
		r.catalog.Relearn(run.RowsSeen)
	}
	return nil
}
