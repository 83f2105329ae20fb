// Package changes times a table's history and its stream, against the same work without them.
package changes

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
)

const (
	delivery     = "from a put's start to its change"
	putsKept     = "put, 32 callers, with history"
	putsWatched  = "put, 32 callers, under 1,000 watchers"
	idleWatchers = "1,000 idle watchers"
	catchUp      = "read the history"

	watchers = 1000
)

// site is one database, and the process whose processor time counts.
type site struct {
	run   *harness.Run
	name  string
	db    driver.Tartan
	nodes process.Nodes
	pid   int
	rows  *workload.Rows
}

// Run measures the embedded database, a server and three nodes.
func Run(ctx context.Context, run *harness.Run) error {
	run.Title("The change stream, against the same work without it")
	rows := workload.NewRows(run.Scaled(200_000), workload.Usual)
	dir, err := run.Scratch()
	if err != nil {
		return err
	}
	err = driver.WithTartan(dir, 1<<30, func(db driver.Tartan) error {
		(&site{run: run, name: "embedded", db: db, pid: process.Self, rows: rows}).measure(ctx)
		return nil
	})
	return errors.Join(err, onServers(ctx, &site{run: run, name: "Go client", rows: rows}, 1), onServers(ctx, &site{run: run, name: "three nodes", rows: rows}, 3))
}

func onServers(ctx context.Context, s *site, count int) (err error) {
	if s.nodes, err = s.run.StartTartan(ctx, count); err != nil {
		return err
	}
	defer s.nodes.Kill()
	if s.db, err = driver.DialTartan(ctx, s.nodes.GRPC()); err != nil {
		return err
	}
	s.pid = s.nodes[0].PID()
	s.measure(ctx)
	return s.db.Close()
}

func (s *site) measure(ctx context.Context) {
	line := func(work string, unit figures.Unit, peer string, target float64, measure func(context.Context) (ours, theirs float64, err error)) {
		figure := figures.Figure{Work: work, Variant: s.name, Unit: unit, Peer: peer, Target: target}
		if !s.run.Wants(figure.Name()) {
			return
		}
		var err error
		if figure.Ours, figure.Theirs, err = measure(ctx); !s.run.Failed(figure.Name(), err) {
			s.run.Record(figure)
		}
	}
	line(delivery, figures.Seconds, "the put", 0.5, s.delivery)
	line(putsKept, figures.PerSecond, "no history", 0.8, func(ctx context.Context) (with, without float64, err error) {
		return s.comparePuts(ctx, 0, 0)
	})
	if len(s.nodes) > 1 {
		return
	}
	line(putsWatched, figures.PerSecond, "no watchers", 0.8, func(ctx context.Context) (with, without float64, err error) {
		return s.comparePuts(ctx, time.Hour, watchers)
	})
	line(idleWatchers, figures.Cores, "the limit", 1, s.idle)
	line(catchUp, figures.RowsPerSecond, "", 0, s.catchUp)
}

// withTable gives work a new table, once the background work of the one before has ended.
func (s *site) withTable(ctx context.Context, history time.Duration, work func(*client.Table) error) error {
	schema := workload.Schema(workload.TableName)
	schema.History = history
	if err := s.db.CreateTable(ctx, schema); err != nil {
		return err
	}
	_, err := s.db.AwaitReplicas(ctx, schema.Name, max(1, len(s.nodes)))
	if err == nil {
		_, err = process.Settled(ctx, s.pid)
	}
	if err == nil {
		err = work(s.db.DB.Table(schema.Name))
	}
	// With no history, a dropped table frees its files at once.
	return errors.Join(err, s.db.DB.Table(schema.Name).SetHistory(ctx, 0), s.db.DB.Store().DropTable(ctx, schema.Name))
}

// watch has a stream for each range while work runs. It calls take with each write that they deliver.
func watch(ctx context.Context, table *client.Table, ranges []client.Range, take func(client.Change), work func() error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, streams := errgroup.WithContext(ctx)
	for _, keys := range ranges {
		begun := make(chan struct{})
		group.Go(func() error {
			first := true
			for change, err := range table.Watch(streams, keys) {
				switch {
				case err != nil && ctx.Err() == nil:
					return err
				case first:
					first = false
					close(begun)
				case change.Kind == client.ChangeRow:
					take(change)
				}
			}
			return nil
		})
		select {
		case <-begun:
		case <-streams.Done():
		}
	}
	err := work()
	stop()
	return errors.Join(err, group.Wait())
}

