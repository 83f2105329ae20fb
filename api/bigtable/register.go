// Package bigtable serves the Cloud Bigtable data and admin protocols from a model.Store, so that Google's own clients
// work with Tartan. It only translates: the store validates requests and gives them their meaning.
package bigtable

import (
	"context"
	"slices"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc"

	"github.com/tartandb/tartan/model"
)

// Register adds the data, table admin, instance admin and operations services to a server.
func Register(server *grpc.Server, store model.Store) {
	data := &dataService{store: store}
	server.RegisterService(data.description(), data)

	tables := &tableService{store: store}
	adminpb.RegisterBigtableTableAdminServer(server, tables)
	adminpb.RegisterBigtableInstanceAdminServer(server, &instanceService{store: store})
	longrunningpb.RegisterOperationsServer(server, &operationService{tables: tables})
}

type dataService struct {
	bigtablepb.UnimplementedBigtableServer
	store model.Store
}

// description is the generated one, except that MutateRow and MutateRows get their requests still encoded.
func (s *dataService) description() *grpc.ServiceDesc {
	service := bigtablepb.Bigtable_ServiceDesc
	service.Methods, service.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	single := slices.IndexFunc(service.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == "MutateRow" })
	bulk := slices.IndexFunc(service.Streams, func(m grpc.StreamDesc) bool { return m.StreamName == "MutateRows" })

	info := &grpc.UnaryServerInfo{Server: s, FullMethod: bigtablepb.Bigtable_MutateRow_FullMethodName}
	handle := func(ctx context.Context, request any) (any, error) {
		return s.mutateRow(ctx, request.(*encodedMessage).bytes)
	}
	service.Methods[single].Handler = func(_ any, ctx context.Context, receive func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		request := new(encodedMessage)
		if err := receive(request); err != nil {
			return nil, err
		}
		if intercept == nil {
			return handle(ctx, request)
		}
		return intercept(ctx, request, info, handle)
	}
	service.Streams[bulk].Handler = func(_ any, stream grpc.ServerStream) error { return s.mutateRows(stream) }
	return &service
}
