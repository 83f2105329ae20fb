package rest

import (
	"bufio"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

var changeStamps = regexp.MustCompile(`"timestamp":\d{16},|,?"cursor":"[-\w]+"`)

func TestChangesAreWrittenAsWhatTheyDid(t *testing.T) {
	f := start(t)
	f.want(f.send("GET /v1/tables/t/changes", nil), http.StatusConflict, "keeps no history")
	f.want(f.send("PATCH /v1/tables/t", strings.NewReader(`{"history":"1ms"}`)), http.StatusBadRequest, "too short")
	f.want(f.send("PATCH /v1/tables/t", strings.NewReader(`{"history":"1d"}`)), http.StatusOK, `"history":"24h","history_bytes":0`)
	for _, query := range []string{"since=1700000000", "since=soon", "cursor=x", "copy=true&since=1m", "since=1m&until=2m", "copy=maybe"} {
		f.want(f.send("GET /v1/tables/t/changes?"+query, nil), http.StatusBadRequest, "invalid_argument")
	}
	f.want(f.send("GET /v1/tables/t/changes?since=1h", nil), http.StatusConflict, "too old")
	f.want(f.send("HEAD /v1/tables/t/changes", nil), http.StatusOK, "")
	since := time.Now().Format(time.RFC3339Nano)

	f.put("k", model.Increment("a", "n", 2), model.Set("a", "\xff", "\xfe").At(5), model.DeleteColumn("a", "old"), model.DeleteFamily("b"))
	f.put("k", model.DeleteVersion("a", "n", 5), model.DeleteVersions("a", "n", model.TimeRange{Start: 1, End: 9}),
		model.DeleteColumns("a", model.Prefix("p")), model.DeleteRow())
	f.write(model.Write{Key: "k", If: model.IfExists("a", "n"), Mutations: []model.Mutation{model.DeleteRow()}})
	f.want(f.send("DELETE /v1/tables/t/rows?start=j", nil), http.StatusNoContent, "")
	f.want(f.send("DELETE /v1/tables/t/families/b", nil), http.StatusOK, "")

	got := f.send("GET /v1/tables/t/changes?until=now&since="+since, nil)
	f.want(got, http.StatusOK, "")
	lines := strings.Fields(strings.ReplaceAll(changeStamps.ReplaceAllString(got.body, ""), "{}", ""))
	want := []string{
		`{"key":"k","mutations":[{"set":"a:n","value":"2"},{"set":{"base64":"YTr/"},"value":{"base64":"/g=="},"timestamp":5},` +
			`{"delete":"a:old"},{"delete":"b"}]}`,
		`{"key":"k","mutations":[{"delete":"a:n","timestamp":5},{"delete_versions":"a:n","start":1,"end":9},` +
			`{"delete_columns":"a","start":"p","end":"q"},{"delete_row":true}]}`,
		`{"deleted":{"start":"j"}}`,
		`{"dropped":{"families":["b"],"start":""}}`,
	}
	if diff := cmp.Diff(want, lines); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func TestEventsResumeFromTheLastIDAndHoldNoPlaceAtTheGate(t *testing.T) {
	f := start(t, func(o *Options) { o.Gate = admission.NewGate(1, 32<<20, time.Minute) })
	f.want(f.send("PATCH /v1/tables/t", strings.NewReader(`{"history":"1h"}`)), http.StatusOK, "")
	var id string
	open := func() (await func(fragment string)) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, f.server.URL+"/v1/tables/t/changes?copy=true", nil)
		request.Header = http.Header{"Accept": {eventsMediaType}, "Last-Event-Id": {id}}
		response, err := f.server.Client().Do(request)
		if err != nil || response.Header.Get("Content-Type") != eventsMediaType {
			t.Fatal(response, err)
		}
		t.Cleanup(func() { response.Body.Close() })
		lines := bufio.NewScanner(response.Body)
		return func(fragment string) {
			t.Helper()
			for lines.Scan() && !strings.Contains(lines.Text(), fragment) {
				if cursor, isID := strings.CutPrefix(lines.Text(), "id: "); isID {
					id = cursor
				} else if strings.Contains(lines.Text(), `"key"`) {
					break
				}
			}
			if !strings.Contains(lines.Text(), fragment) {
				t.Fatalf("got %q, want %q", lines.Text(), fragment)
			}
		}
	}
	await := open()
	await(`"copied":true`)
	f.want(f.send("PUT /v1/tables/t/rows/one", strings.NewReader(`{"a":{"q":"1"}}`)), http.StatusNoContent, "")
	await(`data: {"key":"one"`)
	f.put("two", model.Set("a", "q", "2"))
	await = open()
	await(`data: {"key":"two"`)
	f.want(f.send("DELETE /v1/tables/t", nil), http.StatusNoContent, "")
	await("event: error")
	await(`"not_found"`)
}
