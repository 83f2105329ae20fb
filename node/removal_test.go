package node_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/region"
)

func TestARegionOutlivesALeaderThatDiesJustAfterRemovingAVoter(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 4, node.Options{})
	c.formed()
	createTable(t, c.node(0), "t")
	for _, n := range c.live() { // so that each has the schema
		putRows(t, n, "t", []string{"a"}, "v")
	}
	resume := sync.OnceFunc(node.PauseBalancers(c.live()))
	defer resume()
	first := c.settle("t", 3)[0]
	leader, fourth := c.index(first.Leader), slices.IndexFunc(c.members, func(m *testMember) bool { return !slices.Contains(first.Replicas, m.id) })
	followers := slices.DeleteFunc([]int{0, 1, 2, 3}, func(i int) bool { return i == leader || i == fourth })
	change := func(kind region.ChangeKind) error {
		return c.node(leader).ChangeMembers(t.Context(), "t", kind, c.node(fourth))
	}
	must(t, change(region.AddLearner))
	must(t, change(region.Promote))
	must(t, c.node(leader).CheckReplicas(t.Context(), "t"))

	// Each follower stores the removal and says so, but hears no more from the leader.
	for _, i := range followers {
		c.members[i].onWrite.Store(new(func() { c.sever(leader, i) }))
	}
	must(t, change(region.Remove))
	must(t, c.node(fourth).DestroyRemovedReplicas(t.Context(), "t", c.node(leader)))
	c.cutPower(leader)
	for _, i := range followers {
		c.members[i].onWrite.Store(nil)
	}
	resume()
	c.kill(leader)
	putRows(t, c.node(followers[0]), "t", []string{"b"}, "v")
}

func TestASlowMoveDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	const regions = 120 // the catalog moves too, which gives the balancer one fresh start
	c := newTestCluster(t, 1, node.Options{Replicas: 1, SnapshotBytesPerSecond: 10_000})
	createTable(t, c.node(0), "t", rowKeys(1, regions, 1)...)
	noise := make([]byte, 4<<20) // minutes of sending
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	putRows(t, c.node(0), "t", []string{rowKey(0)}, string(noise))
	joined := c.node(c.add())
	eventually(t, func() error {
		if led := joined.Metrics().Raft.Leaders; led < regions/2-2 {
			return fmt.Errorf("the new node leads %d regions", led)
		}
		return nil
	})
}
