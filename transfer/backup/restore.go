package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
	"github.com/tartandb/tartan/transfer/internal/load"
)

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
	Tables   []string // nil means all
	As       string   // a new name, when there is one table
	Replace  bool     // drop a table of the same name first
	NoTTL    bool     // take the ttl out of every rule, so that cells which have expired since the backup come back too
	Progress transfer.Progress
}

// Restored is a table that has been restored, under its new name.
type Restored struct {
	Table
	Expired int64 // cells of the backup that had passed their ttl by this machine's clock, and so are not there
}

// Restore verifies the chosen tables and then creates them. It changes nothing unless all are whole and their names are free
// or may be replaced. Each table is unfinished until all its rows are back. With an error, it returns those that are whole.
func Restore(ctx context.Context, store model.Store, dir string, options RestoreOptions) ([]Restored, error) {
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
		if _, err := (model.Table{Name: options.As}).Created(0); err != nil {
			return nil, err
		}
	}
	for _, table := range tables {
		if err := checkName(ctx, store, cmp.Or(options.As, table.Schema.Name), options.Replace); err != nil {
			return nil, err
		}
	}
	if err := verify(ctx, dir, tables, options.Progress); err != nil {
		return nil, fmt.Errorf("nothing was restored: %w", err)
	}
	r := restorer{store: store, dir: dir, options: options, meter: newMeter(options.Progress, transfer.Writing, tables)}
	var whole []Restored
	for i, table := range tables {
		restored, err := r.restore(ctx, table)
		if err != nil {
			err = fmt.Errorf("table %q: %w", restored.Schema.Name, err)
			for _, later := range tables[i+1:] {
				err = fmt.Errorf("%w\nThe restore of table %q was not begun", err, later.Schema.Name)
			}
			return whole, err
		}
		whole = append(whole, restored)
	}
	return whole, nil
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
		return cmp.Or(existing.CheckFinished(name),
			model.ErrAlreadyExists.Errorf("table %q exists; drop it first with --replace, or restore under another name with --as", name))
	}
	return nil
}

// restorer creates tables from a backup that has been verified.
type restorer struct {
	store   model.Store
	dir     string
	options RestoreOptions
	meter   *meter
}

func (r *restorer) restore(ctx context.Context, table Table) (Restored, error) {
	again := r.commandFor(table.Schema.Name)
	restored := Restored{Table: table}
	restored.Schema = r.newSchema(table.Schema)
	schema, declarations := restored.undeclared()
	schema.Protected = false // or it could not be replaced if this is cut short
	schema.Unfinished = "its restore is still running or was cut short. If it has stopped, drop the table or run: " + again
	if r.options.Replace {
		if err := r.store.DropTable(ctx, schema.Name); err != nil && !errors.Is(err, model.ErrNotFound) {
			return restored, err
		}
	}
	created, err := r.store.CreateTable(ctx, schema, splitsOf(table))
	if err != nil {
		return restored, err
	}
	name := created.LoadName()
	restored.Expired, err = r.fill(ctx, &created, table.Files)
	if err == nil {
		err = r.store.StateTypes(ctx, name, table.Stated)
	}
	if err == nil {
		err = r.store.Flush(ctx, name)
	}
	if err == nil {
		_, err = r.store.AlterTable(ctx, name, model.Alteration{Families: declarations, Protected: &table.Schema.Protected, Finish: true})
	}
	if err != nil {
		err = fmt.Errorf("%w\nIts restore did not finish. To begin it again, run: %s", err, again)
	}
	return restored, err
}

// commandFor returns the command that restores just this table again, and so replaces no other.
func (r *restorer) commandFor(name string) string {
	command := "tartan restore DIR " + name
	if r.options.As != "" {
		command += " --as " + r.options.As
	}
	if r.options.NoTTL {
		command += " --no-ttl"
	}
	return command + " --replace"
}

func (r *restorer) newSchema(schema model.Table) model.Table {
	schema.Name = cmp.Or(r.options.As, schema.Name)
	if r.options.NoTTL {
		schema.Families = slices.Clone(schema.Families)
		for i, family := range schema.Families {
			schema.Families[i] = model.FamilyChange{Name: family.Name, TTL: new(time.Duration)}.Applied(family)
		}
	}
	return schema
}

// fill writes the rows, and returns how many of their cells have expired.
func (r *restorer) fill(ctx context.Context, table *model.Table, files []File) (int64, error) {
	var expired atomic.Int64
	_, err := load.Run(ctx, r.store, table.LoadName(), func(writer *client.BulkWriter) error {
		return eachFile(ctx, files, func(ctx context.Context, file *File) error {
			write := r.meter.counting(asWrites(writer.AddWrite))
			if slices.ContainsFunc(table.Families, func(f model.Family) bool { return f.Rule.Expires() }) {
				write = countingExpired(table, &expired, write)
			}
			return readRows(ctx, r.dir, *file, write)
		})
	})
	return expired.Load(), err
}

// countingExpired wraps a function that one goroutine calls for each row, or each piece of one.
func countingExpired(table *model.Table, expired *atomic.Int64, yield func(model.Row) error) func(model.Row) error {
	var column [3]string // the key, family and qualifier of the cell before
	newer := 0
	return func(row model.Row) error {
		now := time.Now().UnixMicro()
		for i := range row.Cells {
			cell := &row.Cells[i]
			if next := [3]string{row.Key, cell.Family, cell.Qualifier}; next != column {
				column, newer = next, 0
			}
			if family, err := table.Family(cell.Family); err == nil && family.Rule.Hides(newer, cell.Timestamp, now) {
				expired.Add(1)
			}
			newer++
		}
		return yield(row)
	}
}

// splitsOf returns the table's old region boundaries, thinned if there are more than a new table may have.
func splitsOf(table Table) (splits []string) {
	step := 1 + len(table.Files)/(model.MaxSplits+1)
	for i := step; i < len(table.Files); i += step {
		splits = append(splits, table.Files[i].Range.Start)
	}
	return splits
}
