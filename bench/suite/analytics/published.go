package analytics

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
)

// published is a benchmark whose queries are other people's, and are read from a folder that the user gives. It runs as a
// newcomer would run it: each table is imported from Parquet into a server with no flags, and is queried through REST.
type published struct {
	name     string            // of its folder
	size     int               // differs whenever the records do
	tables   map[string]string // the columns of each, as DuckDB declares them
	generate func(tables *csvTables) error
}

func (p published) run(ctx context.Context, run *harness.Run) error {
	if run.Queries == "" || run.SkipPeers {
		return harness.Skipped("it needs -queries, and DuckDB")
	}
	queries, err := readFolder(filepath.Join(run.Queries, p.name))
	if err != nil {
		return err
	}
	files, err := run.Prepared(fmt.Sprint("parquet-", p.name, "-", p.size), func(dir string) error { return p.writeParquet(ctx, run, dir) })
	if err != nil {
		return err
	}
	nodes, err := run.StartTartan(ctx, 1, "--memory", fmt.Sprint(memoryBytes>>20, "MiB"))
	if err != nil {
		return err
	}
	defer nodes.Kill()
	ours, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	defer ours.Close()
	duckDir, err := run.Scratch()
	if err != nil {
		return err
	}
	return withDuck(duckDir, func(theirs duck) error {
		c := contest{run: run, node: nodes[0], ours: columnStore{ours}, theirs: theirs}
		if err := c.load(ctx, files, duckDir, slices.Sorted(maps.Keys(p.tables))); err != nil {
			return err
		}
		c.ask(ctx, queries)
		return nil
	})
}

// writeParquet has DuckDB turn the generated records into a file for each table.
func (p published) writeParquet(ctx context.Context, run *harness.Run, dir string) error {
	scratch, err := run.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tables := &csvTables{dir: scratch, writers: map[string]*csv.Writer{}}
	if err := errors.Join(p.generate(tables), tables.close()); err != nil {
		return err
	}
	return withDuck(scratch, func(db duck) error {
		for table, columns := range p.tables {
			err := db.exec(ctx, `CREATE TABLE %s (%s); COPY %[1]s FROM %[3]s (HEADER false, NULLSTR '\N'); COPY %[1]s TO %[4]s`,
				table, columns, literal(tables.path(table)), literal(filepath.Join(dir, table+".parquet")))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// contest is a server and DuckDB, side by side.
type contest struct {
	run    *harness.Run
	node   *process.Node
	ours   columnStore
	theirs duck
}

// load gives both sides the files, and records the time and the disk that each takes.
func (c contest) load(ctx context.Context, files, duckDir string, tables []string) error {
	program, err := c.run.Programs.Tartan(ctx)
	if err != nil {
		return err
	}
	cli := driver.CLI{Program: program, Target: []string{"--server", c.node.GRPC}}
	took := figures.Figure{Work: "import from Parquet", Unit: figures.Seconds, Peer: "DuckDB", Target: 1, Rival: true}
	disk := figures.Figure{Work: "size on disk", Unit: figures.Bytes, Peer: "DuckDB", Target: 1, Rival: true}
	for _, table := range tables {
		file := filepath.Join(files, table+".parquet")
		theirs, theirErr := harness.Timed(ctx, func(ctx context.Context) error {
			return c.theirs.exec(ctx, "CREATE TABLE %s AS FROM %s; CHECKPOINT", table, literal(file))
		})
		ours, ourErr := harness.Timed(ctx, func(ctx context.Context) error {
			_, err := cli.Run(ctx, "import", table, file)
			return err
		})
		_, settleErr := process.Settled(ctx, c.node.PID())
		bytes, diskErr := c.ours.DiskBytes(ctx, table)
		if err := errors.Join(theirErr, ourErr, settleErr, diskErr); err != nil {
			return err
		}
		took.Ours, took.Theirs, disk.Ours = took.Ours+ours, took.Theirs+theirs, disk.Ours+bytes
	}
	if disk.Theirs, err = harness.DiskBytes(duckDir); err != nil {
		return err
	}
	c.run.Record(took)
	c.run.Record(disk)
	return nil
}

// ask checks and times each query that the user wants.
func (c contest) ask(ctx context.Context, queries []query) {
	rest := driver.NewREST(c.node.HTTP)
	defer rest.Close()
	var results []figures.Figure
	for _, q := range queries {
		if !c.run.Wants(q.name, meanWork) || c.run.Failed(q.name, c.check(ctx, q.sql)) {
			continue
		}
		figure := figures.Figure{Work: q.name, Unit: figures.Seconds, Peer: "DuckDB", Target: 0.7, Rival: true}
		var ourErr, theirErr error
		figure.Theirs, theirErr = c.run.Latency(ctx, func(ctx context.Context) error {
			_, err := c.theirs.query(ctx, q.sql)
			return err
		})
		figure.Ours, ourErr = c.run.Profiled(ctx, q.name, func() (float64, error) {
			return c.run.Latency(ctx, func(ctx context.Context) error {
				_, err := rest.CountResults(ctx, q.sql)
				return err
			})
		})
		if !c.run.Failed(q.name, errors.Join(ourErr, theirErr)) {
			results = append(results, figure)
			c.run.Record(figure)
		}
	}
	if len(results) == len(queries) {
		recordMean(c.run, results)
	}
}

func (c contest) check(ctx context.Context, sql string) error {
	described, err := c.theirs.query(ctx, "DESCRIBE "+sql)
	if err != nil {
		return err
	}
	var columns []string
	for _, row := range described {
		columns = append(columns, fmt.Sprint(row[0]))
	}
	sql = withOneAnswer(sql, columns)
	want, err := c.theirs.query(ctx, sql)
	if err != nil {
		return err
	}
	got, _, err := c.ours.query(ctx, sql)
	if err != nil {
		return err
	}
	return got.check(want)
}
