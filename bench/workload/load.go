package workload

import (
	"context"

	"github.com/tartandb/tartan/bench/driver"
)

// Shuffled returns the numbers of all rows in a random order.
func (r *Rows) Shuffled() []int { return Random(0).Perm(r.Count) }

// Load writes the rows with these numbers, and returns when all are acknowledged.
func (r *Rows) Load(ctx context.Context, table driver.Table, numbers []int) error {
	_, err := Timer{Rows: r, Table: table}.Once(ctx, r.Loading(numbers))
	return err
}
