package node_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/region"
)

// A cut gives every region the latest time that any leader offers.
func TestANodeWithAWrongClockOffersNoTimeForACut(t *testing.T) {
	c := newTestCluster(t, 3, node.Options{Replicas: 1})
	acquainted := func() error {
		for _, n := range c.live() {
			if slices.ContainsFunc(c.live(), func(other *node.Node) bool { return !n.Hears(other) }) {
				return fmt.Errorf("node %s has not heard every other", n.ID())
			}
		}
		return nil
	}
	eventually(t, acquainted)
	node.PauseBalancers(c.live())
	table, err := c.node(0).CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, nil)
	must(t, err)
	wrong := c.index(c.settle("t", 1)[0].Leader)
	must(t, c.node(wrong).Close())
	c.members[wrong].skew = year
	must(t, c.open(wrong, "127.0.0.1:0", []string{c.node((wrong + 1) % 3).GossipAddr()}))
	eventually(t, acquainted)

	host := c.node(wrong).RegionHost()
	replica := host.Find(table.ID, region.SeekKey{})
	eventually(t, func() error { return replica.Sync(t.Context()) })
	_, err = host.Pause(table.ID+1000, []region.Descriptor{*replica.Descriptor()}, time.Millisecond)
	wantCode(t, err, model.ErrUnavailable, "clock is far from its peers'")
}
