package analytics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
)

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

// loadUntimed gives both sides each Parquet file of a folder, as a table of its name.
func (c contest) loadUntimed(ctx context.Context, dir string) error {
	files, _ := filepath.Glob(filepath.Join(dir, "*"+parquetFiles)) // a bad pattern finds none
	for _, file := range files {
		table := strings.TrimSuffix(filepath.Base(file), parquetFiles)
		_, err := c.timeOurs(ctx, "import", table, file)
		if err = errors.Join(err, c.theirs.exec(ctx, "CREATE TABLE %s AS FROM %s; CHECKPOINT", table, literal(file))); err != nil {
			return err
		}
	}
	return nil
}

// ask checks and times each query that the user wants. The target is for their mean.
func (c contest) ask(ctx context.Context, queries []query, target float64) {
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
		recordMean(c.run, results, target)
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
