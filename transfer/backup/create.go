package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
)

// regionAttempts is how often a region is started when its leader keeps changing or failing under the read.
const regionAttempts = 5

// Create copies the named tables, or all if names is nil, into a directory that is new or empty. Each region is read at one instant.
func Create(ctx context.Context, store model.Store, dir string, names []string, progress transfer.Progress) (Manifest, error) {
	if err := localpath.Check(dir); err != nil {
		return Manifest{}, model.ErrInvalid.Errorf("%w", err)
	}
	manifest, err := plan(ctx, store, names)
	if err != nil {
		return Manifest{}, err
	}
	if err := begin(dir); err != nil {
		return Manifest{}, err
	}
	meter := meter{progress: progress, phase: transfer.Reading}
	for _, table := range manifest.Tables {
		if err = copyTable(ctx, store, dir, table, &meter); err != nil {
			return Manifest{}, fmt.Errorf("table %q: %w\nThe backup in %s is incomplete", table.Schema.Name, err, dir)
		}
	}
	return manifest, finish(dir, manifest)
}

func plan(ctx context.Context, store model.Store, names []string) (Manifest, error) {
	manifest := Manifest{Started: time.Now().UTC(), Tables: []Table{}}
	schemas, err := store.ListTables(ctx)
	if err != nil {
		return manifest, err
	}
	if schemas, err = choose(schemas, names, func(schema model.Table) string { return schema.Name }); err != nil {
		return manifest, err
	}
	files := 0
	for _, schema := range schemas {
		if err := schema.CheckFinished(schema.Name); err != nil {
			return manifest, fmt.Errorf("%w\nTo back up the other tables meanwhile, name them", err)
		}
		regions, err := store.Regions(ctx, schema.Name)
		if err != nil {
			return manifest, err
		}
		stated, err := store.StatedTypes(ctx, schema.Name)
		if err != nil {
			return manifest, err
		}
		// Only the starts are used, so the files cover every key even if a region split while they were listed.
		table := Table{Schema: schema.WithoutProposals(), Stated: stated}
		for i, region := range regions {
			files++
			table.Files = append(table.Files, File{Name: fileName(files)})
			if i > 0 {
				table.Files[i-1].Range.End, table.Files[i].Range.Start = region.Range.Start, region.Range.Start
			}
		}
		if err := table.validate(); err != nil {
			return manifest, fmt.Errorf("table %q: %w", schema.Name, err)
		}
		manifest.Tables = append(manifest.Tables, table)
	}
	return manifest, nil
}

// choose returns the tables that are named, or all if names is nil.
func choose[T any](tables []T, names []string, nameOf func(T) string) ([]T, error) {
	if names != nil && len(names) == 0 {
		return nil, model.ErrInvalid.Errorf("an empty list names no table")
	}
	for _, name := range names {
		if !slices.ContainsFunc(tables, func(table T) bool { return nameOf(table) == name }) {
			return nil, model.ErrNotFound.Errorf("there is no table %s", model.Quote(name))
		}
	}
	return slices.DeleteFunc(slices.Clone(tables), func(table T) bool {
		return len(names) > 0 && !slices.Contains(names, nameOf(table))
	}), nil
}

func begin(dir string) error {
	if err := disk.MakeDir(vfs.Default, dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return model.ErrAlreadyExists.Errorf("%s is not empty; give each backup a new directory", dir)
	}
	return writeDurably(dir, incompleteName, []byte("This backup was interrupted or is still running. It cannot be restored.\n"))
}

func finish(dir string, manifest Manifest) error {
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := writeDurably(dir, manifestName, seal(formatVersion, text)); err != nil {
		return err
	}
	return cmp.Or(os.Remove(filepath.Join(dir, incompleteName)), disk.SyncDir(vfs.Default, dir))
}

func copyTable(ctx context.Context, store model.Store, dir string, table Table, meter *meter) error {
	err := eachFile(ctx, table.Files, func(ctx context.Context, file *File) error {
		return copyRegion(ctx, store, dir, table.Schema.Name, file, meter)
	})
	if err != nil {
		return err
	}
	now, err := store.DescribeTable(ctx, table.Schema.Name)
	if err == nil && (now.ID != table.Schema.ID || !now.Equal(table.Schema)) {
		return model.ErrFailedPrecondition.Errorf("its schema changed while it was being copied")
	}
	return err
}

func copyRegion(ctx context.Context, store model.Data, dir, table string, file *File, meter *meter) error {
	read := model.Read{Ranges: []model.Range{file.Range}, Versions: model.AllVersions, OneInstant: true}
	for attempt := 1; ; attempt++ {
		err := writeRows(dir, file, func(yield func(model.Row) error) error {
			_, err := store.Read(ctx, table, read, meter.counting(yield))
			return err
		})
		if attempt == regionAttempts || (!errors.Is(err, model.ErrUnavailable) && !errors.Is(err, model.ErrBusy)) {
			return err
		}
	}
}

// eachFile does the work for several files at a time, and stops at the first failure.
func eachFile(ctx context.Context, files []File, work func(context.Context, *File) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i := range files {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return work(ctx, &files[i])
		})
	}
	return group.Wait()
}

// meter reports the rows that several goroutines have handled.
type meter struct {
	progress transfer.Progress
	phase    transfer.Phase
	total    int64

	mu   sync.Mutex
	done int64
}

// counting wraps a function that one goroutine calls for each row.
func (m *meter) counting(yield func(model.Row) error) func(model.Row) error {
	const step = 1024
	rows := 0
	return func(row model.Row) error {
		if !row.Partial {
			rows++
		}
		if rows == step && m.progress != nil {
			m.mu.Lock()
			m.done, rows = m.done+step, 0
			m.progress(m.phase, m.done, m.total)
			m.mu.Unlock()
		}
		return yield(row)
	}
}
