package analytics

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

// withServer runs an empty server for the length of use.
func withServer(ctx context.Context, run *harness.Run, use func(server) error) error {
	nodes, err := run.StartTartan(ctx, 1)
	if err != nil {
		return err
	}
	defer nodes.Kill()
	defer run.ProfileServer(nil)
	db, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	return errors.Join(use(server{columnStore{db}, nodes[0]}), db.Close())
}

// firstOfQueue times a read of a table's first row, before and after half its rows are deleted from the front. They are flushed
// first, since only then does a delete leave a tombstone.
func firstOfQueue(ctx context.Context, run *harness.Run) error {
	deletes := run.Scaled(50_000)
	name := fmt.Sprintf("first row of a queue after %s deletes", figures.Count(deletes))
	if !run.Wants(name) {
		return nil
	}
	key := func(i int) string { return fmt.Sprintf("job%09d", i) }
	return withServer(ctx, run, func(s server) error {
		table, err := s.DB.CreateTable(ctx, "queue", client.Family{Name: "job"})
		if err != nil {
			return err
		}
		change := func(rows int, mutation model.Mutation) error {
			writer := table.NewBulkWriter(ctx)
			for i := range rows {
				_ = writer.Add(key(i), mutation) // Close reports any failure
			}
			return writer.Close()
		}
		timeFirst := func(want int) (times latencies, err error) {
			for start := time.Now(); err == nil && (times == nil || time.Since(start) < run.Round); {
				asked := time.Now()
				rows, failed := client.Collect(table.Scan(ctx, client.Range{}, client.Limit(1)))
				if times, err = append(times, time.Since(asked).Seconds()), failed; err == nil && (len(rows) != 1 || rows[0].Key != key(want)) {
					err = fmt.Errorf("wrong answer: the first row is %v, not %s", rows, key(want))
				}
			}
			return times, err
		}
		if err := errors.Join(change(2*deletes, model.Set("job", "body", strings.Repeat("x", 100))), s.Flush(ctx, "queue")); err != nil {
			return err
		}
		before, err := timeFirst(0)
		if err := errors.Join(err, change(deletes, model.DeleteRow())); err != nil {
			return err
		}
		after, err := timeFirst(deletes)
		if err == nil {
			recordPercentiles(run, figures.Figure{Work: name, Peer: "before", Target: 0.5}, after, before)
		}
		return err
	})
}

// loadManyRegions compares the server's processor time for a load, with its flushes and compactions, into many regions and one.
// An import sorts the rows first. The others take them in the order of the file, so each call of WriteBatch has two or three rows for
// most of the regions, and each of those is an entry in a Raft log. That line is for reference.
func loadManyRegions(ctx context.Context, run *harness.Run, data *dataset) error {
	regions := run.Scaled(1000)
	line := func(work string) string { return fmt.Sprintf("processor time to %s into %d regions", work, regions) }
	imported, bulk, batches := line("import"), line("load with a BulkWriter"), line("write scattered batches")
	if !run.Wants(imported, bulk, batches) {
		return nil
	}
	var keys, splits []string
	for record := range data.every(23) {
		keys = append(keys, data.key(record))
	}
	slices.Sort(keys)
	for i := 1; i < regions; i++ {
		splits = append(splits, keys[i*len(keys)/regions])
	}
	compare := func(name string, target float64, load work) (err error) {
		if !run.Wants(name) {
			return nil
		}
		figure := figures.Figure{Work: name, Unit: figures.Seconds, Peer: "one region", Target: target}
		if figure.Theirs, err = timeLoad(ctx, run, name+" or one", data, nil, load); err != nil {
			return err
		}
		if figure.Ours, err = timeLoad(ctx, run, name, data, slices.Compact(slices.Clone(splits)), load); err == nil {
			run.Record(figure)
		}
		return err
	}
	return errors.Join(
		compare(imported, 1/1.5, func(ctx context.Context, s server) error {
			dir, err := run.Prepared("csv-"+data.id, func(dir string) error { return data.writeCSV(filepath.Join(dir, "flights.csv")) })
			if err != nil {
				return err
			}
			return s.importFlights(ctx, data.table, filepath.Join(dir, "flights.csv"))
		}),
		compare(bulk, 1/1.5, func(ctx context.Context, s server) error { return s.bulkWrite(ctx, data) }),
		compare(batches, 0, func(ctx context.Context, s server) error { return s.write(ctx, data, oneFamily, data.records) }))
}

func (s server) bulkWrite(ctx context.Context, data *dataset) error {
	writer := s.DB.Table(data.table).NewBulkWriter(ctx)
	var cells []model.Mutation
	for record := range data.records {
		cells = data.appendCells(cells[:0], oneFamily, record)
		_ = writer.Add(data.key(record), cells...) // Close reports any failure
	}
	return writer.Close()
}

// timeLoad returns the processor time of a new server, from a table's first write until it has settled.
func timeLoad(ctx context.Context, run *harness.Run, name string, data *dataset, splits []string, load work) (used float64, err error) {
	err = withServer(ctx, run, func(s server) error {
		if err := s.create(ctx, data, model.Rule{}, splits); err != nil {
			return err
		}
		_, err := process.Settled(ctx, s.node.PID())
		before, unread := process.CPUSeconds(s.node.PID())
		if err := errors.Join(err, unread); err != nil {
			return err
		}
		used, err = run.Profiled(ctx, name, func() (float64, error) {
			err := errors.Join(load(ctx, s), s.Flush(ctx, data.table))
			_, unsettled := process.Settled(ctx, s.node.PID())
			after, unread := process.CPUSeconds(s.node.PID())
			return after - before, errors.Join(err, unsettled, unread)
		})
		return err
	})
	return used, err
}
