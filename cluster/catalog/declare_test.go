package catalog

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"sync"
	"testing"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/datatype"
	"github.com/tartandb/tartan/region"
)

// oneCell is a cluster whose table "t" has one value, in f:n.
type oneCell struct {
	*fakeCluster
	value string
	// beforeSchema is called once, when a region is about to get its first proposed types.
	beforeSchema func()
	schema       model.Table // the region's
}

func newOneCell(t *testing.T) (*oneCell, *Schemas) {
	fake, schemas := newFakeCluster(t)
	c, options := &oneCell{fakeCluster: fake, value: "1"}, schemas.options
	options.Regions = c
	schemas = NewSchemas(NewTables(NewStore(c)), options)
	_, err := schemas.CreateTable(t.Context(), model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}, nil)
	must(t, err)
	return c, schemas
}

func (c *oneCell) Read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	if table.Name != "t" {
		return c.fakeCluster.Read(ctx, table, read, yield)
	}
	return model.ReadStats{}, yield(model.Row{Key: "k", Cells: []model.Cell{{Family: "f", Qualifier: "n", Value: c.value}}})
}

func (c *oneCell) Command(_ context.Context, _ *model.Table, command peer.Command, _ func(peer.Reply) error) error {
	if command.Op != peer.OpSetSchema {
		return nil
	}
	if before := c.beforeSchema; before != nil && command.Schema.Families[0].Proposed != nil {
		c.beforeSchema = nil
		before()
	}
	if command.Schema.Version > c.schema.Version {
		c.schema = command.Schema
	}
	return nil
}

func declaring(t datatype.Type) model.Alteration {
	return model.Alteration{Families: []model.FamilyChange{{Name: "f", Columns: map[string]datatype.Type{"n": t}}}}
}

func (c *oneCell) wantUntyped(t *testing.T, schemas *Schemas) {
	t.Helper()
	record, err := schemas.tables.Get(t.Context(), "t")
	must(t, err)
	if record.Schema.Families[0].Typed() || c.schema.Families[0].Typed() || record.Declaring != (claim{}) {
		t.Fatalf("the record is %+v, and the region has %+v", record, c.schema)
	}
}

func TestAMisfitThatIsWrittenDuringADeclarationRefusesIt(t *testing.T) {
	c, schemas := newOneCell(t)
	c.beforeSchema = func() { c.value = "NA" }
	if _, err := schemas.AlterTable(t.Context(), "t", declaring(datatype.Integer)); !errors.Is(err, model.ErrFailedPrecondition) {
		t.Errorf("the error is %v", err)
	}
	c.wantUntyped(t, schemas)
}

func TestADeclarationThatWasWithdrawnDoesNotFinish(t *testing.T) {
	c, schemas := newOneCell(t)
	c.beforeSchema = func() {
		record, err := schemas.tables.Get(t.Context(), "t")
		must(t, err)
		must(t, schemas.withdraw(t.Context(), "t", record.Declaring))
	}
	if _, err := schemas.AlterTable(t.Context(), "t", declaring(datatype.Integer)); !errors.Is(err, model.ErrUnavailable) {
		t.Errorf("the error is %v", err)
	}
	c.wantUntyped(t, schemas)
}

func TestADeclarationOutlastsUpkeepAndKeepsOtherChanges(t *testing.T) {
	c, schemas := newOneCell(t)
	c.beforeSchema = func() {
		_, err := schemas.AlterTable(t.Context(), "t", model.Alteration{Families: []model.FamilyChange{{Name: "f", MaxVersions: new(2)}}})
		must(t, err)
		record, err := schemas.tables.Get(t.Context(), "t")
		must(t, err)
		must(t, schemas.UndoIfAbandoned(t.Context(), record, true))
	}
	_, err := schemas.AlterTable(t.Context(), "t", declaring(datatype.Integer))
	if f := c.schema.Families[0]; err != nil || f.Columns["n"] != datatype.Integer || f.Proposed != nil || f.Rule.MaxVersions != 2 {
		t.Errorf("the region has %+v: %v", f, err)
	}
}

