package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/wire"
)

func (s *service) Queries(ctx context.Context, _ *emptypb.Empty) (*wire.QueryList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.QueryList, error) {
		queries, err := s.store.Queries(ctx)
		return &wire.QueryList{Queries: wire.Each(queries, wire.FromRunningQuery)}, err
	})
}

func (s *service) KillQuery(ctx context.Context, request *wire.KillQueryRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.KillQuery, request.Id)
}

func (s *service) Health(ctx context.Context, _ *emptypb.Empty) (*wire.ClusterHealth, error) {
	return answer(ctx, func(ctx context.Context) (*wire.ClusterHealth, error) {
		health, err := s.store.Health(ctx)
		return wire.FromHealth(health), err
	})
}
