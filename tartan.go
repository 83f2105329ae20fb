// Package tartan embeds a Tartan database in a Go program. [Open] returns the same [client.DB] as [client.Dial], so see
// package client for tables, rows and queries.
package tartan

import (
	"context"
	"log/slog"
	"os"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/localpath"
	"github.com/tartandb/tartan/internal/memory"
	"github.com/tartandb/tartan/node"
	"github.com/tartandb/tartan/transfer/backup"
)

// An Option changes how Open runs the database.
type Option func(*node.Options)

// WithMemory bounds the memory for recent writes, cached blocks and queries. The default is 1 GiB, or a quarter of the
// memory of the container or the machine if that is less.
func WithMemory(bytes int64) Option { return func(o *node.Options) { o.MemoryBytes = bytes } }

// WithLogger sends the database's log to logger. By default only warnings and errors are logged, to standard error.
func WithLogger(logger *slog.Logger) Option { return func(o *node.Options) { o.Logger = logger } }

// Open opens the database in a directory, which it creates if need be. It listens on no port. Only one process at a time
// can have a directory open, and another gets client.ErrFailedPrecondition, as does opening a cluster member's. After
// Close, `tartan serve --data` can serve the same directory.
func Open(dir string, options ...Option) (*client.DB, error) {
	if err := localpath.Check(dir); err != nil {
		return nil, client.ErrInvalid.Errorf("a database needs a directory: %w", err)
	}
	settings := node.Options{
		Dir: dir, MemoryBytes: memory.ForEmbedded(),
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	for _, option := range options {
		option(&settings)
	}
	n, err := node.Open(settings)
	if err != nil {
		return nil, err
	}
	return client.NewDB(n, embedded{n}), nil
}

// embedded is what a DB closes and backs up.
type embedded struct{ *node.Node }

func (e embedded) Backup(ctx context.Context, location string, options client.BackupOptions) error {
	_, err := backup.Add(ctx, e.Node, location, options.Tables, backup.ModeOf(options.Incremental, options.Full), nil)
	return err
}
