package integration

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
)

// Each writer visits the rows of its own region in turn, and stamps both families of a row with the number of the visit.
// So a row is whole if its cells agree, and a region is of one instant if its rows hold a run of consecutive numbers.
func TestBackupUnderLoadFromThreeNodesRestoresOnOne(t *testing.T) {
	const regions, rowsEach, visitsPerWrite = 3, 50, 10
	cluster := proctest.StartCluster(t, 3)
	cluster[0].Run("table", "create", "ledger", "--family", "left", "--family", "right:layout=column", "--split", "1", "--split", "2")
	cluster[0].WaitForReplicas("ledger", 3)

	var acknowledged [regions]atomic.Int64
	var stop atomic.Bool
	writers, ctx := errgroup.WithContext(t.Context())
	for region := range regions {
		store := cluster[region].Dial().Store()
		writers.Go(func() error {
			for visit := int64(0); !stop.Load(); visit += visitsPerWrite {
				if err := stampRows(ctx, store, region, visit, visitsPerWrite, rowsEach); err != nil {
					return err
				}
				acknowledged[region].Store(visit + visitsPerWrite)
			}
			return nil
		})
	}
	var before [regions]int64
	proctest.Eventually(t, func() error {
		for region := range regions {
			if before[region] = acknowledged[region].Load(); before[region] < 20*rowsEach && ctx.Err() == nil {
				return fmt.Errorf("region %d has had %d visits", region, before[region])
			}
		}
		return nil
	})
	dir := filepath.Join(t.TempDir(), "backup")
	cluster[1].Run("backup", dir)
	stop.Store(true)
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}

	single := proctest.Start(t)
	single.Run("restore", dir)
	store := single.Dial().Store()
	for region := range regions {
		visits := restoredVisits(t, store, region)
		if int64(len(visits)) < before[region] {
			t.Errorf("region %d has %d visits, and %d were acknowledged before the backup", region, len(visits), before[region])
		}
		for visit := range len(visits) {
			if visits[visit] != 2 {
				t.Fatalf("region %d has %d cells of visit %d, among %d visits", region, visits[visit], visit, len(visits))
			}
		}
	}
}

// stampRows makes some visits, one after another. The number of a visit is also its timestamp, so all are kept.
func stampRows(ctx context.Context, store model.Store, region int, first, visits, rows int64) error {
	var writes []model.Write
	for visit := first; visit < first+visits; visit++ {
		stamp := strconv.FormatInt(visit, 10)
		writes = append(writes, model.Write{
			Key:       fmt.Sprintf("%d-%02d", region, visit%rows),
			Mutations: []model.Mutation{model.Set("left", "visit", stamp).At(visit), model.Set("right", "visit", stamp).At(visit)},
		})
	}
	results, err := store.Write(ctx, "ledger", writes)
	for _, result := range results {
		if result.Err != nil {
			return result.Err
		}
	}
	return err
}

// restoredVisits counts the cells of each visit to a region.
func restoredVisits(t *testing.T, store model.Store, region int) map[int]int {
	visits := map[int]int{}
	read := model.Read{Ranges: []model.Range{model.Prefix(strconv.Itoa(region))}, Versions: model.AllVersions}
	_, err := store.Read(t.Context(), "ledger", read, func(row model.Row) error {
		for _, cell := range row.Cells {
			if cell.Value != strconv.FormatInt(cell.Timestamp, 10) {
				return fmt.Errorf("row %s has the cell %+v", row.Key, cell)
			}
			visits[int(cell.Timestamp)]++
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return visits
}
