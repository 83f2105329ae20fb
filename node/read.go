package node

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
	"github.com/tartandb/tartan/region"
)

// Read implements model.Store.
func (n *Node) Read(ctx context.Context, name string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	table, err := n.catalog.resolve(ctx, name, read.Validate)
	if err == nil && read.Filter.Kind != model.FilterPassAll {
		err = filter.Validate(&read.Filter)
	}
	if err != nil {
		return model.ReadStats{}, err
	}
	return n.router.read(ctx, table, read, yield)
}

func (r *router) read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	read, some := read.Normalized()
	if !some {
		return model.ReadStats{}, nil
	}
	// Most reads are of one region, and on a single node it is led here. They need none of a scan's bookkeeping.
	if replica := r.host.Find(table.ID, firstSpot(&read)); replica != nil && replica.Leads() {
		stats, err := replica.Read(ctx, read, yield)
		if _, isRefusal := err.(*region.Refusal); !isRefusal { //nolint:errorlint // one that yield wrapped is not the replica's
			return stats, err
		}
	}
	s := &scan{rest: read, more: true, yield: yield}
	for s.more {
		if err := r.route(ctx, table, firstSpot(&s.rest), func(to target) error { return s.visit(ctx, table.ID, to) }); err != nil {
			return s.stats, err
		}
	}
	return s.stats, nil
}

// firstSpot returns where a Normalized read begins.
func firstSpot(read *model.Read) region.Spot {
	switch {
	case len(read.Keys) > 0 && read.Reverse:
		return region.Spot{Key: read.Keys[len(read.Keys)-1]}
	case len(read.Keys) > 0:
		return region.Spot{Key: read.Keys[0]}
	case read.Reverse:
		return region.Spot{Key: read.Ranges[len(read.Ranges)-1].End, Before: true}
	}
	return region.Spot{Key: read.Ranges[0].Start}
}

// scan is a read that crosses regions, and resumes after the last row if one fails.
type scan struct {
	rest  model.Read // what is still to be read, if more
	more  bool
	yield func(model.Row) error
	stats model.ReadStats

	// These describe the visit under way.
	rows     int
	lastKey  string
	midRow   bool
	yieldErr error
}

func (s *scan) take(row model.Row) error {
	if !row.Partial && (s.midRow || len(row.Cells) > 0) {
		s.rows++
	}
	s.lastKey, s.midRow = row.Key, row.Partial
	s.yieldErr = s.yield(row)
	return s.yieldErr
}

// visit reads the target's share of the rest.
func (s *scan) visit(ctx context.Context, table uint64, to target) error {
	share, _ := s.rest.Within(to.bounds) // not empty, as it has the first spot
	s.rows, s.lastKey = 0, ""
	stats, err := to.service.Read(ctx, table, share, s.take)
	s.stats.Add(stats)
	switch {
	case s.yieldErr != nil:
		return final{s.yieldErr}
	case err != nil && (s.lastKey == "" || !refused(err)):
		return err
	case err != nil && (s.midRow || s.rest.OneInstant):
		return final{err}
	case err != nil:
		s.rest, s.more = s.rest.Past(s.lastKey)
	case s.rest.Reverse && to.bounds.Start != "":
		s.rest, s.more = s.rest.Within(model.Range{End: to.bounds.Start})
	case !s.rest.Reverse && to.bounds.End != "":
		s.rest, s.more = s.rest.Within(model.Range{Start: to.bounds.End})
	default:
		s.more = false
	}
	if s.rest.Limit > 0 {
		s.rest.Limit -= s.rows
		s.more = s.more && s.rest.Limit > 0
	}
	return nil
}
