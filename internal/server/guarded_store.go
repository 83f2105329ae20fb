package server

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/model"
)

// guardedStore limits and records the calls that a gRPC service makes, and survives their panics. Doing so for each RPC
// would miss the gets and puts that travel many to a stream.
type guardedStore struct {
	store model.Store
	gate  *admission.Gate
	calls map[string]*metrics.Call // by the name of the method
}

func newGuardedStore(store model.Store, gate *admission.Gate, registry *metrics.Registry, api string) *guardedStore {
	s := &guardedStore{store: store, gate: gate, calls: map[string]*metrics.Call{}}
	for method := range reflect.TypeFor[model.Store]().Methods() {
		s.calls[method.Name] = registry.Call(api, method.Name)
	}
	return s
}

func (s *guardedStore) run(method string, work func() error) (err error) {
	call, start := s.calls[method], time.Now()
	defer func() {
		if value := recover(); value != nil {
			err = call.Recovered(value)
		}
		call.Record(start, err)
	}()
	if err := s.gate.Enter(); err != nil {
		return err
	}
	defer s.gate.Leave()
	return work()
}

func fetch[T any](s *guardedStore, method string, work func() (T, error)) (result T, err error) {
	err = s.run(method, func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

func (s *guardedStore) CreateTable(ctx context.Context, table model.Table, splits []string) (model.Table, error) {
	return fetch(s, "CreateTable", func() (model.Table, error) { return s.store.CreateTable(ctx, table, splits) })
}

func (s *guardedStore) AlterTable(ctx context.Context, table string, alteration model.Alteration) (model.Table, error) {
	return fetch(s, "AlterTable", func() (model.Table, error) { return s.store.AlterTable(ctx, table, alteration) })
}

func (s *guardedStore) DropTable(ctx context.Context, table string) error {
	return s.run("DropTable", func() error { return s.store.DropTable(ctx, table) })
}

func (s *guardedStore) DescribeTable(ctx context.Context, table string) (model.Table, error) {
	return fetch(s, "DescribeTable", func() (model.Table, error) { return s.store.DescribeTable(ctx, table) })
}

func (s *guardedStore) ListTables(ctx context.Context) ([]model.Table, error) {
	return fetch(s, "ListTables", func() ([]model.Table, error) { return s.store.ListTables(ctx) })
}

func (s *guardedStore) Columns(ctx context.Context, table string) ([]model.ColumnType, error) {
	return fetch(s, "Columns", func() ([]model.ColumnType, error) { return s.store.Columns(ctx, table) })
}

func (s *guardedStore) StateTypes(ctx context.Context, table string, columns []model.ColumnType) error {
	return s.run("StateTypes", func() error { return s.store.StateTypes(ctx, table, columns) })
}

func (s *guardedStore) StatedTypes(ctx context.Context, table string) ([]model.ColumnType, error) {
	return fetch(s, "StatedTypes", func() ([]model.ColumnType, error) { return s.store.StatedTypes(ctx, table) })
}

func (s *guardedStore) Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	return fetch(s, "Write", func() ([]model.WriteResult, error) { return s.store.Write(ctx, table, writes) })
}

func (s *guardedStore) DeleteRange(ctx context.Context, table string, keys model.Range) error {
	return s.run("DeleteRange", func() error { return s.store.DeleteRange(ctx, table, keys) })
}

// Read records only the store's own failures. An adapter also ends a read with an error when it has all that it wants.
func (s *guardedStore) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (stats model.ReadStats, err error) {
	stopped := false
	failure := s.run("Read", func() error {
		stats, err = s.store.Read(ctx, table, read, func(row model.Row) error {
			err := yield(row)
			stopped = err != nil
			return err
		})
		if stopped {
			return nil
		}
		return err
	})
	return stats, cmp.Or(failure, err)
}

func (s *guardedStore) Query(ctx context.Context, query model.Query, yield func(model.QueryBatch) error) (model.QueryStats, error) {
	return fetch(s, "Query", func() (model.QueryStats, error) { return s.store.Query(ctx, query, yield) })
}

func (s *guardedStore) Flush(ctx context.Context, table string) error {
	return s.run("Flush", func() error { return s.store.Flush(ctx, table) })
}

func (s *guardedStore) Compact(ctx context.Context, table string) error {
	return s.run("Compact", func() error { return s.store.Compact(ctx, table) })
}

func (s *guardedStore) Split(ctx context.Context, table, key string) error {
	return s.run("Split", func() error { return s.store.Split(ctx, table, key) })
}

func (s *guardedStore) Usage(ctx context.Context, table string) ([]model.FamilyUsage, error) {
	return fetch(s, "Usage", func() ([]model.FamilyUsage, error) { return s.store.Usage(ctx, table) })
}

func (s *guardedStore) Regions(ctx context.Context, table string) ([]model.Region, error) {
	return fetch(s, "Regions", func() ([]model.Region, error) { return s.store.Regions(ctx, table) })
}

func (s *guardedStore) CheckReplicas(ctx context.Context, table string) error {
	return s.run("CheckReplicas", func() error { return s.store.CheckReplicas(ctx, table) })
}

func (s *guardedStore) RewindClock(ctx context.Context, table string) error {
	return s.run("RewindClock", func() error { return s.store.RewindClock(ctx, table) })
}

func (s *guardedStore) Nodes(ctx context.Context) ([]model.Node, error) {
	return fetch(s, "Nodes", func() ([]model.Node, error) { return s.store.Nodes(ctx) })
}

func (s *guardedStore) RemoveNode(ctx context.Context, id string) error {
	return s.run("RemoveNode", func() error { return s.store.RemoveNode(ctx, id) })
}

func (s *guardedStore) DescribeCluster(ctx context.Context) (model.Cluster, error) {
	return fetch(s, "DescribeCluster", func() (model.Cluster, error) { return s.store.DescribeCluster(ctx) })
}

func (s *guardedStore) AlterCluster(ctx context.Context, settings model.ClusterSettings) (model.Cluster, error) {
	return fetch(s, "AlterCluster", func() (model.Cluster, error) { return s.store.AlterCluster(ctx, settings) })
}
