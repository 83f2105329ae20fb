package rest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tartandb/tartan/model"
)

// discard is a ResponseWriter that keeps only the status.
type discard struct {
	header http.Header
	status int
}

func (d *discard) Header() http.Header         { return d.header }
func (d *discard) Write(b []byte) (int, error) { return len(b), nil }
func (d *discard) WriteHeader(status int)      { d.status = status }

// BenchmarkRow times the handler and the node, with no socket, on rows of ten fields of 100 bytes.
func BenchmarkRow(b *testing.B) {
	options := defaultOptions(b)
	if _, err := options.Store.CreateTable(b.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, nil); err != nil {
		b.Fatal(err)
	}
	handler := NewHandler(options)
	fields := make([]string, 10)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"field%d":"%s"`, i, strings.Repeat("x", 100))
	}
	row := `{"f":{` + strings.Join(fields, ",") + "}}"
	serve := func(b *testing.B, request *http.Request, body string) {
		reply := &discard{header: http.Header{}}
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		if handler.ServeHTTP(reply, request); reply.status >= http.StatusBadRequest {
			b.Errorf("status %d", reply.status)
		}
	}
	serve(b, httptest.NewRequest(http.MethodPut, "http://localhost/v1/tables/t/rows/read", nil), row)
	for _, call := range []struct{ method, key, body string }{{http.MethodGet, "read", ""}, {http.MethodPut, "written", row}} {
		b.Run(call.method, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(16)
			b.RunParallel(func(pb *testing.PB) {
				request := httptest.NewRequest(call.method, "http://localhost/v1/tables/t/rows/"+call.key, nil)
				for pb.Next() {
					serve(b, request, call.body)
				}
			})
		})
	}
}