// otherNode is the same cluster as node 2 sees it.
type otherNode struct{ *oneCell }

func (otherNode) Self() region.NodeID { return 2 }

func TestAnAbandonedDeclarationIsWithdrawn(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		c, schemas := newOneCell(t)
		c.beforeSchema = runtime.Goexit
		var dying sync.WaitGroup
		dying.Go(func() { _, _ = schemas.AlterTable(t.Context(), "t", declaring(datatype.Integer)) })
		dying.Wait()
		record, err := schemas.tables.Get(t.Context(), "t")
		if err != nil || record.Schema.Families[0].Proposed == nil {
			t.Fatalf("the record is %+v: %v", record, err)
		}
		options := schemas.options
		if !restarts {
			options.Nodes, c.up = otherNode{c}, c.up[1:]
		}
		must(t, NewSchemas(NewTables(NewStore(c)), options).UndoIfAbandoned(t.Context(), record, !restarts))
		c.wantUntyped(t, schemas)
	}
}

func TestTypesAreNotDeclaredWhileANodeCannotEnforceThem(t *testing.T) {
	_, schemas := newOneCell(t)
	schemas.options.Version = version.NewGate(version.V1)
	_, altering := schemas.AlterTable(t.Context(), "t", declaring(datatype.Integer))
	typed := declaring(datatype.Integer).Families[0].Applied(model.Family{})
	_, creating := schemas.CreateTable(t.Context(), model.Table{Name: "new", Families: []model.Family{typed}}, nil)
	if !errors.Is(altering, model.ErrFailedPrecondition) || !errors.Is(creating, model.ErrFailedPrecondition) {
		t.Errorf("the errors are %v and %v", altering, creating)
	}
}

func TestLearnedTypes(t *testing.T) {
	c, schemas := newOneCell(t)
	ctx, tables := t.Context(), schemas.tables
	table, err := schemas.DescribeTable(ctx, "t")
	must(t, err)
	type columns = map[string]model.LearnedType
	learn := func(news columns) error { return tables.Learn(ctx, &table, model.LearnedTypes{1: {Columns: news}}) }
	want := func(want columns) {
		t.Helper()
		record, err := tables.Get(ctx, "t")
		again, _ := tables.Get(ctx, "t")
		if err != nil || !reflect.DeepEqual(record.Learned[1].Columns, want) || again != record {
			t.Fatalf("the record is %+v, want it parsed once and with %v: %v", record, want, err)
		}
	}
	integer, date := model.LearnedType{Type: datatype.Integer, Rows: 9}, model.LearnedType{Type: datatype.Date}

	c.beforeWrite = func() { must(t, learn(columns{"rival": date})) }
	must(t, learn(columns{"n": integer, "\xff": integer}))
	want(columns{"n": integer, "rival": date})
	if c.schema.Version != 0 {
		t.Error("a region heard of a learned type")
	}

	must(t, schemas.StateTypes(ctx, "t", []model.ColumnType{{Family: "f", Name: "rival", Type: datatype.Timestamp}, {Family: "f", Name: "n", Type: datatype.Decimal}}))
	must(t, learn(columns{"n": integer}))
	stated := model.LearnedType{Type: datatype.Timestamp, Stated: true}
	want(columns{"n": {Type: datatype.Decimal, Stated: true, Rows: 9}, "rival": stated})

	_, err = schemas.AlterTable(ctx, "t", declaring(model.Undeclared))
	must(t, err)
	want(columns{"rival": stated})

	c.beforeWrite = func() {
		_, err := schemas.AlterTable(ctx, "t", model.Alteration{Families: []model.FamilyChange{{Name: "f", Action: model.FamilyDrop}, {Name: "f"}}})
		must(t, err)
	}
	must(t, learn(columns{"late": date}))
	want(nil)

	must(t, schemas.DropTable(ctx, "t"))
	_, err = schemas.CreateTable(ctx, table, nil)
	must(t, err)
	if err := learn(columns{"n": date}); !errors.Is(err, model.ErrNotFound) {
		t.Errorf("learning about a dropped table gave %v", err)
	}
	want(nil)
}
