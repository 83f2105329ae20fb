package client

import "context"

// BackupOptions are the choices for [DB.Backup].
//
// With neither Incremental nor Full, the location must have no backup yet. With either, the first backup there is a full one.
type BackupOptions struct {
	Tables      []string // nil means all
	Incremental bool     // store only what has changed since the location's last backup
	Full        bool     // store every row again, so that earlier backups can be pruned
}

// A BackupOption sets a field of [BackupOptions].
type BackupOption func(*BackupOptions)

// Incremental stores only what has changed since the location's last backup.
func Incremental() BackupOption { return func(o *BackupOptions) { o.Incremental = true } }

// FullBackup adds a full backup to those that the location has.
func FullBackup() BackupOption { return func(o *BackupOptions) { o.Full = true } }

// OnlyTables backs up just these tables. With no names it is ErrInvalid.
func OnlyTables(names ...string) BackupOption {
	return func(o *BackupOptions) { o.Tables = append([]string{}, names...) }
}

// backer is a closer that can also back its database up. It is given from outside, so that this package compiles no S3 client.
type backer interface {
	Backup(ctx context.Context, location string, options BackupOptions) error
}

// Backup copies an embedded database to a folder or to s3://BUCKET/PATH, while it stays in use. Each table is one cut. `tartan
// restore` reads the result, and so does package transfer/backup, which also backs up a database from [Dial].
func (db *DB) Backup(ctx context.Context, location string, options ...BackupOption) error {
	var chosen BackupOptions
	for _, option := range options {
		option(&chosen)
	}
	switch {
	case db.backer == nil:
		return ErrFailedPrecondition.Errorf("Backup is for a database from tartan.Open; " +
			"for any other, give db.Store() to Add in package transfer/backup, or run `tartan backup`")
	case chosen.Incremental && chosen.Full:
		return ErrInvalid.Errorf("a backup is incremental or full, not both")
	}
	return db.backer.Backup(ctx, location, chosen)
}
