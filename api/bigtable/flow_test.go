package bigtable

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
)

var anySize = grpc.MaxCallRecvMsgSize(1 << 30)

// startFilled serves rows of cells of one size behind a gate. The channel gives the end of each read.
func startFilled(t *testing.T, gate *admission.Gate, rows, cells, size int) (*harness, <-chan error) {
	store := nodetest.Watched{Store: start(t).store, ReadEnded: make(chan error, 10)}
	h, value := serveBehind(t, store, gate), strings.Repeat("v", size)
	writes := make([]model.Write, rows)
	for i := range writes {
		writes[i].Key = fmt.Sprintf("%05d", i)
		for j := range cells {
			writes[i].Mutations = append(writes[i].Mutations, model.Set("f", fmt.Sprint(j), value))
		}
	}
	h.ok(failure(store.Write(h.ctx, storeTable, writes)))
	return h, store.ReadEnded
}

func TestAStalledReaderLetsGoOfItsReadAndMissesNoRow(t *testing.T) {
	const rows = 1000
	h, ended := startFilled(t, admission.NewGate(10, 8<<20, 50*time.Millisecond), rows, 1, 10_000)
	stream, err := h.data.ReadRows(h.ctx, &bigtablepb.ReadRowsRequest{TableName: testTable})
	if err := <-ended; !errors.Is(err, model.ErrUnavailable) {
		t.Fatalf("the read ended with %v", err)
	}
	responses, err := drain(stream, err)
	got := 0
	for _, response := range responses {
		for _, chunk := range response.Chunks {
			if got++; string(chunk.RowKey) != fmt.Sprintf("%05d", got-1) || !chunk.GetCommitRow() {
				t.Fatalf("row %d is %q", got, chunk.RowKey)
			}
		}
	}
	if got == 0 || got == rows || status.Code(err) != codes.Unavailable {
		t.Errorf("got %d rows and then %v", got, err)
	}
}

func TestWideRowsNeedRoom(t *testing.T) {
	gate := admission.NewGate(10, 1<<20, 200*time.Millisecond)
	h, _ := startFilled(t, gate, 2, 30, 100_000)
	read := func(cells int32) ([]*bigtablepb.ReadRowsResponse, error) {
		filter := &bigtablepb.RowFilter{Filter: &bigtablepb.RowFilter_CellsPerRowLimitFilter{CellsPerRowLimitFilter: cells}}
		return drain(h.data.ReadRows(h.ctx, &bigtablepb.ReadRowsRequest{TableName: testTable, Filter: filter}, anySize))
	}
	responses, err := read(15)
	h.ok(err)
	var sizes []int
	for _, response := range responses {
		if len(response.Chunks) > 0 {
			sizes = append(sizes, len(response.Chunks))
		}
	}
	if fmt.Sprint(sizes) != "[15 15]" {
		t.Errorf("the messages hold %v cells, want a row in each", sizes)
	}
	h.ok(failure(gate.Reserve(h.ctx, admission.UnknownSize)))
	if _, err := read(15); status.Code(err) != codes.Unavailable {
		t.Errorf("with no room, a wide row gave %v", err)
	}
	h.ok(failure(read(5)))
}

func TestAReaderThatStallsOnAWideRowGivesItsRoomBack(t *testing.T) {
	gate := admission.NewGate(10, 1<<20, 50*time.Millisecond)
	h, ended := startFilled(t, gate, 3, 1, wideRowBytes)
	stream, err := h.data.ReadRows(h.ctx, &bigtablepb.ReadRowsRequest{TableName: testTable})
	if err := <-ended; err == nil {
		t.Fatal("the read ran to its end")
	}
	h.ok(failure(gate.Reserve(h.ctx, admission.UnknownSize)))
	if _, err := drain(stream, err); status.Code(err) != codes.Unavailable {
		t.Errorf("the client got %v", err)
	}
}

