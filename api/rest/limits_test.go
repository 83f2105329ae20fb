package rest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/api/admission"
	"github.com/tartandb/tartan/model"
)

// dial sends bytes as they are.
func (f *fixture) dial(request string) net.Conn {
	connection, err := net.Dial("tcp", f.server.Listener.Addr().String())
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { connection.Close() })
	if _, err := io.WriteString(connection, request); err != nil {
		f.Fatal(err)
	}
	return connection
}

func (f *fixture) receive(connection net.Conn) answer {
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body), err}
}

func head(line string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", line, length)
}

func TestOversizedInputIsRefused(t *testing.T) {
	f := start(t)
	const tooLarge = http.StatusRequestEntityTooLarge
	f.want(f.receive(f.dial(head("PUT /v1/tables/t/rows/k", model.MaxRequestBytes+1))), tooLarge, "over the limit")
	f.want(f.send("POST /v1/query", chunked(strings.Repeat(" ", maxDocumentBytes+1))), tooLarge, "over the limit")
	f.want(f.send("POST /v1/query", strings.NewReader(`{"sql":"`+strings.Repeat("x", model.MaxSQLBytes+1)+`"}`)), tooLarge, "limit")
	f.want(f.send("PUT /v1/tables/t/rows/"+strings.Repeat("k", model.MaxKeyBytes+1), strings.NewReader(`{"a":{"n":1}}`)), tooLarge, "row key")
	nested := `{"rule":` + strings.Repeat(`{"any_of":[`, 30) + strings.Repeat(`]}`, 30) + "}"
	f.want(f.send("PUT /v1/tables/t/families/a", strings.NewReader(nested)), tooLarge, "nested")
	f.want(f.send("PUT /v1/tables/t/rows/k", strings.NewReader(`{"a":{"n":`+strings.Repeat("[", 1<<20))), http.StatusBadRequest, "want a version")
	if stored := f.export(""); stored != "" {
		t.Errorf("stored %.100s", stored)
	}
}

func TestBodiesLargerThanTheBudgetStillPass(t *testing.T) {
	f := start(t, func(o *Options) { o.Gate = admission.NewGate(10, 2*usualBodyBytes, time.Minute) })
	value := strings.Repeat("x", 3*usualBodyBytes)
	body := `{"a":{"n":"` + value + `"}}`
	for i, reader := range []io.Reader{strings.NewReader(body), chunked(body)} {
		f.want(f.send(fmt.Sprint("PUT /v1/tables/t/rows/", i), reader), http.StatusNoContent, "")
		f.want(f.send(fmt.Sprint("GET /v1/tables/t/rows/", i), nil), http.StatusOK, value)
	}
}

func TestBareBytesInAPathKeepEscapedSlashes(t *testing.T) {
	f := start(t)
	f.put("é", model.Set("a", "n", "kept"))
	f.put("é/a", model.Set("a", "n", "deleted"))
	f.want(f.receive(f.dial(head("DELETE /v1/tables/t/rows/é%2Fa", 0))), http.StatusNoContent, "")
	if got := f.export(""); got != `{"key":"é","cells":{"a":{"n":"kept"}}}`+"\n" {
		t.Errorf("left %s", got)
	}
}

func TestRequestsPastTheLimitAreRefusedAtOnce(t *testing.T) {
	entered, proceed := make(chan struct{}), make(chan struct{})
	f := start(t, func(o *Options) { o.Gate = admission.NewGate(1, 1<<20, time.Minute) }, meddle(func(context.Context, int) error {
		close(entered)
		<-proceed
		return nil
	}))
	finish := sync.OnceFunc(func() { close(proceed) })
	defer finish()
	f.put("k", model.Set("a", "n", "1"))
	first := f.dial(head("GET /v1/tables/t/rows/k", 0))
	<-entered
	f.want(f.send("GET /v1/tables", nil), http.StatusTooManyRequests, "--max-requests")
	f.want(f.send("GET /readyz", nil), http.StatusOK, "")
	f.want(f.send("GET /metrics", nil), http.StatusOK, `tartan_requests_total{api="rest",call="listTables",code="busy"} 1`)
	finish()
	f.want(f.receive(first), http.StatusOK, `"n":"1"`)
	f.want(f.send("GET /v1/tables", nil), http.StatusOK, "")
}

func TestStalledBodiesAreCutOff(t *testing.T) {
	f := start(t, func(o *Options) { o.StallTimeout = 300 * time.Millisecond })
	small := f.dial(head("PUT /v1/tables/t/rows/k", 100) + "{")
	large := f.dial(head("PUT /v1/tables/t/rows/k", 1<<20) + "{")
	load := f.dial(head("POST /v1/tables/t/rows", 1<<20) + lines(0, 2))
	for _, connection := range []net.Conn{small, large, load} {
		f.want(f.receive(connection), http.StatusGatewayTimeout, "--stall-timeout")
	}
}

func TestClientThatStopsReadingIsCutOff(t *testing.T) {
	ended := make(chan struct{})
	f := start(t, func(o *Options) { o.StallTimeout = 300 * time.Millisecond }, meddle(func(ctx context.Context, yielded int) error {
		if yielded == 0 {
			context.AfterFunc(ctx, func() { close(ended) })
		}
		return nil
	}))
	f.fill(30, 1<<20)
	connection := f.dial("GET /v1/tables/t/rows HTTP/1.1\r\nHost: localhost\r\nAccept: " + linesMediaType + "\r\n\r\n")
	<-ended
	if got := f.receive(connection); got.readErr == nil {
		t.Errorf("a reply of %d bytes looks whole", len(got.body))
	}
}

func TestLongWorkTimesOut(t *testing.T) {
	f := start(t, func(o *Options) { o.RequestTimeout = 10 * time.Millisecond }, meddle(func(ctx context.Context, _ int) error {
		<-ctx.Done()
		return ctx.Err()
	}))
	f.put("k", model.Set("a", "n", "1"))
	f.want(f.send("GET /v1/tables/t/rows", nil), http.StatusGatewayTimeout, "--request-timeout")
	f.want(f.send("POST /v1/query", strings.NewReader(`{"sql":"SELECT n FROM t"}`)), http.StatusGatewayTimeout, "--request-timeout")
}

// sizeless is a store that cannot reach its regions to measure them.
type sizeless struct{ model.Store }

func (sizeless) Usage(context.Context, string) ([]model.FamilyUsage, error) {
	return nil, model.ErrUnavailable
}

func TestDegradedNodeSaysWhatItKnows(t *testing.T) {
	f := start(t, func(o *Options) {
		o.Store = sizeless{o.Store}
		o.Ready = func(context.Context) error { return context.DeadlineExceeded }
	})
	f.want(f.send("GET /v1/tables", nil), http.StatusOK, `"a":{"layout":"auto","compression":"fast"}`)
	f.want(f.send("GET /readyz", nil), http.StatusServiceUnavailable, "not ready")
	f.want(f.send("GET /healthz", nil), http.StatusOK, "")
}
