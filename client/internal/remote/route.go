package remote

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

// route is the cached region map of one table.
type route struct {
	legs atomic.Pointer[legs] // nil until the first survey
	used atomic.Bool          // since the last period
}

// leg is a run of adjacent regions with one leader.
type leg struct {
	keys   model.Range
	leader string
}

// legs cover every key, in order.
type legs []leg

var unknownLegs = legs{{}}

// legsOf takes only the starts of the regions, so a map that was gathered during a split still covers every key.
func legsOf(regions []*wire.Region) legs {
	all := legs{{}}
	for _, region := range regions {
		switch last := &all[len(all)-1]; {
		case region.Start <= last.keys.Start:
			last.leader = region.Leader
		case region.Leader != last.leader:
			last.keys.End = region.Start
			all = append(all, leg{keys: model.Range{Start: region.Start}, leader: region.Leader})
		}
	}
	return all
}

func (l legs) holding(key string) leg {
	return l[sort.Search(len(l), func(i int) bool { return l[i].keys.Start > key })-1]
}

// first returns the leg in which a Normalized read starts.
func (l legs) first(read *model.Read) leg {
	switch {
	case len(read.Keys) > 0 && read.Reverse:
		return l.holding(read.Keys[len(read.Keys)-1])
	case len(read.Keys) > 0:
		return l.holding(read.Keys[0])
	case !read.Reverse:
		return l.holding(read.Ranges[0].Start)
	}
	end := read.Ranges[len(read.Ranges)-1].End
	return l[sort.Search(len(l), func(i int) bool { return end != "" && l[i].keys.Start >= end })-1]
}

// legs returns what is known of a table's leaders.
func (c *cluster) legs(table string) legs {
	mark(&c.active)
	if len(c.members.Load().byNode) == 0 {
		return unknownLegs
	}
	entry, found := c.routes.Load(table)
	if !found {
		entry, _ = c.routes.LoadOrStore(table, new(route))
		c.surveySoon()
	}
	r := entry.(*route)
	mark(&r.used)
	if known := r.legs.Load(); known != nil {
		return *known
	}
	return unknownLegs
}

// node returns the endpoint of a leader, or else one that will forward to it.
func (c *cluster) node(leader string) *endpoint {
	if e := c.members.Load().byNode[leader]; e != nil && e.usable() {
		return e
	}
	return c.pick()
}

func (c *cluster) refreshRoutes(ctx context.Context, from *endpoint) {
	c.routes.Range(func(table, entry any) bool {
		if list, err := from.rpc.Regions(ctx, &wire.TableRequest{Table: table.(string)}); err == nil {
			entry.(*route).legs.Store(new(legsOf(list.Regions)))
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
