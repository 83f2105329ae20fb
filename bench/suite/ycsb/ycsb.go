// Package ycsb runs the six core workloads of the Yahoo! Cloud Serving Benchmark, as go-ycsb generates them.
package ycsb

import (
	"context"

	"github.com/magiconair/properties"
	"github.com/pingcap/go-ycsb/pkg/measurement"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
	"github.com/tartandb/tartan/bench/peer/rocks"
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
	// with makes an empty table, in the process with this id, for the length of use.
	with func(use func(player workload.Player, pid int) error) error
}

// Run compares embedded Tartan with RocksDB, and a Tartan server with the emulator, at 32 callers.
func Run(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(200_000), workload.Usual) // for their values
	run.Title("YCSB, zipfian, 32 callers: %s records", figures.Count(rows.Count))
	measurement.InitMeasure(properties.NewProperties()) // which the generator reports to

	local := embed(ctx, run, rows, workload.NewSide("Tartan, embedded", true), embedded.InProcess(driver.OpenTartan))
	rival := embed(ctx, run, rows, workload.NewSide(rocks.Name, false), embedded.RocksDB)
	official := serve(ctx, run, rows, workload.NewSide("Tartan, official client", true), peer.TartanOfficial())
	native := serve(ctx, run, rows, workload.NewSide("Tartan, Go client", true), peer.TartanNative())
	emulator := serve(ctx, run, rows, workload.NewSide("emulator", false), peer.Official(peer.Emulator))

	load, err := recordLoad(ctx, rows.Count)
	lines, scripts := make([]workload.Line, len(mixes)), make([]workload.Script, len(mixes))
	for i := 0; i < len(mixes) && err == nil; i++ {
		lines[i] = workload.Line{Work: mixes[i].name, Unit: figures.PerSecond}
		scripts[i], err = recordMix(ctx, rows.Count, run.Scaled(1_000_000), mixes[i].settings)
	}
	if err != nil {
		return err
	}
	var plan workload.Plan
	add := func(suffix string, ours, theirs side) {
		for _, line := range lines {
			plan = append(plan, workload.Comparison{Line: line, Suffix: suffix, Ours: ours.Side, Peer: theirs.Side, Target: 1, Rival: true})
		}
	}
	if run.RocksDB != "" || run.SkipPeers {
		add(", embedded", local, rival)
	}
	add(", official client", official, emulator)
	add(", Go client", native, emulator)
	plan.Assign(run)

	for _, side := range []side{local, rival, official, native, emulator} {
		if !side.Busy() {
			continue
		}
		run.Failed(side.Name, side.with(func(player workload.Player, pid int) error {
			if _, err := player.Once(ctx, load); err != nil {
				return err
			}
			if _, err := process.Settled(ctx, pid); err != nil {
				return err
			}
			for i, line := range lines {
				side.Measure(ctx, workload.Timer{Run: run}, line.By(func(workload.Timer, context.Context) (float64, error) {
					return player.Rate(ctx, scripts[i])
				}))
			}
			return nil
		}))
	}
	plan.Record(run)
	return nil
}

func embed(ctx context.Context, run *harness.Run, rows *workload.Rows, named workload.Side, open embedded.Opener) side {
	return side{named, func(use func(workload.Player, int) error) error {
		dir, err := run.Scratch()
		if err != nil {
			return err
		}
		return open(ctx, run, dir, rows, embedded.MemoryBytes, func(store embedded.Store) error { return use(store, store.PID()) })
	}}
}

func serve(ctx context.Context, run *harness.Run, rows *workload.Rows, named workload.Side, endpoint peer.Endpoint) side {
	return side{named, func(use func(workload.Player, int) error) error {
		return endpoint(ctx, run, func(store driver.Store, pid int) error {
			table, err := driver.Create(ctx, store, workload.Schema(workload.TableName))
			if err != nil {
				return err
			}
			return use(workload.Timer{Run: run, Rows: rows, Table: table}, pid)
		})
	}}
}
