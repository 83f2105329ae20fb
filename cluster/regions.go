package cluster

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
	"github.com/tartandb/tartan/wire"
)

// Regions implements model.Store. It asks the nodes that hold the table, and needs no quorum if its schema is cached.
func (o *operations) Regions(ctx context.Context, name string) ([]model.Region, error) {
	table, err := o.tables.Cached(ctx, name)
	if err != nil {
		return nil, err
	}
	hints, err := o.router.Survey(ctx, table)
	if err != nil {
		return nil, err
	}
	return o.describe(hints), nil
}

// Leaders implements model.Store.
func (o *operations) Leaders(ctx context.Context, name string) ([]model.Region, error) {
	table, err := o.tables.Cached(ctx, name)
	if err != nil {
		return nil, err
	}
	return wire.Each(o.router.Known(table.ID), func(hint region.Hint) model.Region {
		return model.Region{Range: model.Range{Start: hint.Range.Start}, Leader: hint.Leader.String()}
	}), nil
}

// describe tiles a table's keys with its regions. Keys that no hint covers become a region with no id, which is unavailable.
func (o *operations) describe(hints []region.Hint) (regions []model.Region) {
	next, wanted := "", o.members.WantedVoters()
	for i, hint := range hints {
		if hint.Range.Start > next {
			regions = append(regions, missingRegion(next, hint.Range.Start))
		}
		r := model.Region{ID: hint.ID, Range: hint.Range, Bytes: hint.Bytes, State: o.stateOf(&hint, wanted)}
		if i+1 < len(hints) && r.Range.Contains(hints[i+1].Range.Start) { // news of a split is on its way
			r.Range.End = hints[i+1].Range.Start
		}
		if o.members.Up(hint.Leader) {
			r.Leader, r.Load = hint.Leader.String(), hint.Load.Load
		}
		for _, node := range hint.Voters() {
			r.Replicas = append(r.Replicas, node.String())
		}
		regions, next = append(regions, r), r.Range.End
	}
	if next != "" || len(hints) == 0 {
		regions = append(regions, missingRegion(next, ""))
	}
	return regions
}

func missingRegion(start, end string) model.Region {
	return model.Region{Range: model.Range{Start: start, End: end}, State: model.RegionUnavailable}
}

func (o *operations) stateOf(hint *region.Hint, wantedVoters int) model.RegionState {
	voters := hint.Voters()
	switch up, reached := o.members.Majority(voters); {
	case !reached:
		return model.RegionUnavailable
	case up < wantedVoters:
		return model.RegionUnderReplicated
	}
	return model.RegionHealthy
}

// RegionStates counts the regions of the whole cluster by state, the catalog's among them. It goes by gossip, and asks no node.
func (s *Services) RegionStates() map[model.RegionState]int {
	counts := map[model.RegionState]int{model.RegionHealthy: 0, model.RegionUnderReplicated: 0, model.RegionUnavailable: 0}
	wanted := s.options.Members.WantedVoters()
	for _, hint := range s.options.Directory.All() {
		counts[s.Store.stateOf(&hint, wanted)]++
	}
	return counts
}
