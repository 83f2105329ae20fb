package analytics

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/driver"
	"github.com/tartandb/tartan/bench/harness"
	"github.com/tartandb/tartan/bench/process"
	"github.com/tartandb/tartan/model"
)

// memoryBytes is each side's budget, and Tartan's default.
const memoryBytes = 1 << 30

// columnStore is Tartan, opened in this process.
type columnStore struct{ driver.Tartan }

func withTartan(dir string, use func(columnStore) error) error {
	return driver.WithTartan(dir, memoryBytes, func(db driver.Tartan) error { return use(columnStore{db}) })
}

// The ways to deal a dataset's columns out to families.
var (
	oneFamily    = []string{"data"}
	fourFamilies = []string{"a", "b", "c", "d"}
)

// prepareTartan returns the directory of a database that holds the dataset, compacted, in the column layout.
func prepareTartan(ctx context.Context, run *harness.Run, data *dataset, families []string) (string, error) {
	return run.Prepared(fmt.Sprintf("tartan-%s-%d", data.id, len(families)), func(dir string) error {
		schema := model.Table{Name: data.table}
		for _, name := range families {
			schema.Families = append(schema.Families, model.Family{Name: name, Layout: model.LayoutColumn})
		}
		return withTartan(dir, func(db columnStore) error {
			if _, err := db.DB.Store().CreateTable(ctx, schema, nil); err != nil {
				return err
			}
			if err := db.write(ctx, data, families, data.records); err != nil {
				return err
			}
			return db.compact(ctx, data.table)
		})
	})
}

func (c columnStore) table(data *dataset) driver.Table {
	return c.Table(data.table)
}

// compact rewrites a table once the splits and compactions that were under way have ended.
func (c columnStore) compact(ctx context.Context, table string) error {
	if _, err := process.Settled(ctx, process.Self); err != nil {
		return err
	}
	return c.DB.Store().Compact(ctx, table)
}

func (c columnStore) write(ctx context.Context, data *dataset, families []string, records iter.Seq[[]string]) error {
	const batchRows, writers = 2000, 2
	group, ctx := errgroup.WithContext(ctx)
	type batch struct {
		writes    []model.Write
		mutations []model.Mutation
	}
	idle := make(chan batch, writers)
	for range writers {
		idle <- batch{}
	}
	var next batch
	send := func() {
		full := next
		next = <-idle
		group.Go(func() error {
			defer func() { idle <- batch{full.writes[:0], full.mutations[:0]} }()
			return c.table(data).Write(ctx, full.writes)
		})
	}
	for record := range records {
		first := len(next.mutations)
		next.mutations = data.appendCells(next.mutations, families, record)
		next.writes = append(next.writes, model.Write{Key: data.key(record), Mutations: next.mutations[first:]})
		if len(next.writes) == batchRows {
			send()
		}
		if ctx.Err() != nil {
			return errors.Join(group.Wait(), ctx.Err())
		}
	}
	if len(next.writes) > 0 {
		send()
	}
	return group.Wait()
}

func (c columnStore) query(ctx context.Context, statement string, params ...model.Value) (answer, model.QueryStats, error) {
	var result answer
	stats, err := c.DB.Store().Query(ctx, model.Query{SQL: statement, Params: params}, func(batch model.QueryBatch) error {
		for _, row := range batch.Rows {
			result = append(result, slices.Clone(row))
		}
		return nil
	})
	return result, stats, err
}

// create makes a table whose one family has no options but a rule.
func (c columnStore) create(ctx context.Context, data *dataset, rule model.Rule, splits []string) error {
	_, err := c.DB.Store().CreateTable(ctx, model.Table{Name: data.table, Families: []model.Family{{Name: oneFamily[0], Rule: rule}}}, splits)
	return err
}

// load creates a table of one region, and writes the dataset to it.
func (c columnStore) load(ctx context.Context, data *dataset, rule model.Rule) error {
	if err := c.create(ctx, data, rule, nil); err != nil {
		return err
	}
	return c.write(ctx, data, oneFamily, data.records)
}
