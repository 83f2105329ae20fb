// A change of schema is first swapped into the catalog, and is then carried to the table's regions. If the node that began
// it fails in between, the catalog's leader finds the record and calls Finish.
//
// Creating a table with one split key goes like this. Allocate gives the ids 7, 8 and 9, for the table and its regions.
// The record is written with both regions Pending. Each chosen node creates its empty replicas, and once both regions
// have answered through a leader, the record is written again with nothing pending.

package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Regions sends commands to regions and nodes. See route.Router.
type Regions interface {
	Command(ctx context.Context, table *model.Table, command peer.Command, take func(peer.Reply) error) error
	Ask(ctx context.Context, node region.NodeID, command peer.Command) (peer.Reply, error)
	Gather(ctx context.Context, nodes []region.NodeID, command peer.Command) ([]peer.Reply, []error)
	Broadcast(ctx context.Context, command peer.Command) error
	Inquire(ctx context.Context, table uint64, seek region.SeekKey, refuser region.NodeID)
}

// Nodes is what Schemas knows of the cluster's members. See membership.View.
type Nodes interface {
	Self() region.NodeID
	Placement() []placement.Node
	UpNodes() []region.NodeID
	Removed(region.NodeID) bool
	Policy() placement.Policy
}

// SchemaOptions configure a Schemas.
type SchemaOptions struct {
	Regions   Regions
	Changes   model.Changes
	Nodes     Nodes
	Directory *gossip.Directory
	// RefreshMembers reads the settings and members from the catalog into Nodes.
	RefreshMembers func(context.Context) error
	// CheckRoom returns an error if this node's disk is too full for a new table.
	CheckRoom       func() error
	Now             func() time.Time // the wall clock
	ElectionTimeout time.Duration
	Version         *version.Gate
}

// Schemas creates, alters and drops tables. It is a model.Schema.
type Schemas struct {
	tables  *Tables
	options SchemaOptions

	claims claims
	leases leases
}

// NewSchemas returns a Schemas.
func NewSchemas(tables *Tables, options SchemaOptions) *Schemas {
	return &Schemas{tables: tables, options: options, claims: claims{nodes: options.Nodes}}
}

// Finish carries out what is left of a change that some node recorded. It does nothing for a table that is up to date.
func (s *Schemas) Finish(ctx context.Context, record *Record) (err error) {
	switch {
	case record.Dropping:
		return s.finishDropping(ctx, record)
	case record.Leaving != "":
		return s.finishLeaving(ctx, record)
	case record.Arriving != "":
		_, err = s.tables.arrive(ctx, record)
		return err
	case !record.Exists():
		return nil
	}
	if len(record.Pending) > 0 {
		err = s.finishCreating(ctx, record)
	}
	if err == nil {
		err = s.pushSchemaIfBehind(ctx, &record.Schema)
	}
	if errors.Is(err, model.ErrNotFound) {
		return nil
	}
	return err
}

// CreateTable implements model.Store.
func (s *Schemas) CreateTable(ctx context.Context, table model.Table, splits []string) (model.Table, error) {
	schema, err := table.Created(0)
	if err == nil {
		err = s.checkEnforceable(&schema)
	}
	if err != nil {
		return model.Table{}, err
	}
	ranges, err := cutAt(splits)
	if err != nil {
		return model.Table{}, err
	}
	if err := s.options.CheckRoom(); err != nil {
		return model.Table{}, err
	}
	if schema.ID, err = s.tables.store.Allocate(ctx, 1+len(ranges)); err != nil {
		return model.Table{}, err
	}
	record := &Record{Schema: schema, Stamp: s.stamp(schema.Name)}
	if record.Pending, err = s.place(ctx, schema.ID, ranges); err != nil {
		return model.Table{}, err
	}
	s.awaitCatalogVoters(ctx, len(record.Pending[0].Members))
	if err := s.insert(ctx, record); err != nil {
		return model.Table{}, err
	}
	return s.followSchema(ctx, schema, unfinished(schema.Name, s.finishCreating(ctx, record)))
}

// insert writes a record under a name that no table has.
func (s *Schemas) insert(ctx context.Context, record *Record) error {
	for {
		if inserted, err := s.tables.Swap(ctx, record.Schema.Name, nil, record); inserted || err != nil {
			return err
		}
		if err := s.freeName(ctx, record.Schema.Name); err != nil {
			return err
		}
	}
}

func unfinished(table string, err error) error {
	if err == nil || errors.Is(err, model.ErrNotFound) {
		return err
	}
	return model.ErrOutcomeUnknown.Errorf("the change to table %q is recorded, and will finish when its regions can be reached: %s", table, err.Error())
}

// maxSplitBytes keeps a new table's record within the size of a value. It holds each split key twice, in base64.
const maxSplitBytes = 32 << 20

func cutAt(splits []string) ([]model.Range, error) {
	if len(splits) > model.MaxSplits {
		return nil, model.ErrTooLarge.Errorf("%d splits are over the limit of %d", len(splits), model.MaxSplits)
	}
	ranges, size := []model.Range{{}}, 0
	for _, key := range slices.Compact(slices.Sorted(slices.Values(splits))) {
		if err := model.ValidateKey(key); err != nil {
			return nil, model.CodeOf(err).Errorf("split: %w", err)
		}
		if size += len(key); size > maxSplitBytes {
			return nil, model.ErrTooLarge.Errorf("the split keys are over the limit of %d MiB together; give fewer, and split the table later", maxSplitBytes>>20)
		}
		ranges[len(ranges)-1].End = key
		ranges = append(ranges, model.Range{Start: key})
	}
	return ranges, nil
}

