package analytics

import (
	"context"
	"fmt"
	"runtime"
	"strconv"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

// disk compares Tartan's SSTables with DuckDB's file, which has no index on the key.
func (c *comparison) disk(ctx context.Context) error {
	figure := figures.Figure{Work: "size on disk", Unit: figures.Bytes, Peer: "DuckDB", Target: 1, Rival: true}
	if !c.run.Wants(figure.Work) {
		return nil
	}
	err := withTartan(c.tartanDir, func(db columnStore) (err error) {
		figure.Ours, err = db.DiskBytes(ctx, c.data.table)
		return err
	})
	if err == nil && c.duckDir != "" {
		figure.Theirs, err = harness.DiskBytes(c.duckDir)
	}
	c.run.Record(figure)
	return err
}

// cores compares the total time of all the queries on two cores with that on one.
func (c *comparison) cores(ctx context.Context) error {
	const work = "all queries on two cores"
	if !c.run.Wants(work) || runtime.NumCPU() < 2 {
		return nil
	}
	defer runtime.SetDefaultGOMAXPROCS()
	var totals [2]float64
	for i := range totals {
		runtime.GOMAXPROCS(i + 1)
		err := withTartan(c.tartanDir, func(db columnStore) error {
			for _, query := range c.queries {
				seconds, err := c.time(ctx, db, fmt.Sprint("cores ", i+1, " ", query.name), query.sql, c.answers)
				if err != nil {
					return fmt.Errorf("%s: %w", query.name, err)
				}
				totals[i] += seconds
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	c.run.Record(figures.Figure{Work: work, Unit: figures.Seconds, Ours: totals[1], Peer: "one core", Theirs: totals[0], Target: 1.7})
	return nil
}

// overwrites rewrites every hundredth row with one value changed, and runs the queries without a flush. A query may
// take twice as long as before, or 40 ms more.
func (c *comparison) overwrites(ctx context.Context) error {
	const prefix, step = "1% overwritten: ", 100
	queries := c.wanted(prefix)
	if len(queries) == 0 {
		return nil
	}
	if err := c.baseline(ctx, queries); err != nil {
		return err
	}
	answers, err := c.answersAfter(ctx, queries,
		fmt.Sprintf("UPDATE %s SET %s = %[2]s + 1 WHERE rowid %% %d = 0", c.data.table, c.data.changed, step))
	if err != nil {
		return err
	}
	dir, err := c.run.Copy(c.tartanDir)
	if err != nil {
		return err
	}
	changed := c.data.position(c.data.changed)
	records := func(yield func([]string) bool) {
		for record := range c.data.every(step) {
			number, _ := strconv.Atoi(record[changed]) // a misreading would show as a wrong answer
			if record[changed] = strconv.Itoa(number + 1); !yield(record) {
				return
			}
		}
	}
	return withTartan(dir, func(db columnStore) error {
		if err := db.write(ctx, c.data, oneFamily, records); err != nil {
			return err
		}
		c.timeAgainst(ctx, db, prefix, queries, answers, func(before float64) figures.Figure {
			return figures.Figure{Peer: "the allowance", Theirs: max(2*before, before+0.040), Target: 1}
		})
		return nil
	})
}

// answersAfter returns DuckDB's answers on a copy of its data that a statement has changed.
func (c *comparison) answersAfter(ctx context.Context, queries []query, change string) (map[string]duckAnswer, error) {
	answers := map[string]duckAnswer{}
	if c.duckDir == "" {
		return answers, nil
	}
	dir, err := c.run.Copy(c.duckDir)
	if err != nil {
		return nil, err
	}
	return answers, withDuck(dir, func(db duck) error {
		err := db.exec(ctx, "%s", change)
		for i := 0; i < len(queries) && err == nil; i++ {
			answers[queries[i].sql], err = db.query(ctx, queries[i].sql)
		}
		return err
	})
}

// families deals the columns out to four families in turn, so that nearly every query has to join some.
func (c *comparison) families(ctx context.Context) error {
	const prefix = "four families: "
	queries := c.wanted(prefix)
	if len(queries) == 0 {
		return nil
	}
	if err := c.baseline(ctx, queries); err != nil {
		return err
	}
	dir, err := prepareTartan(ctx, c.run, c.data, fourFamilies)
	if err != nil {
		return err
	}
	return withTartan(dir, func(db columnStore) error {
		c.timeAgainst(ctx, db, prefix, queries, c.answers, func(before float64) figures.Figure {
			return figures.Figure{Peer: "one family", Theirs: before, Target: 0.5}
		})
		return nil
	})
}

// timeAgainst records each query's time in the figure that against makes from its baseline.
func (c *comparison) timeAgainst(
	ctx context.Context, db columnStore, prefix string, queries []query, answers map[string]duckAnswer,
	against func(before float64) figures.Figure,
) {
	for _, query := range queries {
		figure := against(c.seconds[query.sql])
		figure.Work, figure.Unit = prefix+query.name, figures.Seconds
		var err error
		if figure.Ours, err = c.time(ctx, db, figure.Work, query.sql, answers); !c.run.Failed(figure.Work, err) {
			c.run.Record(figure)
		}
	}
}
