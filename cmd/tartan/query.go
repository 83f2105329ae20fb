package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
	"github.com/tartandb/tartan/transfer"
)

// querier is the query command.
type querier struct {
	connection *connection
	console    *console
	params     []string
	stats      bool
	output     destination
}

func (a *app) queryCommand() *cobra.Command {
	q := &querier{connection: &a.connection, console: a.console, output: destination{console: a.console}}
	command := &cobra.Command{
		Use: "query [SQL]", Short: "Run SQL",
		Long: `Run a SQL statement. With none, read statements that end in ";" from stdin, with a prompt on a terminal.`,
		Example: `  tartan query "SELECT dest, count(*) AS n FROM flights GROUP BY dest ORDER BY n DESC LIMIT 20"
  tartan query "SELECT * FROM flights WHERE dest = ? AND distance > ?" --param LAX --param 2000 --output lax.parquet`,
		Args: takes(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return q.runInput(command.Context())
			}
			if err := q.chooseOutput(); err != nil {
				return err
			}
			return a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
				return q.run(ctx, db.Store(), args[0])
			})(command, args)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&q.params, "param", nil, "`value` of the next ? or $N: a JSON number, string, true, false or null, or else plain text")
	flags.BoolVar(&q.stats, "stats", false, "print the time and the engine's counters to stderr")
	flags.StringVarP(&q.output.path, "output", "o", "", "export the result to a CSV, TSV, JSON Lines, Parquet or Avro `file`")
	q.output.bind(flags)
	return command
}

// chooseOutput makes an export of every format but the two that a query prints itself.
func (q *querier) chooseOutput() error {
	if format := q.console.format; q.output.path == "" && (q.output.gzip || (format != "" && format != formatTable && format != formatJSON)) {
		q.output.path = "-"
	}
	if q.output.path == "" {
		return nil
	}
	return q.output.chooseFormat()
}

func parseParam(argument string) model.Value {
	var quoted string
	switch {
	case argument == "null":
		return model.Value{}
	case argument == "true" || argument == "false":
		return model.Value{Kind: model.KindBool, Text: argument}
	case strings.HasPrefix(argument, `"`) && json.Unmarshal([]byte(argument), &quoted) == nil:
		return text(quoted)
	case strings.Trim(argument, "+-.0123456789eE") == "" && json.Valid([]byte(argument)):
		return model.Value{Kind: model.KindNumber, Text: argument}
	}
	return text(argument)
}

// run runs one statement and prints its result.
func (q *querier) run(ctx context.Context, store model.Data, sql string) (err error) {
	query, started := model.Query{SQL: sql}, time.Now()
	for _, argument := range q.params {
		query.Params = append(query.Params, parseParam(argument))
	}
	var stats model.QueryStats
	var rows int64
	results := func(yield func(model.QueryBatch) error) (err error) {
		stats, err = store.Query(ctx, query, func(batch model.QueryBatch) error {
			rows += int64(len(batch.Rows))
			return yield(batch)
		})
		return err
	}
	switch {
	case q.output.path != "":
		err = q.output.write(func(file io.Writer, options transfer.ExportOptions) (int64, error) {
			return transfer.ExportResults(ctx, results, file, options)
		})
	case q.console.format == formatJSON:
		err = q.printJSON(results, &stats)
	default:
		_, err = q.console.printResults(ctx, "NULL", results)
	}
	if err != nil {
		return err
	}
	for _, warning := range stats.Warnings {
		q.console.say("Warning: %s", warning)
	}
	if q.stats {
		q.console.say("%s in %s: %s", count(rows, "row"), time.Since(started).Round(100*time.Microsecond), describeStats(stats))
	}
	return q.console.stdout.Flush()
}

// printJSON prints the results, which fill in stats as they end.
func (q *querier) printJSON(results transfer.Results, stats *model.QueryStats) error {
	var encoder shape.ResultEncoder
	var part []byte
	err := results(func(batch model.QueryBatch) (err error) {
		part = encoder.Append(part[:0], batch)
		_, err = q.console.stdout.Write(part)
		return err
	})
	if err == nil {
		_, err = q.console.stdout.Write(append(encoder.Finish(nil, *stats), '\n'))
	}
	return err
}

func describeStats(stats model.QueryStats) string {
	counters := fmt.Sprintf("bytes_read=%d blocks_read=%d blocks_skipped=%d rows_scanned=%d rows_merged=%d",
		stats.BytesRead, stats.BlocksRead, stats.BlocksSkipped, stats.RowsScanned, stats.RowsMerged)
	if len(stats.Indexes) > 0 {
		counters += " indexes=" + strings.Join(stats.Indexes, ",")
	}
	return counters
}

// runInput runs the statements on stdin.
func (q *querier) runInput(ctx context.Context) error {
	if q.output.path != "" || len(q.params) > 0 {
		return errors.New("--output and --param need the statement as an argument")
	}
	if err := q.chooseOutput(); err != nil {
		return err
	}
	if err := q.console.checkFormat(); err != nil {
		return err
	}
	db, err := q.connection.open(ctx, q.console.stderr)
	if err != nil {
		return err
	}
	return errors.Join(q.converse(ctx, db.Store()), db.Close())
}
