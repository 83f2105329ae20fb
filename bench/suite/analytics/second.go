package analytics

import (
	"context"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

// SecondSet runs queries of other shapes than the first set's. The engine has been profiled on these too, so they do not
// show how it does on a query that it has never met.
func SecondSet(ctx context.Context, run *harness.Run) error {
	rows := run.Scaled(lineitemRows)
	run.Title("SQL, against DuckDB: a second set of queries on the %s rows", figures.Count(rows))
	return compare(ctx, run, lineitem(rows), "lineitem-second")
}
