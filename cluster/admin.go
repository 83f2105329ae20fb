package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// admin is an operator's calls on the cluster as a whole.
type admin struct {
	store     *catalog.Store
	tables    *catalog.Tables
	removals  *removals
	members   *membership.View
	router    *route.Router
	directory *gossip.Directory
	clusterID func() string
}

// Nodes implements model.Store. It answers from gossip, so it works without a quorum.
func (a *admin) Nodes(context.Context) ([]model.Node, error) {
	if err := a.members.CheckMember(); err != nil {
		return nil, err
	}
	members := a.members.Members()
	nodes := make([]model.Node, len(members))
	catalogHint, _ := a.directory.Find(region.CatalogTable, region.SeekKey{})
	for i, member := range members {
		nodes[i] = model.Node{
			ID: member.ID.String(), HTTP: member.HTTP, GRPC: member.GRPC, Gossip: member.Addr, Zone: member.Zone, State: model.NodeAlive,
			Version: int(member.Supports()), Cluster: a.clusterID(),
		}
		share := a.directory.Share(member.ID).Without(&catalogHint, member.ID)
		nodes[i].Regions, nodes[i].Leaders, nodes[i].Bytes = share.Held, share.Led, share.Bytes
		if !a.members.Up(member.ID) {
			nodes[i].State, nodes[i].Leaders = model.NodeDead, 0
		} else if a.members.Leaving(member.ID) {
			nodes[i].State = model.NodeDraining
		} else if a.members.DiskFull(member.ID) {
			nodes[i].State = model.NodeDiskFull
		}
	}
	return nodes, nil
}

// RemoveNode implements model.Store. If ctx ends first the node goes on draining, and a second call finishes the removal.
func (a *admin) RemoveNode(ctx context.Context, id string) error {
	if err := a.members.Refresh(ctx, a.store); err != nil {
		return err
	}
	node, err := checkRemoval(a.members.Placement(), id, a.members.Policy().Replicas)
	if err != nil {
		return err
	}
	if err := a.store.SetNodeState(ctx, node, catalog.Draining); err != nil {
		return err
	}
	// A leader that has not heard could still give the node a replica, after it was seen to have none.
	pause := min(a.removals.electionTimeout, time.Second) / 2
	for a.tellNodes(ctx) != nil {
		if err := task.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	for {
		if held, err := a.holdsReplicas(ctx, node); err != nil {
			return err
		} else if !held {
			break
		}
		if err := task.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	if err := a.store.SetNodeState(ctx, node, catalog.Removed); err != nil {
		return err
	}
	_ = a.tellNodes(ctx) // those that miss it will read the catalog
	return nil
}

// checkRemoval finds a member by its id, provided that enough others could take its replicas.
func checkRemoval(members []placement.Node, id string, replicas int) (region.NodeID, error) {
	i := slices.IndexFunc(members, func(m placement.Node) bool { return m.ID.String() == id })
	if i < 0 {
		return 0, model.ErrNotFound.Errorf("the cluster has no node %s", model.Quote(id))
	}
	node, needed := members[i].ID, 1
	if len(members) >= replicas {
		needed = replicas
	}
	remaining := slices.DeleteFunc(slices.Clone(members), func(m placement.Node) bool { return m.ID == node || m.Leaving || !m.Up })
	if len(remaining) < needed {
		return 0, model.ErrFailedPrecondition.Errorf("removing node %s would leave %d live nodes for %d replicas of each region; add a node first, or lower replicas with \"tartan cluster set\"",
			id, len(remaining), needed)
	}
	return node, nil
}

// tellNodes has the nodes that are up read the catalog's members now, as each also does now and then.
func (a *admin) tellNodes(ctx context.Context) error {
	return a.router.Broadcast(ctx, peer.Command{Op: peer.OpRefreshMembers})
}

// DescribeCluster implements model.Store.
func (a *admin) DescribeCluster(ctx context.Context) (model.Cluster, error) {
	if err := a.members.Refresh(ctx, a.store); err != nil {
		return model.Cluster{}, err
	}
	return model.Cluster{ID: a.clusterID(), Version: int(a.members.Gate().Current()), ClusterSettings: model.ClusterSettings(a.members.Policy())}, nil
}

// AlterCluster implements model.Store.
func (a *admin) AlterCluster(ctx context.Context, settings model.ClusterSettings) (model.Cluster, error) {
	if err := settings.Validate(); err != nil {
		return model.Cluster{}, err
	}
	_, err := a.members.Update(ctx, a.store, func(c *catalog.Cluster) error {
		c.Settings.Replicas = cmp.Or(settings.Replicas, c.Settings.Replicas)
		c.Settings.DeadAfter = cmp.Or(settings.DeadAfter, c.Settings.DeadAfter)
		return nil
	})
	if err != nil {
		return model.Cluster{}, err
	}
	_ = a.tellNodes(ctx) // those that miss it will read the catalog
	return a.DescribeCluster(ctx)
}

// holdsReplicas looks at every table, and then at any that were made meanwhile, since a clone starts on its source's nodes.
func (a *admin) holdsReplicas(ctx context.Context, node region.NodeID) (bool, error) {
	for seen := map[uint64]bool{}; ; {
		records, err := a.tables.All(ctx)
		if err != nil {
			return false, err
		}
		records = append(records, &catalog.Record{Schema: catalog.Schema})
		if records = slices.DeleteFunc(records, func(r *catalog.Record) bool { return r.Dropping || seen[r.Schema.ID] }); len(records) == 0 {
			return false, nil
		}
		for _, record := range records {
			if held, err := a.holdsPartOf(ctx, node, &record.Schema); held || err != nil {
				return held, err
			}
			seen[record.Schema.ID] = true
		}
	}
}

// holdsPartOf asks the nodes themselves, since gossip may be behind.
func (a *admin) holdsPartOf(ctx context.Context, node region.NodeID, table *model.Table) (bool, error) {
	onNode := func(hint region.Hint) bool {
		_, found := hint.Member(node)
		return found
	}
	hints, err := a.router.Regions(ctx, table)
	if err != nil && model.CodeOf(err) != model.ErrNotFound {
		return false, err
	}
	if slices.ContainsFunc(hints, onNode) {
		return true, nil
	}
	counting, err := a.removals.regionsCountingOn(ctx, table.ID, model.Range{}, a.members.UpNodes(), node)
	return err != nil || len(counting) > 0, ctx.Err() // a node that did not answer is asked again
}
