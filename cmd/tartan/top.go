package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/shape"
)

// topPeriod is about how often a region's load is measured afresh.
const topPeriod = 5 * time.Second

func (a *app) topCommand() *cobra.Command {
	var limit int
	var watch bool
	command := &cobra.Command{
		Use: "top [TABLE]", Short: "Show the hottest tables, regions and keys",
		Long: `Show the hottest tables, regions and keys, by their reads and writes a second.

The figures are estimated from a sample of the last five to ten seconds. Each key of a get counts as one read, and so does
each scan or query of a region.`,
		Args: takes(0, 1), ValidArgsFunction: a.connection.completeTable,
		RunE: a.onDatabase(func(ctx context.Context, db *client.DB, args []string) error {
			if limit < 1 {
				return errors.New("--limit must be at least 1")
			}
			for {
				if err := a.console.showTop(ctx, db.Store(), args, limit); err != nil || !watch {
					return err
				}
				if a.console.say(""); task.Sleep(ctx, topPeriod) != nil {
					return nil
				}
			}
		}),
	}
	command.Flags().IntVar(&limit, "limit", 10, "the most tables, regions and keys to show")
	command.Flags().BoolVar(&watch, "watch", false, fmt.Sprintf("show them again every %s, until Ctrl-C", topPeriod))
	return command
}

// top is the hottest of everything, as the command prints it in JSON.
type top struct {
	Tables  []hotTable  `json:"tables"`
	Regions []hotRegion `json:"regions"`
	Keys    []hotKey    `json:"keys"`
}

type hotTable struct {
	Table   string  `json:"table"`
	Reads   float64 `json:"reads_per_second"`
	Writes  float64 `json:"writes_per_second"`
	Regions int     `json:"regions"`
	Bytes   int64   `json:"bytes"`
}

type hotRegion struct {
	Table string `json:"table"`
	shape.Region
	keys model.Range
}

type hotKey struct {
	Table string `json:"table"`
	shape.HotKey
	key string
}

func (t *top) add(table string, regions []model.Region) {
	sum := hotTable{Table: table, Regions: len(regions)}
	for i, region := range shape.NewRegions(regions, shape.Text).Regions {
		sum.Reads, sum.Writes, sum.Bytes = sum.Reads+region.Reads, sum.Writes+region.Writes, sum.Bytes+region.Bytes
		if region.Reads+region.Writes > 0 {
			t.Regions = append(t.Regions, hotRegion{table, region, regions[i].Range})
		}
		for j, key := range region.HotKeys {
			t.Keys = append(t.Keys, hotKey{table, key, regions[i].HotKeys[j].Key})
		}
	}
	t.Tables = append(t.Tables, sum)
}

func hottest[T any](items []T, limit int, rate func(T) float64) []T {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(rate(b), rate(a)) })
	return items[:min(limit, len(items))]
}

// surveyTables returns the load of some tables or, given none, of all. Like the calls that it makes, it needs no quorum.
func surveyTables(ctx context.Context, store model.Store, named []string) (t top, _ error) {
	tables := named
	if len(named) == 0 {
		health, err := store.Health(ctx)
		if err != nil {
			return t, err
		}
		for _, table := range health.Tables {
			tables = append(tables, table.Name)
		}
	}
	const atOnce = 8
	regions, errs := make([][]model.Region, len(tables)), make([]error, len(tables))
	task.Each(ctx, len(tables), atOnce, func(i int) { regions[i], errs[i] = store.Regions(ctx, tables[i]) })
	for i, table := range tables {
		if errs[i] == nil {
			t.add(table, regions[i])
		} else if len(named) > 0 || !errors.Is(errs[i], model.ErrNotFound) { // one that was only listed may have been dropped since
			return t, errs[i]
		}
	}
	return t, nil
}

func (out *console) showTop(ctx context.Context, store model.Store, named []string, limit int) error {
	t, err := surveyTables(ctx, store, named)
	if err != nil {
		return err
	}
	t.Tables = hottest(t.Tables, limit, func(t hotTable) float64 { return t.Reads + t.Writes })
	t.Regions = hottest(t.Regions, limit, func(r hotRegion) float64 { return r.Reads + r.Writes })
	t.Keys = hottest(t.Keys, limit, func(k hotKey) float64 { return k.Rate })

	tables := newListing("table", "reads/s", "writes/s", "regions", "bytes")
	for _, table := range t.Tables {
		tables.add(text(table.Table), tenths(table.Reads), tenths(table.Writes), number(table.Regions), out.size(table.Bytes))
	}
	regions := newListing("table", "region", "reads/s", "writes/s", "leader", "start", "end")
	for _, r := range t.Regions {
		regions.add(text(r.Table), number(r.ID), tenths(r.Reads), tenths(r.Writes), optional(r.Leader), optional(r.keys.Start), optional(r.keys.End))
	}
	keys := newListing("table", "requests/s", "key")
	for _, key := range t.Keys {
		keys.add(text(key.Table), tenths(key.Rate), text(key.key))
	}
	return report(ctx, out, t, tables, regions, keys)
}
