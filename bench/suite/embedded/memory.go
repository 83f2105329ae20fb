package embedded

import (
	"context"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/peer"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

const settingBytes = 512 << 20

// Memory loads ten times the memory setting in random key order, and watches the peak of resident memory and whether
// the load slows down. Tartan runs as its own process here, so that all of that memory is its own.
func Memory(ctx context.Context, run *harness.Run) error {
	return peer.TartanNative("--memory", fmt.Sprint(settingBytes))(ctx, run, func(store driver.Store, pid int) error {
		return loadInFifths(ctx, run, store, pid)
	})
}

func loadInFifths(ctx context.Context, run *harness.Run, store driver.Store, pid int) error {
	const parts = 5
	rows := workload.NewRows(parts*run.Scaled(1_000_000), workload.Usual)
	run.Title("Loading %s rows of 1 kB with a memory setting of 512 MiB", figures.Count(rows.Count))
	table, err := driver.Create(ctx, store, workload.Schema(workload.TableName))
	if err != nil {
		return err
	}

	var rates []float64
	for part := range slices.Chunk(rows.Shuffled(), rows.Count/parts) {
		work := fmt.Sprintf("load, fifth %d", len(rates)+1)
		seconds, err := run.Profiled(ctx, work, func() (float64, error) {
			return harness.Timed(ctx, func(ctx context.Context) error { return rows.Load(ctx, table, part) })
		})
		if err != nil {
			return err
		}
		rates = append(rates, float64(len(part))/seconds)
		figure := figures.Figure{Work: work, Unit: figures.RowsPerSecond, Ours: rates[len(rates)-1]}
		if len(rates) == parts {
			figure.Peer, figure.Theirs, figure.Target = "the second fifth", rates[1], 0.5
		}
		run.Record(figure)
	}
	if err := workload.Expect(ctx, table, model.Read{}, rows.Hashed(0, rows.Count)); err != nil {
		return err
	}
	peak, err := process.PeakMemory(pid)
	run.Record(figures.Figure{
		Work: "peak resident memory, load and full scan", Unit: figures.Bytes, Ours: peak,
		Peer: "the setting", Theirs: settingBytes, Target: 0.8,
	})
	return err
}
