package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testOptions has a node with the table t, whose rows a, b and c have n from 1 to 3, and s in all but b.
func testOptions(t testing.TB, patience time.Duration) Options {
	n := nodetest.Open(t)
	family := model.Family{Name: "f", Columns: map[string]datatype.Type{"s": datatype.Text}}
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{family}}, nil)
	must(t, err)
	put(t, n, "a", "n", "1", "s", "x")
	put(t, n, "b", "n", "2")
	put(t, n, "c", "n", "3", "s", "tab\t, \"é\"")
	return Options{Store: n, Gate: admission.NewGate(100, 64<<20, patience), Metrics: metrics.NewRegistry(slog.New(slog.DiscardHandler))}
}

// put takes pairs of a qualifier and a value.
func put(t testing.TB, store model.Store, key string, cells ...string) {
	write := model.Write{Key: key}
	for ; len(cells) > 0; cells = cells[2:] {
		write.Mutations = append(write.Mutations, model.Set("f", cells[0], cells[1]))
	}
	results, err := store.Write(t.Context(), "t", []model.Write{write})
	must(t, err)
	must(t, results[0].Err)
}

// served is a server on a free port of loopback.
type served struct {
	*Server
	t       testing.TB
	address string
}

func serve(t testing.TB, options Options) *served {
	return serveThrough(t, options, func(listener net.Listener) net.Listener { return listener })
}

func serveThrough(t testing.TB, options Options, wrap func(net.Listener) net.Listener) *served {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s, ended := &served{NewServer(options), t, listener.Addr().String()}, make(chan struct{})
	go func() {
		defer close(ended)
		s.Serve(wrap(listener))
	}()
	t.Cleanup(func() {
		s.Stop()
		<-ended
	})
	return s
}

func (s *served) url() string { return "postgres://ada@" + s.address + "/tartan?sslmode=disable" }

func (s *served) connect() *pgconn.PgConn {
	db, err := pgconn.Connect(s.t.Context(), s.url())
	must(s.t, err)
	s.t.Cleanup(func() { db.Close(context.Background()) })
	return db
}

// await polls until the node has so many queries, and the server so many sessions.
func (s *served) await(queries, sessions int) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		running, err := s.options.Store.Queries(s.t.Context())
		must(s.t, err)
		s.mu.Lock()
		open := len(s.sessions)
		s.mu.Unlock()
		if len(running) == queries && open == sessions {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("there are %d queries and %d sessions, want %d and %d", len(running), open, queries, sessions)
		}
	}
}

func stateOf(err error) string {
	if refusal, found := errors.AsType[*pgconn.PgError](err); found {
		return refusal.Code
	}
	return fmt.Sprint(err)
}

// wire is a client that sends any messages, and tells what comes back in a word or two for each.
type wire struct {
	net.Conn
	t        testing.TB
	frontend *pgproto3.Frontend
}

func (s *served) dial() *wire {
	conn, err := net.Dial("tcp", s.address)
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &wire{conn, s.t, pgproto3.NewFrontend(conn, conn)}
}

var startup = &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "ada"}}

func (s *served) logIn() *wire {
	w := s.dial()
	if got := w.exchange(startup); !strings.HasSuffix(got, "ready I") {
		s.t.Fatal(got)
	}
	return w
}

func (w *wire) send(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		w.frontend.Send(message)
	}
	must(w.t, w.frontend.Flush())
}

// exchange returns the answers up to ReadyForQuery, or to the end of the connection.
func (w *wire) exchange(messages ...pgproto3.FrontendMessage) string {
	w.send(messages...)
	var words []string
	for {
		message, err := w.frontend.Receive()
		if err != nil {
			return strings.Join(append(words, "closed"), "; ")
		}
		if words = append(words, tell(message)); strings.HasPrefix(tell(message), "ready") {
			return strings.Join(words, "; ")
		}
	}
}

func (w *wire) expect(want string, messages ...pgproto3.FrontendMessage) {
	w.t.Helper()
	if got := w.exchange(messages...); got != want {
		w.t.Errorf("\ngot  %s\nwant %s", got, want)
	}
}

func tell(message pgproto3.BackendMessage) string {
	switch m := message.(type) {
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.DataRow:
		return fmt.Sprintf("%q", m.Values)
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("params ", m.ParameterOIDs)
	case *pgproto3.RowDescription:
		text := "columns"
		for _, field := range m.Fields {
			text += fmt.Sprintf(" %s:%d", field.Name, field.DataTypeOID)
		}
		return text
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

func simple(sql string) *pgproto3.Query { return &pgproto3.Query{String: sql} }

var endRound = &pgproto3.Sync{}

const (
	// endless computes for ever, and sends nothing.
	endless = "SELECT count(*) FROM generate_series(1, 1000000000000000)"
	// flood sends more than any socket holds.
	flood = "SELECT repeat('x', 10000), i FROM generate_series(1, 1000000000) i"
)
