// Package bound holds a server's peak of resident memory to its setting, under the loads that are most likely to pass it.
package bound

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

const settingBytes = 256 << 20

// site is fresh servers with one table.
type site struct {
	nodes process.Nodes
	db    driver.Tartan
	table driver.Table
	rows  *workload.Rows
}

var loads = []struct {
	work         string
	nodes        int
	largestValue int
	run          func(*site, context.Context) error
}{
	{"20 slow scans beside writes", 1, 0, (*site).slowScans},
	{"500 streaming queries", 1, 0, (*site).streamingQueries},
	{"16 copies of a large grouping", 1, 0, (*site).groupings},
	{"values of 100 MiB on three nodes", 3, model.MaxValueBytes, largeValues{writers: 1, readers: 1}.run},
	{"values of 100 MiB that compress, on three nodes", 3, model.MaxValueBytes, largeValues{writers: 1, readers: 1, refrain: "the same words, again and again"}.run},
	{"values of 100 MiB from six writers, on three nodes", 3, model.MaxValueBytes, largeValues{writers: 6, readers: 1}.run},
	{"values of 100 MiB to ten readers", 1, model.MaxValueBytes, largeValues{writers: 1, readers: 10}.run},
}

// Run gives each load its own servers. The bound is 1.25 times the setting and three times the largest value.
func Run(ctx context.Context, run *harness.Run) error {
	rows := workload.NewRows(run.Scaled(400_000), workload.UsualText)
	run.Title("The peak of a server's resident memory with --memory 256MiB, and %s rows of 1 kB", figures.Count(rows.Count))
	for _, load := range loads {
		if !run.Wants(load.work) {
			continue
		}
		peak, err := peakOf(ctx, run, load.nodes, rows, load.run)
		if !run.Failed(load.work, err) {
			run.Record(figures.Figure{
				Work: load.work, Unit: figures.Bytes, Ours: peak,
				Peer: "the bound", Theirs: 1.25*settingBytes + 3*float64(load.largestValue), Target: 1,
			})
		}
	}
	return nil
}

func peakOf(ctx context.Context, run *harness.Run, nodes int, rows *workload.Rows, load func(*site, context.Context) error) (
	peak float64, err error,
) {
	s := &site{rows: rows}
	if s.nodes, err = run.StartTartan(ctx, nodes, "--memory", fmt.Sprint(settingBytes)); err != nil {
		return 0, err
	}
	defer s.nodes.Kill()
	if s.db, err = driver.DialTartan(ctx, s.nodes.GRPC()); err != nil {
		return 0, err
	}
	defer s.db.Close()
	if s.table, err = driver.Create(ctx, s.db, workload.Schema(workload.TableName)); err != nil {
		return 0, err
	}
	if err := load(s, ctx); err != nil {
		return 0, err
	}
	for _, node := range s.nodes {
		own, err := process.PeakMemory(node.PID())
		if err != nil {
			return 0, err
		}
		peak = max(peak, own)
	}
	return peak, nil
}

// slowScans begins a scan after each twentieth of a second load, so that each has memtables of its own. They crawl until that
// load is done, and must then finish at their own instants.
func (s *site) slowScans(ctx context.Context) error {
	const scans = 20
	order := s.rows.Shuffled()
	if err := s.rows.Load(ctx, s.table, order); err != nil {
		return err
	}
	var loaded atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer loaded.Store(true)
		for i := range scans {
			if err := s.rows.Load(ctx, s.table, order[i*len(order)/scans:(i+1)*len(order)/scans]); err != nil {
				return err
			}
			group.Go(func() error {
				rows := 0
				err := s.db.DB.Table(workload.TableName).Each(ctx, client.Range{}, func(client.Row) error {
					if rows++; !loaded.Load() {
						time.Sleep(2 * time.Millisecond)
					}
					return nil
				}, client.OneInstant())
				if err == nil && rows != s.rows.Count {
					err = fmt.Errorf("a scan saw %d rows of %d", rows, s.rows.Count)
				}
				return err
			})
		}
		return nil
	})
	return group.Wait()
}

// streamingQueries has each caller stall after its first rows, and then hang up.
func (s *site) streamingQueries(ctx context.Context) error {
	errEnough := errors.New("enough rows")
	return s.atOnce(ctx, 500, func(ctx context.Context) error {
		_, err := s.db.DB.Store().Query(ctx, model.Query{SQL: "SELECT * FROM " + workload.TableName}, func(batch model.QueryBatch) error {
			if len(batch.Rows) == 0 {
				return nil
			}
			time.Sleep(200 * time.Millisecond)
			return errEnough
		})
		if errors.Is(err, errEnough) {
			return nil
		}
		return fmt.Errorf("a query gave no rows: %w", err)
	})
}

func (s *site) groupings(ctx context.Context) error {
	return s.atOnce(ctx, 16, func(ctx context.Context) error {
		rows, err := s.db.CountResults(ctx, "SELECT field0, count(*) FROM "+workload.TableName+" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10")
		if err == nil && rows != 10 {
			err = fmt.Errorf("a grouping gave %d rows", rows)
		}
		return err
	})
}

// atOnce loads the table, and then has so many callers each make a call.
func (s *site) atOnce(ctx context.Context, callers int, call harness.Call) error {
	if err := s.rows.Load(ctx, s.table, s.rows.Shuffled()); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() error { return call(ctx) })
	}
	return group.Wait()
}
