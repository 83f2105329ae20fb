package analytics

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/model"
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
			return figures.Figure{Peer: "before", Theirs: before, Target: before / max(2*before, before+0.040)}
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

// indexes adds a projection and two bitmap indexes to the loaded lineitem table, and times a query that each serves.
func (c *comparison) indexes(ctx context.Context) error {
	lookUp := query{"look-up by a projection", "SELECT count(*), sum(l_extendedprice) FROM lineitem WHERE l_partkey = 1234"}
	count := query{"count by bitmap indexes", "SELECT count(*) FROM lineitem WHERE l_shipmode = 'RAIL' AND l_returnflag = 'R'"}
	queries := slices.DeleteFunc([]query{lookUp, count}, func(q query) bool { return !c.run.Wants(q.name) })
	if len(queries) == 0 {
		return nil
	}
	if err := c.baseline(ctx, queries); err != nil {
		return err
	}
	dir, err := c.run.Prepared("tartan-"+c.data.id+"-indexed", func(dir string) error { return c.addIndexes(ctx, dir) })
	if err != nil {
		return err
	}
	targets := map[query]float64{lookUp: 20, count: 1}
	return withTartan(dir, func(db columnStore) error {
		for _, indexed := range queries {
			c.timeAgainst(ctx, db, "", []query{indexed}, c.answers, func(before float64) figures.Figure {
				return figures.Figure{Peer: "without", Theirs: before, Target: targets[indexed]}
			})
			_, stats, err := db.query(ctx, indexed.sql)
			if err == nil && len(stats.Indexes) == 0 {
				err = fmt.Errorf("no index was used: %+v", stats)
			}
			if !c.run.Failed(indexed.name, err) {
				c.run.Record(figures.Figure{Work: indexed.name + ", bytes read", Unit: figures.Bytes, Ours: float64(stats.BytesRead)})
			}
		}
		return nil
	})
}

func (c *comparison) addIndexes(ctx context.Context, dir string) error {
	if err := os.CopyFS(dir, os.DirFS(c.tartanDir)); err != nil {
		return err
	}
	return withTartan(dir, func(db columnStore) error {
		_, err := db.DB.Store().AlterTable(ctx, c.data.table, model.Alteration{Families: []model.FamilyChange{{
			Name:          oneFamily[0],
			BitmapIndexes: &[]string{"l_shipmode", "l_returnflag"},
			Projections:   &[]model.Projection{{OrderBy: []string{"l_partkey"}, Columns: []string{"l_extendedprice"}}},
		}}})
		if err != nil {
			return err
		}
		return db.compact(ctx, c.data.table)
	})
}
