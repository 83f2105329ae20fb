// Package catalog keeps what a cluster must agree on: each table's schema, the ids handed out so far, and its members.
//
// The catalog is itself a table with one region, so it is replicated as any other is. Every change is a compare-and-swap
// of one row: read the record, work out the next one, and write it on condition that the row is unchanged. Any node may
// do that, and none holds a lock. docs/formats/log.md lists the rows.
//
// The package starts no goroutine and opens no socket. It reaches regions through interfaces, and time through its context.
package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// RegionID is the id of the catalog's one region.
const RegionID = 1

const (
	family      = "c"
	valueColumn = "v"
	counterKey  = "counter"
)

// Schema is that of the catalog's own table.
var Schema = model.Table{
	Name: "(catalog)", ID: region.CatalogTable, Version: 1, LastFamilyID: 1,
	Families: []model.Family{{
		Name: family, ID: 1, Layout: model.LayoutRow, Compression: model.CompressionFast, Rule: model.Rule{MaxVersions: 1},
	}},
}

// Rows reads and writes a table wherever it is led. A route.Router does.
type Rows interface {
	Read(ctx context.Context, table *model.Table, read model.Read, yield func(model.Row) error) (model.ReadStats, error)
	Write(ctx context.Context, table *model.Table, writes []model.Write, results []model.WriteResult)
}

// Store reads and writes the catalog's rows, each of which holds one value.
type Store struct{ rows Rows }

// NewStore returns a store.
func NewStore(rows Rows) *Store { return &Store{rows} }

func (s *Store) read(ctx context.Context, read model.Read, take func(key, value string) error) error {
	_, err := s.rows.Read(ctx, &Schema, read, func(row model.Row) error { return take(row.Key, row.Cells[0].Value) })
	return err
}

// write applies one write exactly once, through failovers.
func (s *Store) write(ctx context.Context, write model.Write) (model.WriteResult, error) {
	write.Token = rand.Text()
	var backoff retry.Backoff
	var unknown error
	for {
		results := make([]model.WriteResult, 1)
		s.rows.Write(ctx, &Schema, []model.Write{write}, results)
		err := results[0].Err
		if !errors.Is(err, model.ErrOutcomeUnknown) {
			if err != nil && unknown != nil {
				err = unknown
			}
			return results[0], err
		}
		if unknown = err; backoff.Pause(ctx, err) != nil {
			return results[0], err
		}
	}
}

// swap replaces a row's value if it is still old, and reports whether it was. The empty value stands for no row.
func (s *Store) swap(ctx context.Context, key, old, next string) (bool, error) {
	write := model.Write{Key: key, If: model.IfMissing(family, valueColumn), Mutations: []model.Mutation{model.DeleteRow()}}
	if old != "" {
		write.If = model.IfEquals(family, valueColumn, old)
	}
	if next != "" {
		write.Mutations[0] = model.Set(family, valueColumn, next)
	}
	result, err := s.write(ctx, write)
	return result.Matched, err
}

// Ping returns nil if the catalog can be read.
func (s *Store) Ping(ctx context.Context) error {
	return s.read(ctx, model.Read{Keys: []string{counterKey}}, func(_, _ string) error { return nil })
}

// Allocate returns the first of count consecutive ids for tables and regions, which are never used again.
func (s *Store) Allocate(ctx context.Context, count int) (uint64, error) {
	result, err := s.write(ctx, model.Write{Key: counterKey, Mutations: []model.Mutation{model.Increment(family, valueColumn, int64(count))}})
	if errors.Is(err, model.ErrOutcomeUnknown) {
		return 0, model.ErrUnavailable.Errorf("the catalog cannot be written: %s", err.Error()) // ids that go unused do no harm
	}
	if err != nil {
		return 0, err
	}
	used, err := strconv.ParseUint(result.Cells[0].Value, 10, 64)
	return RegionID + 1 + used - uint64(count), err
}
