// Package membership is a node's place in its cluster: how it founds or joins one, and what it knows of the other members.
package membership

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Options are what a View is made from.
type Options struct {
	Self   region.NodeID
	Roster *gossip.Roster
	Peers  *region.Peers
	// Link returns the service of another node, or ErrUnavailable if that is down.
	Link   func(region.NodeID) (peer.Service, error)
	Policy placement.Policy
}

// View is what one node knows of the members: who they are from gossip, which are up from their beats, and which are
// leaving from the catalog. Without a gossip address it has just this node.
type View struct {
	options Options
	ctx     context.Context

	mu     sync.Mutex
	states map[region.NodeID]catalog.NodeState // as last read
}

// NewView returns the view of a node that closes when ctx ends.
func NewView(ctx context.Context, options Options) *View { return &View{ctx: ctx, options: options} }

// Self returns this node's id.
func (v *View) Self() region.NodeID { return v.options.Self }

// Members lists the nodes that have not been removed, this one included, by id.
func (v *View) Members() []gossip.Member { return v.options.Roster.Members() }

// Up reports whether a node is this one, or has been heard from within the election timeout.
func (v *View) Up(node region.NodeID) bool { return v.options.Peers.Up(node) }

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
		nodes = append(nodes, placement.Node{ID: member.ID, Up: v.Up(member.ID), Leaving: v.Leaving(member.ID)})
	}
	return nodes
}

// Policy returns the settings by which replicas are placed.
func (v *View) Policy() placement.Policy { return v.options.Policy }

// Refresh reads from the catalog which nodes are leaving.
func (v *View) Refresh(ctx context.Context, store *catalog.Store) error {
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
