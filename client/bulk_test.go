package client_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

func TestBulkWriterReportsEachFailedRow(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		ctx, table := t.Context(), newTable(t, db)
		var reported []int64
		w := table.NewBulkWriter(ctx, client.OnFailure(func(row client.RowError) {
			if reported = append(reported, row.Index); row.Key != key(int(row.Index)) {
				t.Errorf("write %d has the key %s", row.Index, row.Key)
			}
		}))
		reused := make([]client.Mutation, 1)
		for i := range 3000 {
			reused[0] = client.Set("f", "q", strings.Repeat(key(i), 200))
			mutations := reused
			switch i {
			case 7:
				reused[0].Family = "typo"
			case 2500:
				mutations = slices.Repeat(reused, model.MaxMutations+1)
			}
			check(t, w.Add(key(i), mutations...))
		}
		failure, _ := errors.AsType[*client.BulkError](w.Close())
		slices.Sort(reported)
		equal(t, reported, []int64{7, 2500})
		equal(t, []int64{failure.Failed, w.Written()}, []int64{2, 2998})
		for row, err := range table.Scan(ctx, client.Range{}) {
			equal(t, must(row, err).Cells[0].Value[:6], row.Key)
		}
		fails(t, w.Add("late", reused...), client.ErrFailedPrecondition)
	})
}

func TestBulkWriterStopsWhenEverythingFails(t *testing.T) {
	both(t, func(t *testing.T, db *client.DB) {
		w := db.Table("typo").NewBulkWriter(t.Context())
		added := 0
		for w.Add(key(added), client.Set("f", "q", strings.Repeat("v", 1000))) == nil {
			added++
		}
		err := w.Close()
		fails(t, err, client.ErrNotFound)
		failure, _ := errors.AsType[*client.BulkError](err)
		equal(t, len(failure.Rows), added)
	})
}

// writeFunc is a store that has only Write and Leaders, for tests that run in a bubble with a fake clock. Its region i starts at
// key(i), and it refuses a write that has no mutation.
type writeFunc struct {
	model.Store
	write   func([]model.Write)
	regions int
}

func (s writeFunc) Leaders(context.Context, string) (regions []model.Region, _ error) {
	for i := range s.regions {
		regions = append(regions, model.Region{Range: model.Range{Start: key(i)}})
	}
	return regions, nil
}

func (s writeFunc) Write(_ context.Context, _ string, writes []model.Write) ([]model.WriteResult, error) {
	s.write(writes)
	results := make([]model.WriteResult, len(writes))
	for i := range writes {
		if len(writes[i].Mutations) == 0 {
			results[i].Err = model.ErrInvalid
		}
	}
	return results, nil
}

func TestBulkWriterGivesEachBatchFewOfManyRegions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const regions, rows, refused = 1000, 60_000, 54_321
		var mu sync.Mutex
		visits, last := 0, map[string]int64{}
		w := client.NewDB(writeFunc{regions: regions, write: func(writes []model.Write) {
			time.Sleep(time.Duration(len(writes)%7) * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			touched := map[string]bool{}
			for _, write := range writes {
				if touched[write.Key] = true; len(write.Mutations) > 0 {
					if write.Mutations[0].Timestamp < last[write.Key] {
						t.Errorf("row %s was written out of order", write.Key)
					}
					last[write.Key] = write.Mutations[0].Timestamp
				}
			}
			visits += len(touched)
		}}, nil).Table("t").NewBulkWriter(t.Context())
		set := client.Set("f", "q", strings.Repeat("v", 1000))
		for i := range rows {
			if set.Timestamp = int64(i); i == refused {
				check(t, w.Add(key(i%regions)))
			} else {
				check(t, w.Add(key(i*7919%regions), set))
			}
		}
		failure, _ := errors.AsType[*client.BulkError](w.Close())
		equal(t, []int64{failure.Failed, failure.Rows[0].Index, w.Written()}, []int64{1, refused, rows - 1})
		if visits > rows/10 {
			t.Errorf("%d rows took %d visits to a region", rows, visits)
		}
	})
}

func TestBulkWriterKeepsARowsOrderThoughBatchesRace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls, applied atomic.Int64
		w := client.NewDB(writeFunc{write: func(writes []model.Write) {
			time.Sleep(time.Millisecond / time.Duration(calls.Add(1))) // later batches would finish first
			for _, write := range writes {
				if write.Key == "hot" && write.Mutations[0].Qualifier != strconv.FormatInt(applied.Add(1), 10) {
					t.Errorf("write %s to the row was applied as number %d", write.Mutations[0].Qualifier, applied.Load())
				}
			}
		}}, nil).Table("t").NewBulkWriter(t.Context())
		padding := client.Set("f", "q", strings.Repeat("v", 500_000))
		for i := range 20 {
			check(t, errors.Join(w.Add(key(i), padding), w.Add("hot", client.Set("f", strconv.Itoa(i+1), ""))))
		}
		check(t, w.Close())
		equal(t, applied.Load(), 20)
	})
}

func TestBulkWriterWaitsForTheStoreAndNeverSitsOnARow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open := make(chan struct{})
		w := client.NewDB(writeFunc{write: func([]model.Write) { <-open }}, nil).Table("t").NewBulkWriter(t.Context())
		var added atomic.Int64
		go func() {
			value := strings.Repeat("v", 100_000)
			for i := 0; i < 200 && w.Add(key(i), client.Set("f", "q", value)) == nil; i++ {
				added.Add(1)
			}
		}()
		synctest.Wait()
		if added.Load() > 50 {
			t.Errorf("with the store stuck, the writer took %d rows of 100 kB", added.Load())
		}
		close(open)
		time.Sleep(time.Second)
		equal(t, w.Written(), 200) // with no Flush
	})
}
