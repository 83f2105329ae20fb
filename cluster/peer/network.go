package peer

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Dialer opens a connection to another node's gossip port.
type Dialer func(ctx context.Context, addr string) (net.Conn, error)

// Options configure a Network.
type Options struct {
	Self   region.NodeID
	Roster *gossip.Roster
	Keys   Keys
	Dial   Dialer
	Beat   time.Duration // the longest that a link stays silent
	Now    func() time.Time
	Logger *slog.Logger
}

// Network is a node's links to the other nodes. It is the region.Transport of its Host.
type Network struct {
	options Options
	cluster string
	peers   *region.Peers

	mu     sync.RWMutex
	links  map[region.NodeID]*Link
	closed bool
}

// NewNetwork returns a network with no links. Call Attach before Connect.
func NewNetwork(options Options) *Network {
	return &Network{options: options, links: map[region.NodeID]*Link{}}
}

// Attach gives the network its cluster's id and the Host's record of which nodes are up.
func (n *Network) Attach(cluster string, peers *region.Peers) { n.cluster, n.peers = cluster, peers }

func connect(addr string, keys Keys, dial Dialer, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	options := append(wire.DialOptions(), grpc.WithTransportCredentials(keys.TLS), grpc.WithContextDialer(dial), grpc.WithIdleTimeout(0))
	return grpc.NewClient("passthrough:///"+addr, append(options, extra...)...)
}

// Hello asks the node at an address for the id of its cluster. A node that takes the connection and then breaks it off is
// ErrUnauthenticated, since that is all that one with another secret does.
func Hello(ctx context.Context, addr string, keys Keys, dial Dialer) (cluster string, err error) {
	var reached atomic.Bool
	conn, err := connect(addr, keys, func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := dial(ctx, addr)
		reached.Store(err == nil)
		return conn, err
	})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	reply, err := peerpb.NewPeerClient(conn).Hello(ctx, &emptypb.Empty{})
	if err != nil && reached.Load() && status.Code(err) != codes.DeadlineExceeded {
		return "", model.ErrUnauthenticated.Errorf(
			"%s refused this node: it has a different cluster secret, or is not a gossip address (%w)", addr, wire.FromStatus(err))
	}
	return string(reply.GetData()), wire.FromStatus(err)
}

// Connect links to a node, in place of any link from one of its earlier starts.
func (n *Network) Connect(node region.NodeID, boot uint64, addr string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.links[node]
	if n.closed || n.options.Roster.Removed(node) || node == n.options.Self || (old != nil && old.boot >= boot) {
		return nil
	}
	link, err := openLink(n, node, boot, addr)
	if err != nil {
		return err
	}
	if old != nil {
		old.close()
	}
	n.links[node] = link
	return nil
}

// Disconnect drops the link to a node that has been removed.
func (n *Network) Disconnect(node region.NodeID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if link := n.links[node]; link != nil {
		link.close()
		delete(n.links, node)
	}
}

// Removed is the error about a node that has been removed.
func Removed(node region.NodeID) error {
	return model.ErrFailedPrecondition.Errorf("node %s has been removed from the cluster; stop it, and join again only with an empty directory", node)
}

// Link returns the service of a node, or ErrUnavailable if the node is unknown or down.
func (n *Network) Link(node region.NodeID) (Service, error) { return n.liveLink(node) }

func (n *Network) liveLink(node region.NodeID) (*Link, error) {
	if link := n.link(node); link != nil && n.peers.Up(node) {
		return link, nil
	}
	return nil, unreachable(node)
}

func (n *Network) link(node region.NodeID) *Link {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.links[node]
}

func unreachable(node region.NodeID) error {
	return model.ErrUnavailable.Errorf("node %s cannot be reached", node)
}

// Send implements region.Transport.
func (n *Network) Send(to region.NodeID, envelope region.Envelope) bool {
	link := n.link(to)
	return link != nil && link.send(envelope)
}

// SendSnapshot implements region.Transport.
func (n *Network) SendSnapshot(ctx context.Context, to region.NodeID, header []byte, files io.WriterTo) error {
	link, err := n.liveLink(to)
	if err != nil {
		return err
	}
	return link.sendSnapshot(ctx, header, files)
}

// Close ends every link.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	for _, link := range n.links {
		link.close()
	}
	clear(n.links)
}

// routeHeader names the cluster, the node called and the caller, so that a node which has taken over an address is never
// mistaken for the one that had it.
const routeHeader = "tartan-route"

func routePrefix(cluster string, to region.NodeID) string { return fmt.Sprintf("%s/%s/", cluster, to) }

// route adds the routeHeader to every call of a link.
type route map[string]string

func (r route) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return r, nil
}
func (r route) RequireTransportSecurity() bool { return false }
