package node_test

import (
	"context"
	"fmt"
	"math/rand/v2"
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