// place chooses nodes for a new table's regions, whose ids follow the table's.
func (s *Schemas) place(ctx context.Context, table uint64, ranges []model.Range) ([]region.Descriptor, error) {
	if err := s.options.RefreshMembers(ctx); err != nil {
		return nil, err
	}
	var backoff retry.Backoff
	for {
		members := s.options.Nodes.Placement()
		picture := placement.NewCluster(members, nil, s.options.Nodes.Policy().Replicas)
		for _, member := range members {
			share := s.options.Directory.Share(member.ID)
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
		if err := backoff.Pause(ctx, model.ErrUnavailable.Errorf("too few nodes are up for a majority of a new table's replicas")); err != nil {
			return nil, err
		}
	}
}

// awaitCatalogVoters gives a cluster that has just formed a moment to replicate its catalog, so that a table which has
// several replicas does not depend on one node for its name.
func (s *Schemas) awaitCatalogVoters(ctx context.Context, voters int) {
	backoff := retry.Backoff{Patience: 3 * s.options.ElectionTimeout}
	for s.catalogVoters() < voters && backoff.Pause(ctx, model.ErrUnavailable) == nil {
		s.options.Regions.Inquire(ctx, region.CatalogTable, region.SeekKey{}, 0)
	}
}

func (s *Schemas) catalogVoters() int {
	hint, _ := s.options.Directory.Find(region.CatalogTable, region.SeekKey{})
	return len(hint.Voters())
}

// finishCreating makes a table's first regions. A replica on a node that misses this gets a snapshot later.
func (s *Schemas) finishCreating(ctx context.Context, record *Record) error {
	schema := &record.Schema
	var nodes []region.NodeID
	for _, d := range record.Pending {
		nodes = append(nodes, d.Voters()...)
		s.options.Directory.Learn(region.Hint{Descriptor: d, Leader: d.Members[0].Node})
	}
	slices.Sort(nodes)
	_, failures := s.options.Regions.Gather(ctx, slices.Compact(nodes), peer.Command{Op: peer.OpBootstrap, Schema: *schema, Regions: record.Pending})
	if err := s.options.Regions.Command(ctx, schema, peer.Command{Op: peer.OpSync}, nil); err != nil {
		return errors.Join(append(failures, err)...)
	}
	created := *record
	created.Pending = nil
	_, err := s.tables.Swap(ctx, schema.Name, record, &created) // if it has changed, upkeep tries again
	return err
}

// AlterTable implements model.Store.
func (s *Schemas) AlterTable(ctx context.Context, name string, alteration model.Alteration) (model.Table, error) {
	table, err := s.changeSchema(ctx, name, func(next *Record) error { return next.alter(alteration, claim{}) })
	if errors.Is(err, errUnchecked) {
		table, err = s.declare(ctx, name, alteration)
	}
	return s.followSchema(ctx, table, err)
}

// changeSchema has change make the next version of a table's record from a copy of it, and gives that to the regions.
func (s *Schemas) changeSchema(ctx context.Context, name string, change func(next *Record) error) (model.Table, error) {
	for {
		record, err := s.tables.Get(ctx, name)
		if err != nil {
			return model.Table{}, err
		}
		next := *record
		if err := change(&next); err != nil {
			return model.Table{}, err
		}
		if err := s.checkEnforceable(&next.Schema); err != nil {
			return model.Table{}, err
		}
		if changesAgeRule(&record.Schema, &next.Schema) { // each region will freeze the old rule at its own clock
			if err := s.options.Regions.Command(ctx, &record.Schema, peer.Command{Op: peer.OpCheckClock}, nil); err != nil {
				return model.Table{}, err
			}
		}
		// A region must see each version, or it could miss a rule that hid cells for a while.
		if err := s.pushSchemaIfBehind(ctx, &record.Schema); err != nil {
			return model.Table{}, err
		}
		swapped, err := s.tables.Swap(ctx, name, record, &next)
		if err != nil {
			return model.Table{}, err
		}
		if swapped {
			return next.Schema, unfinished(name, s.pushSchema(ctx, &next.Schema))
		}
	}
}

// changesAgeRule reports whether a family that expires cells has another rule in the next version of its table.
func changesAgeRule(table, next *model.Table) bool {
	return slices.ContainsFunc(table.Families, func(family model.Family) bool {
		kept, missing := next.Family(family.Name)
		return missing == nil && family.Rule.Expires() && !kept.Rule.Equal(family.Rule)
	})
}

func (s *Schemas) pushSchema(ctx context.Context, schema *model.Table) error {
	return s.options.Regions.Command(ctx, schema, peer.Command{Op: peer.OpSetSchema, Schema: *schema}, nil)
}

func (s *Schemas) pushSchemaIfBehind(ctx context.Context, schema *model.Table) error {
	hints, whole := s.options.Directory.Table(schema.ID)
	if schema.Version == 1 || (whole && !slices.ContainsFunc(hints, func(h region.Hint) bool { return h.SchemaVersion < schema.Version })) {
		return nil
	}
	return s.pushSchema(ctx, schema)
}

// DescribeTable implements model.Store.
func (s *Schemas) DescribeTable(ctx context.Context, name string) (model.Table, error) {
	record, err := s.tables.Get(ctx, name)
	if err != nil {
		return model.Table{}, err
	}
	return record.Schema, nil
}

// ListTables implements model.Store.
func (s *Schemas) ListTables(ctx context.Context) ([]model.Table, error) {
	records, err := s.tables.Listed(ctx)
	if err != nil {
		return nil, err
	}
	tables := make([]model.Table, 0, len(records))
	for _, record := range records {
		tables = append(tables, record.Schema)
	}
	return tables, nil
}
