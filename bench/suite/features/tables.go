package features

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/bench/workload"
)

// amongTables are the features whose size is the number of tables that the site has, about.
var amongTables = []feature{
	{name: "get among %s tables", size: 100, fixture: few, call: (*trial).get},
	{name: "put among %s tables", size: 100, fixture: few, call: (*trial).put},
	{name: "new table among %s", size: 100, fixture: few, before: (*trial).newName, call: (*trial).createTable},
}

var few = &fixture{"few", fewCells, plainSchema, fillRows}

func (t *trial) newName(context.Context) error {
	t.made = t.site.uniqueName()
	return nil
}

func (t *trial) createTable(ctx context.Context) error {
	return t.store.CreateTable(ctx, workload.Schema(t.made))
}

// measureAmongTables takes every measurement at the smaller size before it adds the tables of the larger.
func (s *site) measureAmongTables(ctx context.Context) {
	type pair struct {
		feature  feature
		entrance entrance
		small    float64
		err      error
	}
	var pairs []*pair
	for _, feature := range amongTables {
		for _, entrance := range s.entrances {
			pairs = append(pairs, &pair{feature: feature, entrance: entrance})
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p *pair) bool { return !s.run.Wants(p.feature.figure(s.run, p.entrance.name).Name()) })
	small := s.run.Scaled(amongTables[0].size)
	if len(pairs) == 0 || s.run.Failed("making tables", s.keepTables(ctx, small)) {
		return
	}
	for _, p := range pairs {
		p.small, p.err = s.measure(ctx, p.feature, p.entrance, small)
	}
	if s.run.Failed("making tables", s.keepTables(ctx, growth*small)) {
		return
	}
	for _, p := range pairs {
		p.feature.record(s.run, p.entrance.name, func(size int) (float64, error) {
			if size == small {
				return p.small, p.err
			}
			return s.measure(ctx, p.feature, p.entrance, size)
		})
	}
}

// keepTables adds empty tables until the site has at least so many.
func (s *site) keepTables(ctx context.Context, count int) error {
	existing, err := s.admin.DB.Tables(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for range count - len(existing) {
		schema := workload.Schema(s.uniqueName())
		group.Go(func() error { return s.create(ctx, schema) })
	}
	return group.Wait()
}
