package node_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// writeUntilHeard keeps writing until the third node has stored news of the second's progress.
func writeUntilHeard(t *testing.T, c *testCluster) {
	since := c.node(1).StoredProgress(c.node(1))
	eventually(t, func() error {
		putRows(t, c.node(0), "t", []string{"a"}, "v")
		if heard := c.node(2).StoredProgress(c.node(1)); heard <= since {
			return fmt.Errorf("it has heard of %d", heard)
		}
		return nil
	})
}

func TestANodeRestoredFromASnapshotCannotVoteAWriteAway(t *testing.T) {
	c, _ := threeNodes(t, node.Options{})
	must(t, c.node(0).CheckReplicas(t.Context(), "t"))
	snapshot := c.members[1].disk.CrashClone(vfs.CrashCloneCfg{})
	writeUntilHeard(t, c)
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
	eventually(t, func() error {
		if received := c.node(1).Metrics().Raft.SnapshotsReceived; received < 2 {
			return fmt.Errorf("%d of its 2 replicas have been rebuilt", received)
		}
		return nil
	})
	c.settle("t", 3)
	wantKeys(t, c.node(1), "t", model.Read{}, []string{"a", "b"})
}

func TestASnapshotFromBeforeANodeHadPeersDoesNotServe(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 1, node.Options{})
	createTable(t, c.node(0), "t")
	snapshot := c.members[0].disk.CrashClone(vfs.CrashCloneCfg{})
	c.add()
	eventually(t, func() error {
		putRows(t, c.node(0), "t", []string{"a"}, "v")
		_, err := c.node(0).AlterCluster(t.Context(), model.ClusterSettings{DeadAfter: time.Duration(time.Now().Unix()) * time.Second})
		if err == nil && c.node(1).StoredProgress(c.node(0)) == 0 {
			err = fmt.Errorf("no progress has been heard of")
		}
		return err
	})
	c.kill(0)
	c.members[0].disk = snapshot
	wantCode(t, c.open(0, "127.0.0.1:0", []string{c.node(1).GossipAddr()}), model.ErrFailedPrecondition, "restored from a snapshot")
	wantCode(t, c.open(0, "127.0.0.1:0", nil), model.ErrFailedPrecondition, "restored from a snapshot")
}