// smallPrefixes returns ranges that each hold one in 16,384 of the keys.
func smallPrefixes(count int) (ranges []client.Range) {
	for i := range count {
		ranges = append(ranges, client.Range{
			Start: fmt.Sprintf("%s%04x", workload.KeyPrefix, i*64), End: fmt.Sprintf("%s%04x", workload.KeyPrefix, i*64+4),
		})
	}
	return ranges
}

// delivery returns the median times from the start of a put until its change arrives, and until the put returns.
func (s *site) delivery(ctx context.Context) (change, put float64, err error) {
	var changes, puts []float64
	arrived := make(chan time.Time, 1)
	err = s.withTable(ctx, time.Hour, func(table *client.Table) error {
		return watch(ctx, table, []client.Range{{}}, func(client.Change) { arrived <- time.Now() }, func() error {
			write := make([]client.Write, 1)
			_, err := s.run.Latency(ctx, func(ctx context.Context) error {
				s.rows.Fill(&write[0], len(puts)%s.rows.Count)
				start := time.Now()
				if err := s.db.Table(table.Name()).Write(ctx, write); err != nil {
					return err
				}
				puts = append(puts, time.Since(start).Seconds())
				select {
				case at := <-arrived:
					changes = append(changes, at.Sub(start).Seconds())
					return nil
				case <-time.After(time.Minute):
					return errors.New("a change did not arrive")
				}
			})
			return err
		})
	})
	if err != nil {
		return 0, 0, err
	}
	return harness.Median(changes), harness.Median(puts), nil
}

// comparePuts times puts to a table with a history and some watchers, and to one with none and another history. It takes each
// twice in turn and keeps the better, since the speed of a disk's syncs drifts.
func (s *site) comparePuts(ctx context.Context, otherHistory time.Duration, watchers int) (ours, other float64, err error) {
	for range 2 {
		without, withoutErr := s.puts(ctx, otherHistory, 0)
		with, err := s.puts(ctx, time.Hour, watchers)
		if err = errors.Join(err, withoutErr); err != nil {
			return 0, 0, err
		}
		ours, other = max(ours, with), max(other, without)
	}
	return ours, other, nil
}

func (s *site) puts(ctx context.Context, history time.Duration, watchers int) (rate float64, err error) {
	var delivered atomic.Int64
	err = s.withTable(ctx, history, func(table *client.Table) error {
		return watch(ctx, table, smallPrefixes(watchers), func(client.Change) { delivered.Add(1) }, func() (err error) {
			rate, err = s.run.Profiled(ctx, fmt.Sprint("puts ", s.name, " ", history, " ", watchers), func() (float64, error) {
				return workload.ManyPutters.Measure(workload.Timer{Run: s.run, Rows: s.rows, Table: s.db.Table(table.Name())}, ctx)
			})
			return err
		})
	})
	if err == nil && watchers > 0 && delivered.Load() == 0 {
		err = errors.New("the watchers got no change")
	}
	return rate, err
}

func (s *site) idle(ctx context.Context) (cores, limit float64, err error) {
	const period = 3 * time.Second
	err = s.withTable(ctx, time.Hour, func(table *client.Table) error {
		return watch(ctx, table, smallPrefixes(watchers), func(client.Change) {}, func() error {
			before, err := process.CPUSeconds(s.pid)
			time.Sleep(period)
			after, afterErr := process.CPUSeconds(s.pid)
			cores = max(after-before, 0.01) / period.Seconds() // the kernel counts in hundredths
			return errors.Join(err, afterErr)
		})
	})
	return cores, 0.05, err
}

func (s *site) catchUp(ctx context.Context) (rate, _ float64, err error) {
	err = s.withTable(ctx, time.Hour, func(table *client.Table) error {
		since, loader := time.Now(), table.NewBulkWriter(ctx)
		var write client.Write
		for i := range s.rows.Count {
			s.rows.Fill(&write, i)
			_ = loader.Add(write.Key, write.Mutations...) // Close reports it
		}
		if err := loader.Close(); err != nil {
			return err
		}
		seconds, err := s.run.Latency(ctx, func(ctx context.Context) error {
			rows := 0
			for change, err := range table.Watch(ctx, client.Range{}, client.Since(since), client.UntilNow()) {
				if err != nil {
					return err
				} else if change.Kind == client.ChangeRow {
					rows++
				}
			}
			if rows != s.rows.Count {
				return fmt.Errorf("the history has %d changes, not %d", rows, s.rows.Count)
			}
			return nil
		})
		rate = float64(s.rows.Count) / seconds
		return err
	})
	return rate, 0, err
}
