package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Each change of schema is first a conditional write to the catalog, and is then carried to the regions. If the node that
// began it fails in between, the upkeep on the catalog's leader finishes it.

// CreateTable implements model.Store.
func (n *Node) CreateTable(ctx context.Context, table model.Table, splits []string) (model.Table, error) {
	schema, err := table.Created(0)
	if err != nil {
		return model.Table{}, err
	}
	ranges, err := cutAt(splits)
	if err != nil {
		return model.Table{}, err
	}
	if err := n.dir.disk.admit(0); err != nil {
		return model.Table{}, err
	}
	if schema.ID, err = n.catalog.allocate(ctx, 1+len(ranges)); err != nil {
		return model.Table{}, err
	}
	record := &tableRecord{Schema: schema}
	if record.Unborn, err = n.place(ctx, schema.ID, ranges); err != nil {
		return model.Table{}, err
	}
	n.awaitCatalogVoters(ctx, len(record.Unborn[0].Members))
	for {
		created, err := n.catalog.swap(ctx, schema.Name, nil, record)
		if err != nil {
			return model.Table{}, err
		}
		if created {
			return schema, unfinished(schema.Name, n.finishCreating(ctx, record))
		}
		if err := n.freeName(ctx, schema.Name); err != nil {
			return model.Table{}, err
		}
	}
}

func unfinished(table string, err error) error {
	if err == nil || errors.Is(err, model.ErrNotFound) {
		return err
	}
	return model.ErrOutcomeUnknown.Errorf("the change to table %q is recorded, and will finish when its regions can be reached: %s", table, err.Error())
}

func cutAt(splits []string) ([]model.Range, error) {
	if len(splits) > model.MaxSplits {
		return nil, model.ErrTooLarge.Errorf("%d splits are over the limit of %d", len(splits), model.MaxSplits)
	}
	ranges := []model.Range{{}}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(splits))) {
		if err := model.ValidateKey(key); err != nil {
			return nil, model.CodeOf(err).Errorf("split: %w", err)
		}
		ranges[len(ranges)-1].End = key
		ranges = append(ranges, model.Range{Start: key})
	}
	return ranges, nil
}

// place chooses nodes for a new table's regions, whose ids follow the table's.
func (n *Node) place(ctx context.Context, table uint64, ranges []model.Range) ([]region.Descriptor, error) {
	var retry retrier
	for {
		members := n.placementNodes(nil)
		picture := placement.NewCluster(members, nil, n.options.Replicas)
		for _, member := range members {
			share := n.cluster.directory.Share(member.ID)
			picture.AddShare(member.ID, share.Held, share.Led)
		}
		var regions []region.Descriptor
		for i, keys := range ranges {
			if nodes := picture.Place(table); nodes != nil {
				regions = append(regions, region.NewDescriptor(table+1+uint64(i), table, keys, nodes))
			}
		}
		if len(regions) == len(ranges) {
			return regions, nil
		}
		if err := retry.pause(ctx, model.ErrUnavailable.Errorf("too few nodes are up for a majority of a new table's replicas")); err != nil {
			return nil, err
		}
	}
}

// awaitCatalogVoters gives a cluster that has just formed a moment to replicate its catalog, so that a table which has
// several replicas does not depend on one node for its name.
func (n *Node) awaitCatalogVoters(ctx context.Context, voters int) {
	retry := retrier{patience: 3 * n.options.ElectionTimeout}
	for n.catalogVoters() < voters && retry.pause(ctx, model.ErrUnavailable) == nil {
		n.router.inquire(ctx, region.CatalogTable, region.Spot{}, 0)
	}
}

func (n *Node) catalogVoters() int {
	hint, _ := n.cluster.directory.Find(region.CatalogTable, region.Spot{})
	return len(hint.Voters())
}

// finishCreating makes a table's first regions. A replica on a node that misses this gets a snapshot later.
func (n *Node) finishCreating(ctx context.Context, record *tableRecord) error {
	schema := &record.Schema
	var nodes []region.NodeID
	for _, d := range record.Unborn {
		nodes = append(nodes, d.Voters()...)
		n.cluster.directory.Learn(region.Hint{Descriptor: d, Leader: d.Members[0].Node})
	}
	slices.Sort(nodes)
	_, failures := n.router.gather(ctx, slices.Compact(nodes), peer.Command{Op: peer.OpBootstrap, Schema: *schema, Regions: record.Unborn})
	if err := n.router.command(ctx, schema, peer.Command{Op: peer.OpSync}, nil); err != nil {
		return errors.Join(append(failures, err)...)
	}
	born := *record
	born.Unborn = nil
	_, err := n.catalog.swap(ctx, schema.Name, record, &born) // if it has changed, upkeep tries again
	return err
}

// AlterTable implements model.Store.
func (n *Node) AlterTable(ctx context.Context, name string, alteration model.Alteration) (model.Table, error) {
	table, err := n.changeSchema(ctx, name, func(next *tableRecord) error { return next.alter(alteration, declaration{}) })
	if errors.Is(err, errUnchecked) {
		return n.declare(ctx, name, alteration)
	}
	return table, err
}

// changeSchema has change make the next version of a table's record from a copy of it, and gives that to the regions.
func (n *Node) changeSchema(ctx context.Context, name string, change func(next *tableRecord) error) (model.Table, error) {
	for {
		record, err := n.catalog.table(ctx, name)
		if err != nil {
			return model.Table{}, err
		}
		next := *record
		if err := change(&next); err != nil {
			return model.Table{}, err
		}
		// A region must see each version, or it could miss a rule that hid cells for a while.
		if err := n.pushSchemaIfBehind(ctx, &record.Schema); err != nil {
			return model.Table{}, err
		}
		swapped, err := n.catalog.swap(ctx, name, record, &next)
		if err != nil {
			return model.Table{}, err
		}
		if swapped {
			return next.Schema, unfinished(name, n.pushSchema(ctx, &next.Schema))
		}
	}
}

func (n *Node) pushSchema(ctx context.Context, schema *model.Table) error {
	return n.router.command(ctx, schema, peer.Command{Op: peer.OpSetSchema, Schema: *schema}, nil)
}

func (n *Node) pushSchemaIfBehind(ctx context.Context, schema *model.Table) error {
	hints, whole := n.cluster.directory.Table(schema.ID)
	if schema.Version == 1 || (whole && !slices.ContainsFunc(hints, func(h region.Hint) bool { return h.SchemaVersion < schema.Version })) {
		return nil
	}
	return n.pushSchema(ctx, schema)
}

// DescribeTable implements model.Store.
func (n *Node) DescribeTable(ctx context.Context, name string) (model.Table, error) {
	record, err := n.catalog.table(ctx, name)
	if err != nil {
		return model.Table{}, err
	}
	return record.Schema, nil
}

// ListTables implements model.Store.
func (n *Node) ListTables(ctx context.Context) ([]model.Table, error) {
	records, err := n.catalog.tables(ctx)
	if err != nil {
		return nil, err
	}
	tables := make([]model.Table, 0, len(records))
	for _, record := range records {
		if !record.Dropping {
			tables = append(tables, record.Schema)
		}
	}
	return tables, nil
}
