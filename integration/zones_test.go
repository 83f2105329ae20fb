package integration

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// The table is made while the first three nodes are all there is, and two of them share a zone, so its regions must move.
func TestLosingAZoneUnderLoadLosesNothingElse(t *testing.T) {
	t.Parallel()
	zones := []string{"a", "a", "b", "b", "c", "c"}
	servers := []*proctest.Server{proctest.StartMember(t, nil, "--zone", zones[0])}
	join := func(count int) {
		for range count {
			servers = append(servers, proctest.StartMember(t, servers[0], "--zone", zones[len(servers)]))
		}
	}
	join(2)
	db := servers[2].Dial()
	table, err := db.CreateTableFrom(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, "2", "4", "6", "8")
	if err != nil {
		t.Fatal(err)
	}
	join(3)
	awaitRegions := func(want model.RegionState) {
		proctest.Eventually(t, func() error {
			nodes, err := db.Store().Nodes(t.Context())
			if err != nil {
				return err
			}
			regions, err := db.Store().Regions(t.Context(), "t")
			for _, r := range regions {
				var in []string
				for _, n := range nodes {
					if slices.Contains(r.Replicas, n.ID) {
						in = append(in, n.Zone)
					}
				}
				if slices.Sort(in); !slices.Equal(in, []string{"a", "b", "c"}) || r.State != want {
					return fmt.Errorf("region %d is %s, in the zones %v", r.ID, r.State, in)
				}
			}
			if slices.ContainsFunc(nodes, func(n model.Node) bool { return n.Regions < 2 }) {
				return fmt.Errorf("the regions are still moving: %+v", nodes)
			}
			return err
		})
	}
	awaitRegions(model.RegionHealthy)

	l := &ledger{table: table}
	ctx, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for range 4 {
		writers.Go(func() { l.write(ctx) })
	}
	l.progress(t)
	servers[0].Kill()
	servers[1].Kill()
	t.Logf("after the zone was lost, a write waited at most %s", l.progress(t))
	awaitRegions(model.RegionUnderReplicated)
	if _, err := db.CreateTableFrom(t.Context(), model.Table{Name: "later", Families: []model.Family{{Name: "f"}}}); err != nil {
		t.Fatalf("the catalog went with the zone: %v", err)
	}
	stop()
	writers.Wait()
	l.checkStored(t, servers[5])
}
