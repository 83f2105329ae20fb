package guard

import (
	"context"
	"slices"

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

func (s *Store) UndropTable(ctx context.Context, table string) (model.Table, error) {
	return fetch(ctx, s, on("UndropTable", table).audited(), func(ctx context.Context) (model.Table, error) { return s.store.UndropTable(ctx, table) })
}

func (s *Store) PurgeTable(ctx context.Context, table string) error {
	return s.run(ctx, on("PurgeTable", table).audited(), func(ctx context.Context) error { return s.store.PurgeTable(ctx, table) })
}

func (s *Store) DroppedTables(ctx context.Context) ([]model.DroppedTable, error) {
	return fetch(ctx, s, on("DroppedTables"), func(ctx context.Context) ([]model.DroppedTable, error) {
		tables, err := s.store.DroppedTables(ctx)
		return slices.DeleteFunc(tables, func(t model.DroppedTable) bool { return !model.MayUse(ctx, t.Name) }), err
	})
}
