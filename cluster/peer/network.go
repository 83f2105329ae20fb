package peer

import (
	"context"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
)

// Dialer opens a connection to another node's gossip port.
type Dialer func(ctx context.Context, addr string) (net.Conn, error)

// Options configure a Network.
type Options struct {
	Caller
	Roster     *gossip.Roster
	Membership Membership
	Version    *version.Gate
	Beat       time.Duration // the longest that a link stays silent
	Now        func() time.Time
	Logger     *slog.Logger
}

// Attachment is what a node has once it is in a cluster.
type Attachment struct {
	Cluster string
	Self    gossip.Member
	Host    *region.Host
	Receive func(from region.NodeID, envelope region.Envelope) // leads to Host.Receive
	Service Service
}

// Network is a node's links to the other nodes. It is the region.Transport of its Host.
type Network struct {
	options  Options
	attached atomic.Pointer[Attachment]

	mu     sync.RWMutex
	links  map[region.NodeID]*Link
	closed bool
}

// NewNetwork returns a network with no links.
func NewNetwork(options Options) *Network {
	return &Network{options: options, links: map[region.NodeID]*Link{}}
}

// Attach lets the network connect, and answer more than Hello.
func (n *Network) Attach(attachment Attachment) { n.attached.Store(&attachment) }

func (n *Network) up(node region.NodeID) bool { return n.attached.Load().Host.Peers().Up(node) }

func connect(addr string, keys Keys, dial Dialer, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	options := append(wire.DialOptions(), grpc.WithTransportCredentials(keys.TLS), grpc.WithContextDialer(dial), grpc.WithIdleTimeout(0))
	return grpc.NewClient("passthrough:///"+addr, append(options, extra...)...)
}

// Connect links to a node, in place of any link from one of its earlier starts.
func (n *Network) Connect(member gossip.Member) error {
	node := member.ID
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.links[node]
	if n.closed || n.options.Roster.Removed(node) || node == n.options.Self || (old != nil && old.boot >= member.Boot) {
		return nil
	}
	link, err := openLink(n, member)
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

// Link returns the service of a node, or ErrUnavailable if the node is unknown or down.
func (n *Network) Link(node region.NodeID) (Service, error) { return n.liveLink(node) }

func (n *Network) liveLink(node region.NodeID) (*Link, error) {
	if link := n.link(node); link != nil && n.up(node) {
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
