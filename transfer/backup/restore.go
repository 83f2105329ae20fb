package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
)

// RestoreOptions say what to restore.
type RestoreOptions struct {
	Tables []string // nil means all
	// At asks for the tables as they were at this time, or as late before it as the backups allow. Zero is the newest backup.
	At       time.Time
	As       string // a new name, when there is one table
	Replace  bool   // drop a table of the same name, once its copy is ready
	NoTTL    bool   // take the ttl out of every rule, so that cells which have expired since the backup come back too
	Progress transfer.Progress
}

// Restored is a table that has been restored.
type Restored struct {
	Schema      model.Table // under its new name
	Time        time.Time   // the instant that it is of
	Rows, Cells int64       // that were loaded
	Changes     int64       // that were then replayed
	Bytes       int64       // of the files that were read
	Expired     int64       // loaded cells that had passed their ttl by this machine's clock, and so are not there
}

// Restore creates tables from the backups at a location. It fills them under hidden names, and changes nothing else until all have
// proved whole. With an error, it returns those that are in place.
func Restore(ctx context.Context, store model.Store, location string, options RestoreOptions) ([]Restored, error) {
	s, err := openFinished(ctx, location)
	if err != nil {
		return nil, err
	}
	chains, err := s.chooseChains(options)
	if err != nil {
		return nil, err
	}
	s.shareMemory(store)
	meter := &meter{progress: options.Progress, phase: transfer.Writing}
	fillers := make([]*filler, len(chains))
	for i, c := range chains {
		fillers[i] = newFiller(s, store, c, options, meter)
		if err := checkName(ctx, store, fillers[i].restored.Schema.Name, options.Replace); err != nil {
			return nil, err
		}
	}
	for _, f := range fillers {
		name, release := temporary(ctx, store, f.restored.Schema.Name)
		defer release()
		if err := f.fill(ctx, name); err != nil {
			return nil, fmt.Errorf("nothing was restored: table %q: %w", f.chain.schema.Name, err)
		}
	}
	var whole []Restored
	for _, f := range fillers {
		if err := f.publish(ctx, options.Replace); err != nil {
			return whole, fmt.Errorf("table %q: %w\nThe tables that follow it by name were not restored", f.restored.Schema.Name, err)
		}
		whole = append(whole, f.restored)
	}
	return whole, nil
}

func (s *series) chooseChains(options RestoreOptions) ([]chain, error) {
	names, err := s.chooseNames(options)
	if err != nil {
		return nil, err
	}
	if options.As != "" && len(names) != 1 {
		return nil, model.ErrInvalid.Errorf("--as renames one table, so name which of the backup's to restore")
	}
	chains := make([]chain, len(names))
	for i, name := range names {
		if options.At.IsZero() {
			chains[i], err = s.newestChain(name)
		} else if chains[i], err = s.chainAt(name, options.At.UnixMicro()); err == nil && options.Replace {
			err = s.checkReaches(name, options.At.UnixMicro())
		}
		if err != nil {
			return nil, err
		}
	}
	return chains, nil
}

func (s *series) chooseNames(options RestoreOptions) ([]string, error) {
	if options.Tables != nil {
		return slices.Compact(slices.Sorted(slices.Values(options.Tables))), checkNames(options.Tables)
	}
	backups := slices.DeleteFunc(slices.Clone(s.backups), func(b *Backup) bool { return b.Incomplete })
	if options.At.IsZero() {
		for _, b := range slices.Backward(backups) { // as far back as the list of tables comes from
			if b.Damaged != nil {
				return nil, fmt.Errorf("%w\nAny backup before that one can be restored with --at", b.Damaged)
			} else if !b.Named {
				break
			}
		}
		return currentTables(backups), nil
	}
	at := options.At.UnixMicro()
	backups = slices.DeleteFunc(backups, func(b *Backup) bool {
		return !slices.ContainsFunc(b.Tables, func(t Table) bool { return t.Time <= at })
	})
	if len(backups) == 0 {
		return nil, errors.Join(model.ErrNotFound.Errorf("there is no backup from before %s", model.FormatTime(at)), s.damage())
	}
	return currentTables(backups), nil
}

// checkReaches keeps "five minutes ago" from replacing a table with last night's, when the increment has not been taken yet.
func (s *series) checkReaches(name string, at int64) error {
	newest, err := s.newestChain(name)
	if err == nil && newest.time < at {
		return model.ErrFailedPrecondition.Errorf("the newest backup of table %q is of %s, so the table was not replaced with it. "+
			"Take an incremental backup first, or restore under another name with --as", name, model.FormatTime(newest.time))
	}
	return nil
}

func checkName(ctx context.Context, store model.Schema, name string, replace bool) error {
	if _, err := (model.Table{Name: name}).Created(0); err != nil || model.Hidden(name) {
		return cmp.Or(err, model.ErrInvalid.Errorf("table name %s cannot have %q", model.Quote(name), model.HiddenMark))
	}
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
