package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// cut is one attempt to clone all of a table's regions at one instant. region/cut.go says why it is one instant.
type cut struct {
	regions Regions
	source  *model.Table
	leaders []region.NodeID
	led     [][]region.Descriptor // by each of the leaders
}

// planCut finds a table's regions and their leaders. Each has proved that it leads, so that no pause waits for an election.
func planCut(ctx context.Context, regions Regions, source *model.Table) (*cut, error) {
	byID := map[uint64]region.Hint{}
	err := regions.Command(ctx, source, peer.Command{Op: peer.OpSync}, func(reply peer.Reply) error {
		for _, hint := range reply.Hints {
			byID[hint.ID] = hint
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	hints := slices.SortedFunc(maps.Values(byID), func(a, b region.Hint) int { return strings.Compare(a.Range.Start, b.Range.Start) })
	if !region.Tile(hints) || slices.ContainsFunc(hints, func(h region.Hint) bool { return h.Leader == 0 }) {
		return nil, model.ErrUnavailable.Errorf("the regions of table %q keep changing", source.Name)
	}
	c := &cut{regions: regions, source: source}
	for _, hint := range hints {
		i := slices.Index(c.leaders, hint.Leader)
		if i < 0 {
			i, c.leaders, c.led = len(c.leaders), append(c.leaders, hint.Leader), append(c.led, nil)
		}
		c.led[i] = append(c.led[i], hint.Descriptor)
	}
	return c, nil
}

// count returns the number of regions that the first so many leaders have.
func (c *cut) count(leaders int) (regions int) {
	for _, led := range c.led[:leaders] {
		regions += len(led)
	}
	return regions
}

// firstID returns the id of a leader's first region of a clone. They follow the clone's own.
func (c *cut) firstID(clone *model.Table, leader int) uint64 {
	return clone.ID + 1 + uint64(c.count(leader))
}

// hints describes the regions that a clone will have.
func (c *cut) hints(clone *model.Table) (hints []region.Hint) {
	for i, leader := range c.leaders {
		for j := range c.led[i] {
			hints = append(hints, region.Hint{Descriptor: region.CloneOf(&c.led[i][j], leader, c.firstID(clone, i)+uint64(j), clone.ID), Leader: leader})
		}
	}
	return hints
}

// take makes a clone's regions, pausing writes for no longer than limit, and returns the time of the cut.
// After an error some of them may exist.
func (c *cut) take(ctx context.Context, clone *model.Table, limit time.Duration) (at int64, err error) {
	pausing, cancel := task.WithTimeout(ctx, limit)
	defer cancel()
	paused, err := c.askLeaders(pausing, func(int) peer.Command { return peer.Command{Op: peer.OpPause, Clone: clone.ID, Limit: limit} })
	if err != nil {
		resuming, cancel := task.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		_, _ = c.askLeaders(resuming, func(int) peer.Command { return peer.Command{Op: peer.OpResume, Clone: clone.ID} }) // or they time out
		return 0, model.ErrUnavailable.Errorf("the writes to table %q could not be paused: %s", c.source.Name, err.Error())
	}
	for _, reply := range paused {
		at = max(at, reply.Time)
	}
	_, err = c.askLeaders(ctx, func(i int) peer.Command {
		return peer.Command{Op: peer.OpCut, Schema: *clone, NewRegion: c.firstID(clone, i), Index: c.source.Version, Time: at}
	})
	return at, err
}

// askLeaders sends each leader, all at once, a command about the regions that it leads.
func (c *cut) askLeaders(ctx context.Context, commandFor func(leader int) peer.Command) ([]peer.Reply, error) {
	replies, errs := make([]peer.Reply, len(c.leaders)), make([]error, len(c.leaders))
	task.Each(ctx, len(c.leaders), len(c.leaders), func(i int) {
		command := commandFor(i)
		command.Table, command.Regions = c.source.ID, c.led[i]
		replies[i], errs[i] = c.regions.Ask(ctx, c.leaders[i], command)
	})
	return replies, cmp.Or(errs...)
}
