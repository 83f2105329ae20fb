// Package analytics compares Tartan's SQL, on the column layout, with DuckDB.
package analytics

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

const lineitemRows = 6_000_000

// Lineitem runs on the generated table.
func Lineitem(ctx context.Context, run *harness.Run) error {
	rows := run.Scaled(lineitemRows)
	run.Title("SQL, against DuckDB: %s rows shaped like TPC-H lineitem", figures.Count(rows))
	return compare(ctx, run, lineitem(rows), "lineitem",
		(*comparison).rowByKey, (*comparison).disk, (*comparison).cores, (*comparison).overwrites,
		(*comparison).families, (*comparison).indexes)
}

// Flights runs on real data, which the scale does not change.
func Flights(ctx context.Context, run *harness.Run) error {
	if run.Flights == "" {
		return harness.Skipped("it needs -flights")
	}
	run.Title("SQL, against DuckDB: the flights")
	data, err := readFlights(run.Flights)
	if err != nil {
		return err
	}
	return compare(ctx, run, data, "flights", (*comparison).rowByKey, (*comparison).disk, (*comparison).cores)
}

// comparison is a set of queries on one dataset.
type comparison struct {
	run       *harness.Run
	data      *dataset
	queries   []query
	tartanDir string
	duckDir   string                // empty when peers are skipped; then answers go unchecked
	answers   map[string]duckAnswer // by SQL, on the data as it was loaded
	seconds   map[string]float64    // Tartan's, by SQL, on the data as it was loaded
}

// compare times the queries in a file, then takes the further steps.
func compare(
	ctx context.Context, run *harness.Run, data *dataset, file string, steps ...func(*comparison, context.Context) error,
) (err error) {
	c := &comparison{run: run, data: data, answers: map[string]duckAnswer{}, seconds: map[string]float64{}}
	if c.queries, err = readQueries(file); err != nil {
		return err
	}
	if c.tartanDir, err = prepareTartan(ctx, run, data, oneFamily); err != nil {
		return err
	}
	if !run.SkipPeers {
		if c.duckDir, err = prepareDuck(ctx, run, data); err != nil {
			return err
		}
	}
	if err := c.againstDuck(ctx); err != nil {
		return err
	}
	for _, step := range steps {
		run.Failed(data.table, step(c, ctx))
	}
	return nil
}

// The mean counts no ratio as more than this, so that a query answered from stored totals cannot carry it.
const (
	ratioCap = 5
	meanWork = "geometric mean, each ratio capped at 5x"
)

func recordMean(run *harness.Run, results []figures.Figure, target float64) {
	run.Record(figures.Figure{
		Work: meanWork, Unit: figures.Times, Ours: figures.CappedMean(results, ratioCap), Peer: "DuckDB", Target: target, Rival: true,
	})
}

func (c *comparison) againstDuck(ctx context.Context) error {
	queries := c.wanted("")
	if c.run.Wants(meanWork) {
		queries = c.queries
	}
	var results []figures.Figure
	err := c.withBoth(c.tartanDir, c.duckDir, func(ours columnStore, theirs *duck) error {
		for _, query := range queries {
			figure := figures.Figure{Work: query.name, Unit: figures.Seconds, Peer: "DuckDB", Target: 0.7, Rival: true}
			var err error
			if theirs != nil {
				figure.Theirs, err = c.run.Latency(ctx, func(ctx context.Context) (err error) {
					c.answers[query.sql], err = theirs.query(ctx, query.sql)
					return err
				})
			}
			if err != nil {
				return err
			}
			if figure.Ours, err = c.time(ctx, ours, query.name, query.sql, c.answers); !c.run.Failed(query.name, err) {
				c.seconds[query.sql] = figure.Ours
				results = append(results, figure)
				c.run.Record(figure)
			}
		}
		return nil
	})
	if len(results) == len(c.queries) && c.duckDir != "" {
		recordMean(c.run, results, 2)
	}
	return err
}

// wanted returns the queries whose names, after a prefix, the user asked for.
func (c *comparison) wanted(prefix string) []query {
	return slices.DeleteFunc(slices.Clone(c.queries), func(q query) bool { return !c.run.Wants(prefix + q.name) })
}

// withBoth opens both sides. DuckDB is nil if it has no directory.
func (c *comparison) withBoth(tartanDir, duckDir string, use func(columnStore, *duck) error) error {
	return withTartan(tartanDir, func(ours columnStore) error {
		if duckDir == "" {
			return use(ours, nil)
		}
		return withDuck(duckDir, func(theirs duck) error { return use(ours, &theirs) })
	})
}

// time returns the seconds that Tartan takes over a statement. It checks the answer, if answers holds DuckDB's.
func (c *comparison) time(ctx context.Context, db columnStore, work, sql string, answers map[string]duckAnswer) (float64, error) {
	var result answer
	seconds, err := c.run.Profiled(ctx, work, func() (float64, error) {
		return c.run.Latency(ctx, func(ctx context.Context) (err error) {
			result, _, err = db.query(ctx, sql)
			return err
		})
	})
	if want, known := answers[sql]; known && err == nil {
		err = result.check(want)
	}
	return seconds, err
}

// baseline makes sure that the queries have been timed and answered on the data as it was loaded.
func (c *comparison) baseline(ctx context.Context, queries []query) error {
	queries = slices.DeleteFunc(slices.Clone(queries), func(q query) bool { return c.seconds[q.sql] > 0 })
	if len(queries) == 0 {
		return nil
	}
	return c.withBoth(c.tartanDir, c.duckDir, func(ours columnStore, theirs *duck) (err error) {
		for _, query := range queries {
			if theirs != nil {
				if c.answers[query.sql], err = theirs.query(ctx, query.sql); err != nil {
					return err
				}
			}
			c.seconds[query.sql], err = c.time(ctx, ours, "baseline "+query.name, query.sql, c.answers)
			c.run.Failed(query.name, err)
		}
		return nil
	})
}
