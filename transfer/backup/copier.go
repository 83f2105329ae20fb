package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tartandb/tartan/model"
)

const (
	// readAttempts is how often a file is started when leaders keep changing, or nodes failing, under the read.
	readAttempts = 5
	// maxDifferences bounds the layers over a full backup, since all of a range's are open at once when it is read.
	maxDifferences = 32
)

// copier writes the tables of one backup.
type copier struct {
	*series
	store  model.Store
	mode   Mode
	backup *Backup
	files  int // named so far
	meter  meter
}

func (c *copier) nextName(suffix string) string {
	c.files++
	return fmt.Sprintf("%06d%s", c.files, suffix)
}

// copyTable reads a hidden clone, which is one cut and stays still however long the copy takes.
func (c *copier) copyTable(ctx context.Context, schema model.Table) (table Table, err error) {
	name, release := temporary(ctx, c.store, schema.Name)
	defer release()
	if table, err = c.cut(ctx, schema, name); errors.Is(err, model.ErrDiskFull) {
		return c.copyWithoutClone(ctx, schema, err)
	} else if err != nil {
		return table, err
	}
	earlier, missing := c.newestChain(schema.Name) // whatever is wrong with it, a full backup is right
	if missing == nil {
		if table.Changes, err = c.copyChanges(ctx, &table, earlier); err != nil {
			return table, err
		}
	}
	switch builds := c.mode == Incremental && missing == nil && earlier.isPresent(); {
	case builds && table.Changes != nil && table.Changes.Through == table.Time:
	case builds && earlier.takesDifferences():
		err = c.copyDifferences(ctx, &table, name, earlier.layers)
	default:
		err = c.copyRows(ctx, &table, name)
	}
	if err == nil {
		err = table.validate()
	}
	return table, err
}

func (c *copier) cut(ctx context.Context, schema model.Table, name string) (table Table, err error) {
	clone, err := c.store.CloneTable(ctx, schema.Name, name, model.CloneOptions{ReadOnly: true})
	if err != nil {
		return table, err
	}
	now, err := c.describeAgain(ctx, schema) // for what a clone does not inherit
	if err != nil {
		return table, err
	}
	now.Families = clone.Table.Families
	table.Schema, table.Time = now.WithoutProposals(), clone.Time
	table.Stated, err = c.store.StatedTypes(ctx, name)
	return table, err
}

// isPresent reports whether every file of the chain was there when the series was opened.
func (c *chain) isPresent() bool {
	for _, p := range c.parts() {
		present := map[string]bool{}
		for _, name := range p.backup.files {
			present[name] = true
		}
		if slices.ContainsFunc(p.allFiles(), func(file File) bool { return !present[file.Name] }) {
			return false
		}
	}
	return true
}

// takesDifferences reports false once there are so many that a new full backup is the better base.
func (c *chain) takesDifferences() bool {
	var full, layered int64
	for i, layer := range c.layers {
		for _, file := range layer.Files {
			if i == 0 {
				full += file.Bytes
			} else {
				layered += file.Bytes
			}
		}
	}
	return len(c.layers) <= maxDifferences && layered <= full
}

// copyChanges returns nil if the table's history does not reach back to the earlier backup, or is damaged.
//
// Times alone cannot show that it does. The clock may have been set back since, or the data directory put back from a snapshot, and
// the changes after the earlier backup's time would then follow other rows than it has. So the history must hold that very cut.
func (c *copier) copyChanges(ctx context.Context, table *Table, earlier chain) (*Changes, error) {
	parts := earlier.parts()
	last := parts[len(parts)-1]
	if table.Schema.History == 0 || last.Schema.History == 0 || last.Schema.ID != table.Schema.ID || last.Time >= table.Time {
		return nil, nil
	}
	name := c.nextName(changesSuffix)
	log, err := c.recordChanges(ctx, table, last, name)
	for attempt := 1; attempt < readAttempts && transient(err); attempt++ {
		log, err = c.recordChanges(ctx, table, last, name)
	}
	if err == nil && log != nil { // the name must have meant this table all along
		_, err = c.describeAgain(ctx, table.Schema)
	}
	return log, err
}

