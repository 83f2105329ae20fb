// Package driver puts each store, and each of Tartan's interfaces, behind one small interface, so that one piece of
// code times them all. Each driver makes the calls that a careful user of its library would.
package driver

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/tartandb/tartan/model"
)

// Table is one table of some store. It is safe for concurrent use. A request that its interface cannot express is
// errors.ErrUnsupported.
type Table interface {
	// Write returns once the rows are stored, and synced if the store can sync. It keeps no reference to the slices.
	Write(ctx context.Context, writes []model.Write) error
	// Read adds what it finds to tally. The read has keys or at most one range, and at most one choice of columns.
	Read(ctx context.Context, read *model.Read, tally *Tally) error
}

// Store is a database with tables.
type Store interface {
	CreateTable(ctx context.Context, schema model.Table) error
	Table(name string) Table
	Close() error
}

// Querier is a Store that runs SQL.
type Querier interface {
	// CountResults fetches the result of a statement and returns how many rows it has.
	CountResults(ctx context.Context, sql string) (rows int, err error)
}

// PrefixDeleter is a Table that deletes a range of rows in one call.
type PrefixDeleter interface {
	DeletePrefix(ctx context.Context, prefix string) error
}

// Create makes a table and returns it.
func Create(ctx context.Context, store Store, schema model.Table) (Table, error) {
	return store.Table(schema.Name), store.CreateTable(ctx, schema)
}

// errUnmatched is the result of a conditional write whose condition did not hold. Timed conditions always should.
var errUnmatched = errors.New("the condition did not hold")

func unsupported(what string) error { return fmt.Errorf("%w: %s", errors.ErrUnsupported, what) }

// bytesOf converts without a copy, so that no store is charged for the types of this package's interface.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// TextOf is the reverse of bytesOf.
func TextOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// firstRange is the range of a read that has at most one.
func firstRange(read *model.Read) model.Range {
	if len(read.Ranges) == 0 {
		return model.Range{}
	}
	return read.Ranges[0]
}
