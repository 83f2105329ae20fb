package node_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var showLogs = flag.Bool("logs", false, "print the nodes' logs")

// testCluster runs real nodes in this process, on loopback sockets and file systems that can lose power.
type testCluster struct {
	t       *testing.T
	options node.Options

	mu      sync.Mutex
	members []*testMember
	cut     map[[2]int]bool // from, to
	healed  *sync.Cond
}

type testMember struct {
	node  *node.Node // nil while it is down
	id    string
	addrs []string // every gossip address that it has had
	disk  *vfs.MemFS
	skew  time.Duration
	// fuse counts down the changes to the disk until the power fails, if it is positive.
	fuse    atomic.Int64
	crashed atomic.Pointer[vfs.MemFS]
	onWrite atomic.Pointer[func()] // called before each change to the disk
}

func newTestCluster(t *testing.T, size int, options node.Options) *testCluster {
	c := &testCluster{t: t, options: options, cut: map[[2]int]bool{}}
	c.healed = sync.NewCond(&c.mu)
	c.options.ElectionTimeout = 500 * time.Millisecond
	c.options.MemoryBytes = 64 << 20
	t.Cleanup(func() {
		c.heal()
		var closing sync.WaitGroup
		for _, n := range c.live() {
			closing.Go(func() { _ = n.Close() })
		}
		closing.Wait()
	})
	for range size {
		c.add()
	}
	return c
}

// add starts a node with an empty disk, and returns its index.
func (c *testCluster) add() int {
	c.t.Helper()
	var join []string
	for _, n := range c.live() {
		join = []string{n.GossipAddr()}
	}
	c.mu.Lock()
	c.members = append(c.members, &testMember{disk: vfs.NewCrashableMem()})
	i := len(c.members) - 1
	c.mu.Unlock()
	must(c.t, c.open(i, "127.0.0.1:0", join))
	return i
}

// restart brings a node back at a new address, with nothing to join.
func (c *testCluster) restart(i int) {
	c.t.Helper()
	must(c.t, c.open(i, "127.0.0.1:0", nil))
}

func (c *testCluster) open(i int, addr string, join []string) error {
	member, options := c.members[i], c.options
	options.Dir, options.Gossip, options.Join = "data", addr, join
	options.FS = errorfs.Wrap(member.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite {
			return nil
		}
		if onWrite := member.onWrite.Load(); onWrite != nil {
			(*onWrite)()
		}
		if member.fuse.Add(-1) == 0 {
			c.cutPower(i)
		}
		return nil
	}))
	options.Now = func() time.Time {
		c.mu.Lock()
		defer c.mu.Unlock()
		return time.Now().Add(member.skew)
	}
	options.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, err
		}
		return &cuttableConn{Conn: conn, cluster: c, from: i, addr: addr}, nil
	}
	if *showLogs {
		options.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("member", i)
	}
	n, err := node.Open(options)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	member.node, member.id, member.addrs = n, n.ID(), append(member.addrs, n.GossipAddr())
	return nil
}

// cutPower silences a node and keeps what it had synced. Its process runs on, unheard, until kill.
func (c *testCluster) cutPower(i int) {
	c.isolate(i)
	member := c.members[i]
	member.crashed.CompareAndSwap(nil, member.disk.CrashClone(vfs.CrashCloneCfg{}))
	c.healed.Broadcast()
}

// kill is a loss of power. What the node tells its own clients meanwhile counts for nothing.
func (c *testCluster) kill(i int) {
	n, member := c.node(i), c.members[i]
	c.mu.Lock()
	member.node = nil
	c.mu.Unlock()
	c.cutPower(i)
	_ = n.Close()
	member.disk = member.crashed.Swap(nil)
	c.reconnect(i)
	// Until the others notice, a write that they forward to it has an unknown outcome.
	for _, other := range c.live() {
		eventually(c.t, func() error {
			nodes, err := other.Nodes(context.Background())
			if slices.ContainsFunc(nodes, func(n model.Node) bool { return n.ID == member.id && n.State != model.NodeDead }) {
				err = fmt.Errorf("node %s still counts %s as alive", other.ID(), member.id)
			}
			return err
		})
	}
}

