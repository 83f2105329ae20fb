package cluster

import (
	"cmp"
	"context"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
)

// queries runs SQL over regions, wherever they are led.
type queries struct {
	engine  *query.Engine
	regions query.Regions
	running *runningQueries
}

// Query implements model.Store.
func (q *queries) Query(ctx context.Context, statement model.Query, yield func(model.QueryBatch) error) (stats model.QueryStats, err error) {
	err = q.running.run(ctx, statement, func(ctx context.Context, running *runningQuery) (err error) {
		stats, err = q.engine.Run(ctx, q.regions, statement, func(batch model.QueryBatch) error {
			running.rows.Add(int64(len(batch.Rows)))
			return cmp.Or(yield(batch), ctx.Err())
		})
		return err
	})
	return stats, err
}

// Columns implements model.Store.
func (q *queries) Columns(ctx context.Context, table string) ([]model.ColumnType, error) {
	return q.engine.Columns(ctx, q.regions, table)
}

// QueryRegions returns the way that queries reach tables.
func (q *queries) QueryRegions() query.Regions { return q.regions }

// queryRegions takes a query's work to the nodes that hold its data. A query learns of tables only from Describe and
// TableNames, so those two keep it to the tables that its caller may use.
type queryRegions struct {
	tables *catalog.Tables
	router *route.Router
}

func (q *queryRegions) Describe(ctx context.Context, table string) (*model.Table, model.LearnedTypes, error) {
	if err := model.CheckUse(ctx, table); err != nil {
		return nil, nil, err
	}
	record, err := q.tables.GetFinished(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	return &record.Schema, record.Learned, nil
}

func (q *queryRegions) Learn(ctx context.Context, table *model.Table, news model.LearnedTypes) error {
	return q.tables.Learn(ctx, table, news)
}

func (q *queryRegions) Read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return q.router.Read(ctx, table, read, yield)
}

func (q *queryRegions) Spans(_ context.Context, table *model.Table, keys model.Range) ([]model.Range, error) {
	return q.router.Spans(table.ID, keys), nil
}

func (q *queryRegions) Visit(ctx context.Context, table *model.Table, span model.Range, visitor query.Visitor) error {
	return q.router.Walk(ctx, table, span, func(to route.Target, part model.Range) error {
		if own, here := to.Service.(*local); here {
			view, err := own.view(ctx, table.ID, part)
			if err != nil {
				return err
			}
			defer view.Close()
			return route.Final(visitor.Local(view))
		}
		delivered := false
		err := to.Service.Query(ctx, table.ID, part, visitor.Task(), func(part []byte) error {
			delivered = true
			return visitor.Remote(part)
		})
		if delivered { // a second attempt would count rows twice
			return route.Final(err)
		}
		return err
	})
}

func (q *queryRegions) TableNames(ctx context.Context) (names []string, err error) {
	records, err := q.tables.Listed(ctx)
	for _, record := range records {
		if model.MayUse(ctx, record.Schema.Name) {
			names = append(names, record.Schema.Name)
		}
	}
	return names, err
}
