// Package native serves Tartan's own gRPC service, which the Go client speaks, from a model.Store.
package native

import (
	"context"
	"time"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// Scopes gives the scope that each method needs, by its full name.
var Scopes = map[string]auth.Scope{
	wire.Tartan_DescribeTable_FullMethodName:   auth.Read,
	wire.Tartan_ListTables_FullMethodName:      auth.Read,
	wire.Tartan_Columns_FullMethodName:         auth.Read,
	wire.Tartan_StatedTypes_FullMethodName:     auth.Read,
	wire.Tartan_Read_FullMethodName:            auth.Read,
	wire.Tartan_ReadPipeline_FullMethodName:    auth.Read,
	wire.Tartan_Query_FullMethodName:           auth.Read,
	wire.Tartan_CloneReadOnly_FullMethodName:   auth.Read,
	wire.Tartan_DropTemporary_FullMethodName:   auth.Read,
	wire.Tartan_RenewTable_FullMethodName:      auth.Read,
	wire.Tartan_Watch_FullMethodName:           auth.Read,
	wire.Tartan_Queries_FullMethodName:         auth.Read,
	wire.Tartan_KillQuery_FullMethodName:       auth.Read,
	wire.Tartan_Health_FullMethodName:          auth.Read,
	wire.Tartan_DroppedTables_FullMethodName:   auth.Read,
	wire.Tartan_Usage_FullMethodName:           auth.Read,
	wire.Tartan_Leaders_FullMethodName:         auth.Read,
	wire.Tartan_Regions_FullMethodName:         auth.Read,
	wire.Tartan_DescribeCluster_FullMethodName: auth.Read,
	wire.Tartan_Nodes_FullMethodName:           auth.Read,

	wire.Tartan_Write_FullMethodName:         auth.Write,
	wire.Tartan_WritePipeline_FullMethodName: auth.Write,
	wire.Tartan_Ingest_FullMethodName:        auth.Write,
	wire.Tartan_StateTypes_FullMethodName:    auth.Write,

	wire.Tartan_DeleteRange_FullMethodName:   auth.Admin,
	wire.Tartan_CreateTable_FullMethodName:   auth.Admin,
	wire.Tartan_AlterTable_FullMethodName:    auth.Admin,
	wire.Tartan_DropTable_FullMethodName:     auth.Admin,
	wire.Tartan_CloneTable_FullMethodName:    auth.Admin,
	wire.Tartan_RenameTable_FullMethodName:   auth.Admin,
	wire.Tartan_UndropTable_FullMethodName:   auth.Admin,
	wire.Tartan_PurgeTable_FullMethodName:    auth.Admin,
	wire.Tartan_Flush_FullMethodName:         auth.Admin,
	wire.Tartan_Compact_FullMethodName:       auth.Admin,
	wire.Tartan_Merge_FullMethodName:         auth.Admin,
	wire.Tartan_Split_FullMethodName:         auth.Admin,
	wire.Tartan_CheckReplicas_FullMethodName: auth.Admin,
	wire.Tartan_RewindClock_FullMethodName:   auth.Admin,
	wire.Tartan_AlterCluster_FullMethodName:  auth.Admin,
	wire.Tartan_RemoveNode_FullMethodName:    auth.Admin,
}

// Register adds the service to a server, which must have flow.ServerOptions.
func Register(server *grpc.Server, store model.Store, gate *admission.Gate) {
	wire.RegisterTartanServer(server, &service{store: store, gate: gate, workers: workers{idle: make(chan job)}})
}

type service struct {
	wire.UnimplementedTartanServer
	store   model.Store
	gate    *admission.Gate
	workers workers
}

// unresumablePatience multiplies the gate's patience for a stream that the client could not take up again.
const unresumablePatience = 10

// within returns a context that ends a little before the client stops waiting, so that the client hears the store's
// reason for failing rather than only its own deadline.
func within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, timeout-min(timeout/20, 100*time.Millisecond))
}

// beforeDeadline is within for the deadline of a gRPC call.
func beforeDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, found := ctx.Deadline(); found {
		return within(ctx, time.Until(deadline))
	}
	return ctx, func() {}
}

// malformed blames the client for a request that could not be decoded.
func malformed(err error) error {
	if model.CodeOf(err) == model.ErrCorrupt {
		return model.ErrInvalid.Errorf("malformed request: %v", err)
	}
	return err
}
