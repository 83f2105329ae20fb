package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/api/metrics"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

func (r *running) expectLogged(patterns ...string) {
	r.t.Helper()
	must(r.t, r.stop())
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.log.String()) {
			r.t.Errorf("the log has no %s:\n%.5000s", pattern, &r.log)
		}
	}
}

func TestAuditLog(t *testing.T) {
	settings := testSettings(t)
	settings.Tokens, settings.LogLevel = tableTokens+"\nread "+readToken, slog.LevelError
	r := start(t, settings, nil)
	r.send(http.MethodPut, "/v1/tables/billing", billingToken, `{"families":{"f":{}}}`)
	r.send(http.MethodPut, "/v1/tables/billing/rows/k", billingToken, `{"f":{"n":1}}`)
	r.send(http.MethodDelete, "/v1/tables/billing/rows?prefix=a%0Ab", billingToken, "")
	r.send(http.MethodDelete, "/v1/tables/billing/families/f", adminToken, "")
	for range 1000 {
		r.send(http.MethodGet, "/v1/tables", "hunter2-is-not-listed", "")
	}
	r.send(http.MethodDelete, "/v1/tables/billing", readToken, "")
	r.send(http.MethodGet, "/v1/tables/t/rows", billingToken, "")
	db, err := client.Dial(t.Context(), r.GRPCAddr(), client.WithToken(billingToken))
	must(t, err)
	must(t, errors.Join(db.Store().DropTable(t.Context(), "billing"), db.Close()))
	const from = ` from=127.0.0.1:\d+ `
	r.expectLogged(
		`msg=audit token=billing`+from+`api=rest call=CreateTable table=billing schema=.* code=ok`,
		`token=billing`+from+`api=rest call=DeleteRange table=billing start="a\\nb" end="a\\nc" code=ok`,
		`token=root`+from+`api=rest call=AlterTable table=billing change=.*drop.* code=ok`,
		`token=""`+from+`api=rest call=listTables path=/v1/tables code=unauthenticated`,
		`token=line-3`+from+`api=rest call=dropTable path=/v1/tables/billing code=permission_denied`,
		`token=billing`+from+`api=rest call=Read table=t code=permission_denied`,
		`token=billing`+from+`api=native call=DropTable table=billing code=ok`,
	)
	if log := r.log.String(); strings.Contains(log, "hunter2") || strings.Contains(log, "call=Write") || strings.Count(log, "unauthenticated") == 1000 {
		t.Error("the log has a token, a put, or every one of a flood of refusals")
	}
}

func TestSlowRequestsAreLogged(t *testing.T) {
	settings := testSettings(t)
	settings.SlowRequest = time.Nanosecond
	r := start(t, settings, nil)
	r.must("PUT /v1/tables/t/rows/k", `{"f":{"n":1}}`)
	r.must("GET /v1/tables/t/rows", "")
	r.must("POST /v1/query", `{"sql":"SELECT n FROM t WHERE n < ?","params":[987654]}`)
	r.expectLogged(
		`level=WARN msg="slow request" .* api=rest call=Write took=\S+ table=t rows=1 code=ok`,
		`call=Read took=\S+ table=t rows=1 code=ok`,
		`call=Query took=\S+ sql="SELECT n FROM t WHERE n < \?" rows_scanned=1 `,
	)
}

