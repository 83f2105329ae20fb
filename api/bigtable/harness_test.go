package bigtable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigtable/admin/apiv2/adminpb"
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
)

const (
	testInstance = "projects/p/instances/i"
	testTable    = testInstance + "/tables/t"
	storeTable   = "p/i/t"
)

// harness sends requests, written as protobuf text, over a socket to a real node.
type harness struct {
	testing.TB
	ctx    context.Context
	store  model.Store
	conn   *grpc.ClientConn
	data   bigtablepb.BigtableClient
	tables adminpb.BigtableTableAdminClient
}

// start serves a table with the families f and g, which keep everything, one, which keeps one version, and sum.
func start(t testing.TB) *harness {
	h := serve(t, nodetest.Open(t))
	h.ok(h.create("t", `table {
		column_families {key: "f" value {}}
		column_families {key: "g" value {}}
		column_families {key: "one" value {gc_rule {max_num_versions: 1}}}
		column_families {key: "sum" value {`+aggregateType("sum")+`}}}`))
	return h
}

func aggregateType(aggregator string) string {
	return `value_type {aggregate_type {input_type {int64_type {}} ` + aggregator + ` {}}}`
}

func serve(t testing.TB, store model.Store) *harness {
	return serveBehind(t, store, admission.NewGate(100, 128<<20, time.Minute))
}

func serveBehind(t testing.TB, store model.Store, gate *admission.Gate, options ...grpc.ServerOption) *harness {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(append(flow.ServerOptions(gate, nil), append(options, grpc.InTapHandle(flow.Tap), grpc.WaitForHandlers(true))...)...)
	Register(server, store, gate)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return &harness{t, t.Context(), store, conn, bigtablepb.NewBigtableClient(conn), adminpb.NewBigtableTableAdminClient(conn)}
}

// parse fills a message from text, and keeps the fields that it has already.
func parse[M proto.Message](t testing.TB, message M, text string) M {
	t.Helper()
	parsed := message.ProtoReflect().New().Interface()
	if err := prototext.Unmarshal([]byte(text), parsed); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	proto.Merge(message, parsed)
	return message
}

func drain[M any](stream grpc.ServerStreamingClient[M], err error) ([]*M, error) {
	var messages []*M
	for err == nil {
		var message *M
		if message, err = stream.Recv(); err == nil {
			messages = append(messages, message)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return messages, err
}

func failure[M any](_ M, err error) error { return err }

func (h *harness) ok(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *harness) fails(err error, code codes.Code, fragment string) {
	h.Helper()
	if got := status.Convert(err); got.Code() != code || !strings.Contains(got.Message(), fragment) {
		h.Errorf("got %v, want %v with %q", err, code, fragment)
	}
}

func (h *harness) equal(got proto.Message, want string) {
	h.Helper()
	if !proto.Equal(got, parse(h, got.ProtoReflect().New().Interface(), want)) {
		h.Errorf("got %v\nwant %s", got, want)
	}
}

func (h *harness) create(id, request string) error {
	return failure(h.tables.CreateTable(h.ctx, parse(h, &adminpb.CreateTableRequest{Parent: testInstance, TableId: id}, request)))
}

func (h *harness) modify(modifications ...string) error {
	return failure(h.tables.ModifyColumnFamilies(h.ctx,
		parse(h, &adminpb.ModifyColumnFamiliesRequest{Name: testTable}, each("modifications", modifications...))))
}

func each(field string, messages ...string) string {
	var text strings.Builder
	for _, message := range messages {
		fmt.Fprintf(&text, "%s {%s} ", field, message)
	}
	return text.String()
}

func column(name string) string {
	family, qualifier, _ := strings.Cut(name, ":")
	return fmt.Sprintf("family_name: %q column_qualifier: %q", family, qualifier)
}

func set(name string, timestamp int64, value string) string {
	return fmt.Sprintf("set_cell {%s timestamp_micros: %d value: %q}", column(name), timestamp, value)
}

func (h *harness) mutate(key string, mutations ...string) error {
	return h.mutateWith(fmt.Sprintf("row_key: %q ", key) + each("mutations", mutations...))
}

func (h *harness) mutateWith(request string) error {
	return failure(h.data.MutateRow(h.ctx, parse(h, &bigtablepb.MutateRowRequest{TableName: testTable}, request)))
}

// put gives each row the cell f:q at time 0, with an empty value.
func (h *harness) put(keys ...string) {
	h.Helper()
	for _, key := range keys {
		h.ok(h.mutate(key, set("f:q", 0, "")))
	}
}

func (h *harness) read(request string) ([]*bigtablepb.ReadRowsResponse, error) {
	return drain(h.data.ReadRows(h.ctx, parse(h, &bigtablepb.ReadRowsRequest{TableName: testTable}, request)))
}

// cells reads, and returns each cell as "key family:qualifier@timestamp=value", with any label in brackets.
func (h *harness) cells(request string) []string {
	h.Helper()
	responses, err := h.read(request)
	h.ok(err)
	var cells []string
	for _, response := range responses {
		var key, family, qualifier string
		for _, chunk := range response.Chunks {
			key += string(chunk.RowKey)
			if chunk.FamilyName != nil {
				family = chunk.FamilyName.Value
			}
			if chunk.Qualifier != nil {
				qualifier = string(chunk.Qualifier.Value)
			}
			cell := fmt.Sprintf("%s %s:%s@%d=%s%v", key, family, qualifier, chunk.TimestampMicros, chunk.Value, chunk.Labels)
			cells = append(cells, strings.TrimSuffix(cell, "[]"))
			if chunk.GetCommitRow() {
				key, family, qualifier = "", "", ""
			}
		}
		if key != "" {
			h.Fatalf("a message ends inside row %q", key)
		}
	}
	return cells
}

func (h *harness) holds(request string, want ...string) {
	h.Helper()
	if got := h.cells(request); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		h.Errorf("read of {%s}\n got %q\nwant %q", request, got, want)
	}
}

// finds is holds for rows that put wrote.
func (h *harness) finds(request string, keys ...string) {
	h.Helper()
	var want []string
	for _, key := range keys {
		want = append(want, key+" f:q@0=")
	}
	h.holds(request, want...)
}
