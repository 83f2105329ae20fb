package rest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
)

// fixture is the API on a socket, over a real node.
type fixture struct {
	*testing.T
	options Options
	server  *httptest.Server
}

func defaultOptions(tb testing.TB) Options {
	node := nodetest.Open(tb)
	return Options{
		Store: node, Ready: node.Ready, Gate: admission.NewGate(100, 32<<20, time.Minute),
		Metrics: metrics.NewRegistry(slog.New(slog.DiscardHandler)), RequestTimeout: time.Minute, StallTimeout: time.Minute,
	}
}

// start serves a node that has the table t, with the families a and b.
func start(t *testing.T, adjustments ...func(*Options)) *fixture {
	f := &fixture{T: t, options: defaultOptions(t)}
	if _, err := f.options.Store.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "a"}, {Name: "b"}}}, nil); err != nil {
		t.Fatal(err)
	}
	for _, adjust := range adjustments {
		adjust(&f.options)
	}
	f.server = httptest.NewUnstartedServer(NewHandler(f.options))
	f.server.Config.ReadTimeout = f.options.StallTimeout
	f.server.Start()
	t.Cleanup(f.server.Close)
	return f
}

type answer struct {
	status  int
	header  http.Header
	body    string
	readErr error
}

// send takes a line such as "GET /healthz", and headers as pairs of name and value.
func (f *fixture) send(line string, body io.Reader, headers ...string) answer {
	f.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(f.Context(), method, f.server.URL+target, body)
	if err != nil {
		f.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := f.server.Client().Do(request)
	if err != nil {
		f.Fatalf("%s: %v", line, err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(content), err}
}

// want fails unless the reply is whole, has the status and holds the fragment.
func (f *fixture) want(got answer, status int, fragment string) {
	f.Helper()
	if got.status != status || got.readErr != nil || !strings.Contains(got.body, fragment) {
		f.Fatalf("got %d %.300s (read error %v), want %d with %q", got.status, got.body, got.readErr, status, fragment)
	}
}

func get[T any](f *fixture, target string) (document T) {
	f.Helper()
	got := f.send("GET "+target, nil)
	f.want(got, http.StatusOK, "")
	if err := json.Unmarshal([]byte(got.body), &document); err != nil {
		f.Fatal(err)
	}
	return document
}

func (f *fixture) put(key string, mutations ...model.Mutation) {
	f.Helper()
	f.write(model.Write{Key: key, Mutations: mutations})
}

func (f *fixture) write(writes ...model.Write) {
	f.Helper()
	results, err := f.options.Store.Write(f.Context(), "t", writes)
	for _, result := range results {
		if result.Err != nil {
			err = result.Err
		}
	}
	if err != nil {
		f.Fatal(err)
	}
}

// meddler is a store that calls a function before each row or batch that it yields, which may block, fail or panic.
type meddler struct {
	model.Store
	before func(ctx context.Context, yielded int) error
}

func meddle(before func(ctx context.Context, yielded int) error) func(*Options) {
	return func(o *Options) { o.Store = meddler{o.Store, before} }
}

func interpose[T any](ctx context.Context, m meddler, yield func(T) error) func(T) error {
	yielded := 0
	return func(item T) error {
		if err := m.before(ctx, yielded); err != nil {
			return err
		}
		yielded++
		return yield(item)
	}
}

func (m meddler) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return m.Store.Read(ctx, table, read, interpose(ctx, m, yield))
}

func (m meddler) Query(ctx context.Context, query model.Query, yield func(model.QueryBatch) error) (model.QueryStats, error) {
	return m.Store.Query(ctx, query, interpose(ctx, m, yield))
}
