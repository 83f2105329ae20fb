package rest

import (
	"net/http"
	"strings"
	"testing"
)

func TestEntityTagsGuardWrites(t *testing.T) {
	f := start(t)
	const row = " /v1/tables/t/rows/k"
	put := func(body string, headers ...string) answer {
		return f.send("PUT"+row, strings.NewReader(body), headers...)
	}
	f.want(put(`{"a":{"n":1}}`, "If-Match", "*"), http.StatusPreconditionFailed, "precondition_failed")
	f.want(put(`{"a":{"n":1}}`, "If-None-Match", "*"), http.StatusNoContent, "")
	f.want(put(`{"a":{"n":9}}`, "If-None-Match", "*"), http.StatusPreconditionFailed, "")

	whole, part := f.send("GET"+row, nil).header.Get("ETag"), f.send("GET"+row+"?columns=a", nil).header.Get("ETag")
	f.want(f.send("GET"+row, nil, "If-None-Match", whole), http.StatusNotModified, "")
	f.want(put(`{"b":{"other":1}}`, "If-Match", whole), http.StatusNoContent, "")
	f.want(f.send("GET"+row, nil, "If-None-Match", whole), http.StatusOK, "other")
	for _, stale := range []string{whole, "", `"nonsense"`} {
		f.want(put(`{"a":{"n":9}}`, "If-Match", stale), http.StatusPreconditionFailed, "nothing was changed")
		f.want(f.send("DELETE"+row, nil, "If-Match", stale), http.StatusPreconditionFailed, "")
		f.want(f.send("DELETE"+row+"/a", nil, "If-Match", stale), http.StatusPreconditionFailed, "")
	}
	f.want(f.send("DELETE /v1/tables/t/rows?prefix=k", nil, "If-Match", whole), http.StatusBadRequest, "one row")
	f.want(f.send("POST"+row, strings.NewReader(`{"else":[{"delete":"a"}]}`), "If-Match", whole), http.StatusBadRequest, "takes no")

	// The tag of one family outlives changes to the other.
	increment := func() answer {
		return f.send("POST"+row, strings.NewReader(`{"then":[{"increment":"a:n"}]}`), "If-Match", whole+", W/"+part)
	}
	f.want(increment(), http.StatusOK, `"n":"2"`)
	f.want(increment(), http.StatusPreconditionFailed, "")
}
