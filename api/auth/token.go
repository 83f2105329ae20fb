package auth

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
)

// Token is a token that a server has accepted. A nil *Token is a caller of a server without tokens, who may do everything.
type Token struct {
	grant   atomic.Pointer[grant] // a reload may widen it
	revoked atomic.Bool           // quicker to read than life's error
	life    context.Context
	end     context.CancelFunc
}

func newToken() *Token {
	t := new(Token)
	t.life, t.end = context.WithCancel(context.Background())
	return t
}

func (t *Token) revoke() {
	t.revoked.Store(true)
	t.end()
}

// TokenOf returns the token that Admit put in a context, or nil.
func TokenOf(ctx context.Context) *Token {
	token, _ := model.CallerOf(ctx).(*Token)
	return token
}

// Name returns what logs call the token.
func (t *Token) Name() string {
	if t == nil {
		return ""
	}
	return t.grant.Load().name
}

// Scope returns the token's level of access.
func (t *Token) Scope() Scope {
	if t == nil {
		return Admin
	}
	return t.grant.Load().scope
}

// MayUse implements model.Caller.
func (t *Token) MayUse(table string) bool {
	if t == nil {
		return true
	}
	patterns := t.grant.Load().tables
	return patterns == nil || slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(table) })
}

// CheckUnlimited returns ErrPermissionDenied if the token is limited to some tables, for a call that bears on them all.
func (t *Token) CheckUnlimited() error {
	if t == nil || t.grant.Load().tables == nil {
		return nil
	}
	return model.ErrPermissionDenied.Errorf("this call bears on the whole cluster, and the token is limited to some tables")
}

// ErrRevoked ends the calls, streams and sessions of a token that a reload has removed or narrowed.
var ErrRevoked = model.ErrUnauthenticated.Errorf("the token has been revoked, or has lost a right")

// Err returns ErrRevoked or nil.
func (t *Token) Err() error {
	if t != nil && t.revoked.Load() {
		return ErrRevoked
	}
	return nil
}

// UntilRevoked returns a context that also ends, with the cause ErrRevoked, when ctx's token is revoked. It holds nothing
// once stop is called or ctx has ended.
func UntilRevoked(ctx context.Context) (_ context.Context, stop context.CancelFunc) {
	token := TokenOf(ctx)
	if token == nil {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	forget := context.AfterFunc(token.life, func() { cancel(ErrRevoked) })
	forgetLater := context.AfterFunc(ctx, func() { forget() })
	return ctx, func() {
		forgetLater()
		forget()
		cancel(nil)
	}
}
