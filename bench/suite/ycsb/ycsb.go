// Package ycsb runs the six core workloads of the Yahoo! Cloud Serving Benchmark, as go-ycsb generates them.
package ycsb

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/magiconair/properties"
	"github.com/pingcap/go-ycsb/pkg/measurement"
	_ "github.com/pingcap/go-ycsb/pkg/workload" // registers the core workload
	"github.com/pingcap/go-ycsb/pkg/ycsb"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/suite/embedded"
	"github.com/tartandb/tartan/bench/workload"
)

// mixes are in the order that YCSB advises for one load: the two that insert come last.
var mixes = []struct{ name, settings string }{
	{"A: half reads, half updates", "readproportion=0.5 updateproportion=0.5"},
	{"B: 95% reads, 5% updates", "readproportion=0.95 updateproportion=0.05"},
	{"C: reads", "readproportion=1"},
	{"F: half read-modify-writes", "readproportion=0.5 readmodifywriteproportion=0.5"},
	{"D: latest reads, 5% inserts", "readproportion=0.95 insertproportion=0.05 requestdistribution=latest"},
	{"E: short scans, 5% inserts", "scanproportion=0.95 insertproportion=0.05 maxscanlength=100"},
}

type side struct {
	workload.Side
	endpoint peer.Endpoint
}

// Run compares embedded Tartan with Pebble, and a Tartan server with the emulator, at 32 callers.
func Run(ctx context.Context, run *harness.Run) error {
	records := run.Scaled(200_000)
	run.Title("YCSB, zipfian, 32 callers: %s records", figures.Count(records))
	measurement.InitMeasure(properties.NewProperties())
	measurement.EnableWarmUp(true) // so that the generator keeps no histograms under a shared lock

	local := side{workload.NewSide("Tartan, embedded", true), inProcess(driver.OpenTartan)}
	pebble := side{workload.NewSide("Pebble, key per cell", false), inProcess(driver.OpenPebbleCells)}
	official := side{workload.NewSide("Tartan, official client", true), peer.TartanOfficial()}
	native := side{workload.NewSide("Tartan, Go client", true), peer.TartanNative()}
	emulator := side{workload.NewSide("emulator", false), peer.Official(peer.Emulator)}

	var lines []workload.Line
	for _, mix := range mixes {
		lines = append(lines, workload.Line{Work: mix.name, Unit: figures.PerSecond, Measure: transact(records, mix.settings)})
	}
	var plan workload.Plan
	add := func(suffix string, ours, theirs side) {
		for _, line := range lines {
			plan = append(plan, workload.Comparison{Line: line, Suffix: suffix, Ours: ours.Side, Peer: theirs.Side, Target: 1, Rival: true})
		}
	}
	add(", embedded", local, pebble)
	add(", official client", official, emulator)
	add(", Go client", native, emulator)
	plan.Assign(run)

	for _, side := range []side{local, pebble, official, native, emulator} {
		if !side.Busy() {
			continue
		}
		run.Failed(side.Name, side.endpoint(ctx, run, func(store driver.Store, pid int) error {
			table, err := load(ctx, store, records)
			if err != nil {
				return err
			}
			if _, err := process.Settled(ctx, pid); err != nil {
				return err
			}
			side.Measure(ctx, workload.Timer{Run: run, Table: table}, lines...)
			return nil
		}))
	}
	plan.Record(run)
	return nil
}

func inProcess(open driver.Opener) peer.Endpoint {
	return func(_ context.Context, run *harness.Run, use func(driver.Store, int) error) error {
		dir, err := run.Scratch()
		if err != nil {
			return err
		}
		return open.With(dir, embedded.MemoryBytes, func(engine driver.Engine) error { return use(engine, process.Self) })
	}
}

func newGenerator(records int, settings string) (ycsb.Workload, error) {
	// The zipfian range includes insertcount itself, which must be a record that exists.
	loaded, err := properties.LoadString(fmt.Sprintf(`recordcount=%d
		insertcount=%d
		requestdistribution=zipfian
		readproportion=0
		updateproportion=0
		%s`, records, records-1, strings.ReplaceAll(settings, " ", "\n")))
	if err != nil {
		return nil, err
	}
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = nil // Create prints a line, which would land among the figures
	return ycsb.GetWorkloadCreator("core").Create(loaded)
}

func load(ctx context.Context, store driver.Store, records int) (driver.Table, error) {
	table, err := driver.Create(ctx, store, workload.Schema(workload.TableName))
	if err != nil {
		return nil, err
	}
	generator, err := newGenerator(records, "")
	if err != nil {
		return nil, err
	}
	thread := generator.InitThread(ctx, 0, 1)
	db := &binding{table: table, batchRows: 1000}
	for range records {
		if err := generator.DoInsert(thread, db); err != nil {
			return nil, err
		}
	}
	return table, db.send(ctx)
}

func transact(records int, settings string) workload.Measure {
	return func(t workload.Timer, ctx context.Context) (float64, error) {
		generator, err := newGenerator(records, settings)
		if err != nil {
			return 0, err
		}
		return t.Run.Rate(ctx, workload.Callers, func(caller int) harness.Call {
			thread := generator.InitThread(context.WithoutCancel(ctx), caller, workload.Callers)
			db := &binding{table: t.Table, batchRows: 1}
			return func(context.Context) error { return generator.DoTransaction(thread, db) }
		})
	}
}