func (c *testCluster) reconnect(i int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for link := range c.cut {
		if link[0] == i || link[1] == i {
			delete(c.cut, link)
		}
	}
	c.healed.Broadcast()
}

func (c *testCluster) node(i int) *node.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.members[i].node
}

func (c *testCluster) live() (nodes []*node.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, member := range c.members {
		if member.node != nil {
			nodes = append(nodes, member.node)
		}
	}
	return nodes
}

func (c *testCluster) index(id string) int {
	return slices.IndexFunc(c.members, func(m *testMember) bool { return m.id == id })
}

// sever holds back all that one node sends to another. What the other sends still arrives.
func (c *testCluster) sever(from, to int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut[[2]int{from, to}] = true
}

func (c *testCluster) isolate(i int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.members {
		c.cut[[2]int{i, other}], c.cut[[2]int{other, i}] = true, true
	}
}

// heal delivers what was held back, late.
func (c *testCluster) heal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.cut)
	c.healed.Broadcast()
}

type cuttableConn struct {
	net.Conn
	cluster *testCluster
	from    int
	addr    string
	closed  bool
}

func (c *cuttableConn) Write(data []byte) (int, error) {
	c.holdBack(func(to int) [2]int { return [2]int{c.from, to} })
	return c.Conn.Write(data)
}

func (c *cuttableConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	if c.holdBack(func(to int) [2]int { return [2]int{to, c.from} }) {
		return 0, net.ErrClosed
	}
	return n, err
}

// holdBack waits while a direction is severed. It reports whether the data is lost, because its node has lost power.
func (c *cuttableConn) holdBack(direction func(to int) [2]int) (lost bool) {
	cluster := c.cluster
	cluster.mu.Lock()
	defer cluster.mu.Unlock()
	to := slices.IndexFunc(cluster.members, func(m *testMember) bool { return slices.Contains(m.addrs, c.addr) })
	for link := direction(to); !c.closed && cluster.cut[link]; cluster.healed.Wait() {
		lost = lost || cluster.members[link[0]].crashed.Load() != nil
	}
	return lost
}

func (c *cuttableConn) SetWriteDeadline(time.Time) error { return c.Close() } // gRPC sets one only to close

func (c *cuttableConn) Close() error {
	err := c.Conn.Close()
	c.cluster.mu.Lock()
	defer c.cluster.mu.Unlock()
	c.closed = true
	c.cluster.healed.Broadcast()
	return err
}

// settle waits until every region of a table has a leader and this many voters, all on live nodes, and returns them.
func (c *testCluster) settle(table string, voters int) (regions []model.Region) {
	c.t.Helper()
	eventually(c.t, func() (err error) {
		regions, err = c.live()[0].Regions(c.t.Context(), table)
		for _, r := range regions {
			down := slices.ContainsFunc(r.Replicas, func(id string) bool { return c.node(c.index(id)) == nil })
			if down || r.Leader == "" || len(r.Replicas) != voters {
				err = errors.Join(err, fmt.Errorf("unsettled region %+v", r))
			}
		}
		return err
	})
	return regions
}

// formed waits until the nodes all see each other and the catalog has its voters.
func (c *testCluster) formed() {
	c.t.Helper()
	eventually(c.t, func() error {
		catalogs := 0
		for _, n := range c.live() {
			nodes, _ := n.Nodes(c.t.Context())
			alive := slices.DeleteFunc(nodes, func(n model.Node) bool { return n.State != model.NodeAlive })
			if len(alive) != len(c.live()) {
				return fmt.Errorf("node %s sees %d live nodes", n.ID(), len(alive))
			}
			catalogs = max(catalogs, n.CatalogVoters())
		}
		if want := min(cmp.Or(c.options.Replicas, 3), len(c.live())-1+len(c.live())%2); catalogs != want {
			return fmt.Errorf("the catalog has %d voters", catalogs)
		}
		return nil
	})
}
