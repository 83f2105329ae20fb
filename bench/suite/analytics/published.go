package analytics

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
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
	if run.Wants(importWork[csvFiles]) {
		if err := p.loaded(ctx, run, csvFiles, func(contest) {}); err != nil {
			return err
		}
	}
	return p.loaded(ctx, run, parquetFiles, func(c contest) { c.ask(ctx, queries) })
}

// The formats that tables are loaded from, as the extensions of their files.
const parquetFiles, csvFiles = ".parquet", ".csv"

var importWork = map[string]string{parquetFiles: "import from Parquet", csvFiles: "import from CSV"}

// loaded gives the tables to a new server and to a new DuckDB.
func (p published) loaded(ctx context.Context, run *harness.Run, format string, use func(contest)) error {
	files, err := p.files(ctx, run, format)
	if err != nil {
		return err
	}
	return withContest(ctx, run, memoryBytes, func(c contest) error {
		err := c.load(ctx, files, format, slices.Sorted(maps.Keys(p.tables)))
		if err == nil {
			use(c)
		}
		return err
	})
}

// files returns a folder with a file for each table.
func (p published) files(ctx context.Context, run *harness.Run, format string) (string, error) {
	return run.Prepared(fmt.Sprint(format[1:], "-", p.name, "-", p.size), func(dir string) error { return p.writeFiles(ctx, run, dir, format) })
}

// writeFiles has DuckDB turn the generated records into a file for each table.
func (p published) writeFiles(ctx context.Context, run *harness.Run, dir, format string) error {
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
				table, columns, literal(tables.path(table)), literal(filepath.Join(dir, table+format)))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// contest is a server and DuckDB, side by side.
type contest struct {
	run  *harness.Run
	node *process.Node
	ours columnStore
	cli  driver.CLI

	theirs  duck
	duckDir string
}

func withContest(ctx context.Context, run *harness.Run, serverBytes int, use func(contest) error) error {
	program, err := run.Programs.Tartan(ctx)
	if err != nil {
		return err
	}
	nodes, err := run.StartTartan(ctx, 1, "--memory", fmt.Sprint(serverBytes>>20, "MiB"))
	if err != nil {
		return err
	}
	defer nodes.Kill()
	ours, err := driver.DialTartan(ctx, nodes.GRPC())
	if err != nil {
		return err
	}
	defer ours.Close()
	c := contest{run: run, node: nodes[0], ours: columnStore{ours}, cli: driver.CLI{Program: program, Target: []string{"--server", nodes[0].GRPC}}}
	if c.duckDir, err = run.Scratch(); err != nil {
		return err
	}
	return withDuck(c.duckDir, func(theirs duck) error {
		c.theirs = theirs
		return use(c)
	})
}

// timeOurs times a command of the CLI, and then waits for the server to fall idle.
func (c contest) timeOurs(ctx context.Context, args ...string) (float64, error) {
	seconds, err := harness.Timed(ctx, func(ctx context.Context) error {
		_, err := c.cli.Run(ctx, args...)
		return err
	})
	_, settleErr := process.Settled(ctx, c.node.PID())
	return seconds, errors.Join(err, settleErr)
}

func (c contest) timeTheirs(ctx context.Context, format string, args ...any) (float64, error) {
	return harness.Timed(ctx, func(ctx context.Context) error { return c.theirs.exec(ctx, format, args...) })
}

// warm brings a file into the page cache, so that the side which reads it first does not pay for both.
func warm(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, file)
	return errors.Join(err, file.Close())
}

// load gives both sides the files, and records the time that each takes and, from Parquet, the disk.
func (c contest) load(ctx context.Context, files, format string, tables []string) (err error) {
	took := figures.Figure{Work: importWork[format], Unit: figures.Seconds, Peer: "DuckDB", Target: 1, Rival: true}
	disk := figures.Figure{Work: "size on disk", Unit: figures.Bytes, Peer: "DuckDB", Target: 1, Rival: true}
	for _, table := range tables {
		file := filepath.Join(files, table+format)
		warmErr := warm(file)
		theirs, theirErr := c.timeTheirs(ctx, "CREATE TABLE %s AS FROM %s; CHECKPOINT", table, literal(file))
		ours, ourErr := c.timeOurs(ctx, "import", table, file)
		bytes, diskErr := c.ours.DiskBytes(ctx, table)
		if err := errors.Join(warmErr, theirErr, ourErr, diskErr, c.check(ctx, "SELECT count(*) FROM "+table)); err != nil {
			return err
		}
		took.Ours, took.Theirs, disk.Ours = took.Ours+ours, took.Theirs+theirs, disk.Ours+bytes
	}
	if c.run.Record(took); format == parquetFiles {
		disk.Theirs, err = harness.DiskBytes(c.duckDir)
		c.run.Record(disk)
	}
	return err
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
