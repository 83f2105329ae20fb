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
// flow.ServerOptions and run flow.Tap for writes.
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

// description is the generated one, except that writes wait for memory, and that the requests of MutateRow and MutateRows
// stay encoded. Only a stream's handler chooses when its request is received, so all four writes are served as streams. On
// the wire, a stream of one reply is the same as a unary call.
func (s *dataService) description() *grpc.ServiceDesc {
	writes := map[string]grpc.StreamHandler{
		"MutateRow":          unaryWrite(s.gate, s.mutateRow),
		"CheckAndMutateRow":  unaryWrite(s.gate, decoding(s.CheckAndMutateRow)),
		"ReadModifyWriteRow": unaryWrite(s.gate, decoding(s.ReadModifyWriteRow)),
		"MutateRows":         func(_ any, stream grpc.ServerStream) error { return s.mutateRows(stream) },
	}
	service := bigtablepb.Bigtable_ServiceDesc
	service.Methods = slices.DeleteFunc(slices.Clone(service.Methods), func(m grpc.MethodDesc) bool { return writes[m.MethodName] != nil })
	service.Streams = slices.DeleteFunc(slices.Clone(service.Streams), func(m grpc.StreamDesc) bool { return writes[m.StreamName] != nil })
	for name, handler := range writes {
		service.Streams = append(service.Streams, grpc.StreamDesc{StreamName: name, Handler: handler, ServerStreams: true})
	}
	return &service
}

func unaryWrite[Reply proto.Message](gate *admission.Gate, handle func(context.Context, []byte) (Reply, error)) grpc.StreamHandler {
	return func(_ any, stream grpc.ServerStream) error {
		request, room, err := flow.Receive(stream.Context(), stream, gate)
		if err != nil {
			return statusError(err)
		}
		defer room.Release()
		reply, err := handle(stream.Context(), request)
		if err != nil {
			return err
		}
		return stream.SendMsg(reply)
	}
}

// decoding lets a method take its request still encoded.
func decoding[Request proto.Message, Reply any](handle func(context.Context, Request) (Reply, error)) func(context.Context, []byte) (Reply, error) {
	return func(ctx context.Context, encoded []byte) (reply Reply, err error) {
		var request Request
		request = request.ProtoReflect().New().Interface().(Request)
		if err := mergeInto(request, encoded); err != nil {
			return reply, err
		}
		return handle(ctx, request)
	}
}
