package node_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// writeUntilHeard keeps writing until the third node has stored news of another's progress.
func writeUntilHeard(t *testing.T, c *testCluster, other int) {
	since := c.node(other).StoredProgress(c.node(other))
	eventually(t, func() error {
		putRows(t, c.node(0), "t", []string{"a"}, "v")
		if heard := c.node(2).StoredProgress(c.node(other)); heard <= since {
			return fmt.Errorf("it has heard of %d", heard)
		}
		return nil
	})
}

func awaitRebuilt(t *testing.T, c *testCluster, i int) {
	eventually(t, func() error {
		if received := c.node(i).Metrics().Raft.SnapshotsReceived; received < 2 {
			return fmt.Errorf("%d of its 2 replicas have been rebuilt", received)
		}
		return nil
	})
	c.settle("t", 3)
}

func TestANodeRestoredFromASnapshotCannotVoteAWriteAway(t *testing.T) {
	c, _ := threeNodes(t, node.Options{})
	must(t, c.node(0).CheckReplicas(t.Context(), "t"))
	snapshot := c.members[1].disk.CrashClone(vfs.CrashCloneCfg{})
	writeUntilHeard(t, c, 1)
	c.kill(2)
	putRows(t, c.node(0), "t", []string{"b"}, "v") // only the first two have it
	c.kill(0)
	c.kill(1)
	c.members[1].disk = snapshot
	c.restart(1)
	must(t, c.open(2, "127.0.0.1:0", []string{c.node(1).GossipAddr()}))

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second) // time for several elections
	defer cancel()
	if _, err := c.node(2).Read(ctx, "t", model.Read{}, func(model.Row) error { return nil }); err == nil {
		t.Fatal("two nodes that both lack an acknowledged write served the table")
	}
	must(t, c.open(0, "127.0.0.1:0", []string{c.node(2).GossipAddr()}))
	awaitRebuilt(t, c, 1)
	wantKeys(t, c.node(1), "t", model.Read{}, []string{"a", "b"})
}

func TestASnapshotFromBeforeANodeHadPeersServesOnlyOnceTrusted(t *testing.T) {
	t.Parallel()
	options := node.Options{Dir: t.TempDir(), Gossip: "127.0.0.1:0", ElectionTimeout: 500 * time.Millisecond}
	first, snapshot := nodetest.OpenWith(t, options), t.TempDir()
	createTable(t, first, "t")
	putRows(t, first, "t", []string{"old"}, "v")
	must(t, first.Close())
	must(t, os.CopyFS(snapshot, os.DirFS(options.Dir)))
	wantCode(t, node.Trust(snapshot), model.ErrFailedPrecondition, "no replica")

	first = nodetest.OpenWith(t, options)
	options.Dir, options.Join = t.TempDir(), []string{first.GossipAddr()}
	second := nodetest.OpenWith(t, options)
	eventually(t, func() error {
		if second.StoredProgress(first) == 0 { // admitting the second node was a write
			return fmt.Errorf("no progress has been heard of")
		}
		return nil
	})
	must(t, first.Close())
	options.Dir, options.Join = snapshot, []string{second.GossipAddr()}
	_, err := node.Open(options)
	wantCode(t, err, model.ErrFailedPrecondition, "restored from a snapshot")

	must(t, second.Close())
	options.Join = nil
	_, err = node.Open(options)
	wantCode(t, err, model.ErrFailedPrecondition, "restored from a snapshot")
	must(t, node.Trust(snapshot))
	wantKeys(t, nodetest.OpenWith(t, options), "t", model.Read{}, []string{"old"})
}

// Until it has replayed its log, the first node looks like the only voter of the catalog.
func TestARestoredFirstNodeIsRebuilt(t *testing.T) {
	c, _ := threeNodes(t, node.Options{})
	eventually(t, func() error {
		if voters := c.node(0).CatalogVoters(); voters != 3 {
			return fmt.Errorf("the catalog has %d voters", voters)
		}
		return nil
	})
	snapshot := c.members[0].disk.CrashClone(vfs.CrashCloneCfg{})
	writeUntilHeard(t, c, 0)
	c.kill(0)
	c.members[0].disk = snapshot
	c.restart(0)
	awaitRebuilt(t, c, 0)
	wantKeys(t, c.node(0), "t", model.Read{}, []string{"a"})
}
