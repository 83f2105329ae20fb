// Package membership is a node's place in its cluster: how it founds or joins one, and what it knows of the other members.
package membership

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Options are what a View is made from.
type Options struct {
	Self   region.NodeID
	Roster *gossip.Roster
	Peers  *region.Peers
	// Link returns the service of another node, or ErrUnavailable if that is down.
	Link func(region.NodeID) (peer.Service, error)
	// Policy has this node's flags, which stand until the catalog has been read.
	Policy placement.Policy
	// Version is the cluster's as this node knows it, and RaiseVersion takes the catalog's word on it.
	Version      *version.Gate
	RaiseVersion func(version.Cluster) error
	Logger       *slog.Logger // may be nil
}

// View is what one node knows of the members: who they are from gossip, which are up from their beats, and from the
// catalog which are leaving and what their settings are. Without a gossip address it has just this node.
type View struct {
	options Options
	ctx     context.Context

	mu sync.Mutex
	// These are as last read from the catalog.
	states  map[region.NodeID]catalog.NodeState
	policy  placement.Policy
	trusted bool
}

// NewView returns the view of a node that closes when ctx ends.
func NewView(ctx context.Context, options Options) *View {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &View{ctx: ctx, options: options, policy: options.Policy}
}

// Self returns this node's id.
func (v *View) Self() region.NodeID { return v.options.Self }

// Members lists the nodes that have not been removed, this one included, by id.
func (v *View) Members() []gossip.Member { return v.options.Roster.Members() }

// Len counts them.
func (v *View) Len() int { return v.options.Roster.Len() }

// Up reports whether a node is this one, or has been heard from within the election timeout.
func (v *View) Up(node region.NodeID) bool { return v.options.Peers.Up(node) }

// DiskFull reports whether a node has said that it has no room for writes.
func (v *View) DiskFull(node region.NodeID) bool { return v.options.Peers.DiskFull(node) }

// UpNodes lists the members that are up, this one included.
func (v *View) UpNodes() (nodes []region.NodeID) {
	for _, member := range v.Members() {
		if v.Up(member.ID) {
			nodes = append(nodes, member.ID)
		}
	}
	return nodes
}

// Majority counts the voters that are up, and reports whether they are more than half.
func (v *View) Majority(voters []region.NodeID) (up int, reached bool) {
	return v.options.Peers.Majority(voters)
}

// Remote returns the service of another node, or ErrUnavailable if that is down.
func (v *View) Remote(node region.NodeID) (peer.Service, error) { return v.options.Link(node) }

// Removed reports whether a node has been taken out of the cluster for good.
func (v *View) Removed(node region.NodeID) bool { return v.options.Roster.Removed(node) }

// Leaving reports whether a node's removal has begun.
func (v *View) Leaving(node region.NodeID) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.states[node] != ""
}

// CheckMember refuses to serve on a node that is closed or has been removed, so that its clients turn to another.
func (v *View) CheckMember() error {
	if v.ctx.Err() != nil {
		return model.ErrUnavailable.Errorf("the node is closed")
	}
	if v.Removed(v.options.Self) {
		return model.ErrUnavailable.Errorf("%s", peer.Removed(v.options.Self).Error())
	}
	return nil
}

// Placement describes the members to the planner.
func (v *View) Placement() (nodes []placement.Node) {
	for _, member := range v.Members() {
		nodes = append(nodes, placement.Node{
			ID: member.ID, Zone: member.Zone, Up: v.Up(member.ID), Leaving: v.Leaving(member.ID),
			Full: v.DiskFull(member.ID), Disk: v.options.Peers.DiskSpace(member.ID),
		})
	}
	return nodes
}

// Policy returns the settings by which replicas are placed.
func (v *View) Policy() placement.Policy {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.policy
}

// WantedVoters returns how many voters a region should have, given the members that there are.
func (v *View) WantedVoters() int { return v.Policy().Voters(v.Len()) }

// PolicyTrusted reports whether Policy is sure enough to remove replicas by. See catalog.Cluster.Effective.
func (v *View) PolicyTrusted() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.trusted
}

// Gate holds the cluster's version, as far as this node has heard.
func (v *View) Gate() *version.Gate { return v.options.Version }

// Refresh reads what the catalog says of the nodes, the settings and the version.
func (v *View) Refresh(ctx context.Context, store *catalog.Store) error {
	if err := v.readStates(ctx, store); err != nil {
		return err
	}
	record, err := store.Cluster(ctx)
	if err != nil {
		return err
	}
	return v.adopt(record)
}

func (v *View) readStates(ctx context.Context, store *catalog.Store) error {
	states, err := store.NodeStates(ctx)
	if err != nil {
		return err
	}
	v.mu.Lock()
	v.states = states
	v.mu.Unlock()
	for _, node := range slices.Sorted(maps.Keys(states)) {
		if states[node] == catalog.Removed {
			v.options.Roster.Remove(node)
		}
	}
	return nil
}

func (v *View) adopt(record catalog.Cluster) error {
	v.options.Roster.Learn(record.Members...)
	record.Enter(v.Members()...)
	settings, trusted := record.Effective()
	flags := v.options.Policy
	policy := placement.Policy{Replicas: cmp.Or(settings.Replicas, flags.Replicas), DeadAfter: cmp.Or(settings.DeadAfter, flags.DeadAfter)}
	v.mu.Lock()
	changed := policy != v.policy
	v.policy, v.trusted = policy, trusted
	v.mu.Unlock()
	overruled := (flags.Replicas != policy.Replicas && flags.Replicas != model.DefaultReplicas) ||
		(flags.DeadAfter != policy.DeadAfter && flags.DeadAfter != model.DefaultDeadAfter)
	if changed && overruled {
		v.options.Logger.Warn("--replicas and --dead-after only seed a new cluster, and this one has other settings; change them with \"tartan cluster set\"",
			"replicas", policy.Replicas, "dead-after", policy.DeadAfter)
	}
	if v.options.Version.Allows(record.Version) {
		return nil
	}
	return v.options.RaiseVersion(record.Version)
}

// Update brings the catalog's record of the cluster up to date with this view, which may raise the version and seed the
// settings. Then it applies change, unless that is nil.
func (v *View) Update(ctx context.Context, store *catalog.Store, change func(*catalog.Cluster) error) (catalog.Cluster, error) {
	if err := v.readStates(ctx, store); err != nil {
		return catalog.Cluster{}, err
	}
	if err := v.CheckMember(); err != nil {
		return catalog.Cluster{}, err
	}
	record, err := store.UpdateCluster(ctx, func(c *catalog.Cluster) error {
		c.Members = slices.DeleteFunc(c.Members, func(m gossip.Member) bool { return v.Removed(m.ID) })
		c.Enter(v.Members()...)
		c.Version = max(c.Version, v.Gate().Current())
		if c.Advance(); change == nil {
			return nil
		}
		return change(c)
	})
	if err != nil {
		return record, err
	}
	return record, v.adopt(record)
}

// Admit makes a node a member, provided that it supports the cluster's version.
func (v *View) Admit(ctx context.Context, store *catalog.Store, member gossip.Member) (peer.Admission, error) {
	record, err := v.Update(ctx, store, func(c *catalog.Cluster) error {
		if v.Removed(member.ID) {
			return peer.Removed(member.ID)
		}
		if member.Supports() < c.Version {
			return TooOld(c.Version, member.Supports())
		}
		c.Enter(member)
		return nil
	})
	return peer.Admission{Version: record.Version, Members: record.Members}, err
}
