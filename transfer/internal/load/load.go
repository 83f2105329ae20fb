// Package load is a bulk write that stops at its first failure.
package load

import (
	"cmp"
	"context"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/model"
)

// Run gives fill a writer for a table, and returns how many writes are known to be stored, with the first failure.
func Run(ctx context.Context, store model.Store, table string, fill func(*client.BulkWriter) error) (written int64, err error) {
	writing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	writer := client.NewDB(store, nil).Table(table).NewBulkWriter(writing, client.OnFailure(func(row client.RowError) { stop(row) }))
	err = fill(writer)
	if err = cmp.Or(err, writer.Close()); err != nil {
		err = cmp.Or(context.Cause(writing), err)
	}
	return writer.Written(), err
}
