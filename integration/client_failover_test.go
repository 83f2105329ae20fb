package integration

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/proctest"
)

// Each node is killed in turn, the one that the client dialled included, under one scan and a stream of increments.
func TestGoClientRidesOutTheLossOfEachNode(t *testing.T) {
	const rows, counters = 2400, 6
	ctx, servers := t.Context(), proctest.StartCluster(t, 3)
	key := func(i int) string { return fmt.Sprintf("%04d", i) }
	schema := client.Schema{Name: "t", Families: []client.Family{{Name: "data"}, {Name: "counts"}}}
	table, err := servers[0].Dial().CreateTableFrom(ctx, schema, key(rows/3), key(2*rows/3))
	if err != nil {
		t.Fatal(err)
	}
	servers[0].WaitForReplicas("t", 3)
	table = table.WithTokens()
	w := table.NewBulkWriter(ctx)
	for i := range rows {
		if err := w.Add(key(i), client.Set("data", "q", strings.Repeat("v", 10_000))); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}

	var incrementing errgroup.Group
	var done atomic.Bool
	defer done.Store(true)
	for c := range counters {
		incrementing.Go(func() error {
			for want := int64(1); !done.Load(); want++ {
				if got, err := table.Increment(ctx, key(c*rows/counters), "counts", "n", 1); err != nil || got != want {
					return fmt.Errorf("increment %d of counter %d gave %d, %w", want, c, got, err)
				}
			}
			return nil
		})
	}
	seen := 0
	for row, err := range table.Scan(ctx, client.Range{}, client.Columns("data")) {
		if err != nil || row.Key != key(seen) {
			t.Fatalf("row %d of the scan is %q, %v", seen, row.Key, err)
		}
		switch server := servers[seen*3/rows]; seen % (rows / 3) {
		case 10:
			server.Kill()
		case rows/3 - 10:
			server.Start()
		}
		seen++
	}
	done.Store(true)
	if err := incrementing.Wait(); err != nil || seen != rows {
		t.Errorf("scanned %d rows; %v", seen, err)
	}
}
