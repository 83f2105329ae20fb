// Package flow moves large gRPC messages within the memory that an admission.Gate allows, and gives up on clients that
// stall. gRPC alone would take in every message at once, and wait for a reader for ever.
package flow

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/wire"
)

const (
	// slowestBytesPerSecond is the rate below which a large message is taken to have stalled.
	slowestBytesPerSecond = 1 << 20
	// tlsRecordBytes is the most that one read of a TLS connection returns.
	tlsRecordBytes = 16 << 10
)

// ServerOptions are wire.ServerOptions with what this package needs. Without a TLS configuration, traffic is plain.
func ServerOptions(gate *admission.Gate, secure *tls.Config) []grpc.ServerOption {
	window := windowBytes(gate)
	buffer := max(int(window*wire.SocketBufferBytes/wire.WindowBytes), tlsRecordBytes) // each busy connection holds two
	options := append(wire.ServerOptions(),
		grpc.StaticStreamWindowSize(int32(window)), grpc.ReadBufferSize(buffer), grpc.WriteBufferSize(buffer),
		grpc.ForceServerCodecV2(passingCodec{encoding.GetCodecV2(proto.Name)}),
	)
	if secure == nil {
		return append(options, grpc.Creds(connectionKeeper{insecure.NewCredentials()}))
	}
	// Plain connections share their read buffers, but each of these keeps its own.
	return append(options, grpc.Creds(connectionKeeper{credentials.NewTLS(secure)}), grpc.ReadBufferSize(tlsRecordBytes))
}

// windowBytes is how much of a message arrives before there is room for it.
func windowBytes(gate *admission.Gate) int64 {
	const leastWindow, waitingMessages = 64 << 10, 64
	return min(max(gate.MaxBytes()/waitingMessages, leastWindow), wire.WindowBytes)
}

// passingCodec sends a mem.BufferSlice as the message that it already is.
type passingCodec struct{ encoding.CodecV2 }

func (c passingCodec) Marshal(message any) (mem.BufferSlice, error) {
	if encoded, is := message.(mem.BufferSlice); is {
		return encoded, nil
	}
	return c.CodecV2.Marshal(message)
}

// connectionKeeper lets a call reach its connection. Wrapping the connection itself would stop gRPC from sharing buffers.
type connectionKeeper struct {
	credentials.TransportCredentials
}

type keptConnection struct {
	credentials.AuthInfo
	net.Conn
}

func (k connectionKeeper) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := k.TransportCredentials.ServerHandshake(raw)
	return conn, keptConnection{info, raw}, err
}

// hangUpUnlessMoved closes a call's connection once a message of this size has had its time, unless the timer is stopped.
// Nothing less makes gRPC let go of a message that is under way.
func hangUpUnlessMoved(ctx context.Context, gate *admission.Gate, size int) *time.Timer {
	return time.AfterFunc(gate.Patience()+time.Duration(size)*time.Second/slowestBytesPerSecond, func() {
		caller, _ := peer.FromContext(ctx)
		if connection, kept := caller.AuthInfo.(keptConnection); kept {
			connection.Close()
		}
	})
}
