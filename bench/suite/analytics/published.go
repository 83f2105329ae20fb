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

	"github.com/tartandb/tartan/bench/harness"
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
	queries, err := p.queries(run)
	if err != nil {
		return err
	}
	if run.Wants(importWork[csvFiles]) {
		if err := p.loaded(ctx, run, csvFiles, func(contest) {}); err != nil {
			return err
		}
	}
	return p.loaded(ctx, run, parquetFiles, func(c contest) { c.ask(ctx, queries, 2) })
}

// smallMemoryBytes is a tenth of what the two benchmarks would like.
const smallMemoryBytes = 200 << 20

// runSmall is run for the queries alone, with too little memory on both sides.
func (p published) runSmall(ctx context.Context, run *harness.Run) error {
	queries, err := p.queries(run)
	if err != nil {
		return err
	}
	files, err := p.files(ctx, run, parquetFiles)
	if err != nil {
		return err
	}
	return withContest(ctx, run, smallMemoryBytes, func(c contest) error {
		if err := c.loadUntimed(ctx, files); err != nil {
			return err
		}
		if err := c.theirs.exec(ctx, "SET memory_limit = '%dB'", smallMemoryBytes); err != nil {
			return err
		}
		c.ask(ctx, queries, 1)
		return nil
	})
}

func (p published) queries(run *harness.Run) ([]query, error) {
	if run.Queries == "" || run.SkipPeers {
		return nil, harness.Skipped("it needs -queries, and DuckDB")
	}
	return readFolder(filepath.Join(run.Queries, p.name))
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
