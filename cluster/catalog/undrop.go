// Dropping a table that has a history only renames it, to a hidden name such as "users~dropped-7". It is read-only there, and
// keeps its bases and its changes. It is dropped for good once its history has passed, or when it is purged.

package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/model"
)

func dropped(name string) bool { return strings.Contains(name, model.DroppedMark) }

// keptUntil returns the time at which a dropped table goes for good.
func (r *Record) keptUntil() int64 { return r.Stamp + r.Schema.History.Microseconds() }

func (s *Schemas) setAside(ctx context.Context, record *Record) error {
	_, err := s.rename(ctx, record, record.Schema.DroppedName())
	switch {
	case err == nil:
		return nil
	case errors.Is(err, model.ErrNotFound), errors.Is(err, model.ErrAlreadyExists): // another call has just dropped it
		return noTable(record.Schema.Name)
	}
	return model.CodeOf(err).Errorf("%s; a purge needs none of the table's regions to work, but cannot be undone", err.Error())
}

// droppedRecords reads the records of the dropped tables whose names have a prefix, the last to be dropped first.
func (t *Tables) droppedRecords(ctx context.Context, prefix string) ([]*Record, error) {
	records, err := t.existing(ctx, prefix)
	records = slices.DeleteFunc(records, func(r *Record) bool { return !dropped(r.Schema.Name) })
	slices.SortStableFunc(records, func(a, b *Record) int { return cmp.Compare(b.Stamp, a.Stamp) })
	return records, err
}

// DroppedTables implements model.Store.
func (s *Schemas) DroppedTables(ctx context.Context) ([]model.DroppedTable, error) {
	records, err := s.tables.droppedRecords(ctx, "")
	tables := make([]model.DroppedTable, len(records))
	for i, record := range records {
		tables[i] = model.DroppedTable{Name: record.Schema.Name, Dropped: record.Stamp, KeptUntil: record.keptUntil()}
	}
	return tables, err
}

// UndropTable implements model.Store.
func (s *Schemas) UndropTable(ctx context.Context, name string) (model.Table, error) {
	owner := model.Owner(name)
	records, err := s.tables.droppedRecords(ctx, owner+model.DroppedMark)
	if err != nil {
		return model.Table{}, err
	}
	i := slices.IndexFunc(records, func(r *Record) bool { return name == owner || name == r.Schema.Name })
	if i < 0 {
		return model.Table{}, model.ErrNotFound.Errorf("there is no dropped table %s; only a table with a history is kept, and only for that long", model.Quote(name))
	}
	table, err := s.rename(ctx, records[i], owner)
	if errors.Is(err, model.ErrAlreadyExists) {
		err = model.ErrAlreadyExists.Errorf("another table is now called %q; rename that one first, or give the dropped one a new name by renaming %q",
			owner, records[i].Schema.Name)
	}
	return table, err
}

// PurgeTable implements model.Store. It writes only to the catalog, so it works on a full disk.
func (s *Schemas) PurgeTable(ctx context.Context, name string) error {
	err := s.dropNamed(ctx, name, true)
	if !errors.Is(err, model.ErrNotFound) {
		return err
	}
	records, failure := s.tables.droppedRecords(ctx, name+model.DroppedMark)
	if failure != nil || len(records) == 0 {
		return cmp.Or(failure, err)
	}
	for _, record := range records {
		failure = errors.Join(failure, s.dropNamed(ctx, record.Schema.Name, true))
	}
	return failure
}
