// Package layouts measures the storage options: the column layout on data that does not suit it, and high compression
// on web pages.
package layouts

import (
	"context"
	"errors"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

const memoryBytes = 1 << 30

// Run measures them all.
func Run(ctx context.Context, run *harness.Run) error {
	run.Title("Layouts and compression")
	scattered := workload.NewRows(run.Scaled(200_000), workload.Shape{Fields: 5, FieldBytes: 20, Scattered: true})
	wide := workload.NewRows(run.Scaled(1_000_000), workload.Shape{Fields: 1, FieldBytes: 20})
	return errors.Join(
		columnAgainstRow(ctx, run, "no qualifier in two rows", scattered,
			func(table driver.Table) error { return scattered.Load(ctx, table, scattered.Shuffled()) },
			workload.OneGetter, workload.WholeTable),
		columnAgainstRow(ctx, run, "one row of "+figures.Count(wide.Count)+" columns", wide,
			func(table driver.Table) error { return wide.LoadWide(ctx, table) },
			workload.WideSlice),
		pages(ctx, run))
}

// columnAgainstRow holds the column layout to at most a fifth more space and time than the row layout.
func columnAgainstRow(
	ctx context.Context, run *harness.Run, data string, rows *workload.Rows, fill func(driver.Table) error, lines ...workload.Line,
) error {
	sides := map[model.Layout]workload.Side{
		model.LayoutColumn: workload.NewSide("column layout", true), model.LayoutRow: workload.NewSide("row layout", true),
	}
	size := workload.Line{Work: "size on disk", Unit: figures.Bytes}
	var plan workload.Plan
	for _, line := range append([]workload.Line{size}, lines...) {
		plan = append(plan, workload.Comparison{
			Line: line, Suffix: ", " + data, Ours: sides[model.LayoutColumn], Peer: sides[model.LayoutRow], Target: 1 / 1.2,
		})
	}
	plan.Assign(run)
	for layout, side := range sides {
		if !side.Busy() {
			continue
		}
		dir, diskBytes, err := store(ctx, run, model.Family{Layout: layout}, fill)
		if err != nil {
			return err
		}
		size.Measure = func(workload.Timer, context.Context) (float64, error) { return diskBytes, nil }
		err = driver.WithTartan(dir, memoryBytes, func(db driver.Tartan) error {
			side.Measure(ctx, workload.Timer{Run: run, Rows: rows, Table: db.Table(workload.TableName)}, append(lines, size)...)
			return nil
		})
		if err != nil {
			return err
		}
	}
	plan.Record(run)
	return nil
}

// store returns a new directory that holds a compacted table with these options, and the size of its SSTables.
func store(ctx context.Context, run *harness.Run, options model.Family, fill func(driver.Table) error) (dir string, diskBytes float64, err error) {
	if dir, err = run.Scratch(); err != nil {
		return "", 0, err
	}
	options.Name = workload.Family
	err = driver.WithTartan(dir, memoryBytes, func(db driver.Tartan) error {
		table, err := driver.Create(ctx, db, model.Table{Name: workload.TableName, Families: []model.Family{options}})
		if err != nil {
			return err
		}
		if err := fill(table); err != nil {
			return err
		}
		if err := db.DB.Store().Compact(ctx, workload.TableName); err != nil {
			return err
		}
		diskBytes, err = db.DiskBytes(ctx, workload.TableName)
		return err
	})
	return dir, diskBytes, err
}
