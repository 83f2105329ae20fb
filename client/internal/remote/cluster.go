package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/wire"
)

const (
	surveyPeriod  = 2 * time.Second       // between surveys, which ask one node for the list of nodes
	surveyPause   = 50 * time.Millisecond // between surveys after failures
	surveyTimeout = 2 * time.Second
	greetTimeout  = 10 * time.Second
	greetGrace    = 500 * time.Millisecond // for the other seeds, once one has answered
)

// cluster is what the client knows of the nodes and of who leads each region. A goroutine keeps that fresh, and no call
// waits for it: any node serves any request, so stale knowledge costs only a hop.
type cluster struct {
	options Options
	seeds   []string
	pinned  pin
	tasks   *task.Group // stops at close

	members   atomic.Pointer[members]
	preferred atomic.Uint32 // where in members.endpoints the search for a usable one starts
	routes    sync.Map      // table name to *route
	active    atomic.Bool   // there was a call since the last survey
	urgent    chan struct{}
}

// members is never changed once it is published.
type members struct {
	endpoints []*endpoint          // the seeds, and then the addresses that the cluster named
	byNode    map[string]*endpoint // empty when there is no choice of node
}

func join(ctx context.Context, seeds []string, options Options) (*cluster, error) {
	c := &cluster{options: options, seeds: seeds, tasks: task.NewGroup(context.Background()), urgent: make(chan struct{}, 1)}
	nodes, err := c.greet(ctx)
	if err != nil {
		c.close()
		return nil, err
	}
	c.adopt(nodes)
	c.tasks.Go(c.watch)
	return c, nil
}

// greet asks all seeds at once, and returns the first one's list of nodes. The others then get a moment to answer, and
// must be of the same cluster.
func (c *cluster) greet(ctx context.Context) ([]*wire.Node, error) {
	seeds := new(members)
	c.members.Store(seeds)
	for _, addr := range c.seeds {
		if err := c.options.checkSeed(addr); err != nil {
			return nil, err
		}
		e, err := c.newEndpoint(addr)
		if err != nil {
			return nil, err
		}
		seeds.endpoints = append(seeds.endpoints, e)
	}
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	greetings := make(chan greeting, len(c.seeds))
	for _, e := range seeds.endpoints {
		c.tasks.Go(func() {
			nodes, err := e.nodes(ctx)
			greetings <- greeting{e, nodes, err}
		})
	}
	var failures []error
	var answered []greeting
	for range c.seeds {
		g := <-greetings
		if g.err != nil {
			err := g.from.failed(ctx, g.err)
			if code := model.CodeOf(err); len(answered) == 0 && (code == model.ErrUnauthenticated || code == model.ErrPermissionDenied) {
				return nil, err
			}
			if !wire.Answered(g.err) { // a node that answers is there, even if it cannot yet list the others
				failures = append(failures, err)
				continue
			}
		}
		if answered = append(answered, g); len(answered) == 1 {
			defer time.AfterFunc(greetGrace, cancel).Stop()
		}
	}
	if len(answered) == 0 {
		return nil, errors.Join(failures...)
	}
	listing := slices.DeleteFunc(slices.Clone(answered), func(g greeting) bool { return len(g.nodes) == 0 })
	if len(listing) == 0 {
		answered[0].from.verified.Store(true)
		return nil, nil
	}
	first := listing[0]
	for _, g := range listing[1:] {
		if !sameCluster(first.nodes, g.nodes) {
			return nil, model.ErrFailedPrecondition.Errorf(
				"%s and %s are nodes of two different clusters; give the addresses of only one", first.from.addr, g.from.addr)
		}
	}
	if id := first.nodes[0].Cluster; id != "" && len(c.seeds) > 1 {
		c.pinned.metadata.Store(&map[string]string{wire.ClusterHeader: id})
	}
	first.from.verified.Store(true)
	return first.nodes, nil
}

type greeting struct {
	from  *endpoint
	nodes []*wire.Node
	err   error
}

// sameCluster compares two lists of nodes. A lone node and a copy of its directory differ only in their addresses.
func sameCluster(a, b []*wire.Node) bool {
	copies := len(a) == 1 && len(b) == 1 && a[0].Grpc != b[0].Grpc
	return a[0].Cluster == b[0].Cluster && !copies
}

