package analytics

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tartandb/tartan/bench/harness"
)

// duck is a DuckDB database in a file. It has as many threads as Tartan has cores, and the same memory.
type duck struct{ db *sql.DB }

func withDuck(dir string, use func(duck) error) error {
	db, err := sql.Open("duckdb", fmt.Sprintf(
		"%s?threads=%d&memory_limit=%dB&autoinstall_known_extensions=false&autoload_known_extensions=false",
		filepath.Join(dir, "data.duckdb"), runtime.GOMAXPROCS(0), memoryBytes))
	if err != nil {
		return err
	}
	return errors.Join(use(duck{db}), db.Close())
}

// prepareDuck returns the directory of a database that holds the dataset in its natural types, with no index.
func prepareDuck(ctx context.Context, run *harness.Run, data *dataset) (string, error) {
	return run.Prepared("duckdb-"+data.id, func(dir string) error {
		records := filepath.Join(dir, "records.csv")
		if err := data.writeCSV(records); err != nil {
			return err
		}
		var columns []string
		for _, column := range data.columns {
			columns = append(columns, column.name+" "+column.duckType)
		}
		err := withDuck(dir, func(db duck) error {
			return db.exec(ctx, "CREATE TABLE %s (%s); COPY %[1]s FROM %[3]s (HEADER); CHECKPOINT",
				data.table, strings.Join(columns, ", "), literal(records))
		})
		return errors.Join(err, os.Remove(records))
	})
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (d duck) exec(ctx context.Context, format string, args ...any) error {
	_, err := d.db.ExecContext(ctx, fmt.Sprintf(format, args...))
	return err
}

func (d duck) query(ctx context.Context, statement string) (duckAnswer, error) {
	// With a context that can be cancelled, the driver starts goroutines for each query, which DuckDB would pay for.
	return fetch(d.db.QueryContext(context.WithoutCancel(ctx), statement))
}

func fetch(rows *sql.Rows, err error) (duckAnswer, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var result duckAnswer
	targets := make([]any, len(columns))
	for rows.Next() {
		row := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		result = append(result, row)
	}
	return result, rows.Err()
}
