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
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/model"
)

// Register adds the data, table admin, instance admin and operations services to a server, which must have
// flow.ServerOptions.
func Register(server *grpc.Server, store model.Store, gate *admission.Gate) {
	data := &dataService{store: store, gate: gate}
	server.RegisterService(data.description(), data)

	tables := &tableService{store: store}
	adminpb.RegisterBigtableTableAdminServer(server, tables)
	adminpb.RegisterBigtableInstanceAdminServer(server, &instanceService{store: store})
	longrunningpb.RegisterOperationsServer(server, &operationService{tables: tables})
}

type dataService struct {
	bigtablepb.UnimplementedBigtableServer
	store model.Store
	gate  *admission.Gate
}

// description is the generated one, except that writes wait for memory, and that the requests of
// MutateRow and MutateRows stay encoded.
func (s *dataService) description() *grpc.ServiceDesc {
	service := bigtablepb.Bigtable_ServiceDesc
	service.Methods, service.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	for i, method := range service.Methods {
		if method.MethodName == "MutateRow" {
			method.Handler = s.handleMutateRow
		}
		service.Methods[i].Handler = s.admitUnary(method.Handler)
	}
	bulk := slices.IndexFunc(service.Streams, func(m grpc.StreamDesc) bool { return m.StreamName == "MutateRows" })
	service.Streams[bulk].Handler = func(_ any, stream grpc.ServerStream) error { return s.mutateRows(stream) }
	return &service
}

func (s *dataService) admitUnary(handle grpc.MethodHandler) grpc.MethodHandler {
	return func(server any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		request, room, err := flow.Receive(ctx, s.gate)
		if err != nil {
			return nil, statusError(err)
		}
		defer room.Release()
		return handle(server, ctx, func(into any) error {
			if encoded, stays := into.(*[]byte); stays {
				*encoded = request
				return nil
			}
			return mergeInto(into.(proto.Message), request)
		}, intercept)
	}
}

var mutateRowInfo = &grpc.UnaryServerInfo{FullMethod: bigtablepb.Bigtable_MutateRow_FullMethodName}

//nolint:revive // gRPC fixes the order of the parameters
func (s *dataService) handleMutateRow(_ any, ctx context.Context, receive func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
	var request []byte
	if err := receive(&request); err != nil {
		return nil, err
	}
	if intercept == nil {
		return s.mutateRow(ctx, request)
	}
	return intercept(ctx, nil, mutateRowInfo, func(ctx context.Context, _ any) (any, error) { return s.mutateRow(ctx, request) })
}
