package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
	"github.com/tartandb/tartan/transfer/internal/load"
)

// RestoringFamily is an empty family that a table has until all its rows are back, so that a restore which was cut short
// cannot pass for a whole one.
const RestoringFamily = "RESTORE-INCOMPLETE"

// A row is written in parts of at most this much, or one cell.
const (
	partCells = 10_000
	partBytes = 1 << 20
)

// Verify checks every checksum in a backup, and that every row decodes and fits its table.
func Verify(ctx context.Context, dir string, progress transfer.Progress) (Manifest, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return Manifest{}, err
	}
	return manifest, verify(ctx, dir, manifest.Tables, progress)
}

func newMeter(progress transfer.Progress, phase transfer.Phase, tables []Table) *meter {
	m := &meter{progress: progress, phase: phase}
	for _, table := range tables {
		rows, _, _ := table.Totals()
		m.total += rows
	}
	return m
}

func verify(ctx context.Context, dir string, tables []Table, progress transfer.Progress) error {
	meter := newMeter(progress, transfer.Reading, tables)
	for _, table := range tables {
		schema, _ := table.undeclared()
		err := eachFile(ctx, table.Files, func(ctx context.Context, file *File) error {
			return readRows(ctx, dir, *file, meter.counting(asWrites(func(write model.Write) error {
				err := write.Validate(&schema)
				if err == nil && !file.Range.Contains(write.Key) {
					err = errors.New("it is outside the file's key range")
				}
				if err != nil {
					return model.ErrCorrupt.Errorf("%s in %s is damaged: row %s: %w", file.Name, dir, model.Quote(write.Key), err)
				}
				return nil
			})))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// asWrites returns a function that turns a row into the writes that store it. Their slices are borrowed.
func asWrites(yield func(model.Write) error) func(model.Row) error {
	var sets []model.Mutation
	return func(row model.Row) error {
		bytes := 0
		for i := range row.Cells {
			cell := &row.Cells[i]
			sets = append(sets, model.Set(cell.Family, cell.Qualifier, cell.Value).At(cell.Timestamp))
			if bytes += cell.Size(); bytes >= partBytes || len(sets) == partCells || i == len(row.Cells)-1 {
				if err := yield(model.Write{Key: row.Key, Mutations: sets}); err != nil {
					return err
				}
				sets, bytes = sets[:0], 0
			}
		}
		return nil
	}
}

// RestoreOptions say what to restore.
type RestoreOptions struct {
	Tables   []string // none means all
	As       string   // a new name, when there is one table
	Replace  bool     // drop a table of the same name first
	Progress transfer.Progress
}

// Restore verifies the chosen tables and then creates them, and returns them under their new names. It changes nothing
// unless all are whole and their names are free or may be replaced.
func Restore(ctx context.Context, store model.Store, dir string, options RestoreOptions) ([]Table, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	tables, err := choose(manifest.Tables, options.Tables, func(table Table) string { return table.Schema.Name })
	if err != nil {
		return nil, fmt.Errorf("%w in the backup", err)
	}
	if options.As != "" {
		if len(tables) != 1 {
			return nil, model.ErrInvalid.Errorf("--as renames one table, so name which of the backup's to restore")
		}
		tables[0].Schema.Name = options.As
		if err := tables[0].validate(); err != nil {
			return nil, err
		}
	}
	for _, table := range tables {
		if err := checkName(ctx, store, table.Schema.Name, options.Replace); err != nil {
			return nil, err
		}
	}
	if err := verify(ctx, dir, tables, options.Progress); err != nil {
		return nil, fmt.Errorf("nothing was restored: %w", err)
	}
	meter := newMeter(options.Progress, transfer.Writing, tables)
	for i, table := range tables {
		if err := restoreTable(ctx, store, dir, table, options.Replace, meter); err != nil {
			return tables[:i], fmt.Errorf("table %q: %w\nIt is not wholly restored; restore it again with --replace", table.Schema.Name, err)
		}
	}
	return tables, nil
}

func checkName(ctx context.Context, store model.Schema, name string, replace bool) error {
	existing, err := store.DescribeTable(ctx, name)
	switch {
	case errors.Is(err, model.ErrNotFound):
		return nil
	case err != nil:
		return err
	case existing.Protected:
		return model.ErrAlreadyExists.Errorf("table %q exists and is protected against deletion; restore under another name with --as", name)
	case !replace:
		return model.ErrAlreadyExists.Errorf("table %q exists; drop it first with --replace, or restore under another name with --as", name)
	}
	return nil
}

func restoreTable(ctx context.Context, store model.Store, dir string, table Table, replace bool, meter *meter) error {
	name := table.Schema.Name
	if replace {
		if err := store.DropTable(ctx, name); err != nil && !errors.Is(err, model.ErrNotFound) {
			return err
		}
	}
	schema, declarations := table.undeclared()
	completion := model.Alteration{Families: declarations}
	schema.Protected = false
	if _, absent := schema.Family(RestoringFamily); absent != nil && len(schema.Families) < model.MaxFamilies {
		schema.Families = append(slices.Clip(schema.Families), model.Family{Name: RestoringFamily})
		completion.Families = append(completion.Families, model.FamilyChange{Name: RestoringFamily, Action: model.FamilyDrop})
	}
	if _, err := store.CreateTable(ctx, schema, splitsOf(table)); err != nil {
		return err
	}
	_, err := load.Run(ctx, store, name, func(writer *client.BulkWriter) error {
		return eachFile(ctx, table.Files, func(ctx context.Context, file *File) error {
			return readRows(ctx, dir, *file, meter.counting(asWrites(writer.AddWrite)))
		})
	})
	if err == nil {
		err = store.StateTypes(ctx, name, table.Stated)
	}
	if err == nil {
		err = store.Flush(ctx, name)
	}
	if err == nil {
		_, err = store.AlterTable(ctx, name, completion)
	}
	if err == nil && table.Schema.Protected { // not in the same step, since protection forbids dropping a family
		_, err = store.AlterTable(ctx, name, model.Alteration{Protected: new(true)})
	}
	return err
}

// splitsOf returns the table's old region boundaries, thinned if there are more than a new table may have.
func splitsOf(table Table) (splits []string) {
	step := 1 + len(table.Files)/(model.MaxSplits+1)
	for i := step; i < len(table.Files); i += step {
		splits = append(splits, table.Files[i].Range.Start)
	}
	return splits
}
