package analytics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/workload"
	"github.com/tartandb/tartan/model"
)

// rowByKey selects whole rows by SQL on both sides, at random from a sample that is spread over the table.
func (c *comparison) rowByKey(ctx context.Context) error {
	figure := figures.Figure{Work: "one row by key, in SQL", Unit: figures.Seconds, Peer: "DuckDB", Target: 1, Rival: true}
	if !c.run.Wants(figure.Work) {
		return nil
	}
	var sample [][]string
	for record := range c.data.every(293) {
		sample = append(sample, slices.Clone(record))
	}
	var err error
	answers := make([]duckAnswer, len(sample)) // of the records that DuckDB was asked for
	if c.duckDir != "" {
		if figure.Theirs, err = c.duckByKey(ctx, sample, answers); err != nil {
			return err
		}
	}
	err = withTartan(c.tartanDir, func(db columnStore) (err error) {
		figure.Ours, err = c.run.Profiled(ctx, figure.Work, func() (float64, error) { return c.tartanByKey(ctx, db, sample, answers) })
		return err
	})
	if err == nil {
		c.run.Record(figure)
	}
	return err
}

func (c *comparison) selectWhere(condition string) string {
	return "SELECT " + strings.Join(c.data.names(), ", ") + " FROM " + c.data.table + " WHERE " + condition
}

// atRandom returns the mean seconds of a call on random positions below count.
func (c *comparison) atRandom(ctx context.Context, count int, call func(ctx context.Context, i int) error) (float64, error) {
	random := workload.Random(0)
	rate, err := c.run.Rate(ctx, 1, func(int) harness.Call {
		return func(ctx context.Context) error { return call(ctx, random.IntN(count)) }
	})
	return 1 / rate, err
}

func (c *comparison) tartanByKey(ctx context.Context, db columnStore, sample [][]string, answers []duckAnswer) (float64, error) {
	statement, keys := c.selectWhere("_key = ?"), make([]model.Value, len(sample))
	for i, record := range sample {
		keys[i] = model.Value{Kind: model.KindText, Text: c.data.key(record)}
		if answers[i] == nil {
			continue
		}
		rows, _, err := db.query(ctx, statement, keys[i])
		if err = cmp.Or(err, rows.check(answers[i])); err != nil {
			return 0, err
		}
	}
	return c.atRandom(ctx, len(sample), func(ctx context.Context, i int) error {
		rows, _, err := db.query(ctx, statement, keys[i])
		if err == nil && len(rows) != 1 {
			err = fmt.Errorf("there are %d rows with the key %q", len(rows), keys[i].Text)
		}
		return err
	})
}

// duckByKey returns the better of DuckDB's times for a prepared statement, without an index and with one.
func (c *comparison) duckByKey(ctx context.Context, sample [][]string, answers []duckAnswer) (best float64, err error) {
	dir, err := c.run.Copy(c.duckDir)
	if err != nil {
		return 0, err
	}
	err = withDuck(dir, func(db duck) error {
		plain, err := c.timeDuckByKey(ctx, db, sample, answers)
		if err != nil {
			return err
		}
		if err := db.exec(ctx, "CREATE INDEX by_key ON %s (%s)", c.data.table, c.data.keyColumns[0]); err != nil {
			return err
		}
		indexed, err := c.timeDuckByKey(ctx, db, sample, answers)
		best = min(plain, indexed)
		return err
	})
	return best, err
}

func (c *comparison) timeDuckByKey(ctx context.Context, db duck, sample [][]string, answers []duckAnswer) (float64, error) {
	var conditions []string
	params := make([][]any, len(sample))
	for _, name := range c.data.keyColumns {
		position := c.data.position(name)
		conditions = append(conditions, fmt.Sprintf("%s = ?::%s", name, c.data.columns[position].duckType))
		for i, record := range sample {
			params[i] = append(params[i], record[position])
		}
	}
	statement, err := db.db.PrepareContext(ctx, c.selectWhere(strings.Join(conditions, " AND ")))
	if err != nil {
		return 0, err
	}
	defer statement.Close()
	return c.atRandom(ctx, len(sample), func(ctx context.Context, i int) error {
		rows, err := fetch(statement.QueryContext(context.WithoutCancel(ctx), params[i]...))
		if err == nil && len(rows) != 1 {
			err = fmt.Errorf("DuckDB has %d rows with the key %v", len(rows), params[i])
		}
		answers[i] = rows
		return err
	})
}
