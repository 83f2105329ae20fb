package node

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
)

// Query implements model.Store.
func (n *Node) Query(ctx context.Context, q model.Query, yield func(model.QueryBatch) error) (model.QueryStats, error) {
	return n.queries.Run(ctx, n.QueryRegions(), q, yield)
}

// QueryRegions returns the way that queries reach this node's tables.
func (n *Node) QueryRegions() query.Regions { return queryRegions{n} }

// queryRegions takes a query's work to the nodes that hold its data.
type queryRegions struct{ *Node }

func (q queryRegions) Spans(_ context.Context, table *model.Table, keys model.Range) ([]model.Range, error) {
	return q.router.spans(table.ID, keys), nil
}

func (q queryRegions) Visit(ctx context.Context, table *model.Table, span model.Range, visitor query.Visitor) error {
	return q.router.walk(ctx, table, span, func(to target, part model.Range) error {
		if to.node == q.cluster.self {
			view, err := q.router.local.view(ctx, table.ID, part)
			if err != nil {
				return err
			}
			defer view.Close()
			return final{visitor.Local(view)}
		}
		delivered := false
		err := to.service.Query(ctx, table.ID, part, visitor.Task, func(part []byte) error {
			delivered = true
			return visitor.Remote(part)
		})
		if delivered { // a second attempt would count rows twice
			return final{err}
		}
		return err
	})
}
