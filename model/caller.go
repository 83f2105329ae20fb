package model

import "context"

// Caller is whom a server does a request for. A request with no Caller, as in an embedded database, may use every table.
type Caller interface {
	// MayUse reports whether the caller may use, or know of, a table with this name.
	MayUse(table string) bool
}

type callerKey struct{}

// WithCaller returns the context of a request that is done for caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the request's Caller, or nil.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// MayUse reports whether the request's caller may use, or know of, a table with this name. A hidden name goes by its Owner.
func MayUse(ctx context.Context, table string) bool {
	caller := CallerOf(ctx)
	return caller == nil || caller.MayUse(Owner(table))
}

// CheckUse returns ErrPermissionDenied unless MayUse. The error is the same whether or not the table exists.
func CheckUse(ctx context.Context, table string) error {
	if MayUse(ctx, table) {
		return nil
	}
	return ErrPermissionDenied.Errorf("this token may not use a table named %s", Quote(table))
}
