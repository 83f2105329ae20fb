package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func (s *service) CloneTable(ctx context.Context, request *wire.CloneTableRequest) (*wire.Clone, error) {
	return s.clone(ctx, request, false)
}

func (s *service) CloneReadOnly(ctx context.Context, request *wire.CloneTableRequest) (*wire.Clone, error) {
	return s.clone(ctx, request, true)
}

func (s *service) clone(ctx context.Context, request *wire.CloneTableRequest, readOnly bool) (*wire.Clone, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Clone, error) {
		clone, err := s.store.CloneTable(ctx, request.Source, request.Target, model.CloneOptions{At: request.At, ReadOnly: readOnly})
		return wire.FromClone(clone), err
	})
}

func (s *service) RenameTable(ctx context.Context, request *wire.RenameTableRequest) (*wire.Table, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Table, error) {
		table, err := s.store.RenameTable(ctx, request.Table, request.To)
		return wire.FromTable(table), err
	})
}

// DropTemporary is safe for any caller, since a temporary name is random and is never listed.
func (s *service) DropTemporary(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	if err := model.CheckTemporary(request.Table); err != nil {
		return nil, wire.ToStatus(err)
	}
	return s.DropTable(ctx, request)
}

func (s *service) RenewTable(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.RenewTable, request.Table)
}

func (s *service) UndropTable(ctx context.Context, request *wire.TableRequest) (*wire.Table, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Table, error) {
		table, err := s.store.UndropTable(ctx, request.Table)
		return wire.FromTable(table), err
	})
}

func (s *service) PurgeTable(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.PurgeTable, request.Table)
}

func (s *service) DroppedTables(ctx context.Context, _ *emptypb.Empty) (*wire.DroppedTableList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.DroppedTableList, error) {
		tables, err := s.store.DroppedTables(ctx)
		return &wire.DroppedTableList{Tables: wire.Each(tables, wire.FromDroppedTable)}, err
	})
}
