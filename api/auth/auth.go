// Package auth decides who a caller is from the bearer token that it presents, on every interface alike. An interface checks
// the token's scope before it reads a request, and package guard checks its tables.
package auth

import (
	"context"
	"crypto/sha256"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/tartandb/tartan/model"
)

// Scope is a level of access. Each includes the ones before it.
type Scope uint8

// The scopes. The zero Scope is none of them, and no token satisfies it.
const (
	Public Scope = iota + 1 // needs no token
	Read                    // rows, queries, schemas and status
	Write                   // changing rows
	Admin                   // changing schemas, and operating the cluster
)

var scopeNames = map[Scope]string{Public: "public", Read: "read", Write: "write", Admin: "admin"}

func (s Scope) String() string { return scopeNames[s] }

// digest stands for a token. Looking one up takes a time that says nothing about how much of the token was right.
type digest [sha256.Size]byte

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

// Tokens is the set of tokens that a server accepts. It is safe for concurrent use. A nil *Tokens lets every caller do everything.
type Tokens struct {
	reloading sync.Mutex
	listed    atomic.Pointer[map[digest]*Token]
}

// Parse reads the text of a tokens file. Its errors never quote the text, which is secret.
func Parse(text string) (*Tokens, error) {
	tokens := new(Tokens)
	tokens.listed.Store(&map[digest]*Token{})
	if err := tokens.Reload(text); err != nil {
		return nil, err
	}
	return tokens, nil
}

// Reload replaces the tokens, or changes nothing if the text has a fault. It revokes those that are no longer listed. It also
// revokes and issues afresh those that have lost a right, since their open streams may be using it.
func (t *Tokens) Reload(text string) error {
	grants, err := parseGrants(text)
	if err != nil {
		return err
	}
	t.reloading.Lock()
	defer t.reloading.Unlock()
	before, after := *t.listed.Load(), map[digest]*Token{}
	for digest, grant := range grants {
		token := before[digest]
		if token == nil || !grant.covers(token.grant.Load()) {
			token = newToken()
		}
		token.grant.Store(grant)
		after[digest] = token
	}
	t.listed.Store(&after)
	for digest, token := range before {
		if after[digest] != token {
			token.revoke()
		}
	}
	return nil
}

// Admit returns a context that carries the token in an Authorization header. Unless that token has the scope need, it also
// returns ErrUnauthenticated or ErrPermissionDenied.
func (t *Tokens) Admit(ctx context.Context, authorization string, need Scope) (context.Context, error) {
	if t == nil || need == Public {
		return ctx, nil
	}
	scheme, secret, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ctx, model.ErrUnauthenticated.Errorf(`this server needs a token: send the header "Authorization: Bearer TOKEN"`)
	}
	token := (*t.listed.Load())[digestOf(strings.TrimSpace(secret))]
	if token == nil {
		return ctx, model.ErrUnauthenticated.Errorf("the token is not one that this server accepts")
	}
	ctx = model.WithCaller(ctx, token)
	switch granted := token.Scope(); {
	case need == 0:
		return ctx, model.ErrPermissionDenied.Errorf("no scope grants this call")
	case granted < need:
		return ctx, model.ErrPermissionDenied.Errorf("this call needs the %s scope, and the token has only %s", need, granted)
	}
	return ctx, nil
}

// AdmitRPC is Admit for the metadata of an incoming gRPC call.
func (t *Tokens) AdmitRPC(ctx context.Context, need Scope) (context.Context, error) {
	if t == nil {
		return ctx, nil
	}
	var authorization string
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		authorization = values[0]
	}
	return t.Admit(ctx, authorization, need)
}

// WithConnection returns a context for the requests of a connection, which tells AddressOf where they come from. gRPC makes
// its own.
func WithConnection(ctx context.Context, conn net.Conn) context.Context {
	return peer.NewContext(ctx, &peer.Peer{Addr: conn.RemoteAddr()})
}

// AddressOf returns where a request comes from, or "".
func AddressOf(ctx context.Context) string {
	if from, known := peer.FromContext(ctx); known {
		return from.Addr.String()
	}
	return ""
}
