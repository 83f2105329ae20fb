package analytics

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/model"
)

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
	plainBytes := map[query]float64{}
	err = withTartan(c.tartanDir, func(db columnStore) error {
		for _, plain := range queries {
			_, stats, err := db.query(ctx, plain.sql)
			if err != nil {
				return err
			}
			plainBytes[plain] = float64(stats.BytesRead)
		}
		return nil
	})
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
				c.run.Record(figures.Figure{
					Work: indexed.name + ", bytes read", Unit: figures.Bytes,
					Ours: float64(stats.BytesRead), Peer: "without", Theirs: plainBytes[indexed],
				})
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
