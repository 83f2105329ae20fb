package server

import (
	"cmp"
	"context"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/bigtable"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/api/native"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func newGRPCServer(store model.Store, access access, gate *admission.Gate, registry *metrics.Registry, maxStreams int) *grpc.Server {
	guard := &rpcGuard{tokens: access.tokens, gate: gate, refusals: registry.Call("grpc", "refused")}
	options := append(wire.ServerOptions(),
		grpc.MaxConcurrentStreams(uint32(min(maxStreams, math.MaxInt32))),
		grpc.InTapHandle(guard.admit),
		grpc.UnaryInterceptor(guard.recoverUnary),
		grpc.StreamInterceptor(guard.recoverStream),
	)
	if access.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(access.tls)))
	}
	server := grpc.NewServer(options...)
	native.Register(server, newGuardedStore(store, gate, registry, "native"))
	bigtable.Register(server, &holdingStore{newGuardedStore(store, gate, registry, "bigtable"), gate})
	return server
}

// rpcGuard does for gRPC what cannot be done at the store.
type rpcGuard struct {
	tokens   *auth.Tokens
	gate     *admission.Gate
	refusals *metrics.Call
}

// admit sees a call's headers before any of its message is read, so a stranger cannot make the server hold one.
func (g *rpcGuard) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	bigtableScope := bigtable.Scopes[call.FullMethodName]
	if err := g.tokens.CheckRPC(ctx, cmp.Or(bigtableScope, native.Scopes[call.FullMethodName], auth.Admin)); err != nil {
		g.refusals.Record(time.Now(), err)
		return ctx, wire.ToStatus(err)
	}
	// A native write announces its size and waits for room. Bigtable's cannot, but its clients retry on this code.
	if bigtableScope == auth.Write {
		if err := g.gate.CheckHeld(); err != nil {
			g.refusals.Record(time.Now(), err)
			return ctx, status.Error(codes.Unavailable, err.Error())
		}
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

// holdingStore counts the bytes of the writes in progress, for admit.
type holdingStore struct {
	model.Store
	gate *admission.Gate
}

func (s *holdingStore) Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	var size int64
	for i := range writes {
		size += int64(writes[i].Size())
	}
	if size > admission.SmallBytes {
		s.gate.Hold(size)
		defer s.gate.Hold(-size)
	}
	return s.Store.Write(ctx, table, writes)
}
