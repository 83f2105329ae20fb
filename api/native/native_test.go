package native

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type fixture struct {
	store nodetest.Watched
	gate  *admission.Gate
	rpc   wire.TartanClient
}

// start serves a table "t" with a family "f" and this many rows of 10 kB.
func start(t *testing.T, rows int, patience time.Duration) fixture {
	store := nodetest.Watched{Store: nodetest.Open(t), ReadEnded: make(chan error, 10)}
	must(store.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, nil))
	writes := make([]model.Write, rows)
	for i := range writes {
		writes[i] = model.Write{Key: fmt.Sprintf("%05d", i), Mutations: []model.Mutation{model.Set("f", "q", strings.Repeat("v", 10_000))}}
	}
	must(store.Write(t.Context(), "t", writes))

	gate := admission.NewGate(100, 1<<20, patience)
	server := grpc.NewServer(append(flow.ServerOptions(gate, nil), grpc.InTapHandle(flow.Tap), grpc.WaitForHandlers(true))...)
	Register(server, store, gate)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn := must(grpc.NewClient(listener.Addr().String(), append(wire.DialOptions(), grpc.WithTransportCredentials(insecure.NewCredentials()))...))
	t.Cleanup(func() { _ = conn.Close() })
	return fixture{store, gate, wire.NewTartanClient(conn)}
}

func TestEveryMethodHasAScope(t *testing.T) {
	methods := wire.File_wire_tartan_proto.Services().Get(0).Methods()
	for i := range methods.Len() {
		if name := fmt.Sprintf("/%s/%s", wire.Tartan_ServiceDesc.ServiceName, methods.Get(i).Name()); Scopes[name] == 0 {
			t.Errorf("%s has no scope", name)
		}
	}
}

func TestADeleteWithNoBoundMustAskForAllRows(t *testing.T) {
	f := start(t, 1, time.Minute)
	if _, err := f.rpc.DeleteRange(t.Context(), &wire.DeleteRangeRequest{Table: "t"}); !errors.Is(wire.FromStatus(err), model.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestAStalledReaderLetsGoOfItsReadAndMissesNoRow(t *testing.T) {
	const rows = 1000
	f := start(t, rows, 50*time.Millisecond)
	stream := must(f.rpc.Read(t.Context(), &wire.ReadRequest{Table: "t", Read: codec.AppendRead(nil, &model.Read{})}))
	if err := <-f.store.ReadEnded; !errors.Is(err, model.ErrUnavailable) {
		t.Fatalf("the read ended with %v", err)
	}
	got := 0
	response, err := stream.Recv()
	for ; err == nil; response, err = stream.Recv() {
		if err := new(codec.RowDecoder).Decode(codec.String(response.Rows), func(row model.Row) error {
			if got++; row.Key != fmt.Sprintf("%05d", got-1) {
				return fmt.Errorf("row %d is %q", got, row.Key)
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	if got == 0 || got == rows || !errors.Is(wire.FromStatus(err), model.ErrUnavailable) {
		t.Errorf("got %d rows and then %v", got, err)
	}
}

func TestAVanishedReaderEndsItsRead(t *testing.T) {
	f := start(t, 1000, time.Hour)
	ctx, vanish := context.WithCancel(t.Context())
	must(must(f.rpc.Read(ctx, &wire.ReadRequest{Table: "t", Read: codec.AppendRead(nil, &model.Read{})})).Recv())
	vanish()
	if err := <-f.store.ReadEnded; err == nil {
		t.Error("the read ran to its end")
	}
}

func TestUploadsWaitForMemoryAndGiveItBack(t *testing.T) {
	f := start(t, 1, time.Hour)
	batch := codec.AppendWrites(nil, []model.Write{{Key: "k", Mutations: []model.Mutation{model.Set("f", "q", strings.Repeat("v", 2*wire.WindowBytes))}}})
	upload := func(timeout time.Duration, batch []byte) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		stream := must(f.rpc.Write(ctx))
		_ = stream.Send(&wire.WriteRequest{Table: "t", Writes: batch})
		reply, err := stream.CloseAndRecv()
		if err != nil {
			return wire.FromStatus(err)
		}
		return reply.Err()
	}
	for size, want := range map[int]error{len(batch): nil, len(batch) - 1: model.ErrInvalid} {
		if err := upload(time.Minute, batch[:size]); !errors.Is(err, want) {
			t.Errorf("%d bytes gave %v, want %v", size, err, want)
		}
	}
	must(f.gate.Reserve(t.Context(), admission.UnknownSize)) // waits for ever if finished uploads still hold memory
	if err := upload(200*time.Millisecond, batch); !errors.Is(err, model.ErrBusy) && !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no memory, an upload gave %v", err)
	}
}

func TestAPipelineAnswersBadCallsAndCarriesOn(t *testing.T) {
	f := start(t, 10, time.Hour)
	stream := must(f.rpc.ReadPipeline(t.Context()))
	get := codec.AppendRead(nil, &model.Read{Keys: []string{"00001"}})
	for _, c := range []struct {
		call     *wire.Call
		err      error
		overflow bool
	}{
		{call: &wire.Call{Id: 1, Table: "t", Body: []byte("nonsense")}, err: model.ErrInvalid},
		{call: &wire.Call{Id: 2, Table: "t", Body: make([]byte, wire.PipelineBodyBytes+1)}, err: model.ErrTooLarge},
		{call: &wire.Call{Id: 3, Table: "missing", Body: get}, err: model.ErrNotFound},
		{call: &wire.Call{Id: 4, Table: "t", Body: codec.AppendRead(nil, &model.Read{})}, overflow: true},
		{call: &wire.Call{Id: 5, Table: "t", Body: get}},
	} {
		if err := stream.Send(&wire.Calls{Calls: []*wire.Call{c.call}}); err != nil {
			t.Fatal(err)
		}
		reply := must(stream.Recv()).Replies[0]
		if hasRows := c.err == nil && !c.overflow; reply.Id != c.call.Id || !errors.Is(reply.Err(), c.err) ||
			reply.Overflow != c.overflow || (len(reply.Body) > 0) != hasRows {
			t.Errorf("call %d got id %d, %d bytes, overflow %t and %v", c.call.Id, reply.Id, len(reply.Body), reply.Overflow, reply.Err())
		}
	}
}
