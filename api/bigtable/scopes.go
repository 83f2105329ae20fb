package bigtable

import (
	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/auth"
)

// Scopes gives the scope that each method needs, by its full name.
var Scopes = methodScopes()

func methodScopes() map[string]auth.Scope {
	scopes := map[string]auth.Scope{}
	grant := func(scope auth.Scope, service *grpc.ServiceDesc, methods ...string) {
		for _, method := range methods {
			scopes["/"+service.ServiceName+"/"+method] = scope
		}
	}
	data, tables := &bigtablepb.Bigtable_ServiceDesc, &adminpb.BigtableTableAdmin_ServiceDesc
	instances, operations := &adminpb.BigtableInstanceAdmin_ServiceDesc, &longrunningpb.Operations_ServiceDesc

	// A reader must get UNIMPLEMENTED from the session calls, or its client will not fall back to ReadRows.
	grant(auth.Read, data, methodsOf(data)...)
	grant(auth.Write, data, "MutateRow", "MutateRows", "CheckAndMutateRow", "ReadModifyWriteRow")
	for _, service := range []*grpc.ServiceDesc{tables, instances, operations} {
		grant(auth.Admin, service, methodsOf(service)...)
	}
	grant(auth.Read, tables, "ListTables", "GetTable", "GenerateConsistencyToken", "CheckConsistency")
	grant(auth.Read, instances, "GetInstance", "ListInstances", "GetCluster", "ListClusters")
	grant(auth.Read, operations, "GetOperation")
	return scopes
}

func methodsOf(service *grpc.ServiceDesc) []string {
	var names []string
	for _, method := range service.Methods {
		names = append(names, method.MethodName)
	}
	for _, stream := range service.Streams {
		names = append(names, stream.StreamName)
	}
	return names
}
