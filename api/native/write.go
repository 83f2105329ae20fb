package native

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tartandb/tartan/api/flow"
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

func (s *service) Write(stream grpc.ClientStreamingServer[wire.WriteRequest, wire.Reply]) error {
	return stream.SendAndClose(s.upload(stream, s.apply))
}

func (s *service) Ingest(stream grpc.ClientStreamingServer[wire.WriteRequest, wire.Reply]) error {
	return stream.SendAndClose(s.upload(stream, func(ctx context.Context, table string, body []byte) *wire.Reply {
		blocks, err := codec.DecodeBlocks(codec.String(body))
		if err != nil {
			return wire.Refusal(malformed(err))
		}
		if err := s.store.Ingest(ctx, table, blocks); err != nil {
			return wire.Refusal(err)
		}
		return &wire.Reply{}
	}))
}

// Tags of WriteRequest, which is decoded in place.
const (
	tagTable  = 1<<3 | uint64(protowire.BytesType)
	tagWrites = 2<<3 | uint64(protowire.BytesType)
)

// upload takes a batch once there is memory for it. Until then, flow control keeps all but a window of it in the client.
func (s *service) upload(stream grpc.ServerStream, apply func(ctx context.Context, table string, body []byte) *wire.Reply) *wire.Reply {
	ctx, cancel := beforeDeadline(stream.Context())
	defer cancel()
	request, room, err := flow.Receive(ctx, stream, s.gate)
	if err != nil {
		return wire.Refusal(err)
	}
	defer room.Release()
	var table, writes []byte
	fields := wire.Fields{Rest: request}
	for fields.Next() {
		switch fields.Tag {
		case tagTable:
			table = fields.Bytes
		case tagWrites:
			writes = fields.Bytes
		}
	}
	if fields.Malformed {
		return wire.Refusal(model.ErrInvalid.Errorf("malformed request"))
	}
	return apply(ctx, string(table), writes)
}
