package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/api/guard"
	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/model"
)

func TestStartSaysWhatIsWrong(t *testing.T) {
	taken := testSettings(t)
	other := start(t, taken, nil)
	for want, adjust := range map[string]func(*config.Config){
		"--insecure":                   func(c *config.Config) { c.HTTP = ":0" },
		"--http chooses":               func(c *config.Config) { c.HTTP = other.HTTPAddr() },
		"--grpc chooses":               func(c *config.Config) { c.GRPC = other.GRPCAddr() },
		"--postgres chooses":           func(c *config.Config) { c.Postgres = other.PostgresAddr() },
		"--postgres :0 can be reached": func(c *config.Config) { c.Postgres = ":0" },
		"--tls-cert":                   func(c *config.Config) { c.TLSCert, c.TLSKey = "missing", "missing" },
		"tokens: line 1":               func(c *config.Config) { c.Tokens = "root" },
		taken.Dir:                      func(c *config.Config) { c.Dir = taken.Dir },
	} {
		settings := testSettings(t)
		adjust(&settings)
		if _, err := Start(settings, slog.New(slog.DiscardHandler)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// beginLoad returns once the server is reading a load's body. The channel gives the reply, or the failure.
func (r *running) beginLoad() (*io.PipeWriter, <-chan string) {
	body, writer := io.Pipe()
	request, err := http.NewRequest(http.MethodPost, r.URL()+"/v1/tables/t/rows", body)
	must(r.t, err)
	request.Header.Set("Expect", "100-continue")
	outcome := make(chan string, 1)
	go func() {
		response, err := r.client.Do(request)
		if err != nil {
			outcome <- err.Error()
			return
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		outcome <- string(reply)
	}()
	_, err = io.WriteString(writer, `{"key":"k","cells":{"f":{"n":"1"}}}`)
	must(r.t, err)
	return writer, outcome
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	settings := testSettings(t)
	r := start(t, settings, nil)
	body, outcome := r.beginLoad()
	r.http.RegisterOnShutdown(func() { body.Close() })
	must(t, r.stop())
	if reply := <-outcome; reply != `{"written":1}`+"\n" {
		t.Errorf("the load got %s", reply)
	}
	if status, reply := start(t, settings, nil).send(http.MethodGet, "/v1/tables/t/rows/k", "", ""); status != http.StatusOK {
		t.Errorf("after a restart: %s", reply)
	}
}

func TestShutdownCutsOffStragglers(t *testing.T) {
	settings := testSettings(t)
	settings.ShutdownTimeout = 50 * time.Millisecond
	r := start(t, settings, nil)
	body, outcome := r.beginLoad()
	must(t, r.stop())
	body.Close()
	if reply := <-outcome; strings.Contains(reply, `{"written"`) {
		t.Errorf("the load got %s", reply)
	}
}

func TestMetricsCoverRequestsAndTheEngine(t *testing.T) {
	r := start(t, testSettings(t), nil)
	r.send(http.MethodPut, "/v1/tables/t/rows/k", "", `{"f":{"n":"1"}}`)
	r.send(http.MethodGet, "/v1/tables/t/rows/none", "", "")
	db, err := client.Dial(t.Context(), r.GRPCAddr())
	must(t, err)
	must(t, db.Store().Flush(t.Context(), "t"))
	_, err = db.Table("t").Get(t.Context(), "k")
	must(t, errors.Join(err, db.Close()))

	_, exposed := r.send(http.MethodGet, "/metrics", "", "")
	for _, want := range []string{
		`tartan_requests_total{api="rest",call="putRow",code="ok"} 1`,
		`tartan_requests_total{api="rest",call="getRow",code="not_found"} 1`,
		`tartan_requests_total{api="native",call="Read",code="ok"} 1`,
		`tartan_request_duration_seconds_count{api="native",call="Flush"} 1`,
		"go_goroutines",
	} {
		if !strings.Contains(exposed, "\n"+want) {
			t.Errorf("no %s", want)
		}
	}
	for _, name := range []string{"flushes_total", "flushed_bytes_total", "read_bytes_total", "raft_leaders", "raft_log_syncs_total"} {
		if !strings.Contains(exposed, "\ntartan_"+name+" ") || strings.Contains(exposed, "\ntartan_"+name+" 0\n") {
			t.Errorf("%s is missing or zero", name)
		}
	}
}

func TestDataIsPrivateEvenInAnOpenDirectory(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	settings := testSettings(t)
	must(t, os.Chmod(settings.Dir, 0o755))
	r := start(t, settings, nil)
	r.send(http.MethodPut, "/v1/tables/t/rows/k", "", `{"f":{"n":"1"}}`)
	must(t, errors.Join(r.Store().Flush(t.Context(), "t"), r.stop()))
	must(t, filepath.WalkDir(settings.Dir, func(path string, _ fs.DirEntry, err error) error {
		must(t, err)
		info, err := os.Stat(path)
		if err == nil && path != settings.Dir && info.Mode()&0o077 != 0 {
			t.Errorf("%s is %s", path, info.Mode())
		}
		return err
	}))
}

func TestGuardedStoreLimitsAndRecovers(t *testing.T) {
	var log strings.Builder
	gate := admission.NewGate(1, 1, time.Minute)
	r := start(t, testSettings(t), nil)
	r.send(http.MethodPut, "/v1/tables/t/rows/k", "", `{"f":{"n":"1"}}`)
	store := guard.New(r.Store(), guard.Options{API: "native", Gate: gate, Metrics: metrics.NewRegistry(slog.New(slog.NewTextHandler(&log, nil)))})
	read := func(yield func(model.Row) error) error {
		_, err := store.Read(context.Background(), "t", model.Read{}, yield)
		return err
	}
	if err := read(func(model.Row) error { return store.Flush(t.Context(), "t") }); !errors.Is(err, model.ErrBusy) {
		t.Errorf("a second call at once got %v", err)
	}
	if err := read(func(model.Row) error { return io.EOF }); !errors.Is(err, io.EOF) || log.Len() > 0 {
		t.Errorf("a read that its caller ended got %v and logged %s", err, &log)
	}
	if err := read(func(model.Row) error { panic("boom") }); !errors.Is(err, model.ErrInternal) || !strings.Contains(log.String(), "boom") {
		t.Errorf("a panic got %v and logged %s", err, &log)
	}
	must(t, store.Flush(t.Context(), "t"))
}

// wildcardListener claims to listen on every interface, which a test must not do.
type wildcardListener struct{ net.Listener }

func (wildcardListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv6unspecified, Port: 8480} }

func TestWildcardIsNeverAdvertised(t *testing.T) {
	for want, settings := range map[string]config.Config{
		"10.0.0.1:8480": {Gossip: "10.0.0.1:7000"},
		"db1:8480":      {Gossip: ":7000", Advertise: "db1:7000"},
	} {
		if got := advertised(settings, wildcardListener{}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMemoryLimitFollowsTheSetting(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	t.Setenv("GOGC", "")
	before := debug.SetMemoryLimit(-1)
	restore := LimitMemory(8 << 30)
	during := debug.SetMemoryLimit(-1)
	if restore(); during != 8<<30-programBytes-overshootBytes || debug.SetMemoryLimit(-1) != before {
		t.Errorf("the limit was %d, and is now %d", during, debug.SetMemoryLimit(-1))
	}
	if half, full := softLimit(1<<30, 1<<29, 0), softLimit(1<<30, 1<<30, 0); half != 1<<30-programBytes-overshootBytes || full <= 1<<30 {
		t.Errorf("the limit is %d when half is live and %d when all is", half, full)
	}
}

func TestConnectionsAreLimited(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	listener := &limitedListener{Listener: inner, limit: 1}
	defer listener.Close()
	accepted := make(chan net.Conn)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted <- conn
		}
	}()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", inner.Addr().String())
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	dial()
	first := <-accepted
	if _, err := dial().Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a connection over the limit got %v", err)
	}
	must(t, first.Close())
	dial()
	must(t, (<-accepted).Close())
}
