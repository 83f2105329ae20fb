package peer

import (
	"context"
	"io"
	"net"
	"net/http"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"github.com/gorilla/mux"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// A no-op server stores nothing and answers every read with this one row. It shows what the client, the protocol and
// the kernel cost, which no store can beat.
func cannedRow(shape workload.Shape) (write model.Write) {
	workload.NewRows(1, shape).Fill(&write, 0)
	return write
}

func serveNoOpREST(listener net.Listener) error {
	const route = "/v1/tables/{table}/rows/{key}"
	reply := driver.JSONLines(cannedRow(workload.UsualText))
	router := mux.NewRouter()
	router.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply) // the client reports a broken connection
	}).Methods(http.MethodGet)
	router.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusNoContent)
	}).Methods(http.MethodPut)
	return http.Serve(listener, router)
}

func serveNoOpBigtable(listener net.Listener) error {
	row := cannedRow(workload.Usual)
	var chunks []*bigtablepb.ReadRowsResponse_CellChunk
	for _, cell := range row.Mutations {
		chunks = append(chunks, &bigtablepb.ReadRowsResponse_CellChunk{
			Qualifier: wrapperspb.Bytes([]byte(cell.Qualifier)), TimestampMicros: 1e15, Value: []byte(cell.Value),
		})
	}
	chunks[0].RowKey, chunks[0].FamilyName = []byte(row.Key), wrapperspb.String(workload.Family)
	chunks[len(chunks)-1].RowStatus = &bigtablepb.ReadRowsResponse_CellChunk_CommitRow{CommitRow: true}

	server := grpc.NewServer(wire.ServerOptions()...)
	bigtablepb.RegisterBigtableServer(server, noOpData{row: &bigtablepb.ReadRowsResponse{Chunks: chunks}})
	adminpb.RegisterBigtableTableAdminServer(server, noOpAdmin{})
	return server.Serve(listener)
}

type noOpAdmin struct {
	adminpb.UnimplementedBigtableTableAdminServer
}

func (noOpAdmin) CreateTable(_ context.Context, request *adminpb.CreateTableRequest) (*adminpb.Table, error) {
	return request.GetTable(), nil
}

type noOpData struct {
	bigtablepb.UnimplementedBigtableServer
	row *bigtablepb.ReadRowsResponse
}

func (n noOpData) ReadRows(_ *bigtablepb.ReadRowsRequest, stream bigtablepb.Bigtable_ReadRowsServer) error {
	return stream.Send(n.row)
}

func (noOpData) MutateRow(context.Context, *bigtablepb.MutateRowRequest) (*bigtablepb.MutateRowResponse, error) {
	return &bigtablepb.MutateRowResponse{}, nil
}

func (noOpData) MutateRows(request *bigtablepb.MutateRowsRequest, stream bigtablepb.Bigtable_MutateRowsServer) error {
	response, ok := &bigtablepb.MutateRowsResponse{}, &status.Status{}
	for i := range request.GetEntries() {
		response.Entries = append(response.Entries, &bigtablepb.MutateRowsResponse_Entry{Index: int64(i), Status: ok})
	}
	return stream.Send(response)
}
