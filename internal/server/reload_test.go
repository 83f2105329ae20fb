package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/config"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

func (r *running) reloadTokens(text string) {
	must(r.t, os.WriteFile(r.settings.TokensFile, []byte(text), 0o600))
	r.Reload()
}

func (r *running) expect(path, token string, status int, fragment string) {
	r.t.Helper()
	if got, reply := r.send(http.MethodGet, path, token, ""); got != status || !strings.Contains(reply, fragment) {
		r.t.Errorf("%s with %s: got %d %.200s, want %d with %q", path, token, got, reply, status, fragment)
	}
}

func reloadable(t *testing.T, tokens config.Secret) config.Config {
	settings := testSettings(t)
	settings.Tokens, settings.TokensFile = tokens, filepath.Join(t.TempDir(), "tokens")
	return settings
}

func TestReloadKeepsWhatHasABadFile(t *testing.T) {
	settings := reloadable(t, "read "+readToken)
	trusted := certify(t, &settings)
	r := start(t, settings, trusted)
	for _, bad := range []string{"", "admin " + adminToken + "\nread short"} {
		r.reloadTokens(bad)
		r.expect("/metrics", readToken, http.StatusOK, "tartan_reload_failed 1")
		r.expect("/metrics", adminToken, http.StatusUnauthorized, "")
	}

	renewed := settings
	trust := certify(t, &renewed)
	handshake := func() error {
		conn, err := tls.Dial("tcp", r.GRPCAddr(), trust)
		if err == nil {
			conn.Close()
		}
		return err
	}
	must(t, os.Rename(renewed.TLSCert, settings.TLSCert)) // it does not match the key yet
	r.reloadTokens("admin " + adminToken)
	r.client.CloseIdleConnections()
	r.expect("/metrics", adminToken, http.StatusOK, "tartan_reload_failed 1")
	r.expect("/metrics", readToken, http.StatusUnauthorized, "")
	if handshake() == nil {
		t.Error("half of a new certificate is in use")
	}

	must(t, os.Rename(renewed.TLSKey, settings.TLSKey))
	r.Reload()
	must(t, handshake())
	r.expect("/metrics", adminToken, http.StatusOK, "tartan_reload_failed 0") // on the connection that is open
	r.expect("/metrics", adminToken, http.StatusOK, "\ntartan_certificate_expiry_timestamp_seconds ")
}

func TestRevokingEndsWhatIsOpen(t *testing.T) {
	const admin, reader = "admin " + adminToken + "\n", "read " + readToken
	r := start(t, reloadable(t, admin+reader+" tables=t"), nil)
	r.must("POST /v1/tables/t/rows", `{"key":"a","cells":{"f":{"n":1}}}`+"\n"+`{"key":"b","cells":{"f":{"n":2}}}`)
	connection, err := grpc.NewClient("passthrough:///"+r.GRPCAddr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer connection.Close()
	pipeline, err := wire.NewTartanClient(connection).ReadPipeline(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+readToken))
	must(t, err)
	exchange := func() error {
		_ = pipeline.Send(&wire.Calls{Calls: []*wire.Call{{Table: "t"}}}) // Recv has the reason for a failure
		_, err := pipeline.Recv()
		return err
	}
	must(t, exchange())
	query := r.holdQuery(readToken, "SELECT * FROM t")

	r.reloadTokens(admin + reader + " tables=t*,more name=wider")
	must(t, exchange())
	r.expect("/v1/queries", adminToken, http.StatusOK, "SELECT * FROM t")

	rows := 0
	_, err = r.guarded("native").Read(r.as(readToken), "t", model.Read{}, func(model.Row) error {
		rows++
		r.reloadTokens(admin + reader + " tables=more")
		return nil
	})
	if !errors.Is(err, auth.ErrRevoked) || rows != 1 {
		t.Errorf("a scan gave %d rows and %v", rows, err)
	}
	if _, err := pipeline.Recv(); err == nil {
		t.Error("an idle pipeline stays open")
	}
	if err := query(); !errors.Is(err, auth.ErrRevoked) {
		t.Errorf("a query ended with %v", err)
	}
	r.expect("/v1/tables", readToken, http.StatusOK, `{"tables":[]}`)
}

func TestACallWithoutATokenFailsShut(t *testing.T) {
	r := start(t, reloadable(t, "read "+readToken), nil)
	if _, err := r.guarded("native").ListTables(context.Background()); !errors.Is(err, model.ErrUnauthenticated) {
		t.Errorf("got %v", err)
	}
}
