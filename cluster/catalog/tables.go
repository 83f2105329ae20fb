package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const tablePrefix = "table/"

// Record is a table's row in the catalog. One that has been read is shared, so it is never modified.
type Record struct {
	Schema model.Table `json:"schema"`
	// Pending lists the table's first regions until they all exist, so that any node can finish creating it.
	Pending []region.Descriptor `json:"unborn,omitempty"`
	// Dropping marks a table that is gone, but keeps its name while some nodes may still serve it.
	Dropping bool `json:"dropping,omitempty"`
	// Declaring is set while the schema has proposed types.
	Declaring claim `json:"declaring,omitzero"`
	// Learned changes without the schema's version, and regions never hear of it.
	Learned model.LearnedTypes `json:"learned,omitempty"`
	// Building is set until a clone is whole.
	Building claim `json:"building,omitzero"`
	// Arriving and Leaving each have the other name of a table that is being renamed, and Rename ties the two records together.
	Arriving string `json:"arriving,omitempty"`
	Leaving  string `json:"leaving,omitempty"`
	Rename   string `json:"rename,omitempty"`
	// Stamp is when a hidden table took its name or was last renewed, or when a base was cut, in microseconds.
	Stamp int64 `json:"stamp,omitempty"`

	stored string // the text that was read, on which a change is made conditional
}

// Exists reports whether requests can find the table under this record's name.
func (r *Record) Exists() bool {
	return !r.Dropping && r.Building == claim{} && r.Arriving == "" && r.Leaving == ""
}

// Tables reads and swaps the records of tables, and caches their schemas for the data path.
//
// A stale schema is harmless there. A request that it rejects is checked again with a fresh one, and one that it passes is
// checked again by the region.
type Tables struct {
	store *Store
	cache *xsync.Map[string, *Record]
}

// NewTables returns tables with an empty cache.
func NewTables(store *Store) *Tables {
	return &Tables{store: store, cache: xsync.NewMap[string, *Record]()}
}

// Resolve returns the schema of a table whose rows are to be used, and what check says of it. If a cached schema may be to
// blame for a failure, check is run again on a fresh one. The schema is nil if it could not be had, or the table is unfinished.
func (t *Tables) Resolve(ctx context.Context, name string, check func(*model.Table) error) (*model.Table, error) {
	if table := t.cached(name); table != nil && table.CheckFinished(name) == nil {
		if err := check(table); err == nil || !MayBeStale(err) {
			return table, err
		}
	}
	record, err := t.GetFinished(ctx, name)
	if err != nil {
		return nil, err
	}
	return &record.Schema, check(&record.Schema)
}

func (t *Tables) cached(name string) *model.Table {
	if record, found := t.cache.Load(model.PlainName(name)); found && record.Schema.AnswersTo(name) {
		return &record.Schema
	}
	return nil
}

// MayBeStale reports whether a newer schema might accept a request that has been refused.
func MayBeStale(refusal error) bool {
	return errors.Is(refusal, model.ErrNotFound) || errors.Is(refusal, model.ErrMisfit)
}

// Cached returns a table's schema from the cache if it is there, so that looking at a table needs no quorum of the catalog.
func (t *Tables) Cached(ctx context.Context, name string) (*model.Table, error) {
	if table := t.cached(name); table != nil {
		return table, nil
	}
	record, err := t.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return &record.Schema, nil
}

