// Package cluster is what a node does as one of many. It serves its clients wherever their regions are, serves its own
// replicas to the other nodes, and runs the chores that keep both in order.
//
// It is built from the packages below it: catalog holds schemas, route finds leaders, membership knows the nodes,
// placement plans moves, and peer carries calls. It owns no socket and no file, and takes time and goroutines from package
// task, so a simulation can run it whole.
package cluster

import (
	"context"
	"log/slog"
	"time"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/changes"
	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query"
	"github.com/tartandb/tartan/region"
)

// Options are the parts of a node that Services are built on.
type Options struct {
	Host      *region.Host
	Members   *membership.View
	Directory *gossip.Directory
	Queries   *query.Engine
	// ClusterID returns the id of the cluster, once the node has started.
	ClusterID func() string
	// Admit returns an error if the disk has no room for this many bytes of rows.
	Admit           func(size int) error
	Disk            func() disk.Space
	SplitBytes      int64
	MergeAfter      time.Duration // see placement.MergePlanner
	ElectionTimeout time.Duration
	Logger          *slog.Logger
}

// Store is the model.Store of a whole cluster, as one node serves it. Each part has one group of the methods.
type Store struct {
	*catalog.Schemas
	*data
	*changes.Streams
	*ingests
	*queries
	*operations
	*admin
	*activity
}

var _ model.Store = (*Store)(nil)

// Services are one node's parts, wired together.
type Services struct {
	Store   *Store       // for clients
	Local   peer.Service // for other nodes
	Router  *route.Router
	Catalog *catalog.Store
	Tables  *catalog.Tables

	options  Options
	disk     *diskWatch
	upkeep   *upkeep
	removals *removals
	mover    *mover
	splitter *splitter
	merger   *merger
}

// New wires a node's services. It starts no work.
func New(o Options) *Services {
	s := &Services{options: o}
	s.disk = &diskWatch{self: o.Members.Self(), peers: o.Host.Peers(), hasRoomFor: o.Admit, measure: o.Disk, recovery: 5 * o.ElectionTimeout, logger: o.Logger}
	own := &local{
		self: o.Members.Self(), host: o.Host, directory: o.Directory, queries: o.Queries, admit: s.disk.admit,
		forgetSchema: func(table uint64) { s.Tables.Forget(table) }, refreshMembers: s.refreshMembers, leaving: o.Members.Leaving,
		newRegionID: func(ctx context.Context) (uint64, error) { return s.Catalog.Allocate(ctx, 1) },
	}
	own.running = &runningQueries{queries: map[*runningQuery]struct{}{}}
	s.Local = own
	s.Router = route.New(route.Options{
		Self: own.self, Local: own, Nodes: o.Members, Directory: o.Directory, Replica: o.Host.Find, ElectionTimeout: o.ElectionTimeout,
		CheckTable: func(ctx context.Context, table *model.Table) error { return s.Tables.Check(ctx, table) },
	})
	s.Catalog = catalog.NewStore(s.Router)
	s.Tables = catalog.NewTables(s.Catalog)
	s.removals = &removals{host: o.Host, members: o.Members, directory: o.Directory, router: s.Router, electionTimeout: o.ElectionTimeout}
	streams := &changes.Streams{Tables: s.Tables, Router: s.Router, ClusterID: o.ClusterID}
	s.Store = &Store{
		Schemas: catalog.NewSchemas(s.Tables, catalog.SchemaOptions{
			Regions: s.Router, Changes: streams, Nodes: o.Members, Directory: o.Directory, ElectionTimeout: o.ElectionTimeout,
			Version: o.Members.Gate(), Now: o.Host.Now, RefreshMembers: s.refreshMembers, CheckRoom: func() error { return o.Admit(1) },
		}),
		data:       &data{version: o.Members.Gate(), tables: s.Tables, router: s.Router},
		Streams:    streams,
		queries:    &queries{engine: o.Queries, regions: &queryRegions{tables: s.Tables, router: s.Router}, running: own.running},
		operations: &operations{tables: s.Tables, router: s.Router, members: o.Members},
		admin: &admin{
			clusterID: o.ClusterID, store: s.Catalog, tables: s.Tables, router: s.Router, members: o.Members, directory: o.Directory, removals: s.removals,
		},
	}
	s.Store.activity = &activity{router: s.Router, members: o.Members, directory: o.Directory, operations: s.Store.operations}
	s.Store.ingests = &ingests{operations: s.Store.operations, directory: o.Directory, splitBytes: o.SplitBytes}
	s.Store.schemas = s.Store.Schemas
	s.upkeep = &upkeep{
		host: o.Host, directory: o.Directory, tables: s.Tables, schemas: s.Store.Schemas, local: own,
		electionTimeout: o.ElectionTimeout, logger: o.Logger,
	}
	s.splitter = &splitter{host: o.Host, members: o.Members, directory: o.Directory, operations: s.Store.operations, splitBytes: o.SplitBytes}
	s.mover = &mover{
		host: o.Host, members: o.Members, directory: o.Directory, router: s.Router, balancer: placement.NewBalancer(o.ElectionTimeout),
		refreshMembers: s.refreshMembers, electionTimeout: o.ElectionTimeout, logger: o.Logger,
	}
	s.merger = &merger{
		host: o.Host, members: o.Members, directory: o.Directory, tables: s.Tables, router: s.Router, mover: s.mover,
		planner: placement.NewMergePlanner(o.SplitBytes, o.MergeAfter), electionTimeout: o.ElectionTimeout, logger: o.Logger,
	}
	own.merge = s.merger.merge
	return s
}

