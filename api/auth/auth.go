// Package auth decides what a caller may do from the bearer token that it presents, over HTTP and gRPC alike.
package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/metadata"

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

// MinTokenBytes keeps a token from being guessed.
const MinTokenBytes = 16

// Tokens is the set of tokens that a server accepts. A nil *Tokens lets every caller do everything.
type Tokens struct {
	// Looking up a digest takes a time that says nothing about how much of a token was right.
	scopes map[[sha256.Size]byte]Scope
}

// Parse reads lines of the form "SCOPE TOKEN", skipping blank lines and those that start with '#'. Its errors never
// quote the text, which is secret.
func Parse(text string) (*Tokens, error) {
	tokens := &Tokens{scopes: map[[sha256.Size]byte]Scope{}}
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		if err := tokens.add(fields); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(tokens.scopes) == 0 {
		return nil, errors.New("no token is listed")
	}
	return tokens, nil
}

func (t *Tokens) add(fields []string) error {
	scope := Read
	for scope <= Admin && scope.String() != fields[0] {
		scope++
	}
	if scope > Admin || len(fields) != 2 {
		return errors.New("want read, write or admin, then a space and a token")
	}
	token := fields[1]
	if len(token) < MinTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' }) {
		return fmt.Errorf("a token must be at least %d printable ASCII characters", MinTokenBytes)
	}
	digest := sha256.Sum256([]byte(token))
	if _, listed := t.scopes[digest]; listed {
		return errors.New("this token is listed twice")
	}
	t.scopes[digest] = scope
	return nil
}

// Check returns ErrUnauthenticated or ErrPermissionDenied unless the value of an Authorization header grants need.
func (t *Tokens) Check(authorization string, need Scope) error {
	if t == nil || need == Public {
		return nil
	}
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return model.ErrUnauthenticated.Errorf(`this server needs a token: send the header "Authorization: Bearer TOKEN"`)
	}
	granted, known := t.scopes[sha256.Sum256([]byte(strings.TrimSpace(token)))]
	switch {
	case !known:
		return model.ErrUnauthenticated.Errorf("the token is not one that this server accepts")
	case need == 0:
		return model.ErrPermissionDenied.Errorf("no scope grants this call")
	case granted < need:
		return model.ErrPermissionDenied.Errorf("this call needs the %s scope, and the token has only %s", need, granted)
	}
	return nil
}

// CheckRPC is Check for the metadata of an incoming gRPC call.
func (t *Tokens) CheckRPC(ctx context.Context, need Scope) error {
	if t == nil {
		return nil
	}
	var authorization string
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		authorization = values[0]
	}
	return t.Check(authorization, need)
}
