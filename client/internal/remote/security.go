package remote

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// dialOptions are the same for every address, so no connection is less protected than the first.
func (o *Options) dialOptions(latest *atomic.Pointer[net.Conn]) []grpc.DialOption {
	transport := insecure.NewCredentials()
	if o.TLS != nil {
		transport = credentials.NewTLS(o.TLS)
	}
	options := append(wire.DialOptions(), grpc.WithTransportCredentials(socketNoter{transport, latest}))
	if o.Token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + o.Token}))
	}
	return options
}

// socketNoter notes each socket, so that one to a dead node can be closed while its gRPC connection lives on.
type socketNoter struct {
	credentials.TransportCredentials
	latest *atomic.Pointer[net.Conn]
}

func (n socketNoter) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	n.latest.Store(&socket)
	return n.TransportCredentials.ClientHandshake(ctx, authority, socket)
}

type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

// RequireTransportSecurity leaves that decision to checkSeed and mayFollow, which know the address.
func (bearer) RequireTransportSecurity() bool { return false }

// checkSeed refuses an address that the user gave, if it is malformed or would expose the token.
func (o *Options) checkSeed(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	switch {
	case err != nil || port == "" || strings.ContainsAny(addr, "/@ "):
		return model.ErrInvalid.Errorf("server address %s is not HOST:PORT", model.Quote(addr))
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r < '!' || r > '~' }):
		return model.ErrInvalid.Errorf("a token can hold only printable ASCII, with no space or line break")
	case o.Token != "" && o.TLS == nil && !o.Insecure && !isLocal(host):
		return model.ErrInvalid.Errorf("the token would travel to %s unencrypted: use TLS, or choose to be insecure", addr)
	}
	return nil
}

// mayFollow reports whether to connect to an address that the cluster named. Without TLS, what stayed on this machine
// must not start to cross the network. And a distant cluster's loopback addresses are not this machine's.
func (o *Options) mayFollow(addr string, seeds []string) bool {
	host, _, err := net.SplitHostPort(addr)
	if err != nil || o.SeedsOnly {
		return false
	}
	if o.TLS != nil && !isLocal(host) {
		return true
	}
	for _, seed := range seeds {
		if seedHost, _, _ := net.SplitHostPort(seed); isLocal(seedHost) == isLocal(host) {
			return true
		}
	}
	return false
}

// isLocal reports whether dialling host stays on this machine.
func isLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "" || strings.EqualFold(host, "localhost") || (err == nil && (ip.IsLoopback() || ip.IsUnspecified()))
}
