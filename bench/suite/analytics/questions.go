package analytics

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

const questionRows = 2_000_000

// Questions returns a suite of twenty queries such as analysts write, on tables that a script makes in DuckDB. Each set was new
// to the engine once, and its score then is the one that users can expect.
func Questions(name string) func(context.Context, *harness.Run) error {
	return func(ctx context.Context, run *harness.Run) error {
		if run.SkipPeers {
			return harness.Skipped("it needs DuckDB")
		}
		rows := run.Scaled(questionRows)
		run.Title("SQL, against DuckDB: an analyst's questions on %s rows of %s", figures.Count(rows), name)
		queries, err := readQueries(name)
		if err != nil {
			return err
		}
		files, err := run.Prepared(fmt.Sprint("parquet-", name, "-", rows), func(dir string) error { return generate(ctx, run, name, rows, dir) })
		if err != nil {
			return err
		}
		return withContest(ctx, run, memoryBytes, func(c contest) error {
			err := c.loadUntimed(ctx, files)
			if err == nil {
				c.ask(ctx, queries, 1.5)
			}
			return err
		})
	}
}

// generate runs a set's script, and writes each table that it makes to a Parquet file.
func generate(ctx context.Context, run *harness.Run, name string, rows int, dir string) error {
	script, err := queryFiles.ReadFile("queries/" + name + "-data.sql")
	if err != nil {
		return err
	}
	scratch, err := run.Scratch()
	if err != nil {
		return err
	}
	return withDuck(scratch, func(db duck) error {
		if err := db.exec(ctx, "%s", strings.ReplaceAll(string(script), "$rows", fmt.Sprint(rows))); err != nil {
			return err
		}
		tables, err := db.query(ctx, "SHOW TABLES")
		for i := 0; i < len(tables) && err == nil; i++ {
			err = db.exec(ctx, "COPY %s TO %s", tables[i][0], literal(filepath.Join(dir, fmt.Sprint(tables[i][0], parquetFiles))))
		}
		return err
	})
}
