package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"strings"
	"time"

	"github.com/tartandb/tartan/client/internal/remote"
)

// DefaultAddr is where `tartan serve` listens for clients unless it is told otherwise.
const DefaultAddr = "127.0.0.1:8086"

// A DialOption changes how Dial connects.
type DialOption struct{ apply func(*remote.Options) }

// WithToken presents a bearer token. Beyond this machine it needs WithTLS or WithInsecure.
func WithToken(token string) DialOption {
	return DialOption{func(o *remote.Options) { o.Token = token }}
}

// WithTLS encrypts every connection. An empty config checks the server against the system's certificate authorities,
// and so does a nil one.
func WithTLS(config *tls.Config) DialOption {
	return DialOption{func(o *remote.Options) { o.TLS = cmp.Or(config, new(tls.Config)) }}
}

// WithInsecure allows a token to cross the network unencrypted.
func WithInsecure() DialOption { return DialOption{func(o *remote.Options) { o.Insecure = true }} }

// WithoutDiscovery uses only the addresses given to Dial, as a client behind a load balancer may need to.
func WithoutDiscovery() DialOption { return DialOption{func(o *remote.Options) { o.SeedsOnly = true }} }

// WithRetryTimeout sets how long a call whose context has no deadline goes on retrying. The default is 10 seconds. Zero
// turns retries off, for calls with a deadline too.
func WithRetryTimeout(timeout time.Duration) DialOption {
	return DialOption{func(o *remote.Options) { o.RetryTimeout = timeout }}
}

// Dial connects to a node or a cluster. addr is one HOST:PORT, or several with commas between; the client learns of the
// other nodes by itself. Dial fails at once if no address answers, the token is refused, or the addresses are of two
// clusters. Given several, it keeps to their cluster even if one later passes to another. ctx covers only the dialling.
func Dial(ctx context.Context, addr string, options ...DialOption) (*DB, error) {
	settings := remote.Options{RetryTimeout: 10 * time.Second}
	for _, option := range options {
		option.apply(&settings)
	}
	seeds := strings.Split(addr, ",")
	for i := range seeds {
		seeds[i] = strings.TrimSpace(seeds[i])
	}
	store, err := remote.Dial(ctx, seeds, settings)
	if err != nil {
		return nil, err
	}
	return NewDB(store, store), nil
}
