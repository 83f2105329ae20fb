package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

const (
	clonedRegions = 8
	clonesTimed   = 9
	// pauseAllowance is how many times their usual latency puts may wait for a cut.
	pauseAllowance = 5
)

// Clones times a clone of a table and of one twenty times its size, and the longest that a put waits meanwhile.
func Clones(ctx context.Context, run *harness.Run) error {
	large := run.Scaled(400_000)
	run.Title("Clones of %s rows of 1 kB in %d regions, beside one writer", figures.Count(large), clonedRegions)
	for _, nodes := range []int{1, replicas} {
		variant := map[int]string{1: "one node", replicas: "three nodes"}[nodes]
		if run.Wants("clone ["+variant+"]", "slowest put during a clone ["+variant+"]") {
			run.Failed(variant, measureClones(ctx, run, nodes, variant, large))
		}
	}
	return ctx.Err()
}

func measureClones(ctx context.Context, run *harness.Run, count int, variant string, large int) error {
	nodes, err := run.StartTartan(ctx, count)
	if err != nil {
		return err
	}
	defer nodes.Kill()
	db, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	defer db.Close()
	var times [2]cloneTimes
	for i, size := range []int{max(clonedRegions, large/20), max(clonedRegions, large)} {
		c := cloner{db: db, table: fmt.Sprint("rows", i), rows: workload.NewRows(size, workload.Shape{Fields: 10, FieldBytes: 100})}
		if err := c.load(ctx, count); err != nil {
			return err
		}
		if times[i], err = c.measure(ctx); err != nil {
			return err
		}
	}
	t := times[1]
	run.Record(figures.Figure{Work: "clone", Variant: variant, Unit: figures.Seconds, Ours: t.clone, Theirs: times[0].clone, Peer: "a twentieth the size", Target: 0.5})
	run.Record(figures.Figure{Work: "slowest put during a clone", Variant: variant, Unit: figures.Seconds, Ours: t.slowest, Theirs: t.usual, Peer: "the median put", Target: 1.0 / pauseAllowance})
	run.Record(figures.Figure{Work: "slowest put during a clone, against none", Variant: variant, Unit: figures.Seconds, Ours: t.slowest, Theirs: t.slowestOtherwise, Peer: "as long with no clone"})
	run.Record(figures.Figure{Work: "slowest put during a clone, against a flush", Variant: variant, Unit: figures.Seconds, Ours: t.slowest, Theirs: t.slowestInFlush, Peer: "a flush of the table"})
	return nil
}

type cloner struct {
	db    driver.Tartan
	table string
	rows  *workload.Rows
}

// cloneTimes are medians over the clones, in seconds.
type cloneTimes struct{ clone, slowest, usual, slowestOtherwise, slowestInFlush float64 }

func (c *cloner) firstRow(region int) int { return region * c.rows.Count / clonedRegions }

func (c *cloner) load(ctx context.Context, voters int) error {
	var splits []string
	for region := 1; region < clonedRegions; region++ {
		splits = append(splits, c.rows.Key(c.firstRow(region)))
	}
	if _, err := c.db.DB.CreateTableFrom(ctx, workload.Schema(c.table), splits...); err != nil {
		return err
	}
	if _, err := c.db.AwaitReplicas(ctx, c.table, voters); err != nil {
		return err
	}
	if err := c.rows.Load(ctx, c.db.Table(c.table), c.rows.Shuffled()); err != nil {
		return err
	}
	return c.db.DB.Store().Compact(ctx, c.table) // or the load's compactions would be timed too
}

func (c *cloner) measure(ctx context.Context) (cloneTimes, error) {
	var clones, slowest, usual, slowestOtherwise, slowestInFlush []float64
	for i := range clonesTimed {
		name := fmt.Sprint(c.table, "-", i)
		var seconds float64
		during, err := c.putWhile(ctx, func() (err error) {
			seconds, err = harness.Timed(ctx, func(ctx context.Context) error {
				_, err := c.db.DB.CloneTable(ctx, c.table, name)
				return err
			})
			return err
		})
		if err != nil {
			return cloneTimes{}, err
		}
		otherwise, err := c.putWhile(ctx, func() error {
			time.Sleep(time.Duration(seconds * float64(time.Second)))
			return nil
		})
		if err != nil {
			return cloneTimes{}, err
		}
		flushing, err := c.putWhile(ctx, func() error { return c.db.DB.Store().Flush(ctx, c.table) }) // as a clone must
		if err == nil && i == 0 {
			err = workload.Expect(ctx, c.db.Table(name), model.Read{}, c.rows.Hashed(0, c.rows.Count))
		}
		if err = errors.Join(err, c.db.DB.DropTable(ctx, name)); err != nil {
			return cloneTimes{}, err
		}
		clones, slowest = append(clones, seconds), append(slowest, slices.Max(during))
		usual, slowestOtherwise = append(usual, otherwise...), append(slowestOtherwise, slices.Max(otherwise))
		slowestInFlush = append(slowestInFlush, slices.Max(flushing))
	}
	return cloneTimes{
		harness.Median(clones), harness.Median(slowest), harness.Median(usual), harness.Median(slowestOtherwise), harness.Median(slowestInFlush),
	}, nil
}

// putWhile rewrites a row of each region in turn until work returns, and gives the seconds that each put took.
func (c *cloner) putWhile(ctx context.Context, work func() error) (puts []float64, err error) {
	var over atomic.Bool
	var group errgroup.Group
	group.Go(func() error {
		defer over.Store(true)
		return work()
	})
	writes, table := make([]model.Write, 1), c.db.Table(c.table)
	for i := 0; err == nil && (i == 0 || !over.Load()); i++ {
		c.rows.Fill(&writes[0], c.firstRow(i%clonedRegions))
		var seconds float64
		seconds, err = harness.Timed(ctx, func(ctx context.Context) error { return table.Write(ctx, writes) })
		puts = append(puts, seconds)
	}
	return puts, errors.Join(err, group.Wait())
}
