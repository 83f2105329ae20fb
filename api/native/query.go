package native

import (
	"cmp"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func (s *service) Query(request *wire.QueryRequest, stream grpc.ServerStreamingServer[wire.QueryResponse]) error {
	params, err := request.Params.Model()
	if err != nil {
		return wire.ToStatus(malformed(err))
	}
	ctx, cancel := beforeDeadline(stream.Context())
	defer cancel()
	out := flow.Relay[*wire.QueryResponse]{Stream: stream}
	first := true
	stats, err := s.store.Query(ctx, model.Query{SQL: request.Sql, Params: params}, func(batch model.QueryBatch) error {
		for rows := batch.Rows; first || len(rows) > 0; first = false {
			response := &wire.QueryResponse{Values: new(wire.Values)}
			if first {
				response.Columns, response.Types = batch.Columns, wire.Each(batch.Types, wire.Retyped[string])
			}
			for values := response.Values; len(rows) > 0 && len(values.Kinds)+len(values.Texts) < wire.BatchBytes; rows = rows[1:] {
				values.Add(rows[0])
			}
			if err := out.Pass(response, s.gate.Patience()*unresumablePatience); err != nil {
				return err
			}
		}
		return nil
	})
	last := new(wire.QueryResponse)
	if err == nil {
		last.Stats = wire.FromQueryStats(stats)
	}
	return wire.ToStatus(cmp.Or(out.Finish(last), err))
}
