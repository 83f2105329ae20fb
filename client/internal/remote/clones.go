package remote

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func (s *Store) CloneTable(ctx context.Context, source, target string, options model.CloneOptions) (model.Clone, error) {
	method := wire.TartanClient.CloneTable
	if options.ReadOnly {
		method = wire.TartanClient.CloneReadOnly
	}
	clone, err := call(ctx, s, once, method, &wire.CloneTableRequest{Source: source, Target: target})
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
