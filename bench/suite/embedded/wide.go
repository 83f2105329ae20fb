package embedded

import (
	"cmp"
	"context"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
)

// WideRow reads slices of a row of a million columns. RocksDB reads an entity only whole, so the rival is Pebble with
// a key for each cell.
func WideRow(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(1_000_000), workload.Shape{Fields: 1, FieldBytes: 20})
	run.Title("Embedded: a row of %s columns", figures.Count(rows.Count))
	ours, rival := workload.NewSide("Tartan", true), workload.NewSide("Pebble, key per cell", false)
	plan := workload.Plan{{Line: workload.WideSlice, Ours: ours, Peer: rival, Target: 1, Rival: true}}
	plan.Assign(run)
	measure := func(side workload.Side, open driver.Opener) error {
		dir, err := run.Scratch()
		if err != nil || !side.Busy() {
			return err
		}
		return InProcess(open)(ctx, run, dir, rows, MemoryBytes, func(store Store) error {
			timer := store.(goStore).Timer
			if err := cmp.Or(rows.LoadWide(ctx, timer.Table), store.Compact(ctx)); err != nil {
				return err
			}
			side.Measure(ctx, timer, workload.WideSlice)
			return nil
		})
	}
	run.Failed(ours.Name, measure(ours, driver.OpenTartan))
	run.Failed(rival.Name, measure(rival, driver.OpenPebbleCells))
	plan.Record(run)
	return nil
}
