// Package flow moves large gRPC messages within the memory that an admission.Gate allows, and gives up on clients that
// stall. gRPC alone would take in every message at once, and wait for a reader for ever.
package flow

import (
	"context"
	"crypto/tls"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/wire"
)

const (
	// slowestBytesPerSecond is the rate below which a large message is taken to have stalled.
	slowestBytesPerSecond = 1 << 20
	// tlsRecordBytes is the most that one read of a TLS connection returns.
	tlsRecordBytes = 16 << 10
	// maxReadBufferBytes is small because a connection keeps that buffer even while it is idle.
	maxReadBufferBytes = 32 << 10
)

// ServerOptions are wire.ServerOptions with what this package needs, except for Tap. Without a TLS configuration, traffic is plain.
func ServerOptions(gate *admission.Gate, secure *tls.Config) []grpc.ServerOption {
	window := windowBytes(gate)
	buffer := max(int(window*wire.SocketBufferBytes/wire.WindowBytes), tlsRecordBytes)
	watching := watchingCredentials{insecure.NewCredentials(), min(buffer, maxReadBufferBytes)}
	if secure != nil {
		watching = watchingCredentials{credentials.NewTLS(secure), tlsRecordBytes}
	}
	return append(wire.ServerOptions(),
		grpc.Creds(watching), grpc.ReadBufferSize(0), grpc.WriteBufferSize(buffer), grpc.StaticStreamWindowSize(int32(window)),
		grpc.ForceServerCodecV2(passingCodec{wire.Codec}),
	)
}

// windowBytes is how much of a message arrives before there is room for it.
func windowBytes(gate *admission.Gate) int64 {
	const leastWindow, waitingMessages = 64 << 10, 64
	return min(max(gate.MaxBytes()/waitingMessages, leastWindow), wire.WindowBytes)
}

// passingCodec sends a mem.BufferSlice as the message that it already is, and receives into a *[]byte likewise.
type passingCodec struct{ encoding.CodecV2 }

func (c passingCodec) Marshal(message any) (mem.BufferSlice, error) {
	if encoded, is := message.(mem.BufferSlice); is {
		return encoded, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c passingCodec) Unmarshal(data mem.BufferSlice, message any) error {
	if encoded, is := message.(*[]byte); is {
		*encoded = wire.Gather(data)
		return nil
	}
	return c.CodecV2.Unmarshal(data, message)
}

// hangUpUnlessMoved closes a call's connection once a message of this size has had its time, unless the timer is stopped.
// Nothing less makes gRPC let go of a message that is under way.
func hangUpUnlessMoved(ctx context.Context, gate *admission.Gate, size int) *time.Timer {
	return time.AfterFunc(gate.Patience()+time.Duration(size)*time.Second/slowestBytesPerSecond, func() {
		connectionOf(ctx).socket.Close()
	})
}
