package remote

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/wire"
)

// Query tries again only while it has yielded nothing.
func (s *Store) Query(ctx context.Context, query model.Query, yield func(model.QueryBatch) error) (model.QueryStats, error) {
	request := &wire.QueryRequest{Sql: query.SQL, Params: new(wire.Values)}
	request.Params.Add(query.Params)
	result := queryResult{yield: yield}
	var lateErr error
	err := s.retry(ctx, func() error {
		err := result.stream(ctx, s.cluster.anyNode(), request)
		if result.begun {
			lateErr = err
			return nil
		}
		return err
	})
	if err == nil {
		err = lateErr
	}
	return result.stats, err
}

// queryResult turns a query's responses into batches.
type queryResult struct {
	yield   func(model.QueryBatch) error
	begun   bool
	columns []string
	types   []datatype.Type
	stats   model.QueryStats
}

func (q *queryResult) stream(ctx context.Context, e *endpoint, request *wire.QueryRequest) error {
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := e.rpc.Query(streamCtx, request)
	return receiveAll(ctx, e, stream, err, q.take)
}

func (q *queryResult) take(response *wire.QueryResponse) error {
	if response.Stats != nil {
		q.stats = response.Stats.Model()
	}
	if response.Values == nil {
		return nil
	}
	if !q.begun {
		q.begun, q.columns, q.types = true, response.Columns, wire.Each(response.Types, wire.Retyped[datatype.Type])
	}
	values, err := response.Values.Model()
	if err != nil {
		return err
	}
	batch := model.QueryBatch{Columns: q.columns, Types: q.types}
	if len(values) > 0 {
		if len(q.columns) == 0 || len(values)%len(q.columns) != 0 {
			return model.ErrInternal.Errorf("the server sent %d values for %d columns", len(values), len(q.columns))
		}
		batch.Rows = slices.Collect(slices.Chunk(values, len(q.columns)))
	}
	return q.yield(batch)
}
