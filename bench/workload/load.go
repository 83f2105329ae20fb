package workload

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/model"
)

// A load is a few callers that each write a batch at a time.
const (
	loaders    = 4
	batchBytes = 1 << 20
)

// Shuffled returns the numbers of all rows in a random order.
func (r *Rows) Shuffled() []int { return Random(0).Perm(r.Count) }

// Load writes the rows with these numbers, and returns when all are acknowledged.
func (r *Rows) Load(ctx context.Context, table driver.Table, numbers []int) error {
	batchRows := max(1, min(1000, batchBytes/(r.Fields*r.FieldBytes)))
	batches := make(chan []int, len(numbers)/batchRows+1)
	for batch := range slices.Chunk(numbers, batchRows) {
		batches <- batch
	}
	close(batches)
	group, ctx := errgroup.WithContext(ctx)
	for range loaders {
		group.Go(func() error {
			writes := make([]model.Write, batchRows)
			for batch := range batches {
				for i, number := range batch {
					r.Fill(&writes[i], number)
				}
				if err := table.Write(ctx, writes[:len(batch)]); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
