package analytics

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
)

const (
	// importMemoryBytes is the server's setting. The larger table is several times that.
	importMemoryBytes = 256 << 20
	importGrowth      = 10
	importedQuery     = "SELECT CounterID, avg(length(URL)), sum(ResolutionWidth), max(Title) FROM hits WHERE IsRefresh = 0 GROUP BY CounterID"
)

// Import times the ways into and out of ClickBench's table that ClickBench itself does not, and checks how an import grows.
func Import(ctx context.Context, run *harness.Run) error {
	if run.SkipPeers {
		return harness.Skipped("it needs DuckDB")
	}
	rows := run.Scaled(hitsRows / 3)
	run.Title("Import and export: %s generated page views, in a server with %d MiB", figures.Count(rows), importMemoryBytes>>20)
	files, err := clickBench(rows).files(ctx, run, parquetFiles)
	if err != nil {
		return err
	}
	return withContest(ctx, run, importMemoryBytes, func(c contest) error {
		i := imports{contest: c, file: filepath.Join(files, "hits"+parquetFiles)}
		if err := c.theirs.exec(ctx, "CREATE TABLE hits AS FROM %s; CHECKPOINT", literal(i.file)); err != nil {
			return err
		}
		if i.seconds, err = c.timeOurs(ctx, "import", "hits", i.file); err != nil {
			return err
		}
		run.Failed("growth", i.grow(ctx))
		run.Failed("options", i.withOptions(ctx))
		run.Failed("export", i.export(ctx))
		run.Failed("query", i.queryBeforeCompaction(ctx))
		return nil
	})
}

// imports is a contest in which both sides have loaded a file as the table hits.
type imports struct {
	contest
	file    string
	seconds float64 // that ours took
}

func (i imports) grow(ctx context.Context) error {
	took := figures.Figure{Work: "import of ten times the rows", Unit: figures.Seconds, Theirs: importGrowth * i.seconds, Peer: "ten imports", Target: 1}
	memory := figures.Figure{Work: "server's memory in that import", Unit: figures.Bytes, Theirs: importMemoryBytes, Peer: "the setting", Target: 1}
	if !i.run.Wants(took.Work, memory.Work) {
		return nil
	}
	dir, dirErr := i.run.Scratch()
	file, err := filepath.Abs(i.file)
	err = errors.Join(err, dirErr)
	for part := 0; part < importGrowth && err == nil; part++ {
		err = os.Symlink(file, filepath.Join(dir, fmt.Sprint(part, parquetFiles)))
	}
	if err == nil {
		took.Ours, err = i.timeOurs(ctx, "import", "large", dir)
	}
	if err == nil {
		memory.Ours, err = process.PeakMemory(i.node.PID())
	}
	if err != nil {
		return err
	}
	i.run.Record(took)
	i.run.Record(memory)
	return i.ours.DB.DropTable(ctx, "large")
}

func (i imports) withOptions(ctx context.Context) error {
	for n, option := range []struct{ work, flag string }{
		{"import with a family per column", "--family-per-column"}, {"import that must sort", "--key=WatchID"},
	} {
		if !i.run.Wants(option.work) {
			continue
		}
		seconds, err := i.timeOurs(ctx, "import", fmt.Sprint("other", n), i.file, option.flag)
		if err != nil {
			return err
		}
		i.run.Record(figures.Figure{Work: option.work, Unit: figures.Seconds, Ours: seconds, Theirs: i.seconds, Peer: "a bare import"})
	}
	return nil
}

func (i imports) export(ctx context.Context) error {
	dir, err := i.run.Scratch()
	for _, to := range []struct{ work, format string }{{"export to Parquet", parquetFiles}, {"export to CSV", csvFiles}} {
		if err != nil || !i.run.Wants(to.work) {
			continue
		}
		figure := figures.Figure{Work: to.work, Unit: figures.Seconds, Peer: "DuckDB", Rival: true}
		var ourErr, theirErr error
		figure.Theirs, theirErr = i.timeTheirs(ctx, "COPY hits TO %s", literal(filepath.Join(dir, "theirs"+to.format)))
		figure.Ours, ourErr = i.timeOurs(ctx, "export", "hits", filepath.Join(dir, "ours"+to.format))
		if err = errors.Join(ourErr, theirErr); err == nil {
			i.run.Record(figure)
		}
	}
	return err
}

func (i imports) queryBeforeCompaction(ctx context.Context) (err error) {
	figure := figures.Figure{Work: "query of the imported table", Unit: figures.Seconds, Peer: "once compacted", Target: 0.9}
	if !i.run.Wants(figure.Work) {
		return nil
	}
	ask := func(ctx context.Context) error {
		_, _, err := i.ours.query(ctx, importedQuery)
		return err
	}
	if figure.Ours, err = i.run.Latency(ctx, ask); err != nil {
		return err
	}
	if err := errors.Join(i.check(ctx, importedQuery), i.ours.DB.Store().Compact(ctx, "hits")); err != nil {
		return err
	}
	if figure.Theirs, err = i.run.Latency(ctx, ask); err == nil {
		i.run.Record(figure)
	}
	return err
}
