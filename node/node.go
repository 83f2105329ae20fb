// Package node is one running Tartan node: its data directory, the catalog, the routing of requests to regions wherever
// they are, and the upkeep of the cluster. A Node is a model.Store.
package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/region"
)

// Node serves every table of its cluster, and holds replicas of some of their regions.
type Node struct {
	options Options
	dir     *dataDir
	version *version.Gate
	engine  *lsm.Engine
	host    *region.Host
	queries *query.Engine
	cluster *cluster
	router  *router
	catalog *catalog

	declarations sync.Map // its keys are the declarations that this node is running

	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once
	closeErr  error
}

var _ model.Store = (*Node)(nil)

// Open starts a node on a data directory, which it creates if need be. A directory in use is ErrFailedPrecondition.
func Open(options Options) (*Node, error) {
	n, err := load(options)
	if err != nil {
		return nil, err
	}
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// load opens the directory and its replicas, and starts no work.
func load(options Options) (_ *Node, err error) {
	n := &Node{version: version.NewGate(version.Newest)}
	if n.options, err = options.withDefaults(); err != nil {
		return nil, err
	}
	o := &n.options
	if n.dir, err = openDataDir(o); err != nil {
		return nil, err
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	if n.cluster, err = newCluster(o, n.dir); err != nil {
		return nil, err
	}
	n.engine, err = lsm.OpenEngine(lsm.Options{
		FS: n.dir.disk.sstableFS(), Dir: o.FS.PathJoin(o.Dir, sstableDir),
		CacheBytes: o.cacheBytes(), MemtableBytes: o.memtableBytes(), Logger: o.Logger, Tuning: o.Tuning, Version: n.version,
	})
	if err != nil {
		return nil, err
	}
	n.host, err = region.Open(region.Options{
		Node: n.dir.identity.Node, Store: n.dir.store, Engine: n.engine, Transport: n.cluster.network,
		ElectionTimeout: o.ElectionTimeout, SnapshotRate: rate.NewLimiter(rate.Limit(o.SnapshotBytesPerSecond), 1<<20),
		Now: o.Now, Logger: o.Logger, Announce: n.cluster.announce, StaleReads: o.StaleReads, Version: n.version,
		HasRoom: func(table uint64) bool { return table == region.CatalogTable || n.dir.disk.hasRoom() },
	})
	if err != nil {
		return nil, err
	}
	n.queries = query.NewEngine(o.queryBytes())
	n.router = &router{ctx: n.ctx, host: n.host, cluster: n.cluster, local: &local{n}}
	n.catalog = newCatalog(n.router)
	n.router.checkTable = n.catalog.check
	return n, nil
}

func (n *Node) start() error {
	if err := n.cluster.settleIdentity(); err != nil {
		return err
	}
	if err := n.engine.RemoveUnreferenced(); err != nil {
		return err
	}
	if err := n.cluster.start(n.host, n.router.local); err != nil {
		return err
	}
	n.host.Start()
	if err := n.settleCatalog(); err != nil {
		return err
	}
	n.every(diskCheckInterval, func(context.Context) { n.dir.disk.expire() })
	n.startUpkeep()
	if n.options.Gossip != "" {
		n.every(n.options.ElectionTimeout/10, newBalancer(n).poll)
	}
	return nil
}

// settleCatalog creates the catalog of a new cluster, or mends that of a recovered one.
func (n *Node) settleCatalog() (err error) {
	identity := &n.dir.identity
	switch {
	case identity.Founding:
		first := region.NewDescriptor(catalogRegion, region.CatalogTable, model.Range{}, []region.NodeID{identity.Node})
		err = n.host.Bootstrap(catalogSchema, []region.Descriptor{first})
	case identity.Recovered:
		err = n.mendCatalog(n.ctx)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	identity.Founding, identity.Recovered = false, false
	return saveValue(n.dir.store, identityValue, *identity)
}

// every runs a chore at an interval, one run at a time, until the node closes.
func (n *Node) every(interval time.Duration, chore func(context.Context)) {
	n.workers.Go(func() {
		for sleep(n.ctx, interval) == nil {
			chore(n.ctx)
		}
	})
}

func sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ID returns the node's identity, which belongs to its data directory.
func (n *Node) ID() string { return n.cluster.self.String() }

// GossipAddr returns the address at which other nodes join this one, or "" without gossip.
func (n *Node) GossipAddr() string { return n.cluster.addr }

// Ready returns nil once the node can serve requests, and otherwise the reason that it cannot.
func (n *Node) Ready(ctx context.Context) error {
	if err := errors.Join(n.Err(), n.cluster.checkMember()); err != nil {
		return err
	}
	return n.catalog.ping(ctx)
}

// Failed is closed if the node's log store fails. The node then takes no more requests, and a restart recovers it.
func (n *Node) Failed() <-chan struct{} { return n.dir.store.Failed() }

// Err returns the cause once Failed is closed, and nil before.
func (n *Node) Err() error { return n.dir.store.Err() }

// Metrics are a node's counters and gauges.
type Metrics struct {
	Storage lsm.Metrics
	Raft    region.Metrics
}

// Metrics returns the current figures.
func (n *Node) Metrics() Metrics { return Metrics{Storage: n.engine.Metrics(), Raft: n.host.Metrics()} }

// Close hands the node's regions to other leaders if it can, stops it, and unlocks its directory.
func (n *Node) Close() error {
	n.closeOnce.Do(func() {
		n.cancel()
		n.closeErr = n.shutDown()
	})
	return n.closeErr
}

func (n *Node) shutDown() error {
	n.workers.Wait()
	var errs []error
	if n.host != nil {
		ctx, cancel := context.WithTimeout(context.Background(), n.options.ElectionTimeout)
		n.host.Abdicate(ctx)
		cancel()
		if err := n.host.FlushLogs(context.Background()); err != nil {
			n.options.Logger.Warn("could not flush, so the next start replays the log", "error", err)
		}
	}
	if n.cluster != nil {
		errs = append(errs, n.cluster.close())
	}
	if n.host != nil {
		n.host.Close()
	}
	if n.engine != nil {
		errs = append(errs, n.engine.Close())
	}
	return errors.Join(append(errs, n.dir.close())...)
}