// Known returns the cached schemas by name, less those of hidden tables and of tables whose regions are still being made.
func (t *Tables) Known() (tables []*model.Table) {
	for _, record := range t.cache.All() {
		if len(record.Pending) == 0 && !model.Hidden(record.Schema.Name) {
			tables = append(tables, &record.Schema)
		}
	}
	slices.SortFunc(tables, func(a, b *model.Table) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

// Check returns an error if the catalog can be read and no longer has the table.
func (t *Tables) Check(ctx context.Context, table *model.Table) error {
	record, err := t.holder(ctx, table.Name)
	switch {
	case errors.Is(err, model.ErrNotFound):
		return err
	case err != nil:
	case record.Dropping || record.Leaving != "":
		return noTable(table.Name)
	case record.Schema.ID != table.ID || record.Schema.Renames != table.Renames:
		return model.ErrUnavailable.Errorf("table %q was replaced during the request", table.Name)
	}
	return nil
}

// Forget takes a table out of the cache.
func (t *Tables) Forget(table uint64) {
	t.cache.DeleteMatching(func(_ string, record *Record) (remove, stop bool) { return record.Schema.ID == table, false })
}

func (t *Tables) remember(record *Record) {
	t.cache.Compute(record.Schema.Name, func(old *Record, found bool) (*Record, xsync.ComputeOp) {
		switch {
		case found && old.Schema.ID == record.Schema.ID && old.Schema.Version > record.Schema.Version && record.Exists():
			return old, xsync.CancelOp
		case !record.Exists():
			return nil, xsync.DeleteOp
		}
		return record, xsync.UpdateOp
	})
}

func (t *Tables) read(ctx context.Context, read model.Read) (records []*Record, err error) {
	err = t.store.read(ctx, read, func(key, value string) error {
		record, _ := t.cache.Load(strings.TrimPrefix(key, tablePrefix))
		if record == nil || record.stored != value { // every query reads its table's record, and parsing it is the slow part
			record = &Record{stored: strings.Clone(value)}
			if err := json.Unmarshal([]byte(value), record); err != nil {
				return err
			}
			t.remember(record)
		}
		records = append(records, record)
		return nil
	})
	return records, err
}

// All reads every record at one instant, by name.
func (t *Tables) All(ctx context.Context) ([]*Record, error) {
	return t.read(ctx, model.Read{Ranges: []model.Range{model.Prefix(tablePrefix)}})
}

// existing reads the records of the tables that exist, hidden or not, whose names have a prefix.
func (t *Tables) existing(ctx context.Context, prefix string) ([]*Record, error) {
	for {
		records, err := t.read(ctx, model.Read{Ranges: []model.Range{model.Prefix(tablePrefix + prefix)}})
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(records, func(r *Record) bool { return r.Arriving != "" })
		if i < 0 {
			return slices.DeleteFunc(records, func(r *Record) bool { return !r.Exists() }), nil
		}
		if _, err := t.arrive(ctx, records[i]); err != nil {
			return nil, err
		}
	}
}

// Listed reads the records of the tables that users see, by name.
func (t *Tables) Listed(ctx context.Context) ([]*Record, error) {
	records, err := t.existing(ctx, "")
	return slices.DeleteFunc(records, func(r *Record) bool { return model.Hidden(r.Schema.Name) }), err
}

// Get reads the record of a table that exists.
func (t *Tables) Get(ctx context.Context, name string) (*Record, error) {
	record, err := t.settled(ctx, name)
	if err == nil && !record.Exists() {
		return nil, noTable(name)
	}
	return record, err
}

// settled is holder, once any rename to the name has been decided.
func (t *Tables) settled(ctx context.Context, name string) (*Record, error) {
	for {
		record, err := t.holder(ctx, name)
		if err != nil || record.Arriving == "" {
			return record, err
		}
		if _, err := t.arrive(ctx, record); err != nil {
			return nil, err
		}
	}
}

// GetFinished is Get for a request that uses the table's rows, which an unfinished table refuses.
func (t *Tables) GetFinished(ctx context.Context, name string) (*Record, error) {
	record, err := t.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return record, record.Schema.CheckFinished(name)
}

// holder reads the record that holds a name or a load name, even if no request can find its table.
func (t *Tables) holder(ctx context.Context, name string) (*Record, error) {
	records, err := t.read(ctx, model.Read{Keys: []string{tablePrefix + model.PlainName(name)}})
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		t.cache.Delete(model.PlainName(name))
	}
	if len(records) == 0 || !records[0].Schema.AnswersTo(name) {
		return nil, noTable(name)
	}
	return records[0], nil
}

func noTable(name string) error {
	return model.ErrNotFound.Errorf("there is no table %s", model.Quote(name))
}

// Swap replaces a table's record if it is still old, and reports whether it was. A nil record is one that is absent.
func (t *Tables) Swap(ctx context.Context, name string, old, next *Record) (bool, error) {
	var before, after string
	if old != nil {
		before = old.stored
	}
	if next != nil {
		data, err := json.Marshal(next)
		if err != nil {
			return false, err
		}
		after = string(data)
		next.stored = after
	}
	swapped, err := t.store.swap(ctx, tablePrefix+model.PlainName(name), before, after)
	if swapped && next != nil {
		t.remember(next)
	}
	return swapped, err
}