// pin names a cluster in every call, so that a seed which passes to another cluster refuses them. A client with one seed
// has no pin, and follows its address.
type pin struct {
	metadata atomic.Pointer[map[string]string]
}

func (p *pin) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if metadata := p.metadata.Load(); metadata != nil {
		return *metadata, nil
	}
	return nil, nil
}

func (*pin) RequireTransportSecurity() bool { return false }

func (c *cluster) close() {
	c.tasks.Close()
	for _, e := range c.members.Load().endpoints {
		_ = e.conn.Close() // fails only if it is closed already
	}
}

// anyNode returns a usable endpoint or, if there is none, the next seed to try.
func (c *cluster) anyNode() *endpoint {
	mark(&c.active)
	return c.pick()
}

func (c *cluster) pick() *endpoint {
	endpoints, first := c.members.Load().endpoints, c.preferred.Load()
	for i := range uint32(len(endpoints)) {
		if e := endpoints[(first+i)%uint32(len(endpoints))]; e.usable() {
			return e
		}
	}
	return endpoints[first%uint32(len(c.seeds))]
}

// mark sets a flag that many goroutines share, with no write while it stays set.
func mark(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}

// avoid makes e the last choice, and asks what has changed.
func (c *cluster) avoid(e *endpoint) {
	c.preferred.Store(uint32(slices.Index(c.members.Load().endpoints, e) + 1))
	c.surveySoon()
}

func (c *cluster) surveySoon() {
	select {
	case c.urgent <- struct{}{}:
	default:
	}
}

func (c *cluster) watch() {
	for {
		select {
		case <-c.tasks.Context().Done():
			return
		case <-c.urgent:
		case <-time.After(surveyPeriod):
			// With several nodes, no new call may mean that every caller is waiting on a dead one.
			if !c.active.Swap(false) && len(c.members.Load().byNode) == 0 {
				continue
			}
			c.forgetIdleRoutes()
		}
		c.survey()
		select {
		case <-c.tasks.Context().Done():
		case <-time.After(surveyPause):
		}
	}
}

func (c *cluster) survey() {
	ctx, cancel := context.WithTimeout(c.tasks.Context(), surveyTimeout)
	defer cancel()
	e := c.pick()
	nodes, err := e.nodes(ctx)
	if err != nil {
		e.verified.Store(false)
		c.preferred.Add(1)
		c.probeUnusable()
		return
	}
	e.verified.Store(true)
	c.adopt(nodes)
	for _, node := range nodes {
		if dead := c.members.Load().byNode[node.Id]; dead != nil && node.State == string(model.NodeDead) {
			c.tasks.Go(dead.reportedDead)
		}
	}
	c.refreshRoutes(ctx, e, placementOf(nodes))
}

// adopt connects to the nodes that are new, and lets go of those that have left.
func (c *cluster) adopt(nodes []*wire.Node) {
	next := &members{endpoints: slices.Clone(c.members.Load().endpoints), byNode: map[string]*endpoint{}}
	for _, node := range nodes {
		i := slices.IndexFunc(next.endpoints, func(e *endpoint) bool { return e.addr == node.Grpc })
		switch {
		case len(nodes) == 1:
		case i >= 0:
			next.byNode[node.Id] = next.endpoints[i]
		case c.options.mayFollow(node.Grpc, c.seeds):
			if e, err := c.newEndpoint(node.Grpc); err == nil {
				next.endpoints, next.byNode[node.Id] = append(next.endpoints, e), e
			}
		}
	}
	listed := slices.Collect(maps.Values(next.byNode))
	learnt := slices.DeleteFunc(next.endpoints[len(c.seeds):], func(e *endpoint) bool {
		gone := !slices.Contains(listed, e) && !e.usable() // one that is still up may have calls under way
		if gone {
			_ = e.conn.Close()
		}
		return gone
	})
	next.endpoints = next.endpoints[:len(c.seeds)+len(learnt)]
	c.members.Store(next)
	c.probeUnusable()
}

func (c *cluster) probeUnusable() {
	for id, e := range c.members.Load().byNode {
		if !e.usable() && !e.probing.Swap(true) {
			c.tasks.Go(func() { e.probe(c.tasks.Context(), id) })
		}
	}
}
