package native

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

var writeDecoders = sync.Pool{New: func() any { return &codec.WriteDecoder{Untrusted: true} }}

// apply answers a batch of writes.
func (s *service) apply(ctx context.Context, table string, body []byte) *wire.Reply {
	decoder := writeDecoders.Get().(*codec.WriteDecoder)
	defer writeDecoders.Put(decoder)
	defer decoder.Reset()
	writes, err := decoder.Decode(codec.String(body))
	if err != nil {
		return wire.Refusal(malformed(err))
	}
	results, err := s.store.Write(ctx, table, writes)
	if err != nil {
		return wire.Refusal(err)
	}
	return &wire.Reply{Body: codec.AppendResults(nil, results)}
}

type writeStream = grpc.ClientStreamingServer[wire.WriteRequest, wire.Reply]

func (s *service) Write(stream writeStream) error {
	header, err := stream.Recv()
	if err != nil {
		return err
	}
	return stream.SendAndClose(s.upload(stream, header))
}

// upload takes a batch once there is memory for it. Until then, flow control keeps all but a window of it in the client.
func (s *service) upload(stream writeStream, header *wire.WriteRequest) *wire.Reply {
	ctx, cancel := beforeDeadline(stream.Context())
	defer cancel()
	if header.Size > wire.MaxRequestBytes {
		return wire.Refusal(model.ErrTooLarge.Errorf("request of %d bytes is over the limit of %d", header.Size, model.MaxRequestBytes))
	}
	if header.Size > wire.WindowBytes {
		if err := s.uploads.Acquire(ctx, header.Size); err != nil {
			return wire.Refusal(model.ErrBusy.Errorf("no memory for a write of %d bytes while others are in progress: %w", header.Size, err))
		}
		defer s.uploads.Release(header.Size)
	}
	body, err := s.receiveBatch(stream, header.Size)
	if err != nil {
		return wire.Refusal(err)
	}
	return s.apply(ctx, header.Table, body)
}

// slowestUpload is the rate, in bytes a second, below which a client is taken to have stalled.
const slowestUpload = 256 << 10

func (s *service) receiveBatch(stream writeStream, size int64) ([]byte, error) {
	var request *wire.WriteRequest
	received := make(chan error, 1)
	go func() { // only the end of the call can interrupt Recv
		var err error
		request, err = stream.Recv()
		received <- err
	}()
	select {
	case <-time.After(s.patience + time.Duration(max(size, 0)/slowestUpload)*time.Second):
		return nil, model.ErrUnavailable.Errorf("a write of %d bytes arrived too slowly", size)
	case err := <-received:
		if err != nil {
			return nil, model.ErrInvalid.Errorf("a write ended before its batch: %v", err)
		}
	}
	if int64(len(request.Writes)) != size {
		return nil, model.ErrInvalid.Errorf("a write announced %d bytes and sent %d", size, len(request.Writes))
	}
	return request.Writes, nil
}
