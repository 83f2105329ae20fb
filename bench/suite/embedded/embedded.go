// Package embedded compares Tartan, opened in this process, with Pebble.
package embedded

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
)

// MemoryBytes is each side's whole budget: for Pebble, 256 MiB of blocks beside two memtables of 64 MiB.
const MemoryBytes = 384 << 20

var (
	bulkLoad   = workload.Line{Work: "bulk load until settled", Unit: figures.RowsPerSecond} // each side binds its Measure
	shortScans = workload.Line{Work: "100-row scans, 1 caller", Unit: figures.PerSecond, Measure: workload.Scans(1)}

	reads = []workload.Line{workload.OneGetter, workload.ManyGetters, shortScans, workload.WholeTable}
	puts  = []workload.Line{workload.OnePutter, workload.ManyPutters} // the light load first, as it leaves less to compact
)

// Small runs on a table that fits in the memory budget, and on a row of a million columns.
func Small(ctx context.Context, run *harness.Run) error {
	return compare(ctx, run, run.Scaled(200_000), run.Scaled(1_000_000))
}

// Large runs on a table of nearly three times the memory budget.
func Large(ctx context.Context, run *harness.Run) error {
	return compare(ctx, run, run.Scaled(1_000_000), 0)
}

func compare(ctx context.Context, run *harness.Run, rowCount, wideColumns int) error {
	run.Title("Embedded, against Pebble: %s rows", figures.Count(rowCount))
	ours := side{workload.NewSide("Tartan", true), driver.OpenTartan, run}
	cells := side{workload.NewSide("Pebble, key per cell", false), driver.OpenPebbleCells, run}
	whole := side{workload.NewSide("Pebble, key per row", false), driver.OpenPebbleRows, run}

	var plan, toWholeRows workload.Plan
	add := func(line workload.Line, target float64) {
		plan = append(plan, workload.Comparison{Line: line, Ours: ours.Side, Peer: cells.Side, Target: target, Rival: true})
		toWholeRows = append(toWholeRows, workload.Comparison{Line: line, Suffix: ", to a key per row", Ours: ours.Side, Peer: whole.Side, Rival: true})
	}
	add(bulkLoad, 2)
	add(workload.OneGetter, 2)
	add(workload.ManyGetters, 2)
	add(shortScans, 3)
	add(workload.WholeTable, 3)
	add(workload.ManyPutters, 2)
	add(workload.OnePutter, 0.8)
	if wideColumns > 0 {
		plan = append(plan, workload.Comparison{Line: workload.WideSlice, Ours: ours.Side, Peer: cells.Side, Target: 1, Rival: true})
	}
	plan = append(plan, toWholeRows...)
	plan.Assign(run)

	rows := workload.NewRows(rowCount, workload.Usual)
	for _, side := range []side{ours, cells, whole} {
		run.Failed(side.Name, side.measureTable(ctx, rows))
		if side.Wants(workload.WideSlice) {
			run.Failed(side.Name, side.measureWideRow(ctx, wideColumns))
		}
	}
	plan.Record(run)
	return nil
}

type side struct {
	workload.Side
	open driver.Opener
	run  *harness.Run
}

func (s side) dirName(kind string, size int) string {
	return strings.NewReplacer(",", "", " ", "-").Replace(strings.ToLower(fmt.Sprint(s.Name, " ", kind, " ", size)))
}

func (s side) measureTable(ctx context.Context, rows *workload.Rows) error {
	name, order := s.dirName("rows", rows.Count), rows.Shuffled()
	var seconds float64
	fill := func(dir string) (err error) {
		seconds, err = loadUntilSettled(ctx, s.open, dir, func(table driver.Table) error { return rows.Load(ctx, table, order) })
		return err
	}
	timedLoad := bulkLoad
	timedLoad.Measure = func(workload.Timer, context.Context) (float64, error) {
		_, err := s.run.Refilled(name, fill)
		return float64(rows.Count) / seconds, err
	}
	s.Measure(ctx, workload.Timer{Run: s.run}, timedLoad)
	if !s.Wants(reads...) && !s.Wants(puts...) {
		return nil
	}

	dir, err := s.run.Prepared(name, fill)
	if err != nil {
		return err
	}
	if err := s.measureOn(ctx, dir, rows, reads...); err != nil || !s.Wants(puts...) {
		return err
	}
	if dir, err = s.run.Copy(dir); err != nil {
		return err
	}
	return s.measureOn(ctx, dir, rows, puts...)
}

func (s side) measureWideRow(ctx context.Context, columns int) error {
	rows := workload.NewRows(columns, workload.Shape{Fields: 1, FieldBytes: 20})
	dir, err := s.run.Prepared(s.dirName("columns", columns), func(dir string) error {
		_, err := loadUntilSettled(ctx, s.open, dir, func(table driver.Table) error { return rows.LoadWide(ctx, table) })
		return err
	})
	if err != nil {
		return err
	}
	return s.measureOn(ctx, dir, rows, workload.WideSlice)
}

func (s side) measureOn(ctx context.Context, dir string, rows *workload.Rows, lines ...workload.Line) error {
	if !s.Wants(lines...) {
		return nil
	}
	return s.open.With(dir, MemoryBytes, func(engine driver.Engine) error {
		if _, err := process.Settled(ctx, process.Self); err != nil {
			return err
		}
		timer := workload.Timer{Run: s.run, Rows: rows, Table: engine.Table(workload.TableName)}
		if rows.Shape == workload.Usual { // the wide row is small enough for a round to warm
			if err := timer.Warm(ctx, process.Self); err != nil {
				return err
			}
		}
		s.Measure(ctx, timer, lines...)
		return nil
	})
}

// loadUntilSettled creates the table in dir and fills it. It returns the seconds from the first write until the data
// is flushed and the engine has stopped compacting.
func loadUntilSettled(ctx context.Context, open driver.Opener, dir string, fill func(driver.Table) error) (float64, error) {
	var elapsed time.Duration
	err := open.With(dir, MemoryBytes, func(engine driver.Engine) error {
		table, err := driver.Create(ctx, engine, workload.Schema(workload.TableName))
		if err != nil {
			return err
		}
		start := time.Now()
		if err := fill(table); err != nil {
			return err
		}
		if err := engine.Flush(ctx, workload.TableName); err != nil {
			return err
		}
		end, err := process.Settled(ctx, process.Self)
		elapsed = end.Sub(start)
		return err
	})
	return elapsed.Seconds(), err
}