func TestLargeRequestsWaitForRoom(t *testing.T) {
	gate := admission.NewGate(10, 1<<20, 200*time.Millisecond)
	h, _ := startFilled(t, gate, 1, 1, 1)
	large := set("f:q", -1, strings.Repeat("v", 600_000))
	calls := map[string]func() error{
		"MutateRow": func() error {
			return failure(h.data.MutateRow(h.ctx, parse(t, &bigtablepb.MutateRowRequest{TableName: testTable}, `row_key: "r" `+each("mutations", large))))
		},
		"CheckAndMutateRow": func() error {
			request := parse(t, &bigtablepb.CheckAndMutateRowRequest{TableName: testTable}, `row_key: "r" `+each("true_mutations", large))
			return failure(h.data.CheckAndMutateRow(h.ctx, request))
		},
		"MutateRows": func() error {
			request := parse(t, &bigtablepb.MutateRowsRequest{TableName: testTable}, each("entries", `row_key: "r" `+each("mutations", large)))
			return failure(drain(h.data.MutateRows(h.ctx, request)))
		},
	}
	for _, want := range []codes.Code{codes.OK, codes.Unavailable} {
		for name, call := range calls {
			if err := call(); status.Code(err) != want {
				t.Errorf("%s gave %v, want %v", name, err, want)
			}
		}
		_, _ = gate.Reserve(h.ctx, admission.UnknownSize)
	}
}

func TestSmallWritesPassTheLargeOnesThatWaitOnTheirConnection(t *testing.T) {
	gate := admission.NewGate(100, 8<<20, time.Hour)
	h, _ := startFilled(t, gate, 1, 1, 1)
	turn, err := gate.Reserve(h.ctx, admission.UnknownSize)
	h.ok(err)
	write := func(size int) error {
		cell := &bigtablepb.Mutation_SetCell{FamilyName: "one", Value: make([]byte, size)}
		return failure(h.data.MutateRow(h.ctx, &bigtablepb.MutateRowRequest{
			TableName: testTable, RowKey: []byte("r"), Mutations: []*bigtablepb.Mutation{{Mutation: &bigtablepb.Mutation_SetCell_{SetCell: cell}}},
		}))
	}
	const writers = 4
	large, small := make(chan error, writers), make(chan error, 20*writers)
	for range writers {
		go func() { large <- write(5 << 20) }()
		for range 20 {
			go func() { small <- write(100) }()
		}
	}
	for range cap(small) {
		h.ok(<-small)
	}
	if len(large) > 0 {
		t.Fatalf("with no room, a large write ended with %v", <-large)
	}
	turn.Release()
	for range writers {
		h.ok(<-large)
	}
}

// stallingConn loses all that is written to it after some bytes.
type stallingConn struct {
	net.Conn
	left int
}

func (c *stallingConn) Write(data []byte) (int, error) {
	_, err := c.Conn.Write(data[:min(len(data), c.left)])
	c.left = max(c.left-len(data), 0)
	return len(data), err
}

func TestAWriterThatStallsGivesItsRoomBack(t *testing.T) {
	gate := admission.NewGate(10, 1<<20, 100*time.Millisecond)
	h, _ := startFilled(t, gate, 1, 1, 1)
	conn, err := grpc.NewClient(h.conn.Target(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			return &stallingConn{conn, 100_000}, err
		}))
	h.ok(err)
	defer conn.Close()
	request := &bigtablepb.MutateRowRequest{TableName: testTable, RowKey: make([]byte, 1<<20)}
	if _, err := bigtablepb.NewBigtableClient(conn).MutateRow(h.ctx, request); status.Code(err) != codes.Unavailable {
		t.Errorf("the writer got %v", err)
	}
	h.ok(failure(gate.Reserve(h.ctx, admission.UnknownSize)))
}

// publicStream shows a call only the methods of its transport that gRPC documents.
type publicStream struct{ grpc.ServerStream }

func (s publicStream) Context() context.Context {
	ctx := s.ServerStream.Context()
	return grpc.NewContextWithServerTransportStream(ctx, struct{ grpc.ServerTransportStream }{grpc.ServerTransportStreamFromContext(ctx)})
}

func TestAWriteNeedsNoPrivateMethodOfGRPC(t *testing.T) {
	h := serveBehind(t, start(t).store, admission.NewGate(10, 1<<20, time.Minute),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, publicStream{stream})
		}))
	large := set("f:q", -1, strings.Repeat("v", 600_000))
	request := parse(t, &bigtablepb.MutateRowsRequest{TableName: testTable}, each("entries", `row_key: "r" `+each("mutations", large)))
	h.ok(failure(drain(h.data.MutateRows(h.ctx, request))))
}
