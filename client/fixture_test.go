package client_test

import (
	"errors"
	"fmt"
	"iter"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/grpc"

	"github.com/tartandb/tartan"
	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/flow"
	"github.com/tartandb/tartan/api/native"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// both runs a test against an embedded database, and against a client of a server.
func both(t *testing.T, test func(*testing.T, *client.DB)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		db := must(tartan.Open(t.TempDir()))
		defer func() { check(t, db.Close()) }()
		test(t, db)
	})
	t.Run("remote", func(t *testing.T) { test(t, dial(t, serve(t, nodetest.Open(t)).addr)) })
}

// testServer serves a store on a real socket, and can drop its connections as a failing network would.
type testServer struct {
	net.Listener
	addr     string
	grpc     *grpc.Server
	accepted chan net.Conn
}

func serve(t testing.TB, store model.Store, options ...grpc.ServerOption) *testServer {
	return serveAt(t, "127.0.0.1:0", store, options...)
}

func serveAt(t testing.TB, addr string, store model.Store, options ...grpc.ServerOption) *testServer {
	s := &testServer{Listener: must(net.Listen("tcp", addr)), accepted: make(chan net.Conn, 1000)}
	s.addr = s.Addr().String()
	gate := admission.NewGate(1, 128<<20, time.Minute)
	if len(options) == 0 { // a server can have only one tap, so a test with options gives its own
		options = append(options, grpc.InTapHandle(flow.Tap))
	}
	s.grpc = grpc.NewServer(append(flow.ServerOptions(gate, nil), append(options, grpc.WaitForHandlers(true))...)...)
	native.Register(s.grpc, store, gate)
	go func() { _ = s.grpc.Serve(s) }()
	t.Cleanup(s.grpc.Stop)
	return s
}

func (s *testServer) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err == nil {
		s.accepted <- conn
	}
	return conn, err
}

func (s *testServer) dropConnections() {
	for {
		select {
		case conn := <-s.accepted:
			_ = conn.Close()
		default:
			return
		}
	}
}

func dial(t testing.TB, addr string, options ...client.DialOption) *client.DB {
	db := must(client.Dial(t.Context(), addr, options...))
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}

// newTable creates the table "t" with the families "f" and "g", in three regions.
func newTable(t testing.TB, db *client.DB) *client.Table {
	return must(db.CreateTableFrom(t.Context(), client.Schema{Name: "t", Families: []client.Family{{Name: "f"}, {Name: "g"}}}, key(30), key(60)))
}

func key(i int) string { return fmt.Sprintf("k%05d", i) }

func keys(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, key(i))
	}
	return all
}

// fill gives rows 0 to count-1 this value in f:q.
func fill(t testing.TB, table *client.Table, count int, value string) {
	w := table.NewBulkWriter(t.Context())
	for _, k := range keys(0, count) {
		check(t, w.Add(k, client.Set("f", "q", value)))
	}
	check(t, w.Close())
}

func keysOf(rows iter.Seq2[client.Row, error]) []string {
	return wire.Each(must(client.Collect(rows)), func(row client.Row) string { return row.Key })
}

func cellsOf(row client.Row, err error) []string {
	return wire.Each(must(row, err).Cells, func(c client.Cell) string { return c.Family + ":" + c.Qualifier + "=" + c.Value })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func fails(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}
