package backup

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/transfer"
	"github.com/tartandb/tartan/transfer/internal/objects"
)

// Mode says how a backup stands to those that its location has.
type Mode int

// The modes. In a location with no backup yet, each makes a full one.
const (
	First       Mode = iota // there must be none
	Incremental             // stores what has changed since the last
	Full                    // stores every row again, so that the earlier ones can be pruned
)

// ModeOf returns the mode that two flags ask for.
func ModeOf(incremental, full bool) Mode {
	switch {
	case full:
		return Full
	case incremental:
		return Incremental
	}
	return First
}

// Add backs up the named tables, or all if names is nil, to a folder or to s3://BUCKET/PATH. Each table is one cut.
func Add(ctx context.Context, store model.Store, location string, names []string, mode Mode, progress transfer.Progress) (*Backup, error) {
	s, err := openSeries(ctx, location)
	switch {
	case err != nil:
		return nil, err
	case len(s.backups) == 0 && s.foreign:
		return nil, model.ErrAlreadyExists.Errorf("%s is not empty; give backups a place of their own", location)
	case mode == First && s.hasFinished():
		return nil, model.ErrAlreadyExists.Errorf("%s is not empty: it has a backup already. Add to it with --incremental or --full", location)
	}
	s.shareMemory(store)
	c := &copier{series: s, store: store, mode: mode, meter: meter{progress: progress, phase: transfer.Reading}}
	schemas, err := c.plan(ctx, names, !objects.IsS3(location))
	if err != nil {
		return nil, err
	}
	if err := s.markIncomplete(ctx, c.backup); err != nil {
		return nil, err
	}
	if err := c.copyTables(ctx, schemas); err != nil {
		// A prune may have taken the mark, and what was written since would then pass for a finished backup.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropTimeout)
		defer cancel()
		_ = s.keepIncomplete(ctx, c.backup) // err says more
		return nil, fmt.Errorf("%w\nThe backup in %s is incomplete", err, s.objects.Path(c.backup.folder()))
	}
	return c.backup, nil
}

func (c *copier) copyTables(ctx context.Context, schemas []model.Table) error {
	for _, schema := range schemas {
		table, err := c.copyTable(ctx, schema)
		if err != nil {
			return fmt.Errorf("table %q: %w", schema.Name, err)
		}
		c.backup.Tables = append(c.backup.Tables, table)
	}
	return c.finish(ctx, c.backup)
}

// plan names the backup and chooses its tables. The first may lie in the location itself only if names there can be claimed.
func (c *copier) plan(ctx context.Context, names []string, exclusive bool) ([]model.Table, error) {
	b := &Backup{Name: topName, number: 1, Manifest: Manifest{Started: time.Now().UTC(), Named: names != nil, Tables: []Table{}}}
	if c.backup = b; len(c.backups) > 0 {
		b.number = c.backups[len(c.backups)-1].number + 1
	}
	if b.number > 1 || !exclusive {
		b.Name = fmt.Sprintf("%06d-%s-%s", b.number, b.Started.Format("20060102T150405Z"), rand.Text()[:6])
	}
	schemas, err := c.store.ListTables(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkNames(names); err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(schemas, func(schema model.Table) bool { return schema.Name == name }) {
			_, err := c.store.DescribeTable(ctx, name) // the list also leaves out what the token may not use
			return nil, cmp.Or(err, model.ErrNotFound.Errorf("there is no table %s", model.Quote(name)))
		}
	}
	schemas = slices.DeleteFunc(slices.Clone(schemas), func(schema model.Table) bool { return b.Named && !slices.Contains(names, schema.Name) })
	for _, schema := range schemas {
		if err := schema.CheckFinished(schema.Name); err != nil {
			return nil, fmt.Errorf("%w\nTo back up the other tables meanwhile, name them", err)
		}
	}
	return schemas, nil
}

func checkNames(names []string) error {
	if names != nil && len(names) == 0 {
		return model.ErrInvalid.Errorf("an empty list names no table")
	}
	return nil
}

func (s *series) markIncomplete(ctx context.Context, b *Backup) error {
	return s.writeSmall(ctx, b.folder()+incompleteName, []byte("This backup was interrupted or is still running. It cannot be restored.\n"))
}

// keepIncomplete marks a backup that may be marked already.
func (s *series) keepIncomplete(ctx context.Context, b *Backup) error {
	present, err := s.filesOf(ctx, b)
	if err != nil || slices.Contains(present, incompleteName) {
		return err
	}
	return s.markIncomplete(ctx, b)
}

func (s *series) writeSmall(ctx context.Context, name string, content []byte) error {
	return s.objects.Write(ctx, name, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// finish makes a backup whole, unless a prune has meanwhile taken some of it or of what it builds on.
func (s *series) finish(ctx context.Context, b *Backup) error {
	text, err := json.MarshalIndent(b.Manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := s.checkUnpruned(ctx, b); err != nil { // without the mark, a manifest alone would make it look whole
		return err
	}
	if err := s.writeSmall(ctx, b.folder()+manifestName, seal(formatVersion, text)); err != nil {
		return err
	}
	if err := s.checkUnpruned(ctx, b); err != nil {
		return err
	}
	return s.objects.Remove(ctx, b.folder(), incompleteName)
}

// checkUnpruned is an error unless a running backup has its mark and its files, and those that it builds on are still finished.
func (s *series) checkUnpruned(ctx context.Context, b *Backup) error {
	needed := map[*Backup][]string{b: {incompleteName}}
	for _, table := range b.Tables {
		for _, file := range table.allFiles() {
			needed[b] = append(needed[b], file.Name)
		}
		c, err := s.chainOf(b, table.Schema.Name)
		if parts := c.parts(); err != nil {
			return err
		} else if len(parts) > 1 { // a prune takes later backups first, so the one before vouches for the rest
			needed[parts[len(parts)-2].backup] = []string{manifestName}
		}
	}
	for backup, names := range needed {
		present, err := s.filesOf(ctx, backup)
		if err != nil {
			return err
		}
		slices.Sort(present)
		absent := func(name string) bool { _, found := slices.BinarySearch(present, name); return !found }
		if slices.ContainsFunc(names, absent) || (backup != b && !absent(incompleteName)) {
			return model.ErrFailedPrecondition.Errorf("files were removed from %s during the backup", s.objects.Path(backup.folder()))
		}
	}
	return nil
}

func (t Table) allFiles() []File {
	if t.Changes == nil {
		return t.Files
	}
	return append(slices.Clip(t.Files), t.Changes.File)
}
