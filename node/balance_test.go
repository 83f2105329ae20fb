package node_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

func awaitRegions(t *testing.T, store model.Store, table string, fits func([]model.Region) bool) {
	t.Helper()
	eventually(t, func() error {
		regions, err := store.Regions(t.Context(), table)
		if err == nil && !fits(regions) {
			err = fmt.Errorf("the regions are %+v", regions)
		}
		return err
	})
}

func TestIdleRegionsMergeByThemselves(t *testing.T) {
	t.Parallel()
	n := nodetest.OpenWith(t, node.Options{Dir: t.TempDir(), ElectionTimeout: 50 * time.Millisecond, MergeAfter: 200 * time.Millisecond})
	keys := rowKeys(0, 100, 1)
	createTable(t, n, "t", rowKeys(10, 100, 10)...)
	putRows(t, n, "t", keys, "v")
	awaitRegions(t, n, "t", func(regions []model.Region) bool { return len(regions) == 1 })
	wantKeys(t, n, "t", model.Read{}, keys)
}

func TestASplitThatIsRepeatedAfterAMergeLosesNoRow(t *testing.T) {
	t.Parallel()
	n, keys := nodetest.OpenWith(t, node.Options{Dir: t.TempDir()}), rowKeys(0, 100, 1)
	createTable(t, n, "t")
	putRows(t, n, "t", keys, "v")
	split := n.SplitSender("t", keys[50])
	must(t, split(t.Context()))
	must(t, n.Merge(t.Context(), "t", keys[50]))
	must(t, split(t.Context()))
	awaitRegions(t, n, "t", func(regions []model.Region) bool { return len(regions) == 2 })
	wantKeys(t, n, "t", model.Read{}, keys)
}

func TestALateMoveGivesNothingToANodeThatIsBeingRemoved(t *testing.T) {
	t.Parallel()
	c := newTestCluster(t, 3, node.Options{Replicas: 1})
	c.formed()
	defer node.PauseBalancers(c.live())() // so the node keeps a region, and goes on draining
	createTable(t, c.node(0), "t", "g", "n")
	regions, err := c.node(0).Regions(t.Context(), "t")
	must(t, err)
	leaver := c.index(regions[2].Leader)

	ctx, stop := context.WithCancel(t.Context())
	var removal sync.WaitGroup
	defer removal.Wait()
	defer stop()
	removal.Go(func() { _ = c.node(0).RemoveNode(ctx, c.members[leaver].id) }) // it ends with ctx
	eventually(t, func() error {
		if err := c.node(0).SendAddLearner(t.Context(), "t", c.node(leaver)); err == nil || !strings.Contains(err.Error(), "is being removed") {
			return errors.Join(errors.New("the step is not refused for the removal"), err)
		}
		return nil
	})
}

func TestABusyRegionSplitsAndItsHalvesGetLeadersOfTheirOwn(t *testing.T) {
	c, _ := threeNodes(t, node.Options{ElectionTimeout: 150 * time.Millisecond})
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stop()
	reader.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			keys := make([]string, 500)
			for i := range keys {
				keys[i] = rowKey(rand.IntN(100_000))
			}
			_, _ = c.node(0).Read(ctx, "t", model.Read{Keys: keys}, func(model.Row) error { return nil }) // only the load matters
		}
	})
	awaitRegions(t, c.node(0), "t", func(regions []model.Region) bool {
		return len(regions) > 1 && regions[0].Leader != regions[len(regions)-1].Leader
	})
}
