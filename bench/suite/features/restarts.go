package features

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// measureRestarts times `tartan serve` from its start until every node is ready and a row has been read.
func measureRestarts(ctx context.Context, run *harness.Run, count int) error {
	startUp := feature{name: "start-up with %s rows", size: 20_000}
	startUp.record(run, "CLI", func(size int) (float64, error) { return restart(ctx, run, count, size, (*process.Node).Stop) })
	recovery := feature{name: "recovery of %s rows after a kill", size: 20_000, linear: true}
	recovery.record(run, "CLI", func(size int) (float64, error) { return restart(ctx, run, count, size, (*process.Node).Kill) })
	return ctx.Err()
}

func restart(ctx context.Context, run *harness.Run, count, size int, end func(*process.Node)) (float64, error) {
	nodes, err := run.StartTartan(ctx, count)
	if err != nil {
		return 0, err
	}
	defer nodes.Kill()
	rows := smallRows(size)
	err = withClient(ctx, nodes, func(db driver.Tartan) error {
		if err := newSite(run, db, nodes).create(ctx, workload.Schema(workload.TableName)); err != nil {
			return err
		}
		return rows.Load(ctx, db.Table(workload.TableName), rows.Shuffled())
	})
	if err != nil {
		return 0, err
	}
	for _, node := range nodes {
		end(node)
	}

	expectFrom := func(ctx context.Context, first int) error {
		return withClient(ctx, nodes, func(db driver.Tartan) error {
			read := model.Read{Ranges: []model.Range{{Start: rows.Key(first)}}}
			return workload.Expect(ctx, db.Table(workload.TableName), read, rows.Hashed(first, size-first))
		})
	}
	seconds, err := harness.Timed(ctx, func(ctx context.Context) error {
		var group errgroup.Group
		for _, node := range nodes {
			group.Go(func() error { return node.Serve(ctx) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		return expectFrom(ctx, size-1)
	})
	if err != nil {
		return 0, err
	}
	return seconds, expectFrom(ctx, 0)
}

func withClient(ctx context.Context, nodes process.Nodes, use func(driver.Tartan) error) error {
	db, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}
