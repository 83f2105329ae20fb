package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// fakeCluster keeps the catalog's rows in the reference store, and has three nodes that do as they are told if they are up.
type fakeCluster struct {
	rows *reference.Store
	up   []region.NodeID
	// loseReplies is how many of the next writes apply, but report an unknown outcome.
	loseReplies int
	// beforeWrite runs once, before the next write.
	beforeWrite func()
	regionsErr  error
}

func newFakeCluster(t *testing.T) (*fakeCluster, *Schemas) {
	c := &fakeCluster{rows: reference.New(time.Now), up: []region.NodeID{1, 2, 3}}
	_, err := c.rows.CreateTable(t.Context(), model.Table{Name: "catalog", Families: Schema.Families}, nil)
	must(t, err)
	directory := gossip.NewDirectory()
	directory.Learn(region.Hint{Descriptor: region.NewDescriptor(RegionID, region.CatalogTable, model.Range{}, c.up)})
	return c, NewSchemas(NewTables(NewStore(c)), SchemaOptions{
		Regions: c, Nodes: c, Now: time.Now, Version: version.NewGate(version.V2), Directory: directory, CheckRoom: func() error { return nil }, ElectionTimeout: time.Millisecond,
		RefreshMembers: func(context.Context) error { return nil },
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *fakeCluster) Read(ctx context.Context, _ *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	return c.rows.Read(ctx, "catalog", read, yield)
}

func (c *fakeCluster) Write(ctx context.Context, _ *model.Table, writes []model.Write, results []model.WriteResult) {
	if before := c.beforeWrite; before != nil {
		c.beforeWrite = nil
		before()
	}
	applied, _ := c.rows.Write(ctx, "catalog", writes)
	copy(results, applied)
	if c.loseReplies--; c.loseReplies >= 0 {
		results[0] = model.WriteResult{Err: model.ErrOutcomeUnknown}
	}
}

func (c *fakeCluster) Command(context.Context, *model.Table, peer.Command, func(peer.Reply) error) error {
	return c.regionsErr
}

func (c *fakeCluster) Ask(context.Context, region.NodeID, peer.Command) (peer.Reply, error) {
	return peer.Reply{}, nil
}

func (c *fakeCluster) Gather(_ context.Context, nodes []region.NodeID, _ peer.Command) ([]peer.Reply, []error) {
	return make([]peer.Reply, len(nodes)), make([]error, len(nodes))
}

func (c *fakeCluster) Placement() (nodes []placement.Node) {
	for id := region.NodeID(1); id <= 3; id++ {
		nodes = append(nodes, placement.Node{ID: id, Up: slices.Contains(c.up, id)})
	}
	return nodes
}

func (c *fakeCluster) Broadcast(context.Context, peer.Command) error                  { return nil }
func (c *fakeCluster) Inquire(context.Context, uint64, region.SeekKey, region.NodeID) {}
func (c *fakeCluster) Self() region.NodeID                                            { return 1 }
func (c *fakeCluster) UpNodes() []region.NodeID                                       { return c.up }
func (c *fakeCluster) Removed(region.NodeID) bool                                     { return false }
func (c *fakeCluster) Policy() placement.Policy                                       { return placement.Policy{Replicas: 3} }

func TestAWriteWhoseReplyIsLostAppliesOnce(t *testing.T) {
	c, schemas := newFakeCluster(t)
	c.loseReplies = 2
	for _, want := range []uint64{2, 12} {
		if first, err := schemas.tables.store.Allocate(t.Context(), 10); first != want || err != nil {
			t.Errorf("allocated from %d, want %d: %v", first, want, err)
		}
	}
}

func TestAnotherNodeFinishesACreationThatWasCutShort(t *testing.T) {
	c, schemas := newFakeCluster(t)
	c.regionsErr = model.ErrUnavailable
	if _, err := schemas.CreateTable(t.Context(), model.Table{Name: "t"}, []string{"m"}); !errors.Is(err, model.ErrOutcomeUnknown) {
		t.Fatalf("the error is %v", err)
	}
	c.regionsErr = nil
	other := NewSchemas(NewTables(NewStore(c)), schemas.options)
	for _, pending := range []int{2, 0} {
		record, err := other.tables.Get(t.Context(), "t")
		if err != nil || len(record.Pending) != pending {
			t.Fatalf("the record is %+v, want %d pending regions: %v", record, pending, err)
		}
		must(t, other.Finish(t.Context(), record))
	}
}

func TestADropKeepsTheNameUntilAMajorityIsFenced(t *testing.T) {
	c, schemas := newFakeCluster(t)
	_, err := schemas.CreateTable(t.Context(), model.Table{Name: "t"}, nil)
	must(t, err)
	c.up = c.up[:1]
	if err := schemas.DropTable(t.Context(), "t"); !errors.Is(err, model.ErrOutcomeUnknown) {
		t.Fatalf("with one node of three, the drop returned %v", err)
	}
	record, err := schemas.tables.holder(t.Context(), "t")
	must(t, err)
	c.up = c.up[:2]
	must(t, schemas.Finish(t.Context(), record))
	if _, err := schemas.tables.holder(t.Context(), "t"); !errors.Is(err, model.ErrNotFound) {
		t.Errorf("the name is still held: %v", err)
	}
}

func TestTheLargestNewTableFitsInItsRecord(t *testing.T) {
	var splits []string
	for i := range maxSplitBytes/model.MaxKeyBytes + 1 {
		splits = append(splits, fmt.Sprintf("%0*d", model.MaxKeyBytes, i))
	}
	if _, err := cutAt(splits); !errors.Is(err, model.ErrTooLarge) {
		t.Errorf("one key over the limit gave %v", err)
	}
	ranges, err := cutAt(splits[1:])
	must(t, err)
	one, _ := json.Marshal(region.NewDescriptor(1<<40, 1<<40, ranges[1], slices.Repeat([]region.NodeID{1<<64 - 1}, 7)))
	if size := len(one) * len(ranges); size > model.MaxValueBytes {
		t.Errorf("the record takes %d bytes", size)
	}
}
