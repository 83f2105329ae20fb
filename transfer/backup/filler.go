package backup

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

// filler restores one table: it fills a hidden one from a chain, and later gives that its name.
type filler struct {
	*series
	store model.Store
	chain chain
	meter *meter
	table *client.Table // the hidden one
	id    uint64        // of that table

	mu       sync.Mutex
	restored Restored
}

func newFiller(s *series, store model.Store, c chain, options RestoreOptions, meter *meter) *filler {
	f := &filler{series: s, store: store, chain: c, meter: meter, restored: Restored{Schema: c.schema, Time: time.UnixMicro(c.time).UTC()}}
	schema := &f.restored.Schema
	if schema.Name = cmp.Or(options.As, schema.Name); options.NoTTL {
		schema.Families, _ = withoutTTL(schema.Families)
	}
	for i, layer := range c.layers {
		for _, file := range layer.Files {
			if f.restored.Bytes += file.Bytes; i == 0 {
				meter.total += file.Rows
			}
		}
	}
	for _, log := range c.logs {
		f.restored.Bytes, meter.total = f.restored.Bytes+log.Changes.File.Bytes, meter.total+log.Changes.File.Rows
	}
	return f
}

// withoutTTL returns families whose rules hide nothing by its age, and the changes that put the rules back.
func withoutTTL(families []model.Family) (_ []model.Family, rules []model.FamilyChange) {
	families = slices.Clone(families)
	for i, family := range families {
		if family.Rule.Expires() {
			rules = append(rules, model.FamilyChange{Name: family.Name, Action: model.FamilyUpdate, Rule: &family.Rule})
			families[i] = model.FamilyChange{Name: family.Name, TTL: new(time.Duration)}.Applied(family)
		}
	}
	return families, rules
}

// fill leaves out the protection, or the table could not be cleared away, and the history, which is to begin with the restored rows.
func (f *filler) fill(ctx context.Context, name string) error {
	schema, declarations := undeclared(f.restored.Schema)
	var rules []model.FamilyChange
	if len(f.chain.logs) > 0 { // or a replayed delete would erase versions that are hidden by now, where the real one uncovered them
		schema.Families, rules = withoutTTL(schema.Families)
	}
	files := f.chain.layers[0].Files
	hidden := model.Table{Name: name, Families: schema.Families, Milliseconds: schema.Milliseconds}
	created, err := f.store.CreateTable(ctx, hidden, splitsOf(files))
	if err != nil {
		return err
	}
	f.table, f.id = client.NewDB(f.store, nil).Table(name), created.ID
	err = f.eachFile(ctx, files, loadingBytes, func(ctx context.Context, file *File) error { return f.load(ctx, file.Range) })
	for i := 0; i < len(f.chain.logs) && err == nil; i++ {
		err = f.replay(ctx, f.chain.logs[i])
	}
	if err == nil && len(rules) > 0 { // before the declarations, which an expired cell need not fit
		err = f.table.Alter(ctx, rules...)
	}
	if err == nil {
		err = f.store.StateTypes(ctx, name, f.chain.stated)
	}
	if err == nil && len(declarations) > 0 {
		err = f.table.Alter(ctx, declarations...)
	}
	return err
}

// load stores the rows of one range.
func (f *filler) load(ctx context.Context, keys model.Range) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	loader, tick := f.table.NewLoader(ctx), f.meter.ticker()
	add := asWrites(func(write model.Write) error { return loader.Add(write.Key, write.Mutations...) })
	expiry := newExpiryCounter(&f.restored.Schema)
	var loaded tally
	err := f.rowsIn(ctx, f.chain.layers, keys)(func(row model.Row) error {
		tick()
		loaded.count(row)
		expiry.count(row)
		return add(row)
	})
	if err != nil {
		stop()
	}
	f.mu.Lock()
	f.restored.Rows, f.restored.Cells, f.restored.Expired = f.restored.Rows+loaded.rows, f.restored.Cells+loaded.cells, f.restored.Expired+expiry.expired
	f.mu.Unlock()
	return cmp.Or(err, loader.Close())
}

// replay applies a log's changes up to the chain's time. The writer keeps those of each row in order.
func (f *filler) replay(ctx context.Context, log part) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	writer, tick := f.table.NewBulkWriter(ctx, client.OnFailure(func(row client.RowError) { stop(row) })), f.meter.ticker()
	add := func(write model.Write) error { return writer.Add(write.Key, write.Mutations...) }
	err := f.readChanges(ctx, log, func(change *model.Change) error {
		if tick(); change.Timestamp > f.chain.time {
			return nil
		}
		if f.restored.Changes++; change.Kind == model.ChangeRow {
			return inParts(change.Key, change.Mutations, add) // what a write did can be more than a write may be
		}
		if err := writer.Flush(); err != nil {
			return err
		}
		return f.store.DeleteRange(ctx, f.table.Name(), change.Keys)
	})
	if err = cmp.Or(err, writer.Close()); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// expiryCounter counts the cells that a table's rules hide by now.
type expiryCounter struct {
	table   *model.Table // nil if nothing in it expires
	column  [3]string    // the key, family and qualifier of the cell before
	newer   int
	expired int64
}

func newExpiryCounter(table *model.Table) *expiryCounter {
	if !slices.ContainsFunc(table.Families, func(f model.Family) bool { return f.Rule.Expires() }) {
		table = nil
	}
	return &expiryCounter{table: table}
}

func (e *expiryCounter) count(row model.Row) {
	if e.table == nil {
		return
	}
	now := time.Now().UnixMicro()
	for i := range row.Cells {
		cell := &row.Cells[i]
		if next := [3]string{row.Key, cell.Family, cell.Qualifier}; next != e.column {
			e.column, e.newer = next, 0
		}
		if family, err := e.table.Family(cell.Family); err == nil && family.Rule.Hides(e.newer, cell.Timestamp, now) {
			e.expired++
		}
		e.newer++
	}
}

// splitsOf returns a table's old region boundaries, thinned if there are more than a new table may have.
func splitsOf(files []File) (splits []string) {
	step := 1 + len(files)/(model.MaxSplits+1)
	for i := step; i < len(files); i += step {
		splits = append(splits, files[i].Range.Start)
	}
	return splits
}
