package remote

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

// Watch goes on from its last cursor, at any node, when a stream breaks, unless watch.Once forbids that.
func (s *Store) Watch(ctx context.Context, table string, watch model.Watch, yield func([]model.Change) error) error {
	request := &wire.WatchRequest{
		Table: table, Start: watch.Keys.Start, End: watch.Keys.End, Cursor: watch.Cursor, Since: watch.Since, Copy: watch.Copy,
		Until: watch.Until,
	}
	var yieldErr error
	for pace := s.newBackoff(ctx); ; {
		batches := 0
		err := streamChanges(ctx, s.cluster.anyNode(), request, func(changes []model.Change) error {
			batches++
			request = &wire.WatchRequest{
				Table: table, Start: watch.Keys.Start, End: watch.Keys.End, Cursor: changes[len(changes)-1].Cursor, Until: watch.Until,
			}
			yieldErr = yield(changes)
			return yieldErr
		})
		if err == nil || yieldErr != nil {
			return yieldErr
		}
		if watch.Once && batches > 0 {
			return err
		}
		if batches > 1 { // the stream was working, so this failure is a new one
			pace = s.newBackoff(ctx)
		}
		if !transient(err) || !pace.wait(err) {
			return pace.explain(err)
		}
	}
}

func streamChanges(ctx context.Context, e *endpoint, request *wire.WatchRequest, take func([]model.Change) error) error {
	streamCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := e.rpc.Watch(streamCtx, request)
	return receiveAll(ctx, e, stream, err, func(response *wire.WatchResponse) error {
		changes, err := codec.DecodeChanges(codec.String(response.Changes))
		if err != nil || len(changes) == 0 {
			return err
		}
		return take(changes)
	})
}
