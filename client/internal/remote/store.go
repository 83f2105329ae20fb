// Package remote is a model.Store that calls Tartan servers. It routes, coalesces, retries and resumes.
package remote

import (
	"context"
	"crypto/tls"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// Options say how to reach the servers.
type Options struct {
	Token        string
	TLS          *tls.Config
	Insecure     bool // allows Token without TLS beyond this machine
	SeedsOnly    bool // never connects to an address that the cluster names
	RetryTimeout time.Duration
}

// Store is a connection to a node or a cluster.
type Store struct {
	cluster      *cluster
	retryTimeout time.Duration
}

var _ model.Store = (*Store)(nil)

// Dial returns a store once one of the seeds has answered.
func Dial(ctx context.Context, seeds []string, options Options) (*Store, error) {
	cluster, err := join(ctx, seeds, options)
	if err != nil {
		return nil, err
	}
	return &Store{cluster: cluster, retryTimeout: options.RetryTimeout}, nil
}

// Close ends the connections, and any calls that are using them.
func (s *Store) Close() error {
	s.cluster.close()
	return nil
}

// method is a unary method of wire.TartanClient.
type method[Request, Response any] func(wire.TartanClient, context.Context, *Request, ...grpc.CallOption) (*Response, error)

// effect says whether a call that got no answer may be made again.
type effect bool

const (
	repeatable effect = false
	once       effect = true
)

// call makes a unary call on any node.
func call[Request, Response any](ctx context.Context, s *Store, effect effect, m method[Request, Response], request *Request) (*Response, error) {
	var response *Response
	err := s.retry(ctx, func() error {
		e := s.cluster.anyNode()
		var reached peer.Peer // stays empty if the call never had a connection
		var err error
		if response, err = m(e.rpc, ctx, request, grpc.Peer(&reached)); err == nil {
			return nil
		}
		failure := e.failed(ctx, err)
		if effect == once && reached.Addr != nil && !wire.Answered(err) {
			return outcomeUnknown(failure)
		}
		return failure
	})
	return response, err
}

func (s *Store) CreateTable(ctx context.Context, table model.Table, splits []string) (model.Table, error) {
	created, err := call(ctx, s, once, wire.TartanClient.CreateTable, &wire.CreateTableRequest{Table: wire.FromTable(table), Splits: splits})
	return created.Model(), err
}

func (s *Store) AlterTable(ctx context.Context, table string, alteration model.Alteration) (model.Table, error) {
	altered, err := call(ctx, s, once, wire.TartanClient.AlterTable, wire.FromAlteration(table, alteration))
	return altered.Model(), err
}

func (s *Store) DropTable(ctx context.Context, table string) error {
	method := wire.TartanClient.DropTable
	if model.Temporary(table) {
		method = wire.TartanClient.DropTemporary
	}
	_, err := call(ctx, s, once, method, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) DescribeTable(ctx context.Context, table string) (model.Table, error) {
	described, err := call(ctx, s, repeatable, wire.TartanClient.DescribeTable, &wire.TableRequest{Table: table})
	return described.Model(), err
}

func (s *Store) ListTables(ctx context.Context) ([]model.Table, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.ListTables, new(emptypb.Empty))
	return wire.Each(list.GetTables(), (*wire.Table).Model), err
}

func (s *Store) Columns(ctx context.Context, table string) ([]model.ColumnType, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.Columns, &wire.TableRequest{Table: table})
	return wire.Each(list.GetColumns(), (*wire.ColumnType).Model), err
}

func (s *Store) StateTypes(ctx context.Context, table string, columns []model.ColumnType) error {
	request := &wire.StateTypesRequest{Table: table, Columns: wire.Each(columns, wire.FromColumnType)}
	_, err := call(ctx, s, repeatable, wire.TartanClient.StateTypes, request)
	return err
}

func (s *Store) StatedTypes(ctx context.Context, table string) ([]model.ColumnType, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.StatedTypes, &wire.TableRequest{Table: table})
	return wire.Each(list.GetColumns(), (*wire.ColumnType).Model), err
}

func (s *Store) DeleteRange(ctx context.Context, table string, keys model.Range) error {
	request := &wire.DeleteRangeRequest{Table: table, Start: keys.Start, End: keys.End, AllRows: keys == model.Range{}}
	_, err := call(ctx, s, once, wire.TartanClient.DeleteRange, request)
	return err
}

func (s *Store) Flush(ctx context.Context, table string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.Flush, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) Compact(ctx context.Context, table string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.Compact, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) Split(ctx context.Context, table, key string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.Split, &wire.SplitRequest{Table: table, Key: key})
	return err
}

func (s *Store) Merge(ctx context.Context, table, key string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.Merge, &wire.SplitRequest{Table: table, Key: key})
	return err
}

func (s *Store) Leaders(ctx context.Context, table string) ([]model.Region, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.Leaders, &wire.TableRequest{Table: table})
	return wire.Each(list.GetRegions(), (*wire.Region).Model), err
}

func (s *Store) Usage(ctx context.Context, table string) ([]model.FamilyUsage, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.Usage, &wire.TableRequest{Table: table})
	return wire.Each(list.GetFamilies(), (*wire.FamilyUsage).Model), err
}

func (s *Store) Regions(ctx context.Context, table string) ([]model.Region, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.Regions, &wire.TableRequest{Table: table})
	return wire.Each(list.GetRegions(), (*wire.Region).Model), err
}

func (s *Store) CheckReplicas(ctx context.Context, table string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.CheckReplicas, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) RewindClock(ctx context.Context, table string) error {
	_, err := call(ctx, s, repeatable, wire.TartanClient.RewindClock, &wire.TableRequest{Table: table})
	return err
}

func (s *Store) Nodes(ctx context.Context) ([]model.Node, error) {
	list, err := call(ctx, s, repeatable, wire.TartanClient.Nodes, new(emptypb.Empty))
	return wire.Each(list.GetNodes(), (*wire.Node).Model), err
}

func (s *Store) RemoveNode(ctx context.Context, id string) error {
	_, err := call(ctx, s, once, wire.TartanClient.RemoveNode, &wire.RemoveNodeRequest{Id: id})
	return err
}

func (s *Store) DescribeCluster(ctx context.Context) (model.Cluster, error) {
	cluster, err := call(ctx, s, repeatable, wire.TartanClient.DescribeCluster, new(emptypb.Empty))
	return cluster.Model(), err
}

func (s *Store) AlterCluster(ctx context.Context, settings model.ClusterSettings) (model.Cluster, error) {
	cluster, err := call(ctx, s, once, wire.TartanClient.AlterCluster, wire.FromClusterSettings(settings))
	return cluster.Model(), err
}
