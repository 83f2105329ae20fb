package remote

import (
	"context"
	"fmt"
	"sort"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// route is the cached region map of one table.
type route struct {
	leaders atomic.Pointer[leaderMap] // nil until the first survey
	used    atomic.Bool               // since the last period

	// Only surveys use these. They say when the map was fetched.
	placement string
	fetched   time.Time
}

// maxRouteAge is how long a map is kept while the nodes' counts stay the same. Two moves can cancel out in those.
const maxRouteAge = time.Minute

// placementOf sums up what changes whenever a region splits, merges, moves or has a new leader.
func placementOf(nodes []*wire.Node) string {
	var summary []byte
	for _, node := range nodes {
		summary = fmt.Append(summary, node.Id, node.Regions, node.Leaders)
	}
	return string(summary)
}

// leaderSpan is a run of adjacent regions with one leader.
type leaderSpan struct {
	keys   model.Range
	leader string
}

// leaderMap covers every key, in order.
type leaderMap []leaderSpan

var unknownLeaders = leaderMap{{}}

// newLeaderMap takes only the starts of the regions, so a map that was gathered during a split still covers every key.
func newLeaderMap(regions []*wire.Region) leaderMap {
	all := leaderMap{{}}
	for _, region := range regions {
		switch last := &all[len(all)-1]; {
		case region.Start <= last.keys.Start:
			last.leader = region.Leader
		case region.Leader != last.leader:
			last.keys.End = region.Start
			all = append(all, leaderSpan{keys: model.Range{Start: region.Start}, leader: region.Leader})
		}
	}
	return all
}

func (l leaderMap) holding(key string) leaderSpan {
	return l[sort.Search(len(l), func(i int) bool { return l[i].keys.Start > key })-1]
}

// at returns the span that holds key, or else the keys just below it. See resume.Scan.Next.
func (l leaderMap) at(key string, below bool) leaderSpan {
	if !below {
		return l.holding(key)
	}
	return l[sort.Search(len(l), func(i int) bool { return key != "" && l[i].keys.Start >= key })-1]
}

// leaders returns what is known of a table's leaders.
func (c *cluster) leaders(table string) leaderMap {
	mark(&c.active)
	if len(c.members.Load().byNode) == 0 {
		return unknownLeaders
	}
	entry, found := c.routes.Load(table)
	if !found {
		entry, _ = c.routes.LoadOrStore(table, new(route))
		c.surveySoon()
	}
	r := entry.(*route)
	mark(&r.used)
	if known := r.leaders.Load(); known != nil {
		return *known
	}
	return unknownLeaders
}

// node returns the endpoint of a leader, or else one that will forward to it.
func (c *cluster) node(leader string) *endpoint {
	if e := c.members.Load().byNode[leader]; e != nil && e.usable() {
		return e
	}
	return c.pick()
}

// refreshRoutes fetches the maps that may be out of date, so that a client of a cluster at rest asks for none.
func (c *cluster) refreshRoutes(ctx context.Context, from *endpoint, placement string) {
	c.routes.Range(func(table, entry any) bool {
		r := entry.(*route)
		if r.placement == placement && time.Since(r.fetched) < maxRouteAge {
			return true
		}
		if list, err := from.rpc.Leaders(ctx, &wire.TableRequest{Table: table.(string)}); err == nil {
			r.leaders.Store(new(newLeaderMap(list.Regions)))
			r.placement, r.fetched = placement, time.Now()
		}
		return ctx.Err() == nil
	})
}

func (c *cluster) forgetIdleRoutes() {
	c.routes.Range(func(table, entry any) bool {
		if !entry.(*route).used.Swap(false) {
			c.routes.Delete(table)
		}
		return true
	})
}