func TestQueriesAreListedAndKilled(t *testing.T) {
	settings := testSettings(t)
	settings.Tokens, settings.Gossip, settings.MaxRequests = tableTokens, proctest.FreeAddr(t), 2
	first := start(t, settings, nil)
	settings.Dir, settings.Gossip, settings.Join = t.TempDir(), proctest.FreeAddr(t), []string{settings.Gossip}
	second := start(t, settings, nil)
	db, err := client.Dial(t.Context(), second.GRPCAddr(), client.WithToken(billingToken))
	must(t, err)
	defer db.Close()
	admins, billings := first.holdQuery(adminToken, "SELECT 1"), first.holdQuery(billingToken, "SELECT 2") // and the node is full

	var all []model.RunningQuery
	proctest.Eventually(t, func() (err error) {
		if all, err = second.guarded("native").Queries(second.as(adminToken)); len(all) != 2 {
			return fmt.Errorf("the admin sees %v: %w", all, err)
		}
		return nil
	})
	if q := all[0]; q.SQL != "SELECT 1" || q.Token != "root" || q.API != "native" || q.Node != first.node.ID() || q.Rows != 1 || q.Elapsed <= 0 {
		t.Errorf("the oldest is %+v", q)
	}
	if own, err := db.Store().Queries(t.Context()); len(own) != 1 || own[0].ID != all[1].ID {
		t.Errorf("billing sees %v: %v", own, err)
	}
	if err := db.Store().KillQuery(t.Context(), all[0].ID); !errors.Is(err, model.ErrNotFound) {
		t.Errorf("killing another's query: %v", err)
	}
	must(t, db.Store().KillQuery(t.Context(), all[1].ID))
	if status, reply := first.send(http.MethodDelete, "/v1/queries/"+all[0].ID, adminToken, ""); status != http.StatusNoContent {
		t.Fatal(reply)
	}
	for _, err := range []error{admins(), billings()} {
		if !errors.Is(err, model.ErrCanceled) || !strings.Contains(err.Error(), "killed") {
			t.Errorf("a killed query ended with %v", err)
		}
	}
	first.expect("/v1/queries", adminToken, http.StatusOK, `{"queries":[]}`)
}

func TestAlertsUseMetricsThatExist(t *testing.T) {
	rules, err := os.ReadFile("../../deploy/alerts.yml")
	must(t, err)
	settings := testSettings(t)
	trust := certify(t, &settings)
	r := start(t, settings, trust)
	r.must("GET /healthz", "")
	for _, name := range regexp.MustCompile(`tartan_\w+(\{state="\w+"\})?`).FindAllString(string(rules), -1) {
		r.expect("/metrics", "", http.StatusOK, "\n"+name)
	}
}

func TestMetricsByTableAreBounded(t *testing.T) {
	r := start(t, testSettings(t), nil)
	r.must("POST /v1/tables/t/rows", `{"key":"a","cells":{"f":{"n":1}}}`+"\n"+`{"key":"b","cells":{"f":{"n":2}}}`)
	r.must("GET /v1/tables/t/rows", "")
	r.send(http.MethodPut, "/v1/tables/t/rows/k", "", `{"absent":{"n":1}}`)
	r.send(http.MethodGet, "/v1/tables/absent/rows/k", "", "")
	for _, want := range []string{
		`table_rows_total{kind="write",table="t"} 2`, `table_rows_total{kind="read",table="t"} 2`,
		`table_request_failures_total{kind="write",table="t"} 1`, `table_requests_total{kind="read",table="(other)"} 1`,
		`table_regions{state="healthy",table="t"} 1`, `regions{state="under_replicated"} 0`, `nodes{state="alive"} 1`, `disk_free_bytes `,
	} {
		r.expect("/metrics", "", http.StatusOK, "\ntartan_"+want)
	}

	r.must("DELETE /v1/tables/t", "")
	for i := range 2 * metrics.MaxTables {
		r.registry.Tables.Record(fmt.Sprint("dropped", i), metrics.Reading, 1, 0, false)
	}
	series := func() int {
		_, text := r.send(http.MethodGet, "/metrics", "", "")
		return strings.Count(text, `tartan_table_rows_total{kind="read"`)
	}
	if first, second := series(), series(); first > metrics.MaxTables+1 || second != 1 {
		t.Errorf("there were %d series, and then %d", first, second)
	}
	if kept := largestTables(make([]model.TableHealth, 2*metrics.MaxTables)); len(kept) != metrics.MaxTables+1 {
		t.Errorf("%d tables have a size", len(kept))
	}
}