// recordChanges is one attempt of copyChanges. A stream that breaks is not resumed, since that may repeat changes, and a replay of
// a repeated set could push out a version that the table kept.
func (c *copier) recordChanges(ctx context.Context, table *Table, last part, name string) (*Changes, error) {
	log := &Changes{Since: last.backup.link(), From: last.Time, Through: table.Time, File: File{Name: name}}
	var unreachable bool
	err := c.writeBatches(ctx, c.backup, &log.File, func(emit func([]byte) error) error {
		recorder := changeRecorder{log: log, schema: &last.Schema, emit: emit}
		watch, tick := model.Watch{Since: last.Time, Until: table.Time, Once: true}, c.meter.ticker()
		err := c.store.Watch(ctx, table.Schema.Name, watch, func(changes []model.Change) error {
			for range changes {
				tick()
			}
			return recorder.record(changes)
		})
		if err == nil && !recorder.sawEarlierCut() {
			err = model.ErrFailedPrecondition
		}
		if unreachable = errors.Is(err, model.ErrFailedPrecondition) || errors.Is(err, model.ErrCorrupt); err != nil {
			return err
		}
		return recorder.finish(SchemaChange{Time: last.Time + 1, Schema: table.Schema})
	})
	if unreachable {
		return nil, nil
	}
	return log, err
}

func (c *copier) describeAgain(ctx context.Context, schema model.Table) (model.Table, error) {
	now, err := c.store.DescribeTable(ctx, schema.Name)
	if err == nil && now.ID != schema.ID {
		err = model.ErrFailedPrecondition.Errorf("it was replaced while it was being copied")
	}
	return now, err
}

func (c *copier) copyRows(ctx context.Context, table *Table, clone string) error {
	regions, err := c.store.Regions(ctx, clone)
	if err != nil {
		return err
	}
	// Only the starts are used, so the files cover every key even if a region split while they were listed.
	for i, region := range regions {
		table.Files = append(table.Files, File{Name: c.nextName(rowsSuffix)})
		if i > 0 {
			table.Files[i-1].Range.End, table.Files[i].Range.Start = region.Range.Start, region.Range.Start
		}
	}
	return c.writeFiles(ctx, table.Files, func(ctx context.Context, keys model.Range, emit func([]byte) error) (tally, error) {
		return c.scan(ctx, clone, keys, emit)
	})
}

var errNoDifferences = errors.New("the range is as it was")

// copyDifferences reads all of the clone and of the layers, and stores only where they differ.
func (c *copier) copyDifferences(ctx context.Context, table *Table, clone string, layers []part) error {
	table.Base = new(layers[len(layers)-1].backup.link())
	for _, file := range layers[0].Files {
		table.Files = append(table.Files, File{Name: c.nextName(rowsSuffix), Range: file.Range})
	}
	err := c.writeFiles(ctx, table.Files, func(ctx context.Context, keys model.Range, emit func([]byte) error) (tally, error) {
		counted, err := packRows(differences(c.rowsIn(ctx, layers, keys), c.scanned(ctx, clone, keys)), emit)
		if err == nil && counted.rows == 0 {
			err = errNoDifferences
		}
		return counted, err
	})
	if _, ours := errors.AsType[*UnreadableError](err); !ours && errors.Is(err, model.ErrCorrupt) {
		return fmt.Errorf("%w\nA backup with --full does not need that file", err)
	}
	table.Files = slices.DeleteFunc(table.Files, func(file File) bool { return file.Rows == 0 })
	return err
}

// writeFiles fills each file with the batches of its range. It goes on past rows that cannot be read, so as to name them all.
func (c *copier) writeFiles(ctx context.Context, files []File,
	produce func(ctx context.Context, keys model.Range, emit func([]byte) error) (tally, error),
) error {
	var mu sync.Mutex
	var unreadable []*UnreadableError
	err := c.eachFile(ctx, files, copyingBytes, func(ctx context.Context, file *File) error {
		for attempt := 1; ; attempt++ {
			err := c.writeBatches(ctx, c.backup, file, func(emit func([]byte) error) error {
				counted, err := produce(ctx, file.Range, emit)
				file.Rows, file.Cells = counted.rows, counted.cells
				return err
			})
			if damage, damaged := errors.AsType[*UnreadableError](err); damaged {
				mu.Lock()
				defer mu.Unlock()
				unreadable = append(unreadable, damage)
				return nil
			} else if errors.Is(err, errNoDifferences) {
				return nil
			} else if attempt == readAttempts || !transient(err) {
				return err
			}
		}
	})
	slices.SortFunc(unreadable, func(a, b *UnreadableError) int { return strings.Compare(a.Keys.Start, b.Keys.Start) })
	for _, damage := range unreadable {
		err = errors.Join(err, damage)
	}
	return err
}
