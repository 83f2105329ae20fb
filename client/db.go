package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/tartandb/tartan/model"
)

// DB is a Tartan database, remote or embedded. It is safe for concurrent use, and one is enough for a program.
type DB struct {
	store    model.Store
	close    func() error
	backer   backer // nil unless the database is embedded
	counters counterMemory
}

// NewDB puts the table API over any store. DB.Close closes closer, which may be nil.
func NewDB(store model.Store, closer io.Closer) *DB {
	backer, _ := closer.(backer)
	return &DB{store: store, backer: backer, close: sync.OnceValue(func() error {
		if closer == nil {
			return nil
		}
		return closer.Close()
	})}
}

// Close releases the connections or the data directory. Close any BulkWriter first.
func (db *DB) Close() error { return db.close() }

// Store returns the interface beneath the table API. It also has the operator's calls, such as Flush, Split and Nodes.
func (db *DB) Store() model.Store { return db.store }

// Table returns a handle. It makes no call, so a table that does not exist is found out at first use.
func (db *DB) Table(name string) *Table {
	return &Table{store: db.store, counters: &db.counters, name: name}
}

// CreateTable makes a table with these families. A name in use is ErrAlreadyExists.
func (db *DB) CreateTable(ctx context.Context, name string, families ...Family) (*Table, error) {
	return db.CreateTableFrom(ctx, Schema{Name: name, Families: families})
}

// CreateTableFrom makes a table from a whole schema, with a region starting at each of the splits.
func (db *DB) CreateTableFrom(ctx context.Context, schema Schema, splits ...string) (*Table, error) {
	if _, err := db.store.CreateTable(ctx, schema, splits); err != nil {
		return nil, err
	}
	return db.Table(schema.Name), nil
}

// ErrOptionsDiffer is the error of EnsureTable for a family that has other options than were asked for.
var ErrOptionsDiffer = errors.New("the options differ")

// EnsureTable creates the table, or adds the families that it lacks, so every instance of a program may call it at start.
//
// It never changes a family that exists. If one differs in an option that the caller has set, the error is ErrOptionsDiffer and
// names the option. The table is returned even so, for a program that can carry on, or that will change it with Table.Alter.
func (db *DB) EnsureTable(ctx context.Context, name string, families ...Family) (*Table, error) {
	table := db.Table(name)
	schema, err := table.Schema(ctx)
	if errors.Is(err, ErrNotFound) {
		if _, err = db.CreateTable(ctx, name, families...); err == nil {
			return table, nil
		}
		if errors.Is(err, ErrAlreadyExists) {
			schema, err = table.Schema(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	var differences []error
	for _, wanted := range families {
		if found, missing := schema.Family(wanted.Name); missing == nil {
			differences = append(differences, compareOptions(name, wanted, *found)...)
		} else if err := table.AddFamily(ctx, wanted); errors.Is(err, ErrAlreadyExists) {
			return db.EnsureTable(ctx, name, families...) // another instance has just added it
		} else if err != nil {
			return nil, err
		}
	}
	return table, errors.Join(differences...)
}

// compareOptions returns an error for each option that is set in wanted, and is something else in found.
func compareOptions(table string, wanted, found Family) (differences []error) {
	compare := func(option string, want, have reflect.Value) {
		if !want.IsZero() && fmt.Sprint(want) != fmt.Sprint(have) {
			differences = append(differences,
				fmt.Errorf("%w: family %q of table %q has %s %v, not %v", ErrOptionsDiffer, found.Name, table, option, have, want))
		}
	}
	for _, option := range []string{"Layout", "Compression", "Aggregate", "ValueType", "BitmapIndexes", "Projections"} {
		compare(option, reflect.ValueOf(wanted).FieldByName(option), reflect.ValueOf(found).FieldByName(option))
	}
	for option, want := range reflect.ValueOf(wanted.Rule).Fields() {
		compare(option.Name, want, reflect.ValueOf(found.Rule).FieldByIndex(option.Index))
	}
	for _, column := range slices.Sorted(maps.Keys(wanted.Columns)) {
		compare("column "+model.Quote(column)+" of type", reflect.ValueOf(wanted.Columns[column]), reflect.ValueOf(cmp.Or(found.Columns[column], TypeAuto)))
	}
	return differences
}

// DropTable deletes a table and all its rows. One with a history is kept for that long, for UndropTable.
func (db *DB) DropTable(ctx context.Context, name string) error { return db.store.DropTable(ctx, name) }

// Tables returns the schema of every table, by name.
func (db *DB) Tables(ctx context.Context) ([]Schema, error) { return db.store.ListTables(ctx) }
