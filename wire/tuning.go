// Package wire defines Tartan's own gRPC service: its messages, their conversion to and from the model, and the
// transport settings that clients and servers share.
package wire

//go:generate go tool -modfile=../tools/go.mod buf generate

import (
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
)

const (
	// MaxRequestBytes is the largest message that a server accepts: the model's limit, and room for the encoding.
	MaxRequestBytes = model.MaxRequestBytes + 16<<20
	// BatchBytes is the size up to which a sender packs items into one message. Past 32 KiB, gRPC takes a pooled
	// buffer of 1 MiB for a message, and clears all of it.
	BatchBytes = 30 << 10
	// WindowBytes is how much a stream carries before its reader must take some.
	WindowBytes = 2 << 20
	// SocketBufferBytes is how much a connection reads or writes at a time.
	SocketBufferBytes = 128 << 10

	connectionWindowBytes = 16 << 20

	// A peer that has vanished is noticed after pingAfter of silence and then pingTimeout.
	pingAfter   = 10 * time.Second
	pingTimeout = 10 * time.Second
)

// ServerOptions tunes a gRPC server for Tartan's traffic. Add credentials and interceptors to them.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(Codec),
		grpc.MaxRecvMsgSize(MaxRequestBytes),
		grpc.StaticStreamWindowSize(WindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.ReadBufferSize(SocketBufferBytes),
		grpc.WriteBufferSize(SocketBufferBytes),
		grpc.NumStreamWorkers(uint32(32 * sched.Cores())),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
	}
}

// DialOptions tunes a connection to a server that has ServerOptions. Add credentials to them.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.ForceCodecV2(Codec)),
		grpc.WithStaticStreamWindowSize(WindowBytes),
		grpc.WithStaticConnWindowSize(connectionWindowBytes),
		grpc.WithReadBufferSize(SocketBufferBytes),
		grpc.WithWriteBufferSize(SocketBufferBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingTimeout}),
		// gRPC's own backoff would leave a restarted node unused for up to two minutes.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithDisableServiceConfig(),
	}
}
