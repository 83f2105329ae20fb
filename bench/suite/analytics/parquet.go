package analytics

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// Parquet checks that DuckDB reads what `tartan export` writes, and that `tartan import` reads what DuckDB writes, with
// its decimals, dates and timestamps.
func Parquet(ctx context.Context, run *harness.Run) error {
	if run.SkipPeers {
		return harness.Skipped("it needs DuckDB")
	}
	rows := run.Scaled(lineitemRows / 10)
	run.Title("Parquet files, exchanged with DuckDB: %s lineitem rows", figures.Count(rows))
	datasets := []*dataset{lineitem(rows)}
	if run.Flights != "" {
		flights, err := readFlights(run.Flights)
		if err != nil {
			return err
		}
		datasets = append(datasets, flights)
	}
	for _, data := range datasets {
		if run.Wants("import of "+data.table, "export of "+data.table) {
			run.Failed(data.table, exchange(ctx, run, data))
		}
	}
	return nil
}

func exchange(ctx context.Context, run *harness.Run, data *dataset) error {
	program, err := run.Programs.Tartan(ctx)
	if err != nil {
		return err
	}
	duckDir, err := prepareDuck(ctx, run, data)
	if err != nil {
		return err
	}
	dir, err := run.Scratch()
	if err != nil {
		return err
	}
	theirs, ours, tartanDir := filepath.Join(dir, "theirs.parquet"), filepath.Join(dir, "ours.parquet"), filepath.Join(dir, "data")
	cli := driver.CLI{Program: program, Target: []string{"--data", tartanDir}}
	command := func(work string, args ...string) error {
		seconds, err := harness.Timed(ctx, func(ctx context.Context) error {
			_, err := cli.Run(ctx, args...)
			return err
		})
		if err == nil {
			run.Record(figures.Figure{Work: work + " of " + data.table, Unit: figures.Seconds, Ours: seconds})
		}
		return err
	}
	return withDuck(duckDir, func(db duck) error {
		// The records' times are in UTC, which the file says only for the type with a zone.
		zoned := strings.ReplaceAll(data.casts(), "::TIMESTAMP", "::TIMESTAMPTZ")
		if err := db.exec(ctx, "SET TimeZone = 'UTC'; COPY (SELECT %s FROM %s) TO %s", zoned, data.table, literal(theirs)); err != nil {
			return err
		}
		if err := command("import", "import", data.table, theirs, "--key", strings.Join(data.keyColumns, ",")); err != nil {
			return err
		}
		if err := checkImported(ctx, data, tartanDir); err != nil {
			return err
		}
		if err := command("export", "export", data.table, ours); err != nil {
			return err
		}
		return checkExported(ctx, db, data, ours)
	})
}

// casts selects each column as its own type.
func (d *dataset) casts() string {
	var casts []string
	for _, column := range d.columns {
		casts = append(casts, fmt.Sprintf("%s::%s AS %[1]s", column.name, column.duckType))
	}
	return strings.Join(casts, ", ")
}

// checkImported compares the text of every cell with the record that DuckDB was given.
func checkImported(ctx context.Context, data *dataset, dir string) error {
	return withTartan(dir, func(db columnStore) error {
		table, records := db.table(data), 0
		for record := range data.records {
			var parts []string
			for _, name := range data.keyColumns {
				parts = append(parts, record[data.position(name)])
			}
			write := model.Write{Key: strings.Join(parts, "#"), Mutations: data.appendCells(nil, oneFamily, record)}
			if err := workload.ExpectWritten(ctx, table, write); err != nil {
				row, _ := db.DB.Table(data.table).Get(ctx, write.Key) // only to explain err
				return fmt.Errorf("%q was imported as %v: %w", record, row, err)
			}
			records++
		}
		count, _, err := db.query(ctx, "SELECT count(*) FROM "+data.table)
		if err != nil {
			return err
		}
		return count.check(duckAnswer{{records}})
	})
}

// checkExported has DuckDB cast each column of the file to its own type, and look for a row that differs.
func checkExported(ctx context.Context, db duck, data *dataset, file string) error {
	exported := fmt.Sprintf("SELECT %s FROM read_parquet(%s)", data.casts(), literal(file))
	differing, err := db.query(ctx, fmt.Sprintf("(%s EXCEPT ALL FROM %s) UNION ALL (FROM %[2]s EXCEPT ALL %[1]s) LIMIT 2", exported, data.table))
	if err == nil && len(differing) > 0 {
		err = fmt.Errorf("wrong answer: the export and DuckDB's table differ in %v", differing)
	}
	return err
}
