package analytics

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// autoAgainstRow times gets and puts, with no query, on the two layouts. They should be the same, but for noise.
func autoAgainstRow(ctx context.Context, run *harness.Run) error {
	auto, row := workload.NewSide("auto layout", true), workload.NewSide("row layout", true)
	lines := []workload.Line{workload.OneGetter, workload.ManyPutters}
	var plan workload.Plan
	for _, line := range lines {
		plan = append(plan, workload.Comparison{Line: line, Suffix: ", with the auto layout", Ours: auto, Peer: row, Target: 0.9})
	}
	if plan.Assign(run); !auto.Busy() {
		return nil
	}
	rows, brief := workload.NewRows(run.Scaled(100_000), workload.Usual), *run
	brief.Round /= 4
	for layout, side := range map[model.Layout]workload.Side{model.LayoutAuto: auto, model.LayoutRow: row} {
		dir, err := run.Scratch()
		if err != nil {
			return err
		}
		err = withTartan(dir, func(db columnStore) error {
			schema := workload.Schema(workload.TableName)
			schema.Families[0].Layout = layout
			table, err := driver.Create(ctx, db, schema)
			if err != nil {
				return err
			}
			timer := workload.Timer{Run: &brief, Rows: rows, Table: table}
			if err := errors.Join(rows.Load(ctx, table, rows.Shuffled()), db.Flush(ctx, schema.Name), timer.Warm(ctx, process.Self)); err != nil {
				return err
			}
			side.Measure(ctx, timer, lines...)
			return brief.Err()
		})
		if err != nil {
			return err
		}
	}
	plan.Record(run)
	return nil
}

// idleDisk writes every row three times to a family that keeps one version, and leaves the server alone. It then compares the
// table's size with what a compaction by hand leaves. The other work fills the wait.
func idleDisk(ctx context.Context, run *harness.Run, meanwhile func()) error {
	const wait = 25 * time.Second
	figure := figures.Figure{Work: "disk of an overwritten table that is left idle", Unit: figures.Bytes, Peer: "its live size", Target: 1 / 1.3}
	if !run.Wants(figure.Work) {
		meanwhile()
		return nil
	}
	return withServer(ctx, run, func(s server) error {
		rows := workload.NewRows(run.Scaled(100_000), workload.Usual)
		table, err := driver.Create(ctx, s, workload.Schema(workload.TableName))
		for i := 0; i < 3 && err == nil; i++ {
			err = rows.Load(ctx, table, rows.Shuffled())
		}
		waited := time.After(wait)
		if meanwhile(); err != nil {
			return err
		}
		<-waited
		if figure.Ours, err = s.DiskBytes(ctx, workload.TableName); err != nil {
			return err
		}
		if err := s.DB.Store().Compact(ctx, workload.TableName); err != nil {
			return err
		}
		if figure.Theirs, err = s.DiskBytes(ctx, workload.TableName); err == nil {
			run.Record(figure)
		}
		return err
	})
}
