// Package query runs SQL on a table's regions.
//
// The node that gets a query parses and plans it, and visits each region that its keys touch. A region on this node is
// scanned here, in morsels that all cores share. For any other, its leader builds the same plan from a task and sends
// back rows, groups or its share of a top N, which merge with those made here.
package query

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/result"
	"github.com/tartandb/tartan/query/syntax"
)

// Regions is how a query reaches a table's data.
type Regions interface {
	DescribeTable(ctx context.Context, table string) (model.Table, error)
	// Describe returns a table's schema and learned types, both read-only, from one read of the catalog.
	Describe(ctx context.Context, table string) (*model.Table, model.LearnedTypes, error)
	// Learn adds news to the table's learned types, by LearnedTypes.With. It leaves out families that have been dropped.
	Learn(ctx context.Context, table *model.Table, news model.LearnedTypes) error
	// Spans cuts keys at the region boundaries that are known now, in order.
	Spans(ctx context.Context, table *model.Table, keys model.Range) ([]model.Range, error)
	// Visit covers span in key order: one region, or more if it has just split. It is safe to call concurrently. An
	// error from the visitor ends it and is returned, perhaps wrapped. It never repeats a part of span that has begun.
	Visit(ctx context.Context, table *model.Table, span model.Range, visitor Visitor) error
}

// Visitor is the work to do on one region.
type Visitor struct {
	// Local gets a linearizable view, clipped to the span, where this node leads the region.
	Local func(*lsm.View) error
	// Elsewhere the leader gives Task to Engine.Serve, and Remote gets each part that it sends. Remote may keep a part.
	Task   []byte
	Remote func(part []byte) error
}

// Engine shares a node's memory and cores among its queries. It is safe for concurrent use.
type Engine struct {
	memory budget
	cores  cores
	crew   crew
}

// NewEngine returns an engine whose running queries together hold at most memoryBytes.
func NewEngine(memoryBytes int64) *Engine {
	count := runtime.GOMAXPROCS(0)
	return &Engine{memory: budget{limit: memoryBytes}, cores: make(cores, count), crew: newCrew(count)}
}

// Run streams the result of a query. It calls yield on the caller's goroutine. An error from yield ends it and is returned
// as it is, and a panic in yield goes on up. Any other panic becomes an error.
func (e *Engine) Run(ctx context.Context, regions Regions, q model.Query, yield func(model.QueryBatch) error) (stats model.QueryStats, err error) {
	c := &coordinator{run: run{engine: e}, regions: regions, task: task{query: q}, started: time.Now()}
	var yielding bool
	var refused error
	defer func() {
		if c.releaseMemory(); !yielding {
			if cause := recover(); cause != nil {
				err = bug(cause)
			}
		}
	}()
	err = c.answer(ctx, func(batch model.QueryBatch) error {
		yielding = true
		refused = yield(batch)
		yielding = false
		return refused
	})
	switch {
	case refused != nil:
		err = refused
	case err != nil:
		err = model.CodeOf(err).Errorf("%w", err)
	}
	return c.report.stats, err
}

// coordinator is a query on the node that it came to.
type coordinator struct {
	run
	regions Regions
	task    task
	started time.Time
}

func (c *coordinator) answer(ctx context.Context, yield func(model.QueryBatch) error) error {
	statement, err := syntax.Parse(c.task.query.SQL)
	if err != nil {
		return err
	}
	if err := c.prepare(ctx, statement); err != nil {
		return err
	}
	if statement.Explain {
		return c.explain(ctx, yield)
	}
	return c.execute(ctx, yield)
}

// prepare plans the statement, twice if the first try needs to know which columns there are.
func (c *coordinator) prepare(ctx context.Context, statement *syntax.Statement) error {
	if name := statement.From.Table; name != nil {
		table, err := c.regions.DescribeTable(ctx, name.Text)
		if err != nil {
			return err
		}
		c.task.table = &table
	}
	p, err := plan.Build(statement, c.task.table, c.task.query.Params, nil)
	if err == nil && p.Survey != nil {
		if c.task.columns, err = c.survey(ctx, searchFor(p)); err != nil {
			return err
		}
		p, err = plan.Build(statement, c.task.table, c.task.query.Params, plan.NewCatalog(c.task.columns))
	}
	if err == nil {
		c.start(p)
	}
	return err
}

func (c *coordinator) execute(ctx context.Context, yield func(model.QueryBatch) error) error {
	delivery := result.NewDelivery(c.plan, yield)
	spans, err := c.spans(ctx, c.plan.Keys)
	switch {
	case err != nil || c.plan.Limit == 0:
	case c.streams():
		err = c.stream(ctx, spans, delivery)
	default:
		err = c.gather(ctx, spans, delivery)
	}
	if err != nil && !errors.Is(err, result.ErrEnough) {
		return err
	}
	if err := delivery.Finish(); err != nil {
		return err
	}
	c.warnOfMissingColumns(ctx)
	return nil
}

// spans returns the regions' ranges that hold some of the keys.
func (c *coordinator) spans(ctx context.Context, keys []model.Range) ([]model.Range, error) {
	switch {
	case len(keys) == 0:
		return nil, nil
	case c.task.table == nil || (len(keys) == 1 && keys[0].Single()):
		return keys, nil
	}
	all, err := c.regions.Spans(ctx, c.task.table, model.Range{Start: keys[0].Start, End: keys[len(keys)-1].End})
	var spans []model.Range
	for _, span := range all {
		if len(within(keys, span)) > 0 {
			spans = append(spans, span)
		}
	}
	return spans, err
}

// within clips sorted, disjoint ranges to bounds.
func within(ranges []model.Range, bounds model.Range) []model.Range {
	read, _ := model.Read{Ranges: ranges}.Within(bounds)
	return read.Ranges
}
