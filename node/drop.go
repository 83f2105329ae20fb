package node

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// A table is dropped in three steps. Its record is marked, which hides it and keeps its name. The nodes that are up then
// destroy their replicas. Once the others are too few to serve any of its regions, the record is deleted. So no node need
// hear of a drop to be kept from serving the table, and no clock is trusted.

// DropTable implements model.Store. It needs no region to work, so a damaged table can be dropped.
func (n *Node) DropTable(ctx context.Context, name string) error {
	for {
		record, err := n.catalog.record(ctx, name)
		if err != nil {
			return err
		}
		if record.Schema.Protected {
			return model.ErrFailedPrecondition.Errorf("table %q is protected against deletion", name)
		}
		marked := &tableRecord{Schema: record.Schema, Unborn: record.Unborn, Dropping: true}
		swapped, err := n.catalog.swap(ctx, name, record, marked)
		if err != nil {
			return err
		}
		if swapped {
			return unfinished(name, n.insistOnDropping(ctx, marked))
		}
	}
}

// insistOnDropping gives nodes that only seem to be down a moment to answer.
func (n *Node) insistOnDropping(ctx context.Context, record *tableRecord) error {
	retry := retrier{patience: 3 * n.options.ElectionTimeout}
	for {
		err := n.finishDropping(ctx, record)
		if !refused(err) {
			return err
		}
		if err := retry.pause(ctx, err); err != nil {
			return err
		}
	}
}

// finishDropping takes the last two steps for a marked record. It is ErrUnavailable while the table may still be served.
func (n *Node) finishDropping(ctx context.Context, record *tableRecord) error {
	table := &record.Schema
	for _, d := range record.Unborn {
		n.cluster.directory.Learn(region.Hint{Descriptor: d})
	}
	nodes := n.cluster.upNodes()
	_, errs := n.router.gather(ctx, nodes, peer.Command{Op: peer.OpFence, Table: table.ID})
	fenced := map[region.NodeID]bool{}
	for i, node := range nodes {
		fenced[node] = errs[i] == nil
	}
	if holdouts := n.holdouts(table.ID, fenced); len(holdouts) > 0 {
		if now, err := n.catalog.record(ctx, table.Name); errors.Is(err, model.ErrNotFound) || (err == nil && now.Schema.ID != table.ID) {
			return nil // another node has finished, and the hints are forgotten
		}
		return model.ErrUnavailable.Errorf("nodes %v may still serve the dropped table %q; start them, or remove them from the cluster", holdouts, table.Name)
	}
	if _, err := n.catalog.swap(ctx, table.Name, record, nil); err != nil { // if it has changed, another node has deleted it
		return err
	}
	_ = n.router.broadcast(ctx, peer.Command{Op: peer.OpDrop, Table: table.ID}) // a node that misses this finds out from the catalog
	return nil
}

// holdouts lists the nodes that are neither fenced nor removed, and that together might serve some region of a table.
func (n *Node) holdouts(table uint64, fenced map[region.NodeID]bool) []region.NodeID {
	loose := func(node region.NodeID) bool { return !fenced[node] && !n.cluster.network.Barred(node) }
	found := map[region.NodeID]bool{}
	hints, whole := n.cluster.directory.Table(table)
	for _, member := range n.cluster.members() {
		if !whole && loose(member.ID) { // it may hold a region that nobody else has heard of
			found[member.ID] = true
		}
	}
	for _, hint := range hints {
		// A learner counts, as it may have been promoted since, and half is enough, as one of an even number may have left.
		members := slices.DeleteFunc(slices.Clone(hint.Members), func(m region.Member) bool { return !loose(m.Node) })
		if 2*len(members) >= len(hint.Voters()) {
			for _, member := range members {
				found[member.Node] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// fenceTable ends this node's part in a table's regions for good, and returns what it knew of them.
func (n *Node) fenceTable(id uint64) ([]region.Hint, error) {
	n.catalog.forget(id)
	n.cluster.directory.Learn(hintsOf(n.host.TableReplicas(id)...)...)
	hints, _ := n.cluster.directory.Table(id)
	return hints, n.host.DropTable(id)
}

// forgetTable deletes all that this node has of a table that is no longer in the catalog.
func (n *Node) forgetTable(id uint64) error {
	n.catalog.forget(id)
	n.cluster.directory.Drop(id)
	return n.host.DropTable(id)
}

// freeName finishes the drop that keeps a name from a new table. If a table has the name, it is ErrAlreadyExists.
func (n *Node) freeName(ctx context.Context, name string) error {
	record, err := n.catalog.record(ctx, name)
	switch {
	case errors.Is(err, model.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !record.Dropping:
		return model.ErrAlreadyExists.Errorf("table %q already exists", name)
	}
	if err := n.insistOnDropping(ctx, record); err != nil {
		return model.ErrFailedPrecondition.Errorf("the name is not free yet: %s", err.Error())
	}
	return nil
}
