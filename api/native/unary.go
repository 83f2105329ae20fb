package native

import (
	"context"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// answer runs a unary call.
func answer[Response any](ctx context.Context, call func(context.Context) (*Response, error)) (*Response, error) {
	ctx, cancel := beforeDeadline(ctx)
	defer cancel()
	response, err := call(ctx)
	return response, wire.ToStatus(err)
}

// perform runs a unary call that takes one name and returns nothing.
func perform(ctx context.Context, call func(context.Context, string) error, name string) (*emptypb.Empty, error) {
	return answer(ctx, func(ctx context.Context) (*emptypb.Empty, error) { return new(emptypb.Empty), call(ctx, name) })
}

func (s *service) CreateTable(ctx context.Context, request *wire.CreateTableRequest) (*wire.Table, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Table, error) {
		table, err := s.store.CreateTable(ctx, request.Table.Model(), request.Splits)
		return wire.FromTable(table), err
	})
}

func (s *service) AlterTable(ctx context.Context, request *wire.AlterTableRequest) (*wire.Table, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Table, error) {
		table, err := s.store.AlterTable(ctx, request.Table, request.Model())
		return wire.FromTable(table), err
	})
}

func (s *service) DropTable(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.DropTable, request.Table)
}

func (s *service) DescribeTable(ctx context.Context, request *wire.TableRequest) (*wire.Table, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Table, error) {
		table, err := s.store.DescribeTable(ctx, request.Table)
		return wire.FromTable(table), err
	})
}

func (s *service) ListTables(ctx context.Context, _ *emptypb.Empty) (*wire.TableList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.TableList, error) {
		tables, err := s.store.ListTables(ctx)
		return &wire.TableList{Tables: wire.Each(tables, wire.FromTable)}, err
	})
}

func (s *service) Columns(ctx context.Context, request *wire.TableRequest) (*wire.ColumnTypes, error) {
	return listColumns(ctx, s.store.Columns, request.Table)
}

func (s *service) StatedTypes(ctx context.Context, request *wire.TableRequest) (*wire.ColumnTypes, error) {
	return listColumns(ctx, s.store.StatedTypes, request.Table)
}

func listColumns(ctx context.Context, list func(context.Context, string) ([]model.ColumnType, error), table string) (*wire.ColumnTypes, error) {
	return answer(ctx, func(ctx context.Context) (*wire.ColumnTypes, error) {
		columns, err := list(ctx, table)
		return &wire.ColumnTypes{Columns: wire.Each(columns, wire.FromColumnType)}, err
	})
}

func (s *service) StateTypes(ctx context.Context, request *wire.StateTypesRequest) (*emptypb.Empty, error) {
	return perform(ctx, func(ctx context.Context, table string) error {
		return s.store.StateTypes(ctx, table, wire.Each(request.Columns, (*wire.ColumnType).Model))
	}, request.Table)
}

func (s *service) DeleteRange(ctx context.Context, request *wire.DeleteRangeRequest) (*emptypb.Empty, error) {
	return perform(ctx, func(ctx context.Context, table string) error {
		keys := model.Range{Start: request.Start, End: request.End}
		if request.AllRows != (keys == model.Range{}) {
			return model.ErrInvalid.Errorf("deleting rows needs either a bound or all_rows")
		}
		return s.store.DeleteRange(ctx, table, keys)
	}, request.Table)
}

func (s *service) Flush(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.Flush, request.Table)
}

func (s *service) Compact(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.Compact, request.Table)
}

func (s *service) Split(ctx context.Context, request *wire.SplitRequest) (*emptypb.Empty, error) {
	return perform(ctx, func(ctx context.Context, table string) error {
		return s.store.Split(ctx, table, request.Key)
	}, request.Table)
}

func (s *service) Merge(ctx context.Context, request *wire.SplitRequest) (*emptypb.Empty, error) {
	return perform(ctx, func(ctx context.Context, table string) error { return s.store.Merge(ctx, table, request.Key) }, request.Table)
}

func (s *service) Leaders(ctx context.Context, request *wire.TableRequest) (*wire.RegionList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.RegionList, error) {
		regions, err := s.store.Leaders(ctx, request.Table)
		return &wire.RegionList{Regions: wire.Each(regions, wire.FromRegion)}, err
	})
}

func (s *service) Usage(ctx context.Context, request *wire.TableRequest) (*wire.UsageList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.UsageList, error) {
		families, err := s.store.Usage(ctx, request.Table)
		return &wire.UsageList{Families: wire.Each(families, wire.FromUsage)}, err
	})
}

func (s *service) Regions(ctx context.Context, request *wire.TableRequest) (*wire.RegionList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.RegionList, error) {
		regions, err := s.store.Regions(ctx, request.Table)
		return &wire.RegionList{Regions: wire.Each(regions, wire.FromRegion)}, err
	})
}

func (s *service) CheckReplicas(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.CheckReplicas, request.Table)
}

func (s *service) RewindClock(ctx context.Context, request *wire.TableRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.RewindClock, request.Table)
}

func (s *service) Nodes(ctx context.Context, _ *emptypb.Empty) (*wire.NodeList, error) {
	return answer(ctx, func(ctx context.Context) (*wire.NodeList, error) {
		nodes, err := s.store.Nodes(ctx)
		return &wire.NodeList{Nodes: wire.Each(nodes, wire.FromNode)}, err
	})
}

func (s *service) RemoveNode(ctx context.Context, request *wire.RemoveNodeRequest) (*emptypb.Empty, error) {
	return perform(ctx, s.store.RemoveNode, request.Id)
}

func (s *service) DescribeCluster(ctx context.Context, _ *emptypb.Empty) (*wire.Cluster, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Cluster, error) {
		cluster, err := s.store.DescribeCluster(ctx)
		return wire.FromCluster(cluster), err
	})
}

func (s *service) AlterCluster(ctx context.Context, request *wire.ClusterSettings) (*wire.Cluster, error) {
	return answer(ctx, func(ctx context.Context) (*wire.Cluster, error) {
		cluster, err := s.store.AlterCluster(ctx, request.Model())
		return wire.FromCluster(cluster), err
	})
}
