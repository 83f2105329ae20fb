package remote

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func (s *Store) Queries(ctx context.Context) ([]model.RunningQuery, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.Queries, new(emptypb.Empty))
	return wire.Each(list.GetQueries(), (*wire.RunningQuery).Model), err
}

func (s *Store) KillQuery(ctx context.Context, id string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.KillQuery, &wire.KillQueryRequest{Id: id})
	return err
}

func (s *Store) Health(ctx context.Context) (model.Health, error) {
	health, err := call(ctx, s, repeatable, wire.TartanClient.Health, new(emptypb.Empty))
	return health.Model(), err
}
