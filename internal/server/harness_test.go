package server

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/model"
)

// running is a server on free ports, with the table t and its family f.
type running struct {
	*Server
	t      *testing.T
	client *http.Client
	log    bytes.Buffer // to be read after stop
	stop   func() error
}

func testSettings(t *testing.T) config.Config {
	settings := config.Default()
	settings.Dir, settings.HTTP, settings.GRPC, settings.Postgres = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	return settings
}

func start(t *testing.T, settings config.Config, trust *tls.Config) *running {
	r := &running{t: t, client: &http.Client{Transport: &http.Transport{TLSClientConfig: trust, ExpectContinueTimeout: time.Minute}}}
	var err error
	if r.Server, err = Start(settings, settings.Logger(&r.log)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.stop = sync.OnceValue(func() error {
		r.client.CloseIdleConnections()
		cancel()
		return r.Wait(ctx)
	})
	t.Cleanup(func() { must(t, r.stop()) })
	if _, err := r.Store().DescribeTable(ctx, "t"); err != nil {
		_, err = r.Store().CreateTable(ctx, model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, nil)
		must(t, err)
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *running) send(method, path, token, body string) (status int, reply string) {
	r.t.Helper()
	request, err := http.NewRequest(method, r.URL()+path, strings.NewReader(body))
	must(r.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := r.client.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(r.t, err)
	return response.StatusCode, string(content)
}

// must sends a request such as "GET /healthz" as the admin, and fails the test unless it succeeds.
func (r *running) must(line, body string) {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	if status, reply := r.send(method, path, adminToken, body); status >= http.StatusBadRequest {
		r.t.Fatalf("%s: %s", line, reply)
	}
}

var pathVariable = regexp.MustCompile(`\{\w+\}`)

// routes lists the API, as in "GET /v1/tables/{table}". A test in package rest holds the document to the routes.
func (r *running) routes() (routes []string) {
	_, text := r.send(http.MethodGet, "/openapi.json", "", "")
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	must(r.t, json.Unmarshal([]byte(text), &document))
	for template, operations := range document.Paths {
		delete(operations, "parameters")
		for method := range operations {
			routes = append(routes, strings.ToUpper(method)+" "+template)
		}
	}
	if len(routes) < 30 {
		r.t.Fatalf("there are only %d routes", len(routes))
	}
	return routes
}

// as returns the context of a request with a token.
func (r *running) as(token string) context.Context {
	ctx, err := r.access.tokens.Admit(r.t.Context(), "Bearer "+token, auth.Read)
	must(r.t, err)
	return ctx
}

// holdQuery starts a query whose client is slow to take the result. Calling finish lets it go on, and returns its error.
func (r *running) holdQuery(token, sql string) (finish func() error) {
	ctx, held, released, ended := r.as(token), make(chan struct{}, 1), make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := r.guarded("native").Query(ctx, model.Query{SQL: sql}, func(model.QueryBatch) error {
			held <- struct{}{}
			<-released
			return nil
		})
		ended <- err
	}()
	select {
	case <-held:
	case err := <-ended:
		r.t.Fatalf("%s: %v", sql, err)
	}
	finish = sync.OnceValue(func() error {
		close(released)
		return <-ended
	})
	r.t.Cleanup(func() { _ = finish() })
	return finish
}

// certify gives the settings a new certificate for 127.0.0.1, and returns what a client needs to trust it.
func certify(t *testing.T, settings *config.Config) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	settings.TLSCert, settings.TLSKey = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(settings.TLSCert, chain, 0o600))
	must(t, os.WriteFile(settings.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	return &tls.Config{RootCAs: roots}
}