func (s *Services) refreshMembers(ctx context.Context) error {
	return s.options.Members.Refresh(ctx, s.Catalog)
}

// Admit enters a node that asks to join in the catalog.
func (s *Services) Admit(ctx context.Context, member gossip.Member) (peer.Admission, error) {
	return s.options.Members.Admit(ctx, s.Catalog, member)
}

// Found creates the catalog of a new cluster on this node. It is safe to repeat.
func (s *Services) Found() error {
	first := region.NewDescriptor(catalog.RegionID, region.CatalogTable, model.Range{}, []region.NodeID{s.options.Members.Self()})
	return s.options.Host.Bootstrap(catalog.Schema, []region.Descriptor{first})
}

// Recover brings the catalog in step with the replicas of a node that has been made a cluster of its own.
func (s *Services) Recover(ctx context.Context) error {
	var held []*model.Table
	for _, replica := range s.options.Host.Replicas() {
		// Its log may hold a newer schema. If that cannot be applied, the manifest's is the best there is.
		_ = s.Router.Command(ctx, replica.Tree().Schema(), peer.Command{Op: peer.OpSync, Range: model.Only(replica.Descriptor().Range.Start)}, nil)
		held = append(held, replica.Tree().Schema())
	}
	_, err := s.Catalog.UpdateCluster(ctx, func(c *catalog.Cluster) error {
		c.Members = nil
		return nil
	})
	if err != nil {
		return err
	}
	return s.Tables.Recover(ctx, held, s.options.Host.Now())
}

// StartUpkeep runs the chores that every node does for itself, until the group stops.
func (s *Services) StartUpkeep(group *task.Group) {
	period := s.options.ElectionTimeout
	group.Every(period/5, s.disk.check)
	group.Every(5*period, s.upkeep.reportClocksAhead)
	s.Chore(group, "split large regions", period, s.splitter.splitLarge)
	s.Chore(group, "split busy regions", busyTimeouts*period, s.splitter.splitBusy)
	s.Chore(group, "merge idle regions", max(period, min(s.options.MergeAfter/4, time.Minute)), s.merger.mergeIdle)
	s.Chore(group, "end an abandoned merge", period, s.merger.thawAbandoned)
	s.Chore(group, "delete removed replicas", period, s.DestroyRemovedReplicas)
	s.Chore(group, "follow the catalog's tables", 5*period, s.paced(s.upkeep.followCatalog))
	s.Chore(group, "follow the catalog's members", 5*period, s.paced(s.refreshMembers))
	s.Chore(group, "keep the tables' histories", 5*period, s.upkeep.keepHistories)
	s.Chore(group, "expire old cells", expiryInterval, s.upkeep.moveClocks)
}

// paced skips the more of a chore's turns the more nodes there are, so that the catalog's leader gets no more calls from a
// hundred than from ten. These chores only make up for news that was missed.
func (s *Services) paced(chore func(context.Context) error) func(context.Context) error {
	turn := uint64(s.options.Members.Self())
	return func(ctx context.Context) error {
		stride := uint64(s.options.Members.Len()+9) / 10
		if turn++; stride > 1 && turn%stride != 0 && !leadsCatalog(s.options.Host) {
			return nil
		}
		return chore(ctx)
	}
}

// StartMoves runs the chores of the catalog's leader whenever this node is that, until the group stops: balancing and
// repairing regions, and raising the cluster's version.
func (s *Services) StartMoves(group *task.Group) {
	group.Every(s.options.ElectionTimeout/10, s.mover.poll)
	s.Chore(group, "record the members", s.options.ElectionTimeout, func(ctx context.Context) (err error) {
		if leadsCatalog(s.options.Host) {
			_, err = s.options.Members.Update(ctx, s.Catalog, nil)
		}
		return err
	})
}

// DestroyRemovedReplicas deletes this node's replicas that their regions have removed and no longer count on.
func (s *Services) DestroyRemovedReplicas(ctx context.Context) error {
	return s.removals.destroyRemoved(ctx)
}

// Chore repeats work that is safe to repeat. It logs a failure, unless that is only a refusal that will pass.
func (s *Services) Chore(group *task.Group, name string, interval time.Duration, work func(context.Context) error) {
	group.Every(interval, func(ctx context.Context) {
		if err := work(ctx); err != nil && ctx.Err() == nil && !peer.Refused(err) {
			s.options.Logger.Warn("could not "+name, "error", err)
		}
	})
}
