package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tartandb/tartan/api/auth"
)

// logIn uses TLS unless trust is nil.
func (r *running) logIn(token string, trust *tls.Config) (*pgconn.PgConn, error) {
	settings, err := pgconn.ParseConfig("postgres://ada@" + r.PostgresAddr() + "/tartan?sslmode=disable")
	must(r.t, err)
	if settings.Password = token; trust != nil {
		settings.TLSConfig = &tls.Config{RootCAs: trust.RootCAs, ServerName: settings.Host}
	}
	db, err := pgconn.ConnectConfig(r.t.Context(), settings)
	if err == nil {
		r.t.Cleanup(func() { db.Close(context.Background()) })
	}
	return db, err
}

func (r *running) connect(token string) *pgconn.PgConn {
	db, err := r.logIn(token, nil)
	must(r.t, err)
	return db
}

// sendSQL runs statements in a new session, and words the answer much as REST would.
func (r *running) sendSQL(token, sql string) (said string) {
	db := r.connect(token)
	defer db.Close(r.t.Context())
	results, err := db.Exec(r.t.Context(), sql).ReadAll()
	for _, result := range results {
		said += fmt.Sprintf(`%v "rows":%q`, result.FieldDescriptions, result.Rows)
	}
	if err != nil {
		said += fmt.Sprintf(`"error":%v`, err)
	}
	return said
}

func TestPostgresNeedsTLSAndAToken(t *testing.T) {
	r, trust := startGuarded(t)
	if _, err := r.logIn(adminToken, nil); !strings.Contains(fmt.Sprint(err), "28000") {
		t.Errorf("without TLS: %v", err)
	}
	for token, scope := range callers {
		db, err := r.logIn(token, trust)
		if scope == auth.Public {
			if !strings.Contains(fmt.Sprint(err), "28P01") {
				t.Errorf("with %q: %v", token, err)
			}
			continue
		}
		must(t, err)
		if _, err := db.Exec(t.Context(), "SELECT * FROM t; DELETE FROM t").ReadAll(); !strings.Contains(fmt.Sprint(err), "25006") {
			t.Errorf("a write with the scope %s: %v", scope, err)
		}
		_, err = db.Exec(t.Context(), "SELECT * FROM t").ReadAll()
		must(t, err)
	}
	r.expect("/metrics", readToken, http.StatusOK, `tartan_requests_total{api="postgres",call="Query",code="ok"} 3`)
	r.expect("/metrics", readToken, http.StatusOK, `tartan_requests_total{api="postgres",call="refused",code="unauthenticated"} 2`)
}

func TestPostgresSharesTheLimitOnRequests(t *testing.T) {
	settings := testSettings(t)
	settings.MaxRequests = 1
	r := start(t, settings, nil)
	must(t, r.gate.Enter())
	if got := r.sendSQL("", "SELECT 1"); !strings.Contains(got, "53000") {
		t.Error(got)
	}
	r.gate.Leave()
	if got := r.sendSQL("", "SELECT 1"); strings.Contains(got, "error") {
		t.Error(got)
	}
}

func TestRevokingEndsASession(t *testing.T) {
	r := start(t, reloadable(t, "admin "+adminToken+"\nread "+readToken), nil)
	revoked, other := r.connect(readToken), r.connect(adminToken)
	r.reloadTokens("admin " + adminToken)
	if err := revoked.WaitForNotification(t.Context()); !strings.Contains(fmt.Sprint(err), "revoked") {
		t.Errorf("an idle session ended with %v", err)
	}
	must(t, other.Ping(t.Context()))
}
