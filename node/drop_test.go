package node_test

import (
	"context"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// tableApartFromTheCatalog returns a cluster in which one node alone holds the table "t", and that node's index. The
// other holds the catalog.
func tableApartFromTheCatalog(t *testing.T) (c *testCluster, holder int) {
	t.Parallel()
	c = newTestCluster(t, 2, node.Options{Replicas: 1})
	c.formed()
	createTable(t, c.node(0), "t")
	putRows(t, c.node(1), "t", []string{"old"}, "v")
	if holder = c.index(c.settle("t", 1)[0].Leader); holder != 1 {
		t.Fatal("the table was placed beside the catalog")
	}
	return c, holder
}

func TestADropIsNotDoneWhileANodeCanStillServeTheTable(t *testing.T) {
	c, holder := tableApartFromTheCatalog(t)
	c.isolate(holder)
	wantCode(t, c.node(0).DropTable(t.Context(), "t"), model.ErrOutcomeUnknown, c.members[holder].id)
	wantKeys(t, c.node(holder), "t", model.Read{}, []string{"old"}) // which is why
	if tables, err := c.node(0).ListTables(t.Context()); err != nil || len(tables) > 0 {
		t.Errorf("the tables are %v, %v", tables, err)
	}
	_, err := c.node(0).CreateTable(t.Context(), model.Table{Name: "t"}, nil)
	wantCode(t, err, model.ErrFailedPrecondition, "not free yet")

	c.heal()
	c.formed()
	createTable(t, c.node(0), "t")
	wantKeys(t, c.node(holder), "t", model.Read{}, nil)
}

func TestRemovingADeadNodeFinishesADrop(t *testing.T) {
	c, holder := tableApartFromTheCatalog(t)
	c.kill(holder)
	wantCode(t, c.node(0).DropTable(t.Context(), "t"), model.ErrOutcomeUnknown, "remove them")
	must(t, c.node(0).RemoveNode(t.Context(), c.members[holder].id))
	createTable(t, c.node(0), "t")
}

func TestALeaderThatMissesADropCannotServeTheTable(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	putRows(t, c.node(leader), "t", []string{"old"}, "v")
	c.isolate(leader)
	other := c.node((leader + 1) % 3)
	must(t, other.DropTable(t.Context(), "t"))
	createTable(t, other, "t")

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := c.node(leader).Read(ctx, "t", model.Read{}, func(model.Row) error { return nil }); err == nil {
		t.Error("the node that was cut off served a read")
	}
	c.heal()
	eventually(t, func() error {
		keys, err := readKeys(t, c.node(leader), "t", model.Read{})
		if len(keys) > 0 {
			t.Fatalf("read %v from the dropped table", keys)
		}
		return err
	})
}

func TestANodeTakesNoRegionOfATableThatItHasDropped(t *testing.T) {
	n := nodetest.Open(t)
	createTable(t, n, "t")
	bootstrap := n.BootstrapLate("t")
	must(t, n.DropTable(t.Context(), "t"))
	must(t, bootstrap())
	if replicas := n.Metrics().Raft.Replicas; replicas != 1 {
		t.Errorf("the node has %d replicas, want only the catalog's", replicas)
	}
}
