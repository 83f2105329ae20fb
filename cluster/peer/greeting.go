package peer

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
	"github.com/tartandb/tartan/wire/peerpb"
)

// Greeting is a node's answer to Hello.
type Greeting struct {
	Node    region.NodeID
	Process uint64          // random at each start, to tell a node from a copy of its directory
	Cluster string          // empty until it has founded or joined one
	Version version.Cluster // of that cluster
	Member  gossip.Member   // zero until it has started
	// Founder is the node that it would have found a cluster, while it waits for one to form.
	Founder         region.NodeID
	ElectionTimeout time.Duration

	// What it knows of the caller.
	CallerUp       bool
	CallerBoot     uint64
	CallerProgress uint64
}

func (g *Greeting) message() *peerpb.Greeting {
	return &peerpb.Greeting{
		Node: uint64(g.Node), Process: g.Process, Cluster: g.Cluster, Version: uint32(g.Version), Member: g.Member.Message(),
		Founder: uint64(g.Founder), ElectionTimeoutNanos: int64(g.ElectionTimeout),
		CallerUp: g.CallerUp, CallerBoot: g.CallerBoot, CallerProgress: g.CallerProgress,
	}
}

func greetingOf(m *peerpb.Greeting) Greeting {
	return Greeting{
		Node: region.NodeID(m.Node), Process: m.Process, Cluster: m.Cluster, Version: version.Cluster(m.Version), Member: gossip.MemberOf(m.Member),
		Founder: region.NodeID(m.Founder), ElectionTimeout: time.Duration(m.ElectionTimeoutNanos),
		CallerUp: m.CallerUp, CallerBoot: m.CallerBoot, CallerProgress: m.CallerProgress,
	}
}

// Admission is what a cluster tells a node that it has taken in.
type Admission struct {
	Version version.Cluster
	Members []gossip.Member
}

// Caller makes the calls that come before membership. They go to an address, each on a connection of its own.
type Caller struct {
	Self region.NodeID
	Keys Keys
	Dial Dialer
}

// Hello asks who is at an address. A node that takes the connection and then breaks it off is ErrUnauthenticated, since
// that is all that one with another secret does. One of the first release is ErrFailedPrecondition.
func (c Caller) Hello(ctx context.Context, addr string) (Greeting, error) {
	var reached atomic.Bool
	conn, err := connect(addr, c.Keys, func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := c.Dial(ctx, addr)
		reached.Store(err == nil)
		return conn, err
	})
	if err != nil {
		return Greeting{}, err
	}
	defer conn.Close()
	reply, err := peerpb.NewPeerClient(conn).Hello(ctx, &peerpb.HelloRequest{Node: uint64(c.Self)})
	switch code := status.Code(err); {
	case err == nil:
		return greetingOf(reply), nil
	case code == codes.Unimplemented:
		return Greeting{}, model.ErrFailedPrecondition.Errorf(
			"%s is not a gossip address, or runs the first release of Tartan, which cannot share a cluster with this one; see \"Upgrading\" in docs/cluster.md", addr)
	case reached.Load() && code != codes.DeadlineExceeded && code != codes.Canceled:
		return Greeting{}, model.ErrUnauthenticated.Errorf(
			"%s refused this node: it has a different cluster secret, or is not a gossip address (%w)", addr, wire.FromStatus(err))
	}
	return Greeting{}, model.ErrUnavailable.Errorf("%s does not answer: %s", addr, wire.FromStatus(err).Error())
}

// Join asks the node at an address to enter a member in its cluster's catalog. It is safe to repeat.
func (c Caller) Join(ctx context.Context, addr, cluster string, member gossip.Member) (Admission, error) {
	conn, err := connect(addr, c.Keys, c.Dial)
	if err != nil {
		return Admission{}, err
	}
	defer conn.Close()
	reply, err := peerpb.NewPeerClient(conn).Join(ctx, &peerpb.JoinRequest{Cluster: cluster, Member: member.Message()})
	if err != nil {
		return Admission{}, wire.FromStatus(err)
	}
	return Admission{Version: version.Cluster(reply.Version), Members: wire.Each(reply.Members, gossip.MemberOf)}, nil
}
