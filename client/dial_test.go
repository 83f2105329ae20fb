package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/tap"

	"github.com/tartandb/tartan/api/auth"
	"github.com/tartandb/tartan/api/native"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/wire"
)

func TestTLSAndTokens(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	web := httptest.NewTLSServer(nil) // for its certificate, which covers 127.0.0.1
	web.Close()
	roots := x509.NewCertPool()
	roots.AddCert(web.Certificate())
	trusting := client.WithTLS(&tls.Config{RootCAs: roots})

	const reader, admin = "reader-0123456789", "admin-0123456789"
	tokens := must(auth.Parse("read " + reader + "\nadmin " + admin))
	addr := serve(t, nodetest.Open(t), grpc.Creds(credentials.NewServerTLSFromCert(&web.TLS.Certificates[0])),
		grpc.InTapHandle(func(ctx context.Context, call *tap.Info) (context.Context, error) {
			ctx, err := tokens.AdmitRPC(ctx, native.Scopes[call.FullMethodName])
			return ctx, wire.ToStatus(err)
		})).addr

	fails(t, errOf(client.Dial(ctx, addr)), client.ErrUnavailable)
	fails(t, errOf(client.Dial(ctx, addr, client.WithTLS(nil), client.WithToken(admin))), client.ErrUnavailable)
	fails(t, errOf(client.Dial(ctx, addr, trusting)), client.ErrUnauthenticated)
	fill(t, newTable(t, dial(t, addr, trusting, client.WithToken(admin))), 1, "v")

	// Being turned away is a definite refusal on every path that a change can take.
	table := dial(t, addr, trusting, client.WithToken(reader)).Table("t")
	for range 20 {
		fails(t, table.Delete(ctx, key(0)), client.ErrPermissionDenied)
	}
	fails(t, table.Apply(ctx, key(0), client.Set("f", "q", strings.Repeat("v", 2*wire.WindowBytes))), client.ErrPermissionDenied)
	fails(t, table.DeleteAll(ctx), client.ErrPermissionDenied)
	equal(t, cellsOf(table.Get(ctx, key(0))), []string{"f:q=v"})
}
