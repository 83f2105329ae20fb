package node

import (
	"context"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Nodes implements model.Store. It answers from gossip, so it works without a quorum.
func (n *Node) Nodes(context.Context) ([]model.Node, error) {
	if err := n.cluster.checkMember(); err != nil {
		return nil, err
	}
	members := n.cluster.members()
	nodes := make([]model.Node, len(members))
	byID := map[region.NodeID]*model.Node{}
	for i, member := range members {
		nodes[i] = model.Node{ID: member.ID.String(), HTTP: member.HTTP, GRPC: member.GRPC, Gossip: member.Addr, State: model.NodeAlive}
		byID[member.ID] = &nodes[i]
		if !n.cluster.peers.Up(member.ID) {
			nodes[i].State = model.NodeDead
		} else if n.cluster.state(member.ID) == nodeDraining {
			nodes[i].State = model.NodeDraining
		}
	}
	for _, hint := range n.cluster.directory.All() {
		for _, voter := range hint.Voters() {
			if node := byID[voter]; node != nil && hint.Table != region.CatalogTable {
				node.Regions++
				node.Bytes += hint.Bytes
				if voter == hint.Leader && node.State != model.NodeDead {
					node.Leaders++
				}
			}
		}
	}
	return nodes, nil
}

// placementNodes describes the members. Those in dead have been down for long enough to be replaced.
func (n *Node) placementNodes(dead map[region.NodeID]bool) (nodes []placement.Node) {
	for _, member := range n.cluster.members() {
		id := member.ID
		nodes = append(nodes, placement.Node{ID: id, Up: n.cluster.peers.Up(id), Leaving: dead[id] || n.cluster.state(id) != ""})
	}
	return nodes
}

func (n *Node) readNodeStates(ctx context.Context) error {
	states, err := n.catalog.nodeStates(ctx)
	if err != nil {
		return err
	}
	return n.cluster.setStates(states)
}

// RemoveNode implements model.Store. If ctx ends first the node goes on draining, and a second call finishes the removal.
func (n *Node) RemoveNode(ctx context.Context, id string) error {
	if err := n.readNodeStates(ctx); err != nil {
		return err
	}
	members := n.cluster.members()
	i := slices.IndexFunc(members, func(m gossip.Member) bool { return m.ID.String() == id })
	if i < 0 {
		return model.ErrNotFound.Errorf("the cluster has no node %s", model.Quote(id))
	}
	node := members[i].ID
	heirs := slices.DeleteFunc(n.placementNodes(nil), func(p placement.Node) bool { return p.ID == node || p.Leaving || !p.Up })
	needed := 1
	if len(members) >= n.options.Replicas {
		needed = n.options.Replicas
	}
	if len(heirs) < needed {
		return model.ErrFailedPrecondition.Errorf("removing node %s would leave %d live nodes for %d replicas of each region; add a node first",
			id, len(heirs), needed)
	}
	if err := n.setNodeState(ctx, node, nodeDraining); err != nil {
		return err
	}
	for {
		if held, err := n.holdsReplicas(ctx, node); err != nil {
			return err
		} else if !held {
			return n.setNodeState(ctx, node, nodeRemoved)
		}
		if err := sleep(ctx, min(n.options.ElectionTimeout, time.Second)/2); err != nil {
			return err
		}
	}
}

func (n *Node) setNodeState(ctx context.Context, node region.NodeID, state nodeState) error {
	if err := n.catalog.setNodeState(ctx, node, state); err != nil {
		return err
	}
	_ = n.router.broadcast(ctx, peer.Command{Op: peer.OpReadNodeStates}) // each node also reads them now and then
	return nil
}

// holdsReplicas asks the nodes themselves, since gossip may be behind.
func (n *Node) holdsReplicas(ctx context.Context, node region.NodeID) (bool, error) {
	onNode := func(hint region.Hint) bool {
		_, found := hint.Member(node)
		return found
	}
	tables, err := n.ListTables(ctx)
	if err != nil {
		return false, err
	}
	for _, table := range append(tables, catalogSchema) {
		hints, err := n.router.survey(ctx, &table)
		if err != nil && model.CodeOf(err) != model.ErrNotFound {
			return false, err
		}
		if slices.ContainsFunc(hints, onNode) {
			return true, nil
		}
		if counting, err := n.regionsCountingOn(ctx, table.ID, node); err != nil || len(counting) > 0 {
			return true, ctx.Err() // a node that did not answer is asked again
		}
	}
	return false, nil
}
