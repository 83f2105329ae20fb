package client

import (
	"context"
	"time"

	"github.com/tartandb/tartan/model"
)

// CloneTable makes a new table with the rows that source has at one instant. The two share files, so it takes no longer for
// a large table than for a small one. A name in use is ErrAlreadyExists.
func (db *DB) CloneTable(ctx context.Context, source, target string) (*Table, error) {
	return db.clone(ctx, source, target, model.CloneOptions{})
}

// CloneTableAt makes a new table with the families and rows that source had at an instant. One that is not within its history
// is ErrFailedPrecondition.
func (db *DB) CloneTableAt(ctx context.Context, source, target string, at time.Time) (*Table, error) {
	return db.clone(ctx, source, target, model.CloneOptions{At: max(at.UnixMicro(), 1)})
}

func (db *DB) clone(ctx context.Context, source, target string, options model.CloneOptions) (*Table, error) {
	if _, err := db.store.CloneTable(ctx, source, target, options); err != nil {
		return nil, err
	}
	return db.Table(target), nil
}

// RenameTable gives a table another name. A Table is only a name, so one for the old name no longer reaches it.
func (db *DB) RenameTable(ctx context.Context, name, to string) error {
	_, err := db.store.RenameTable(ctx, name, to)
	return err
}

// UndropTable brings back the last table of this name to be dropped, if it had a history and that has not passed since.
func (db *DB) UndropTable(ctx context.Context, name string) error {
	_, err := db.store.UndropTable(ctx, name)
	return err
}

// PurgeTable is DropTable with no way back, and frees the disk at once. If no table has the name, it purges those that had.
func (db *DB) PurgeTable(ctx context.Context, name string) error {
	return db.store.PurgeTable(ctx, name)
}
