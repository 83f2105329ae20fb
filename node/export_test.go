package node

import (
	"context"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// CatalogVoters returns the number of the catalog's voters, as far as this node has heard.
func (n *Node) CatalogVoters() int { return n.catalogVoters() }

// ForgetInCatalog removes a table's record and nothing else, as if this node's catalog had never heard of it.
func (n *Node) ForgetInCatalog(ctx context.Context, name string) error {
	record, err := n.catalog.table(ctx, name)
	if err == nil {
		_, err = n.catalog.swap(ctx, name, record, nil)
	}
	return err
}

// PauseBalancers keeps nodes from planning moves, and from listing the nodes, until the returned function is called.
func PauseBalancers(nodes []*Node) (resume func()) {
	for _, n := range nodes {
		n.cluster.mu.Lock()
	}
	return func() {
		for _, n := range nodes {
			n.cluster.mu.Unlock()
		}
	}
}

// ChangeMembers takes one step for another node in a table's first region, which this node leads.
func (n *Node) ChangeMembers(ctx context.Context, table string, kind region.ChangeKind, other *Node) error {
	replica := n.host.Find(n.catalog.cached(table).Schema.ID, region.Spot{})
	return replica.ChangeMembers(ctx, region.Change{Kind: kind, Node: other.cluster.self, Generation: replica.Descriptor().Generation})
}

// DestroyRemovedReplicas runs that chore now, with another node's news of a table.
func (n *Node) DestroyRemovedReplicas(ctx context.Context, table string, informant *Node) error {
	if _, err := n.router.ask(ctx, informant.cluster.self, peer.Command{Op: peer.OpList, Table: informant.catalog.cached(table).Schema.ID}); err != nil {
		return err
	}
	return n.destroyRemovedReplicas(ctx)
}

// BootstrapLate returns a call that creates a region of a table which this node has not heard of, as a delayed message would.
func (n *Node) BootstrapLate(table string) func() error {
	schema := n.catalog.cached(table).Schema
	unheardOf := region.NewDescriptor(schema.ID+1000, schema.ID, model.Range{}, []region.NodeID{n.cluster.self})
	return func() error { return n.host.Bootstrap(schema, []region.Descriptor{unheardOf}) }
}
