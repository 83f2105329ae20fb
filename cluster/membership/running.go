package membership

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
)

// RunningPeers returns the addresses of a stopped node's peers at which a member of its cluster may be running. It has no
// secret, so it counts whatever takes a connection and will not say who it is.
func RunningPeers(ctx context.Context, id Identity, dial peer.Dialer) (addrs []string) {
	ctx, cancel := task.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	keys, _ := peer.DeriveKeys(nil) // fails only for a short secret
	members := append(slices.Clone(id.Members), gossip.Member{Addr: id.Addr})
	running := make([]bool, len(members))
	task.Each(ctx, len(members), len(members), func(i int) {
		var reached atomic.Bool // a paused node takes the connection, and then says nothing
		c := peer.Caller{Self: id.Node, Keys: keys, Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			conn, err := dial(ctx, addr)
			reached.Store(err == nil)
			return conn, err
		}}
		if members[i].Addr != "" {
			greeting, err := c.Hello(ctx, members[i].Addr)
			running[i] = greeting.Cluster == id.Cluster || (err != nil && reached.Load())
		}
	})
	for i, member := range members {
		if running[i] {
			addrs = append(addrs, member.Addr)
		}
	}
	return addrs
}
