package guard

import (
	"context"

	"github.com/tartandb/tartan/model"
)

func (s *Store) CloneTable(ctx context.Context, source, target string, options model.CloneOptions) (model.Clone, error) {
	return fetch(ctx, s, on("CloneTable", source, target).audited("options", asJSON(options)), func(ctx context.Context) (model.Clone, error) {
		return s.store.CloneTable(ctx, source, target, options)
	})
}

func (s *Store) RenameTable(ctx context.Context, table, to string) (model.Table, error) {
	return fetch(ctx, s, on("RenameTable", table, to).audited(), func(ctx context.Context) (model.Table, error) {
		return s.store.RenameTable(ctx, table, to)
	})
}

func (s *Store) RenewTable(ctx context.Context, table string) error {
	return s.run(ctx, on("RenewTable", table), func(ctx context.Context) error { return s.store.RenewTable(ctx, table) })
}
