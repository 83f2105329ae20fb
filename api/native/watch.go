package native

import (
	"cmp"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

// Watch ends the stream of a client that stalls, since a copy pins files. The client goes on from its last cursor.
func (s *service) Watch(request *wire.WatchRequest, stream grpc.ServerStreamingServer[wire.WatchResponse]) error {
	watch := model.Watch{
		Keys: model.Range{Start: request.Start, End: request.End}, Cursor: request.Cursor, Since: request.Since, Copy: request.Copy,
		Until: request.Until,
	}
	out := flow.Relay[*wire.WatchResponse]{Stream: stream}
	err := s.store.Watch(stream.Context(), request.Table, watch, func(changes []model.Change) error {
		return out.Pass(&wire.WatchResponse{Changes: codec.AppendChanges(nil, changes)}, s.gate.Patience()*unresumablePatience)
	})
	return wire.ToStatus(cmp.Or(out.Finish(), err))
}
