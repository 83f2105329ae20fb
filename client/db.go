package client

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/tartandb/tartan/model"
)

// DB is a Tartan database, remote or embedded. It is safe for concurrent use, and one is enough for a program.
type DB struct {
	store    model.Store
	close    func() error
	counters counterMemory
}

// NewDB puts the table API over any store. DB.Close closes closer, which may be nil.
func NewDB(store model.Store, closer io.Closer) *DB {
	return &DB{store: store, close: sync.OnceValue(func() error {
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

// EnsureTable creates the table, or adds the families that it lacks. It leaves a family that exists as it is, whatever
// its options, so every instance of a program may call it at start.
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
	for _, family := range families {
		if slices.ContainsFunc(schema.Families, func(f Family) bool { return f.Name == family.Name }) {
			continue
		}
		if err := table.AddFamily(ctx, family); err != nil && !errors.Is(err, ErrAlreadyExists) {
			return nil, err
		}
	}
	return table, nil
}

// DropTable deletes a table and all its rows.
func (db *DB) DropTable(ctx context.Context, name string) error { return db.store.DropTable(ctx, name) }

// Tables returns the schema of every table, by name.
func (db *DB) Tables(ctx context.Context) ([]Schema, error) { return db.store.ListTables(ctx) }
