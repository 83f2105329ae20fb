package peer

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Watch implements Service. It asks for each batch once the one before has been taken. Otherwise a slow consumer would have
// gRPC's window of every region's stream filled.
func (l *Link) Watch(ctx context.Context, table uint64, r region.WatchRequest, send func(region.ChangeBatch) error) error {
	call, end, err := l.begin(ctx)
	if err != nil {
		return err
	}
	defer end()
	stream, err := l.client.Watch(call)
	request := &peerpb.WatchRequest{
		Table: table, Mode: uint32(r.Mode), Start: r.Keys.Start, End: r.Keys.End, After: r.After, Until: r.Until, Rewound: r.Rewound,
		BatchBytes: int64(r.BatchBytes),
	}
	for ; err == nil; request = new(peerpb.WatchRequest) {
		_ = stream.Send(request) // Recv says why it failed
		var m *peerpb.ChangeBatch
		if m, err = stream.Recv(); err != nil {
			break
		}
		changes, err := codec.DecodeChanges(codec.String(m.Changes))
		if err == nil {
			err = send(region.ChangeBatch{Changes: changes, Through: m.Through, Settled: m.Settled, Rewound: m.Rewound})
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return l.failure(ctx, err)
}

func (s *server) Watch(stream grpc.BidiStreamingServer[peerpb.WatchRequest, peerpb.ChangeBatch]) error {
	m, err := stream.Recv()
	if err != nil {
		return err
	}
	request := region.WatchRequest{
		Mode: region.WatchMode(m.Mode), Keys: model.Range{Start: m.Start, End: m.End}, After: m.After, Until: m.Until, Rewound: m.Rewound,
		BatchBytes: int(m.BatchBytes),
	}
	err = s.attached.Load().Service.Watch(stream.Context(), m.Table, request, func(b region.ChangeBatch) error {
		err := stream.Send(&peerpb.ChangeBatch{Changes: codec.AppendChanges(nil, b.Changes), Through: b.Through, Settled: b.Settled, Rewound: b.Rewound})
		if err == nil {
			_, err = stream.Recv()
		}
		return err
	})
	if stream.Context().Err() != nil { // if the caller is still there, this node is stopping
		return model.ErrUnavailable.Errorf("node %s has ended the stream", s.Self)
	}
	return err
}
