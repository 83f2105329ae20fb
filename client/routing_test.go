package client_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
)

// frontCluster is three servers in front of one node. Each claims to lead one region, and counts what it would forward.
type frontCluster struct {
	model.Store
	servers   [3]*testServer
	forwarded atomic.Int64
	frozen    atomic.Bool // the first server answers nothing, though its connections stay open

	thaw <-chan struct{}

	mu    sync.Mutex
	nodes []model.Node
}

type front struct {
	*frontCluster
	leads model.Range
}

func startFronts(t *testing.T) *frontCluster {
	t.Parallel()
	c := &frontCluster{Store: nodetest.Open(t), thaw: t.Context().Done()}
	fill(t, newTable(t, client.NewDB(c.Store, nil)), 90, "v")
	for i, region := range must(c.Regions(t.Context(), "t")) {
		c.servers[i] = serve(t, front{c, region.Range})
		c.nodes = append(c.nodes, model.Node{ID: "front" + strconv.Itoa(i), GRPC: c.servers[i].addr})
	}
	return c
}

func (c *frontCluster) Nodes(context.Context) ([]model.Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes), nil
}

func (c *frontCluster) Leaders(ctx context.Context, table string) ([]model.Region, error) {
	regions, err := c.Regions(ctx, table)
	for i := range regions {
		regions[i].Leader = "front" + strconv.Itoa(i)
	}
	return regions, err
}

func (f front) stall() {
	if f.frozen.Load() && f.leads.Start == "" {
		<-f.thaw
	}
}

func (f front) Nodes(ctx context.Context) ([]model.Node, error) {
	f.stall()
	return f.frontCluster.Nodes(ctx)
}

func (f front) count(key string) {
	if !f.leads.Contains(key) {
		f.forwarded.Add(1)
	}
}

func (f front) Write(ctx context.Context, table string, writes []model.Write) ([]model.WriteResult, error) {
	f.stall()
	for _, write := range writes {
		f.count(write.Key)
	}
	return f.Store.Write(ctx, table, writes)
}

func (f front) Read(ctx context.Context, table string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	f.stall()
	return f.Store.Read(ctx, table, read, func(row model.Row) error {
		f.count(row.Key)
		return yield(row)
	})
}

// exercise reads and writes every region, and returns how many rows went through a server that does not lead them.
func (c *frontCluster) exercise(t *testing.T, table *client.Table) int64 {
	ctx, before := t.Context(), c.forwarded.Load()
	fill(t, table.WithTokens(), 90, "v")
	check(t, errOf(table.Get(ctx, key(30))))
	equal(t, len(must(table.GetMany(ctx, keys(20, 100)))), 70)
	equal(t, keysOf(table.Scan(ctx, client.Range{Start: key(5)}, client.Limit(70))), keys(5, 75))
	for _, end := range []int{60, 61, 90} {
		backward := keysOf(table.Scan(ctx, client.Range{End: key(end)}, client.Reverse()))
		slices.Reverse(backward)
		equal(t, backward, keys(0, end))
	}
	return c.forwarded.Load() - before
}

func TestCallsGoToLeadersAndSurviveTheSeed(t *testing.T) {
	c := startFronts(t)
	table := dial(t, c.servers[0].addr).Table("t")
	for c.exercise(t, table) > 0 { // until the client has learnt the map
	}
	c.servers[0].grpc.Stop()
	c.exercise(t, table)
	c.servers[1].grpc.Stop()
	c.exercise(t, table)

	// The seed returns, and leads its region again.
	serveAt(t, c.servers[0].addr, front{c, model.Range{End: key(30)}})
	for before := int64(-1); before != c.forwarded.Load(); {
		before = c.forwarded.Load()
		check(t, errOf(table.Get(t.Context(), key(0))))
	}
}

func TestCallsLeaveALeaderThatFallsSilent(t *testing.T) {
	c := startFronts(t)
	table := dial(t, c.servers[0].addr).Table("t")
	for c.exercise(t, table) > 0 { // until the client has learnt the map
	}
	c.frozen.Store(true)
	check(t, errOf(table.Get(t.Context(), key(0))))
	check(t, table.Delete(t.Context(), key(0)))
}

func TestAWriteStopsWaitingOnANodeThatItsPeersCallDead(t *testing.T) {
	c := startFronts(t)
	table := dial(t, c.servers[0].addr).Table("t")
	for c.exercise(t, table) > 0 { // until the client has learnt the map
	}
	c.frozen.Store(true)
	c.mu.Lock()
	c.nodes[0].State = model.NodeDead
	c.mu.Unlock()
	check(t, table.WithTokens().Delete(t.Context(), key(0)))
}

func TestDialNeedsOnlyOneOfItsAddresses(t *testing.T) {
	c := startFronts(t)
	c.servers[0].grpc.Stop()
	c.exercise(t, dial(t, c.servers[0].addr+", "+c.servers[1].addr, client.WithoutDiscovery()).Table("t"))
	equal(t, len(c.servers[2].accepted), 0)
}

// stranger is a database that happens to listen, on the client's machine, at an address that the cluster names.
type stranger struct {
	model.Store
	probes chan struct{}
}

func (s stranger) Nodes(ctx context.Context) ([]model.Node, error) {
	select {
	case s.probes <- struct{}{}:
	default:
	}
	return s.Store.Nodes(ctx)
}

func TestAnotherDatabaseAtANodesAddressGetsNoRows(t *testing.T) {
	c := startFronts(t)
	other := stranger{nodetest.Open(t), make(chan struct{}, 2)}
	otherTable := newTable(t, client.NewDB(other, nil))
	c.nodes[1].GRPC = serve(t, other).addr
	table := dial(t, c.servers[0].addr).Table("t")
	for len(other.probes) < 2 { // by the second, the client has judged the first
		c.exercise(t, table)
	}
	c.exercise(t, table)
	equal(t, keysOf(otherTable.Scan(t.Context(), client.Range{})), nil)
}
