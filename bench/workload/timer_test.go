package workload_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// faulty stores one byte of each row wrongly, which only an exact check can see.
type faulty struct{ driver.Table }

func (f faulty) Write(ctx context.Context, writes []model.Write) error {
	var changed []model.Write
	for _, write := range writes {
		write.Mutations = append([]model.Mutation(nil), write.Mutations...)
		value := []byte(write.Mutations[0].Value)
		value[0]++
		write.Mutations[0].Value = string(value)
		changed = append(changed, write)
	}
	return f.Table.Write(ctx, changed)
}

func TestEveryMeasureChecksItsAnswers(t *testing.T) {
	measures := []workload.Measure{workload.Gets(2), workload.Scans(2), workload.OpenScans(2), workload.FullScan, workload.Puts(2)}
	for name, open := range map[string]driver.Opener{
		"Tartan": driver.OpenTartan, "key per cell": driver.OpenPebbleCells, "key per row": driver.OpenPebbleRows,
	} {
		for _, sound := range []bool{true, false} {
			err := open.With(t.TempDir(), 256<<20, func(engine driver.Engine) error {
				table, err := driver.Create(t.Context(), engine, workload.Schema(workload.TableName))
				if err != nil {
					return err
				}
				if !sound {
					table = faulty{table}
				}
				run := harness.Start("test", harness.Settings{Round: time.Millisecond}, t.TempDir(), io.Discard)
				timer := workload.Timer{Run: run, Rows: workload.NewRows(1500, workload.Usual), Table: table}
				if err := timer.Rows.Load(t.Context(), table, timer.Rows.Shuffled()); err != nil {
					return err
				}
				for i, measure := range measures {
					rate, err := measure(timer, t.Context())
					if sound && (err != nil || rate <= 0) {
						t.Errorf("%s, measure %d: rate %v, error %v", name, i, rate, err)
					}
					if !sound && (err == nil || !strings.Contains(err.Error(), "wrong answer")) {
						t.Errorf("%s, measure %d: a changed byte gave the error %v", name, i, err)
					}
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}
