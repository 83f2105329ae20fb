package node_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// oldBinary supports only the first version, and so writes only its formats and commands.
var oldBinary = version.Range{Oldest: version.V1, Newest: version.V1}

// stop shuts a node down as an operator would.
func (c *testCluster) stop(i int) {
	n := c.node(i)
	c.mu.Lock()
	c.members[i].node = nil
	c.mu.Unlock()
	must(c.t, n.Close())
}

func clusterVersion(t *testing.T, n *node.Node) int {
	t.Helper()
	cluster, err := n.DescribeCluster(t.Context())
	must(t, err)
	return cluster.Version
}

// wantVersionAfterReview has a node do what the catalog's leader does each second, which would raise the version if it could.
func wantVersionAfterReview(t *testing.T, n *node.Node, want version.Cluster) {
	t.Helper()
	cluster, err := n.AlterCluster(t.Context(), model.ClusterSettings{})
	if err != nil || cluster.Version != int(want) {
		t.Fatalf("the cluster is at version %d, want %d: %v", cluster.Version, want, err)
	}
}

func awaitVersion(t *testing.T, c *testCluster, want version.Cluster) {
	t.Helper()
	for _, n := range c.live() {
		eventually(t, func() error {
			if got := clusterVersion(t, n); got != int(want) {
				return fmt.Errorf("node %s is at version %d", n.ID(), got)
			}
			return nil
		})
	}
}

func TestALoadedClusterRollsToTheNextVersion(t *testing.T) {
	c, _ := threeNodes(t, node.Options{Versions: oldBinary}, rowKey(1), rowKey(2))
	// As behind a load balancer, requests go to a node that is not being restarted, and may finish before it stops.
	var front sync.RWMutex
	serving := c.node(1)
	var load sync.WaitGroup
	ctx, stopLoad := context.WithCancel(t.Context())
	defer load.Wait()
	defer stopLoad()
	request := func(key string, count int) error {
		front.RLock()
		defer front.RUnlock()
		increment := model.Write{Key: key, Mutations: []model.Mutation{model.Increment("f", "n", 1)}}
		if err := writeAll(t, serving, "t", increment); err != nil {
			return err
		}
		got := ""
		_, err := serving.Read(t.Context(), "t", model.Read{Keys: []string{key}}, func(row model.Row) error {
			got = row.Cells[0].Value
			return nil
		})
		if err == nil && got != strconv.Itoa(count) {
			err = fmt.Errorf("row %s has %q after %d increments", key, got, count)
		}
		return err
	}
	for _, key := range rowKeys(0, 3, 1) {
		load.Go(func() {
			for count := 1; ctx.Err() == nil; count++ {
				if err := request(key, count); err != nil {
					t.Errorf("a request failed: %v", err)
					return
				}
			}
		})
	}

	c.options.Versions = version.Supported()
	for i := range 3 {
		front.Lock()
		serving = c.node((i + 1) % 3)
		front.Unlock()
		must(t, serving.Flush(t.Context(), "t"))
		c.stop(i)
		wantVersionAfterReview(t, serving, version.V1) // not even while the last old node is down
		c.restart(i)
		c.formed()
		eventually(t, func() error { return c.node(i).Ready(t.Context()) })
	}
	awaitVersion(t, c, version.Newest)
	must(t, serving.Flush(t.Context(), "t"))
	stopLoad()
	load.Wait()
	must(t, serving.CheckReplicas(t.Context(), "t"))
	nodes, err := serving.Nodes(t.Context())
	if err != nil || nodes[0].Version != int(version.Newest) {
		t.Errorf("the nodes are %+v: %v", nodes, err)
	}
}

func TestANodeThatIsTooOldStopsAndDamagesNothing(t *testing.T) {
	c, _ := threeNodes(t, node.Options{})
	putRows(t, c.node(0), "t", []string{"a"}, "v")
	c.stop(2)
	c.options.Versions = oldBinary
	wantCode(t, c.open(2, "127.0.0.1:0", nil), model.ErrFailedPrecondition, "use a newer one")
	_, err := node.Open(node.Options{Dir: t.TempDir(), Gossip: "127.0.0.1:0", Join: []string{c.node(0).GossipAddr()}, Versions: oldBinary})
	wantCode(t, err, model.ErrFailedPrecondition, "too old")

	c.options.Versions = version.Supported()
	c.restart(2)
	c.formed()
	must(t, c.node(2).CheckReplicas(t.Context(), "t"))
	if nodes, _ := c.node(0).Nodes(t.Context()); len(nodes) != 3 || c.node(2).Metrics().Raft.SnapshotsReceived > 0 {
		t.Errorf("the nodes are %+v, and the third has %+v", nodes, c.node(2).Metrics().Raft)
	}
}

func TestAMemberThatMissedTheRiseCannotGoBack(t *testing.T) {
	c, _ := threeNodes(t, node.Options{Versions: oldBinary})
	c.options.Versions = version.Supported()
	for i := range 2 {
		c.stop(i)
		c.restart(i)
		c.formed()
	}
	c.stop(0) // it has shown that it supports the next version, and is down when that comes
	c.stop(2)
	c.restart(2)
	awaitVersion(t, c, version.Newest)
	c.options.Versions = oldBinary
	wantCode(t, c.open(0, "127.0.0.1:0", nil), model.ErrFailedPrecondition, "too old")

	// With no peer to ask at its start, it finds out from the first one's first message.
	c.stop(1)
	c.stop(2)
	c.restart(0)
	c.options.Versions = version.Supported()
	must(t, c.open(1, "127.0.0.1:0", []string{c.node(0).GossipAddr()}))
	eventually(t, func() error {
		if c.node(0).Err() == nil {
			return fmt.Errorf("the old node still runs")
		}
		return nil
	})
	wantCode(t, c.node(0).Err(), model.ErrFailedPrecondition, "too old")
}

func TestALoneNodeStartsAtTheNewestVersion(t *testing.T) {
	dir := t.TempDir()
	must(t, nodetest.OpenWith(t, node.Options{Dir: dir, Versions: oldBinary}).Close())
	if got := clusterVersion(t, nodetest.OpenWith(t, node.Options{Dir: dir, ElectionTimeout: time.Hour})); got != int(version.Newest) {
		t.Errorf("the version is %d", got)
	}
}
