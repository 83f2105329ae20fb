package remote

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func (s *Store) CloneTable(ctx context.Context, source, target string, options model.CloneOptions) (model.Clone, error) {
	method := wire.TartanClient.CloneTable
	if options.ReadOnly {
		method = wire.TartanClient.CloneReadOnly
	}
	clone, err := call(ctx, s, once, method, &wire.CloneTableRequest{Source: source, Target: target, At: options.At})
	return clone.Model(), err
}

func (s *Store) RenameTable(ctx context.Context, table, to string) (model.Table, error) {
	renamed, err := call(ctx, s, once, wire.TartanClient.RenameTable, &wire.RenameTableRequest{Table: table, To: to})
	return renamed.Model(), err
}

func (s *Store) RenewTable(ctx context.Context, table string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.RenewTable, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) UndropTable(ctx context.Context, table string) (model.Table, error) {
	undropped, err := call(ctx, s, once, wire.TartanClient.UndropTable, &wire.TableRequest{Table: table})
	return undropped.Model(), err
}

func (s *Store) PurgeTable(ctx context.Context, table string) error {
	_, err := call(ctx, s, once, wire.TartanClient.PurgeTable, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) DroppedTables(ctx context.Context) ([]model.DroppedTable, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.DroppedTables, new(emptypb.Empty))
	return wire.Each(list.GetTables(), (*wire.DroppedTable).Model), err
}
