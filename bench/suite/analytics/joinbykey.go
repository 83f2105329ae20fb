package analytics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
)

// JoinByKey joins one of TPC-H's orders, chosen at random, to its customer and to its items. Both sides run in this process and parse
// each statement. Tartan's tables are keyed, and DuckDB's are stored in the order of those keys.
func JoinByKey(ctx context.Context, run *harness.Run) error {
	if run.SkipPeers {
		return harness.Skipped("it needs DuckDB")
	}
	run.Title("SQL, against DuckDB: joins of one of %s orders", figures.Count(run.Scaled(ordersPerFactor)))
	files, filesErr := tpch(run).files(ctx, run, parquetFiles)
	program, programErr := run.Programs.Tartan(ctx)
	ourDir, ourErr := run.Scratch()
	theirDir, theirErr := run.Scratch()
	if err := errors.Join(filesErr, programErr, ourErr, theirErr); err != nil {
		return err
	}
	return withDuck(theirDir, func(theirs duck) error {
		for table, key := range map[string]string{"orders": "o_orderkey", "customer": "c_custkey", "lineitem": "l_orderkey,l_linenumber"} {
			file := filepath.Join(files, table+parquetFiles)
			_, err := driver.CLI{Program: program, Target: []string{"--data", ourDir}}.Run(ctx, "import", table, file, "--key", key)
			if err = errors.Join(err, theirs.exec(ctx, "CREATE TABLE %s AS FROM %s; CHECKPOINT", table, literal(file))); err != nil {
				return err
			}
		}
		keys, err := theirs.query(ctx, "SELECT o_orderkey FROM orders USING SAMPLE 1000 ROWS")
		if err != nil {
			return err
		}
		return withTartan(ourDir, func(ours columnStore) error {
			for _, j := range keyJoins {
				if run.Wants(j.work) {
					run.Failed(j.work, j.time(ctx, run, ours, theirs, keys))
				}
			}
			return nil
		})
	})
}

// keyJoin has a statement for each side, with a place for the order's key.
type keyJoin struct{ work, ours, theirs string }

var keyJoins = []keyJoin{{
	"an order and its customer",
	"SELECT o_totalprice, c_name FROM orders o JOIN customer c ON c._key = o_custkey::text WHERE o._key = '%v'",
	"SELECT o_totalprice, c_name FROM orders JOIN customer ON c_custkey = o_custkey WHERE o_orderkey = %v",
}, {
	"an order and its items",
	"SELECT o_totalprice, l_quantity FROM orders o JOIN lineitem l ON l._key LIKE o._key || '#%%' WHERE o._key = '%v' ORDER BY 2",
	"SELECT o_totalprice, l_quantity FROM orders JOIN lineitem ON l_orderkey = o_orderkey WHERE o_orderkey = %v ORDER BY 2",
}}

func (j keyJoin) time(ctx context.Context, run *harness.Run, ours columnStore, theirs duck, keys duckAnswer) error {
	for _, key := range keys {
		want, theirErr := theirs.query(ctx, fmt.Sprintf(j.theirs, key[0]))
		got, _, ourErr := ours.query(ctx, fmt.Sprintf(j.ours, key[0]))
		if err := cmp.Or(theirErr, ourErr, got.check(want)); err != nil {
			return err
		}
	}
	random := workload.Random(0)
	statement := func(format string) string { return fmt.Sprintf(format, keys[random.IntN(len(keys))][0]) }
	figure := figures.Figure{Work: j.work, Unit: figures.Seconds, Peer: "DuckDB", Target: 5, Rival: true}
	var ourErr, theirErr error
	figure.Theirs, theirErr = run.Latency(ctx, func(ctx context.Context) error {
		_, err := theirs.query(ctx, statement(j.theirs))
		return err
	})
	figure.Ours, ourErr = run.Profiled(ctx, j.work, func() (float64, error) {
		return run.Latency(ctx, func(ctx context.Context) error {
			_, _, err := ours.query(ctx, statement(j.ours))
			return err
		})
	})
	err := errors.Join(ourErr, theirErr)
	if err == nil {
		run.Record(figure)
	}
	return err
}
