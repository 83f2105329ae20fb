// Package bigtable serves the Cloud Bigtable data and admin protocols from a model.Store, so that Google's own clients
// work with Tartan. It only translates: the store validates requests and gives them their meaning.
package bigtable

import (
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
	description := bigtablepb.Bigtable_ServiceDesc
	description.Streams = slices.Clone(description.Streams)
	for i := range description.Streams {
		if stream := &description.Streams[i]; stream.StreamName == "MutateRows" {
			stream.Handler = func(_ any, stream grpc.ServerStream) error { return data.mutateRows(stream) }
		}
	}
	server.RegisterService(&description, data)

	tables := &tableService{store: store}
	adminpb.RegisterBigtableTableAdminServer(server, tables)
	adminpb.RegisterBigtableInstanceAdminServer(server, &instanceService{store: store})
	longrunningpb.RegisterOperationsServer(server, &operationService{tables: tables})
}

type dataService struct {
	bigtablepb.UnimplementedBigtableServer
	store model.Store
}
