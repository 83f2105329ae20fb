// Package embedded compares Tartan, opened in this process, with RocksDB and Pebble.
package embedded

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer/rocks"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// Table is a suite's data, and how it is read.
type Table struct {
	Rows        int
	MemoryBytes int64
	// Skewed makes the values compressible, and the reads favour some rows.
	Skewed bool
}

var bulkLoad = workload.Line{Work: "load until acknowledged", Unit: figures.RowsPerSecond}

// scripted is a line that a script defines.
type scripted struct {
	workload.Line
	script  workload.Script
	perCall int // what a call counts for
}

// Compare is the suite.
func (t Table) Compare(ctx context.Context, run *harness.Run) error {
	if run.RocksDB == "" && !run.SkipPeers {
		return rocks.ErrMissing
	}
	shape, kind := workload.Usual, "random"
	if shape.Words = t.Skewed; t.Skewed {
		kind = "compressible and skewed"
	}
	c := &comparison{Table: t, run: run, rows: workload.NewRows(max(run.Scaled(t.Rows), 2*workload.ScanRows), shape)}
	run.Title("Embedded: %s rows, %s, in %s", figures.Count(c.rows.Count), kind, figures.Bytes.Format(float64(t.MemoryBytes)))
	c.write()

	ours, rival, reference := workload.NewSide("Tartan", true), workload.NewSide(rocks.Name, false), workload.NewSide("Pebble, key per row", false)
	var plan, toPebble workload.Plan
	for _, line := range slices.Concat([]scripted{{Line: bulkLoad}}, c.reads, c.puts) {
		target := 2.0
		if line.Work == workload.OnePutter.Work {
			target = 0.8 // both wait for one sync
		}
		plan = append(plan, workload.Comparison{Line: line.Line, Ours: ours, Peer: rival, Target: target, Rival: true})
		toPebble = append(toPebble, workload.Comparison{Line: line.Line, Suffix: ", to Pebble", Ours: ours, Peer: reference})
	}
	if !t.Skewed {
		plan = append(plan, toPebble...)
	}
	plan.Assign(run)
	run.Failed(ours.Name, c.measure(ctx, ours, InProcess(driver.OpenTartan)))
	run.Failed(rival.Name, c.measure(ctx, rival, RocksDB))
	run.Failed(reference.Name, c.measure(ctx, reference, InProcess(driver.OpenPebbleRows)))
	plan.Record(run)
	return nil
}

// comparison is the work that every side does.
type comparison struct {
	Table
	run         *harness.Run
	rows        *workload.Rows
	load        workload.Script
	reads, puts []scripted
}

// write makes the scripts. Each has far more steps than a cache or a memtable has rows.
func (c *comparison) write() {
	rows, order := c.rows, c.rows.Shuffled()
	draw := func(line workload.Line, callers int, step func(random *rand.Rand, row int) workload.Step) scripted {
		return scripted{line, workload.Draw(callers, c.run.Scaled(1_000_000), func(random *rand.Rand) func() workload.Step {
			if zipf := rand.NewZipf(random, 1.01, 1, uint64(rows.Count-1)); c.Skewed {
				return func() workload.Step { return step(random, order[zipf.Uint64()]) }
			}
			return func() workload.Step { return step(random, random.IntN(rows.Count)) }
		}), 1}
	}
	get := func(_ *rand.Rand, row int) workload.Step {
		return workload.Step{Action: workload.Get, Key: rows.Key(row)}
	}
	put := func(random *rand.Rand, row int) workload.Step {
		return workload.Step{Action: workload.Put, N: row, Key: rows.NewKey(random)}
	}
	scan := func(_ *rand.Rand, row int) workload.Step {
		row %= rows.Count - workload.ScanRows
		return workload.Step{Action: workload.Scan, N: workload.ScanRows, Key: rows.Key(row), End: rows.Key(row + workload.ScanRows)}
	}
	whole := make(workload.Script, 1)
	whole.Append(0, workload.Step{Action: workload.Scan, N: rows.Count, End: model.Prefix(workload.KeyPrefix).End})

	c.load = rows.Loading(order)
	c.reads = []scripted{
		draw(workload.OneGetter, 1, get),
		draw(workload.ManyGetters, workload.Callers, get),
		draw(workload.Line{Work: "100-row scans, 1 caller", Unit: figures.PerSecond}, 1, scan),
		{workload.WholeTable, whole, rows.Count},
	}
	// The light load is first, as it leaves less to compact.
	c.puts = []scripted{draw(workload.OnePutter, 1, put), draw(workload.ManyPutters, workload.Callers, put)}
}

func (c *comparison) measure(ctx context.Context, side workload.Side, open Opener) error {
	name := strings.NewReplacer(",", "", " ", "-").Replace(strings.ToLower(fmt.Sprintln(side.Name, c.rows.Count, c.Skewed)))
	name = strings.TrimSpace(name)
	fill := func(dir string) error {
		return open(ctx, c.run, dir, c.rows, c.MemoryBytes, func(store Store) (err error) {
			load := func(workload.Timer, context.Context) (seconds float64, _ error) {
				seconds, err = store.Once(ctx, c.load)
				return float64(c.rows.Count) / seconds, err
			}
			if side.Wants(bulkLoad) {
				side.Measure(ctx, workload.Timer{Run: c.run}, bulkLoad.By(load))
			} else {
				_, _ = load(workload.Timer{}, ctx) // it sets err
			}
			if err != nil {
				return err
			}
			return store.Compact(ctx)
		})
	}
	prepare := c.run.Prepared
	if side.Wants(bulkLoad) {
		prepare = c.run.Refilled
	} else if !side.Busy() {
		return nil
	}
	dir, err := prepare(name, fill)
	if err == nil {
		err = c.play(ctx, side, open, dir, c.reads)
	}
	if err != nil || !wantsAny(side, c.puts) {
		return err
	}
	if dir, err = c.run.Copy(dir); err != nil {
		return err
	}
	return c.play(ctx, side, open, dir, c.puts)
}

func wantsAny(side workload.Side, lines []scripted) bool {
	return slices.ContainsFunc(lines, func(line scripted) bool { return side.Wants(line.Line) })
}

// play opens a loaded table, warms its cache, and measures some lines.
func (c *comparison) play(ctx context.Context, side workload.Side, open Opener, dir string, lines []scripted) error {
	if !wantsAny(side, lines) {
		return nil
	}
	return open(ctx, c.run, dir, c.rows, c.MemoryBytes, func(store Store) error {
		if inGo, ok := store.(goStore); ok {
			if err := workload.Expect(ctx, inGo.Table, model.Read{}, c.rows.Hashed(0, c.rows.Count)); err != nil {
				return err
			}
		}
		if _, err := store.Once(ctx, c.reads[1].script); err != nil {
			return err
		}
		if _, err := process.Settled(ctx, store.PID()); err != nil {
			return err
		}
		for _, line := range lines {
			side.Measure(ctx, workload.Timer{Run: c.run}, line.By(func(workload.Timer, context.Context) (float64, error) {
				rate, err := store.Rate(ctx, line.script)
				return rate * float64(line.perCall), err
			}))
		}
		return nil
	})
}
