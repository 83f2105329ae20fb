// Package node wires one running Tartan node together, and owns its data directory. What the node then does is in the
// packages that it wires: cluster, region and lsm. A Node is a model.Store.
package node

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/cluster"
	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/query/spill"
	"github.com/tartandb/tartan/region"
)

// Node serves every table of its cluster, and holds replicas of some of their regions.
type Node struct {
	*cluster.Store

	options  Options
	dir      *dataDir
	engine   *lsm.Engine
	host     *region.Host
	endpoint *membership.Endpoint
	members  *membership.View
	services *cluster.Services
	scrubber *scrubber

	chores    *task.Group // stops first at Close
	moves     *task.Group // within chores
	started   bool
	halted    atomic.Pointer[error]
	closeOnce sync.Once
	closeErr  error
}

var _ model.Store = (*Node)(nil)

// Open starts a node on a data directory, which it creates if need be. A directory in use is ErrFailedPrecondition.
func Open(options Options) (*Node, error) { return OpenContext(context.Background(), options) }

// OpenContext is Open, but gives up waiting for other nodes when ctx ends.
func OpenContext(ctx context.Context, options Options) (*Node, error) {
	n, err := load(options)
	if err != nil {
		return nil, err
	}
	if err := n.start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// load opens the directory and its replicas, and starts no work.
func load(options Options) (_ *Node, err error) {
	n := &Node{}
	if n.options, err = options.withDefaults(); err != nil {
		return nil, err
	}
	o := &n.options
	if n.dir, err = openDataDir(o); err != nil {
		return nil, err
	}
	n.chores = task.NewGroup(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	self, gate := n.dir.identity.Get().Node, n.dir.identity.Gate()
	n.endpoint, err = membership.NewEndpoint(membership.EndpointOptions{
		Identity: n.dir.identity, Gossip: o.Gossip, Advertise: o.Advertise, HTTPAddr: o.HTTPAddr, GRPCAddr: o.GRPCAddr,
		Zone: o.Zone, Join: o.Join, BootstrapExpect: o.BootstrapExpect, Secret: o.Secret, Flags: o.flags(),
		ElectionTimeout: o.ElectionTimeout, Dial: o.Dial, Now: o.Now, Logger: o.Logger, Halt: n.halt,
	})
	if err != nil {
		return nil, err
	}
	n.engine, err = lsm.OpenEngine(lsm.Options{
		FS: n.dir.disk.sstableFS(), Dir: o.FS.PathJoin(o.Dir, sstableDir),
		CacheBytes: o.cacheBytes(), MemtableBytes: o.memtableBytes(), WorkBytes: o.workBytes(), HugeReadBytes: o.HugeReadBytes,
		Logger: o.Logger, Tuning: o.Tuning, Version: gate, Salvage: o.salvage,
	})
	if err != nil {
		return nil, err
	}
	n.host, err = region.Open(region.Options{
		Node: self, Store: n.dir.store, Engine: n.engine, Transport: n.endpoint.Transport(), Halt: n.halt,
		ElectionTimeout: o.ElectionTimeout, SnapshotRate: rate.NewLimiter(rate.Limit(o.SnapshotBytesPerSecond), 1<<20),
		Now: o.Now, TrustClock: o.TrustClock, Logger: o.Logger, Announce: n.endpoint.Announce, StaleReads: o.StaleReads, Version: gate,
		Salvage: o.salvage, Deriving: n.endpoint.Deriving,
		HasRoom: func(table uint64) bool { return table == region.CatalogTable || n.dir.disk.hasRoom() },
	})
	if err != nil {
		return nil, err
	}
	n.members = membership.NewView(n.chores.Context(), membership.Options{
		Self: self, Roster: n.endpoint.Roster, Peers: n.host.Peers(), Link: n.endpoint.Network.Link,
		Policy: placement.Policy(o.flags()), Version: gate, RaiseVersion: n.endpoint.RaiseVersion, Logger: o.Logger,
	})
	space, err := spill.NewSpace(n.dir.disk.spillFS(), o.FS.PathJoin(o.Dir, spillDir))
	if err != nil {
		return nil, err
	}
	queries := query.NewEngine(query.Options{Memory: n.engine.WorkMemory(), Spill: space, Now: o.Now, Timeout: o.QueryTimeout})
	n.services = cluster.New(cluster.Options{
		Host: n.host, Members: n.members, Directory: n.endpoint.Directory, Queries: queries,
		ClusterID: n.ClusterID,
		Admit:     n.dir.disk.admit, Disk: n.dir.disk.space, SplitBytes: o.SplitBytes, MergeAfter: o.MergeAfter, ElectionTimeout: o.ElectionTimeout, Logger: o.Logger,
	})
	n.Store, n.scrubber = n.services.Store, newScrubber(n.host, o.Logger)
	return n, nil
}

func (n *Node) start(ctx context.Context) error {
	// No snapshot can arrive before the endpoint starts, so a file that no replica names is left over.
	if err := n.engine.RemoveUnreferenced(); err != nil {
		return err
	}
	forming := n.dir.identity.Get().Cluster == ""
	if err := n.endpoint.Start(ctx, n.host, n.services.Local, n.services.Admit); err != nil {
		return err
	}
	n.started = true
	if err := n.prepareCatalog(); err != nil {
		return err
	}
	n.chores.Every(diskCheckInterval, func(context.Context) { n.dir.disk.expire() })
	var written int64
	n.services.Chore(n.chores, "free the log's space", n.options.ElectionTimeout, func(ctx context.Context) error {
		before := written
		written = n.host.LogBytes()
		return n.dir.store.Reclaim(ctx, written-before < 64<<10 || n.dir.disk.tight())
	})
	n.chores.Every(10*n.options.ElectionTimeout, n.scrubber.run)
	n.services.StartUpkeep(n.chores)
	if n.options.Gossip != "" {
		n.services.Chore(n.chores, "record this node's progress", n.options.ElectionTimeout, func(context.Context) error {
			return n.endpoint.RecordProgress(n.host.LogBytes())
		})
		n.startMoves()
	}
	if forming {
		n.endpoint.AwaitPeers(ctx, n.members)
	}
	return nil
}

func (n *Node) startMoves() {
	n.moves = task.NewGroup(n.chores.Context())
	n.services.StartMoves(n.moves)
}

// prepareCatalog creates the catalog of a new cluster, or mends that of a recovered one.
func (n *Node) prepareCatalog() (err error) {
	switch identity := n.dir.identity.Get(); {
	case identity.Founding:
		err = n.services.Found()
	case identity.Recovered:
		err = n.services.Recover(n.chores.Context())
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return n.dir.identity.Update(func(id *membership.Identity) { id.Founding, id.Recovered = false, false })
}

// ID returns the node's identity, which belongs to its data directory.
func (n *Node) ID() string { return n.members.Self().String() }

// ClusterID returns the identity of the node's cluster.
func (n *Node) ClusterID() string { return n.dir.identity.Get().Cluster }

// GossipAddr returns the address at which other nodes join this one, or "" without gossip.
func (n *Node) GossipAddr() string { return n.endpoint.Addr() }

// WorkMemory returns the memory that long work in this process shares, such as queries and backups.
func (n *Node) WorkMemory() *sched.Memory { return n.engine.WorkMemory() }

// Ready returns nil once the node can serve requests, and otherwise the reason that it cannot.
func (n *Node) Ready(ctx context.Context) error {
	if err := errors.Join(n.Err(), n.members.CheckMember()); err != nil {
		return err
	}
	// This is shown without a token, so it names no table.
	if slices.ContainsFunc(n.host.Replicas(), func(r *region.Replica) bool { return r.Damaged() && r.Descriptor().SoleVoter(n.members.Self()) }) {
		return model.ErrCorrupt.Errorf("a region with no other replica is damaged, and this node's log names the file and the keys; the rest is still served")
	}
	return n.services.Catalog.Ping(ctx)
}

// Failed is closed if the node has stopped by itself: its log store has failed, or it must not run in its cluster. It then
// takes no more requests and writes nothing.
func (n *Node) Failed() <-chan struct{} { return n.dir.store.Failed() }

// Err returns the cause once Failed is closed, and nil before.
func (n *Node) Err() error {
	if cause := n.halted.Load(); cause != nil {
		return *cause
	}
	return n.dir.store.Err()
}

// halt stops a node whose disk is sound. Failing the log store is the one step that stops every replica and every write.
func (n *Node) halt(cause error) {
	if n.halted.CompareAndSwap(nil, &cause) {
		_ = n.dir.store.Fail(cause) // it returns the cause
	}
}

// Metrics are a node's counters and gauges.
type Metrics struct {
	Storage lsm.Metrics
	Raft    region.Metrics
	Regions map[model.RegionState]int // of the whole cluster

	Disk          disk.Space
	DiskReserve   int64
	ScrubbedBytes int64
}

// Metrics returns the current figures.
func (n *Node) Metrics() Metrics {
	return Metrics{
		Storage: n.engine.Metrics(), Raft: n.host.Metrics(), Regions: n.services.RegionStates(),
		Disk: n.dir.disk.space(), DiskReserve: n.dir.disk.reserve, ScrubbedBytes: n.scrubber.bytes.Load(),
	}
}

// Close hands the node's regions to other leaders if it can, stops it, and unlocks its directory.
func (n *Node) Close() error {
	n.closeOnce.Do(func() { n.closeErr = n.shutDown() })
	return n.closeErr
}

func (n *Node) shutDown() error {
	n.chores.Close()
	if n.moves != nil {
		n.moves.Close()
	}
	var errs []error
	if n.host != nil && n.started && n.Err() == nil {
		ctx, cancel := context.WithTimeout(context.Background(), n.options.ElectionTimeout)
		n.host.TransferLeads(ctx)
		cancel()
		if err := n.host.FlushLogs(context.Background()); err != nil {
			n.options.Logger.Warn("could not flush, so the next start replays the log", "error", err)
		}
	}
	if n.endpoint != nil {
		errs = append(errs, n.endpoint.Close())
	}
	if n.host != nil {
		n.host.Close()
	}
	if n.engine != nil {
		errs = append(errs, n.engine.Close())
	}
	if err, cause := n.dir.close(), n.halted.Load(); cause == nil || !errors.Is(err, *cause) { // Err has that one
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
