package rest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tartandb/tartan/api/auth"
)

func TestOtherSitesCannotReachTheAPI(t *testing.T) {
	f := start(t, func(o *Options) { o.Hosts, o.Origins = []string{"db.internal"}, []string{"https://app.example"} })
	for _, test := range []struct {
		name    string
		allowed bool
		headers []string
	}{
		{"curl", true, []string{"Content-Type", "application/x-www-form-urlencoded"}},
		{"the console", true, []string{"Origin", f.server.URL, "Sec-Fetch-Site", "same-origin"}},
		{"the console over plain HTTP", true, []string{"Host", "10.0.0.1:8480", "Origin", "http://10.0.0.1:8480"}},
		{"the address bar", true, []string{"Sec-Fetch-Site", "none"}},
		{"localhost", true, []string{"Host", "LOCALHOST:8480"}},
		{"IPv6", true, []string{"Host", "[::1]:8480"}},
		{"a listed host", true, []string{"Host", "db.internal"}},
		{"a listed origin", true, []string{"Origin", "https://app.example", "Sec-Fetch-Site", "cross-site"}},
		{"a form", false, []string{"Origin", "https://other.example"}},
		{"an image", false, []string{"Sec-Fetch-Site", "cross-site"}},
		{"another port", false, []string{"Origin", "http://127.0.0.1:1", "Sec-Fetch-Site", "same-site"}},
		{"a sandbox", false, []string{"Origin", "null"}},
		{"a rebound name", false, []string{"Host", "other.example:8480", "Origin", "http://other.example:8480", "Sec-Fetch-Site", "same-origin"}},
		{"a name that starts well", false, []string{"Host", "localhost.other.example"}},
	} {
		for _, line := range []string{"GET /v1/tables", "POST /v1/tables/t/rows", "GET /metrics"} {
			got := f.send(line, strings.NewReader(""), test.headers...)
			if want := map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[test.allowed]; got.status != want {
				t.Errorf("%s, %s: got %d %.200s, want %d", test.name, line, got.status, got.body, want)
			}
		}
	}
	for origin, want := range map[string]string{"https://app.example": "https://app.example", "https://other.example": ""} {
		for _, method := range []string{http.MethodOptions, http.MethodGet} {
			if got := f.send(method+" /v1/tables/t", nil, "Origin", origin).header.Get("Access-Control-Allow-Origin"); got != want {
				t.Errorf("%s from %s allows %q", method, origin, got)
			}
		}
	}
}

func TestTokensMakeAnyHostNameSafe(t *testing.T) {
	tokens, err := auth.Parse("read 0123456789abcdef")
	if err != nil {
		t.Fatal(err)
	}
	f := start(t, func(o *Options) { o.Tokens = tokens })
	f.want(f.send("GET /v1/tables", nil, "Host", "db.example", "Authorization", "Bearer 0123456789abcdef"), http.StatusOK, "")
	f.want(f.send("GET /v1/tables", nil, "Host", "db.example"), http.StatusUnauthorized, "")
}
