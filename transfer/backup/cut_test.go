package backup

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// startCluster returns nodes whose clocks are a second apart.
func startCluster(t *testing.T, size int) (nodes []*node.Node) {
	for i := range size {
		options := node.Options{
			FS: vfs.NewMem(), Dir: "data", Gossip: "127.0.0.1:0", ElectionTimeout: 300 * time.Millisecond,
			Now: func() time.Time { return time.Now().Add(time.Duration(i) * time.Second) },
		}
		if i > 0 {
			options.Join = []string{nodes[0].GossipAddr()}
		}
		nodes = append(nodes, nodetest.OpenWith(t, options))
	}
	return nodes
}

// One writer counts in the rows 0 to 5 in turn. So in a cut, no row is ahead of the one before it, and the last is at most one behind
// the first.
func TestEveryKindOfBackupIsOneCut(t *testing.T) {
	const rows = 6
	nodes, dir, ctx := startCluster(t, 3), t.TempDir(), t.Context()
	families := []model.Family{{Name: "f"}}
	must(nodes[0].CreateTable(ctx, model.Table{Name: "t", Families: families, History: time.Hour}, []string{"1", "2", "3"}))
	proctest.Eventually(t, func() error {
		leaders := map[string]bool{}
		regions, err := nodes[0].Regions(ctx, "t")
		for _, region := range regions {
			if leaders[region.Leader] = true; len(region.Replicas) < 3 {
				err = fmt.Errorf("the regions are %+v", regions)
			}
		}
		if err == nil && len(leaders) < 2 {
			err = fmt.Errorf("the leaders are %v", leaders)
		}
		return err
	})

	var acknowledged atomic.Int64
	var writer sync.WaitGroup
	writing, stop := context.WithCancel(ctx)
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for writing.Err() == nil {
			n := acknowledged.Load()
			write := model.Write{Key: fmt.Sprint(n % rows), Mutations: []model.Mutation{model.Set("f", "n", fmt.Sprint(n/rows+1))}}
			if results, err := nodes[1].Write(writing, "t", []model.Write{write}); err == nil && results[0].Err == nil {
				acknowledged.Add(1)
			}
		}
	})

	merge := func() (err error) {
		for err = model.ErrUnavailable; errors.Is(err, model.ErrUnavailable); { // a cut or a move may be in its way
			err = nodes[0].Merge(ctx, "t", "2")
		}
		return err
	}
	target := nodetest.Open(t)
	for i, step := range []struct {
		during func() error
		kind   Kind
	}{
		{func() error { return nil }, KindFull},
		{func() error { return nodes[0].Split(ctx, "t", "5") }, KindChanges},
		{merge, KindChanges},
		{nodes[2].Close, KindChanges},
		{func() error { return nodes[0].Split(ctx, "t", "4") }, KindDifferences},
	} {
		before := acknowledged.Load() + 2*rows
		proctest.Eventually(t, func() error {
			if acknowledged.Load() < before {
				return fmt.Errorf("the writer is at %d", acknowledged.Load())
			}
			return nil
		})
		var disturbance errgroup.Group
		if step.kind == KindDifferences {
			must(nodes[0].AlterTable(ctx, "t", model.Alteration{History: new(time.Duration)}))
		}
		disturbance.Go(step.during)
		proctest.Eventually(t, func() error { // a backup may fail while a node goes, but none may be wrong
			made, err := Add(ctx, nodes[0], dir, nil, Incremental, nil)
			if err == nil && made.Tables[0].Kind() != step.kind {
				t.Errorf("backup %d is of %s", i, made.Tables[0].Kind())
			}
			return err
		})
		must(0, disturbance.Wait())
		must(Restore(ctx, target, dir, RestoreOptions{Replace: true}))
		var counts [rows]int64
		total := int64(0)
		for n, row := range contents(t, target, "t") {
			counts[n] = must(strconv.ParseInt(row.Cells[0].Value, 10, 64))
			total += counts[n]
		}
		for n, count := range counts {
			if count != (total+rows-1-int64(n))/rows || total < before {
				t.Fatalf("backup %d has the counts %v, and %d writes were acknowledged before it", i, counts, before)
			}
		}
	}
}
