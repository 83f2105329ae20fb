// A table is dropped in three steps. Its record is marked, which hides it and keeps its name. The nodes that are up are
// then fenced: they destroy their replicas, and never take another. Once the other nodes are too few to serve any of its
// regions, the record is deleted. So no node need hear of a drop to be kept from serving the table, and no clock is trusted.
//
// Say a region is on A, B and C, and C is cut off. With A and B fenced, C can never gather a majority, so the drop
// succeeds. If B is cut off as well, the two might still serve it between them, and the drop waits for one of them.

package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// DropTable implements model.Store.
func (s *Schemas) DropTable(ctx context.Context, name string) error {
	return s.dropNamed(ctx, name, false)
}

// dropNamed needs no region to work, so a damaged table can be dropped, unless it is to be kept for an undrop.
func (s *Schemas) dropNamed(ctx context.Context, name string, purge bool) error {
	for {
		record, err := s.tables.settled(ctx, name)
		if err != nil {
			return err
		}
		// A load name must not drop what its loader has finished.
		if (!record.Exists() && !record.Dropping) || (name != record.Schema.Name && record.Schema.Unfinished == "") {
			return noTable(name)
		}
		if err := record.Schema.CheckUnprotected("dropping it"); err != nil && !model.Temporary(name) {
			return err
		}
		if !purge && !record.Dropping && record.Schema.KeptWhenDropped() {
			return s.setAside(ctx, record)
		}
		if marked, err := s.drop(ctx, record); marked || err != nil {
			return err
		}
	}
}

// drop reports false if the record has changed, and it has done nothing.
func (s *Schemas) drop(ctx context.Context, record *Record) (bool, error) {
	marked := &Record{Schema: record.Schema, Pending: record.Pending, Dropping: true}
	if swapped, err := s.tables.Swap(ctx, record.Schema.Name, record, marked); !swapped || err != nil {
		return false, err
	}
	err := s.awaitDrop(ctx, marked)
	if record.Schema.History != 0 {
		err = cmp.Or(err, s.discardBases(ctx, record.Schema.ID))
	}
	return true, unfinished(record.Schema.Name, err)
}

// awaitDrop gives nodes that only seem to be down a moment to answer.
func (s *Schemas) awaitDrop(ctx context.Context, record *Record) error {
	backoff := retry.Backoff{Patience: 3 * s.options.ElectionTimeout}
	for {
		err := s.finishDropping(ctx, record)
		if !peer.Refused(err) {
			return err
		}
		if err := backoff.Pause(ctx, err); err != nil {
			return err
		}
	}
}

// finishDropping takes the last two steps for a marked record. It is ErrUnavailable while the table may still be served.
func (s *Schemas) finishDropping(ctx context.Context, record *Record) error {
	table := &record.Schema
	for _, d := range record.Pending {
		s.options.Directory.Learn(region.Hint{Descriptor: d})
	}
	nodes := s.options.Nodes.UpNodes()
	_, errs := s.options.Regions.Gather(ctx, nodes, peer.Command{Op: peer.OpFence, Table: table.ID})
	fenced := map[region.NodeID]bool{}
	for i, node := range nodes {
		fenced[node] = errs[i] == nil
	}
	if unfenced := s.unfenced(table.ID, fenced); len(unfenced) > 0 {
		if now, err := s.tables.holder(ctx, table.Name); errors.Is(err, model.ErrNotFound) || (err == nil && now.Schema.ID != table.ID) {
			return nil // another node has finished, and the hints are forgotten
		}
		return model.ErrUnavailable.Errorf("nodes %v may still serve the dropped table %q; start them, or remove them from the cluster", unfenced, table.Name)
	}
	if _, err := s.tables.Swap(ctx, table.Name, record, nil); err != nil { // if it has changed, another node has deleted it
		return err
	}
	_ = s.options.Regions.Broadcast(ctx, peer.Command{Op: peer.OpDrop, Table: table.ID}) // a node that misses this finds out from the catalog
	return nil
}

// unfenced lists the nodes that are neither fenced nor removed, and that together might serve some region of a table.
func (s *Schemas) unfenced(table uint64, fenced map[region.NodeID]bool) []region.NodeID {
	mayServe := func(node region.NodeID) bool { return !fenced[node] && !s.options.Nodes.Removed(node) }
	found := map[region.NodeID]bool{}
	hints, whole := s.options.Directory.Table(table)
	for _, member := range s.options.Nodes.Placement() {
		if !whole && mayServe(member.ID) { // it may hold a region that nobody else has heard of
			found[member.ID] = true
		}
	}
	for _, hint := range hints {
		// A learner counts, as it may have been promoted since, and half is enough, as one of an even number may have left.
		members := slices.DeleteFunc(slices.Clone(hint.Members), func(m region.Member) bool { return !mayServe(m.Node) })
		if 2*len(members) >= len(hint.Voters()) {
			for _, member := range members {
				found[member.Node] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// freeName finishes the change that keeps a name from a new table. If a table has the name, it is ErrAlreadyExists.
func (s *Schemas) freeName(ctx context.Context, name string) error {
	record, err := s.tables.settled(ctx, name)
	switch {
	case errors.Is(err, model.ErrNotFound):
		return nil
	case err != nil:
		return err
	case record.Dropping:
		err = s.awaitDrop(ctx, record)
	case record.Leaving != "":
		err = s.finishLeaving(ctx, record)
	case s.claims.abandoned(record.Building, true):
		err = s.discard(ctx, record)
	case !record.Exists():
		return model.ErrAlreadyExists.Errorf("table %q is being made as a clone", name)
	default:
		return model.ErrAlreadyExists.Errorf("table %q already exists", name)
	}
	if err != nil {
		return model.ErrFailedPrecondition.Errorf("the name is not free yet: %s", err.Error())
	}
	return nil
}
