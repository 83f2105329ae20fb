package analytics

import (
	"context"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

// SecondSet runs queries of other shapes, which the engine was not tuned on, to show how far its speed carries over.
func SecondSet(ctx context.Context, run *harness.Run) error {
	rows := run.Scaled(lineitemRows)
	run.Title("SQL, against DuckDB: a second set of queries on the %s rows", figures.Count(rows))
	return compare(ctx, run, lineitem(rows), "lineitem-second")
}
