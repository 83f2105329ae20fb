package guard

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// asJSON puts a schema or a change in the audit log.
func asJSON[T any](value T) string {
	text, _ := json.Marshal(value) // one that has no JSON form is also refused by the store, whose error is logged
	return metrics.Clip(string(text))
}

func (s *Store) CreateTable(ctx context.Context, table model.Table, splits []string) (model.Table, error) {
	return fetch(ctx, s, on("CreateTable", table.Name).audited("schema", asJSON(table)), func(ctx context.Context) (model.Table, error) {
		return s.store.CreateTable(ctx, table, splits)
	})
}

func (s *Store) AlterTable(ctx context.Context, table string, alteration model.Alteration) (model.Table, error) {
	return fetch(ctx, s, on("AlterTable", table).audited("change", asJSON(alteration)), func(ctx context.Context) (model.Table, error) {
		return s.store.AlterTable(ctx, table, alteration)
	})
}

func (s *Store) DropTable(ctx context.Context, table string) error {
	return s.run(ctx, on("DropTable", table).audited(), func(ctx context.Context) error { return s.store.DropTable(ctx, table) })
}

func (s *Store) DescribeTable(ctx context.Context, table string) (model.Table, error) {
	return fetch(ctx, s, on("DescribeTable", table), func(ctx context.Context) (model.Table, error) {
		return s.store.DescribeTable(ctx, table)
	})
}

func (s *Store) ListTables(ctx context.Context) ([]model.Table, error) {
	return fetch(ctx, s, on("ListTables"), func(ctx context.Context) ([]model.Table, error) {
		tables, err := s.store.ListTables(ctx)
		return slices.DeleteFunc(tables, func(t model.Table) bool { return !model.MayUse(ctx, t.Name) }), err
	})
}

func (s *Store) Columns(ctx context.Context, table string) ([]model.ColumnType, error) {
	return fetch(ctx, s, on("Columns", table), func(ctx context.Context) ([]model.ColumnType, error) { return s.store.Columns(ctx, table) })
}

func (s *Store) StateTypes(ctx context.Context, table string, columns []model.ColumnType) error {
	return s.run(ctx, on("StateTypes", table), func(ctx context.Context) error { return s.store.StateTypes(ctx, table, columns) })
}

func (s *Store) StatedTypes(ctx context.Context, table string) ([]model.ColumnType, error) {
	return fetch(ctx, s, on("StatedTypes", table), func(ctx context.Context) ([]model.ColumnType, error) {
		return s.store.StatedTypes(ctx, table)
	})
}

func (s *Store) Ingest(ctx context.Context, table string, blocks []model.Block) error {
	return s.run(ctx, on("Ingest", table), func(ctx context.Context) error { return s.store.Ingest(ctx, table, blocks) })
}

func (s *Store) DeleteRange(ctx context.Context, table string, keys model.Range) error {
	return s.run(ctx, on("DeleteRange", table).audited("start", metrics.Clip(keys.Start), "end", metrics.Clip(keys.End)), func(ctx context.Context) error {
		return s.store.DeleteRange(ctx, table, keys)
	})
}

func (s *Store) Flush(ctx context.Context, table string) error {
	return s.run(ctx, on("Flush", table), func(ctx context.Context) error { return s.store.Flush(ctx, table) })
}

func (s *Store) Compact(ctx context.Context, table string) error {
	return s.run(ctx, on("Compact", table), func(ctx context.Context) error { return s.store.Compact(ctx, table) })
}

func (s *Store) Split(ctx context.Context, table, key string) error {
	return s.run(ctx, on("Split", table).audited("key", metrics.Clip(key)), func(ctx context.Context) error {
		return s.store.Split(ctx, table, key)
	})
}

func (s *Store) Merge(ctx context.Context, table, key string) error {
	return s.run(ctx, on("Merge", table).audited("key", metrics.Clip(key)), func(ctx context.Context) error {
		return s.store.Merge(ctx, table, key)
	})
}

func (s *Store) Leaders(ctx context.Context, table string) ([]model.Region, error) {
	return fetch(ctx, s, on("Leaders", table), func(ctx context.Context) ([]model.Region, error) { return s.store.Leaders(ctx, table) })
}

func (s *Store) Usage(ctx context.Context, table string) ([]model.FamilyUsage, error) {
	return fetch(ctx, s, on("Usage", table), func(ctx context.Context) ([]model.FamilyUsage, error) { return s.store.Usage(ctx, table) })
}

func (s *Store) Regions(ctx context.Context, table string) ([]model.Region, error) {
	return fetch(ctx, s, on("Regions", table), func(ctx context.Context) ([]model.Region, error) { return s.store.Regions(ctx, table) })
}

func (s *Store) CheckReplicas(ctx context.Context, table string) error {
	return s.run(ctx, on("CheckReplicas", table), func(ctx context.Context) error { return s.store.CheckReplicas(ctx, table) })
}

func (s *Store) RewindClock(ctx context.Context, table string) error {
	return s.run(ctx, on("RewindClock", table).audited(), func(ctx context.Context) error { return s.store.RewindClock(ctx, table) })
}

func (s *Store) Nodes(ctx context.Context) ([]model.Node, error) {
	return fetch(ctx, s, on("Nodes"), func(ctx context.Context) ([]model.Node, error) { return s.store.Nodes(ctx) })
}

func (s *Store) RemoveNode(ctx context.Context, id string) error {
	return s.run(ctx, onCluster("RemoveNode").audited("node", metrics.Clip(id)), func(ctx context.Context) error {
		return s.store.RemoveNode(ctx, id)
	})
}

func (s *Store) DescribeCluster(ctx context.Context) (model.Cluster, error) {
	return fetch(ctx, s, on("DescribeCluster"), func(ctx context.Context) (model.Cluster, error) { return s.store.DescribeCluster(ctx) })
}

func (s *Store) AlterCluster(ctx context.Context, settings model.ClusterSettings) (model.Cluster, error) {
	return fetch(ctx, s, onCluster("AlterCluster").audited("change", asJSON(settings)), func(ctx context.Context) (model.Cluster, error) {
		return s.store.AlterCluster(ctx, settings)
	})
}
