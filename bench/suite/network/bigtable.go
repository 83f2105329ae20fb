// Package network compares one Tartan server with Google's Bigtable emulator and with servers that do nothing. Each
// server is a process of its own, on the same cores as the client.
package network

import (
	"context"
	"fmt"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

var (
	bulkLoad   = workload.Line{Work: "bulk load until acknowledged", Unit: figures.RowsPerSecond, Measure: load}
	shortScans = workload.Line{Work: "100-row scans, 32 callers", Unit: figures.PerSecond, Measure: workload.Scans(workload.Callers)}
	openScans  = workload.Line{Work: "open-ended scans, limit 100", Unit: figures.PerSecond, Measure: workload.OpenScans(workload.Callers)}
	wideWrite  = workload.Line{Work: "write a wide row", Unit: figures.Seconds, Measure: writeWideRow}

	onLoaded = []workload.Line{workload.ManyGetters, shortScans, openScans, workload.WholeTable, workload.ManyPutters}
)

type side struct {
	workload.Side
	endpoint peer.Endpoint
	canned   bool
}

// Bigtable times the official client on Tartan, the emulator and a no-op server, and Tartan's own client on Tartan.
func Bigtable(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(200_000), workload.Usual)
	run.Title("Over the network, against the Bigtable emulator: %s rows", figures.Count(rows.Count))
	official := side{Side: workload.NewSide("Tartan, official client", true), endpoint: peer.TartanOfficial()}
	native := side{Side: workload.NewSide("Tartan, Go client", true), endpoint: peer.TartanNative()}
	emulator := side{Side: workload.NewSide("emulator", false), endpoint: peer.Official(peer.Emulator)}
	noOp := side{Side: workload.NewSide("no-op server", false), endpoint: peer.Official(peer.NoOpBigtable), canned: true}

	var plan workload.Plan
	addClient := func(ours side, suffix string, get, put, load, scan float64) {
		add := func(line workload.Line, target float64) {
			plan = append(plan, workload.Comparison{
				Line: line, Suffix: suffix, Ours: ours.Side, Peer: emulator.Side, Target: target, Rival: true,
			})
		}
		add(workload.ManyGetters, get)
		add(workload.ManyPutters, put)
		add(bulkLoad, load)
		add(shortScans, scan)
		add(openScans, 1)
		add(workload.WholeTable, scan)
		add(wideWrite, 1)
		bounded := ours.Side
		bounded.Name = "its bounded scans"
		plan = append(plan, workload.Comparison{
			Line: openScans, Suffix: suffix + ", to bounded", Ours: ours.Side, Peer: bounded, PeerLine: &shortScans, Target: 0.8,
		})
	}
	addNoOp := func(line workload.Line, target float64) {
		plan = append(plan, workload.Comparison{
			Line: line, Suffix: ", official client, to no-op", Ours: official.Side, Peer: noOp.Side, Target: target,
		})
	}
	addClient(official, ", official client", 1, 1, 1.5, 3)
	addNoOp(workload.ManyGetters, 0.85)
	addNoOp(workload.ManyPutters, 0)
	addNoOp(bulkLoad, 0)
	addNoOp(wideWrite, 0.5)
	addClient(native, ", Go client", 2, 2, 2, 8)
	plan.Assign(run)

	for _, side := range []side{official, native, emulator, noOp} {
		if side.Busy() {
			run.Failed(side.Name, side.endpoint(ctx, run, func(store driver.Store, pid int) error {
				return side.measure(ctx, workload.Timer{Run: run, Rows: rows, Canned: side.canned}, store, pid)
			}))
		}
	}
	plan.Record(run)
	return memory(ctx, run)
}

func (s side) measure(ctx context.Context, timer workload.Timer, store driver.Store, pid int) (err error) {
	if timer.Table, err = driver.Create(ctx, store, workload.Schema(workload.TableName)); err != nil {
		return err
	}
	s.Measure(ctx, timer, bulkLoad)
	if !s.Wants(bulkLoad) && s.Wants(onLoaded...) {
		if _, err := load(timer, ctx); err != nil {
			return err
		}
	}
	if _, err := process.Settled(ctx, pid); err != nil {
		return err
	}
	if s.Wants(onLoaded...) {
		if err := timer.Warm(ctx, pid); err != nil {
			return err
		}
	}
	s.Measure(ctx, timer, onLoaded...)
	if _, err := process.Settled(ctx, pid); err != nil {
		return err
	}
	if timer.Table, err = driver.Create(ctx, store, workload.Schema("wide")); err != nil {
		return err
	}
	s.Measure(ctx, timer, wideWrite)
	return nil
}

func load(t workload.Timer, ctx context.Context) (float64, error) {
	order := t.Rows.Shuffled()
	seconds, err := harness.Timed(ctx, func(ctx context.Context) error { return t.Rows.Load(ctx, t.Table, order) })
	return float64(len(order)) / seconds, err
}

// writeWideRow measures the seconds to write a new row of 100,000 columns in one call. The emulator takes so long that
// there is no warming up.
func writeWideRow(t workload.Timer, ctx context.Context) (float64, error) {
	columns := workload.NewRows(min(t.Run.Scaled(100_000), model.MaxMutations), workload.Shape{Fields: 1, FieldBytes: 20})
	writes := []model.Write{columns.Wide(0, columns.Count)}
	var times []float64
	for start := time.Now(); len(times) == 0 || (len(times) < 9 && time.Since(start) < 3*t.Run.Round); {
		writes[0].Key = fmt.Sprint(workload.WideKey, len(times))
		seconds, err := harness.Timed(ctx, func(ctx context.Context) error { return t.Table.Write(ctx, writes) })
		if err != nil {
			return 0, err
		}
		times = append(times, seconds)
	}
	if t.Canned {
		return harness.Median(times), nil
	}
	// Only the last tenth is read back, since the official client takes no more than 4 MiB from an emulator.
	first := columns.Count * 9 / 10
	want := driver.Tally{Exact: true}
	want.AddWrite(model.Write{Key: writes[0].Key, Mutations: writes[0].Mutations[first:]})
	return harness.Median(times), workload.Expect(ctx, t.Table, model.Read{
		Keys:    []string{writes[0].Key},
		Columns: []model.Columns{{Family: workload.Family, Qualifiers: model.Range{Start: columns.Key(first)}}},
	}, want)
}

// memory compares the peak of each server's resident memory while it is loaded with a million rows.
func memory(ctx context.Context, run *harness.Run) error {
	const setting = "384MiB" // as in the embedded suites
	count := run.Scaled(1_000_000)
	figure := figures.Figure{
		Work: fmt.Sprintf("memory at %s rows, with --memory %s", figures.Count(count), setting),
		Unit: figures.Bytes, Peer: "emulator", Target: 10, Rival: true,
	}
	if !run.Wants(figure.Work) {
		return nil
	}
	rows := workload.NewRows(count, workload.Usual)
	peakOf := func(endpoint peer.Endpoint) (peak float64, err error) {
		err = endpoint(ctx, run, func(store driver.Store, pid int) error {
			table, err := driver.Create(ctx, store, workload.Schema(workload.TableName))
			if err != nil {
				return err
			}
			if err := rows.Load(ctx, table, rows.Shuffled()); err != nil {
				return err
			}
			peak, err = process.PeakMemory(pid)
			return err
		})
		return peak, err
	}
	var err error
	if figure.Ours, err = peakOf(peer.TartanOfficial("--memory", setting)); err == nil && !run.SkipPeers {
		figure.Theirs, err = peakOf(peer.Official(peer.Emulator))
	}
	run.Record(figure)
	return err
}
