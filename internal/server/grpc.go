package server

import (
	"cmp"
	"context"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/tap"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/bigtable"
	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/api/native"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// handshakeTimeout is how long a new connection has to begin speaking gRPC. A graceful stop waits for such connections before
// it tells the others to go, so this is well under the default shutdown timeout.
const handshakeTimeout = 5 * time.Second

func (s *Server) newGRPCServer() *grpc.Server {
	guard := &rpcGuard{cluster: s.node.ClusterID(), tokens: s.access.tokens, registry: s.registry, refusals: s.registry.Call("grpc", "refused")}
	options := append(flow.ServerOptions(s.gate, s.access.tls),
		grpc.MaxConcurrentStreams(uint32(min(s.settings.MaxRequests, math.MaxInt32))),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.InTapHandle(guard.admit),
		grpc.UnaryInterceptor(guard.recoverUnary),
		grpc.StreamInterceptor(guard.recoverStream),
	)
	server := grpc.NewServer(options...)
	native.Register(server, s.guarded("native"), s.gate)
	bigtable.Register(server, s.guarded("bigtable"), s.gate)
	return server
}

// rpcGuard does for gRPC what cannot be done at the store.
type rpcGuard struct {
	cluster  string
	tokens   *auth.Tokens
	registry *metrics.Registry
	refusals *metrics.Call
}

// admit sees a call's headers before any of its message is read, so a stranger cannot make the server hold one.
func (g *rpcGuard) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	scope := cmp.Or(bigtable.Scopes[call.FullMethodName], native.Scopes[call.FullMethodName], auth.Admin)
	ctx, err := g.tokens.AdmitRPC(ctx, scope)
	if err != nil {
		g.registry.Audit(ctx, "grpc", metrics.Clip(call.FullMethodName), err)
	}
	if meant := call.Header[wire.ClusterHeader]; err == nil && len(meant) > 0 && meant[0] != g.cluster {
		err = model.ErrUnavailable.Errorf("this address now belongs to cluster %s, and the client was dialled to %s", g.cluster, model.Quote(meant[0]))
	}
	if err != nil {
		g.refusals.Record(time.Now(), err)
		return ctx, wire.ToStatus(err)
	}
	if g.tokens != nil && (call.FullMethodName == wire.Tartan_ReadPipeline_FullMethodName || call.FullMethodName == wire.Tartan_WritePipeline_FullMethodName) {
		ctx, _ = auth.UntilRevoked(ctx) // gRPC ends ctx with the stream
	}
	if scope == auth.Write {
		return flow.Tap(ctx, call)
	}
	return ctx, nil
}

func (g *rpcGuard) recoverUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
	defer g.recoverInto(&err)
	return handle(ctx, request)
}

func (g *rpcGuard) recoverStream(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer g.recoverInto(&err)
	return handle(service, stream)
}

func (g *rpcGuard) recoverInto(err *error) {
	if value := recover(); value != nil {
		*err = wire.ToStatus(g.refusals.Recovered(value))
	}
}
