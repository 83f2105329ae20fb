package integration

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tartandb/tartan/internal/proctest"
)

// sameTest runs a script in the test that owns its server, and not in a subtest, so that the server can fail it.
type sameTest struct{ *testing.T }

func (t sameTest) Run(_ string, script func(testscript.T)) { script(t) }
func (sameTest) Verbose() bool                             { return testing.Verbose() }

// In a script, "tartan" runs the binary, and "serve" starts a server for the commands after it.
func TestCommandLineScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/cli/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no scripts", err)
	}
	binary := proctest.Binary(t)
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			server := proctest.New(t)
			testscript.RunT(sameTest{t}, testscript.Params{
				Files: []string{script},
				Setup: func(env *testscript.Env) error {
					env.Setenv("TARTAN_SERVER", server.GRPC)
					env.Defer(server.Kill)
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"tartan": func(ts *testscript.TestScript, mustFail bool, args []string) {
						if err := ts.Exec(binary, args...); (err != nil) != mustFail {
							ts.Fatalf("unexpected outcome: %v", err)
						}
					},
					"certificate": writeScriptCertificate,
					"serve": func(_ *testscript.TestScript, _ bool, args []string) {
						server.Args = args
						server.Start()
					},
				},
			})
		})
	}
}

// writeScriptCertificate writes a certificate for 127.0.0.1 and its key to the two named files.
func writeScriptCertificate(ts *testscript.TestScript, _ bool, paths []string) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	ts.Check(err)
	for i, block := range []*pem.Block{{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}, {Type: "PRIVATE KEY", Bytes: key}} {
		ts.Check(os.WriteFile(ts.MkAbs(paths[i]), pem.EncodeToMemory(block), 0o600))
	}
}

func TestAnInterruptedImportOfAPipeStoresNothing(t *testing.T) {
	server := proctest.Start(t)
	command := proctest.Command(t, "import", "t", "-", "--key", "k", "--server", server.GRPC)
	var stderr strings.Builder
	command.Stderr = &stderr
	stdin, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start the import", err)
	}
	// This is more than a pipe holds, so the import is reading by the time that it has been written.
	if _, err := io.WriteString(stdin, "k\na"+strings.Repeat("\n", 2<<20)); err != nil {
		t.Fatal(err)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil || command.Wait() == nil {
		t.Fatal("the import did not fail", err)
	}
	if tables := server.Run("table", "list", "--format", "json"); !strings.Contains(stderr.String(), "nothing was stored") || tables != "{\"tables\":[]}\n" {
		t.Errorf("it said %q and left %s", &stderr, tables)
	}
}

func waitForDemo(t *testing.T, server *proctest.Server, starts int) {
	proctest.Eventually(t, func() error {
		if strings.Count(server.Log(), "The console is at") < starts {
			return io.ErrNoProgress
		}
		return nil
	})
}

func TestDemoPrintsRequestsThatWork(t *testing.T) {
	server := proctest.Start(t, "--demo")
	waitForDemo(t, server, 1)
	requests := regexp.MustCompile(`curl '?([^' ]+)'?(?: -d '(.*)')?\n`).FindAllStringSubmatch(server.Log(), -1)
	if len(requests) != 3 {
		t.Fatalf("found the requests %q", requests)
	}
	for i, want := range []string{`"carrier":"9E"`, `N725MQ`, `[["ATL",313],`} {
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[requests[i][2] == ""]
		request, err := http.NewRequestWithContext(t.Context(), method, requests[i][1], strings.NewReader(requests[i][2]))
		if err != nil {
			t.Fatal(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || !json.Valid(body) || !strings.Contains(string(body), want) {
			t.Errorf("%s gave %s, %v; want %s in it", requests[i][0], body, err, want)
		}
	}

	// A table of the user's that has the demo's name stays as it is.
	server.Run("delete", "flights", "--all-rows")
	server.Stop()
	server.Start()
	waitForDemo(t, server, 2)
	if rows := server.Run("scan", "flights", "--format", "json"); rows != "" {
		t.Errorf("the demo wrote to an existing table: %.100s", rows)
	}
}

func TestDemoKeepsOutOfTheDefaultDirectory(t *testing.T) {
	work, temporary := t.TempDir(), t.TempDir()
	command := proctest.Command(t, "serve", "--demo", "--http", proctest.FreeAddr(t), "--grpc", proctest.FreeAddr(t))
	command.Dir, command.Env = work, append(command.Env, "TMPDIR="+temporary)
	stdout, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start the server", err)
	}
	defer command.Process.Kill() //nolint:errcheck // it has ended unless the test failed
	if _, err := stdout.Read(make([]byte, 4096)); err != nil {
		t.Fatal(err)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil || command.Wait() != nil {
		t.Fatal("no clean shutdown", err, command.ProcessState)
	}
	for _, dir := range []string{work, temporary} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("the demo left %v behind (%v)", left, err)
		}
	}
}
