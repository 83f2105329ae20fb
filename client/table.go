package client

import (
	"context"

	"github.com/tartandb/tartan/model"
)

// Table is a handle on one table. It is cheap, and safe for concurrent use.
type Table struct {
	store    model.Store
	counters *counterMemory
	name     string
	tokens   bool
}

// Name returns the table's name.
func (t *Table) Name() string { return t.name }

// Schema returns the table's families and options.
func (t *Table) Schema(ctx context.Context) (Schema, error) {
	return t.store.DescribeTable(ctx, t.name)
}

// Alter creates, updates and drops families, all or none.
func (t *Table) Alter(ctx context.Context, changes ...FamilyChange) error {
	_, err := t.store.AlterTable(ctx, t.name, model.Alteration{Families: changes})
	return err
}

// AddFamily adds a family. A name in use is ErrAlreadyExists.
func (t *Table) AddFamily(ctx context.Context, f Family) error {
	return t.Alter(ctx, FamilyChange{
		Name: f.Name, Action: FamilyCreate, Layout: &f.Layout, Compression: &f.Compression, Rule: &f.Rule,
		Aggregate: &f.Aggregate, ValueType: &f.ValueType, BitmapIndexes: &f.BitmapIndexes, Projections: &f.Projections,
		Columns: f.Columns,
	})
}

// DropFamily deletes a family and its cells in every row.
func (t *Table) DropFamily(ctx context.Context, family string) error {
	return t.Alter(ctx, FamilyChange{Name: family, Action: FamilyDrop})
}
