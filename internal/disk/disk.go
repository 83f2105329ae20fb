// Package disk makes the names in a directory durable, and measures free space.
//
// Syncing a file saves its contents, but not its name. A file or directory that was created, renamed or removed outlives
// a power loss only once the directory that holds it has been synced as well.
package disk

import (
	"errors"
	"io/fs"
	"math"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// SyncDir makes every change so far to the names in a directory durable.
func SyncDir(files vfs.FS, path string) error {
	dir, err := files.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// MakeDir creates a private directory and any missing parents, so that they outlive a power loss. It may already exist.
//
// It creates one level at a time and syncs that level's name before the next. A process that is killed part way therefore
// leaves at most one name unsynced, that of the deepest directory that exists, and the next call begins by syncing it.
// Given /srv, MakeDir("/srv/a/b") syncs /, creates /srv/a, syncs /srv, creates /srv/a/b and syncs /srv/a.
func MakeDir(files vfs.FS, path string) error {
	path = files.PathJoin(path) // drops a trailing slash
	parent := files.PathDir(path)
	if _, err := files.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != path {
		if err := MakeDir(files, parent); err != nil {
			return err
		}
	} else if _, err := files.Stat(path); err != nil {
		if err := syncName(files, parent); err != nil {
			return err
		}
	}
	if err := files.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncName(files, path)
}

// syncName syncs the directory that holds path, unless that is not ours to sync: we may not read it, or it is on a file
// system such as squashfs that takes no writes, and so has no sync.
func syncName(files vfs.FS, path string) error {
	err := SyncDir(files, files.PathDir(path))
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) {
		return nil
	}
	return err
}

// Space is the size of a file system and the part of it that this process may still fill, in bytes.
type Space struct{ Total, Free int64 }

// Measure returns the space of the file system that holds path. One that cannot tell is taken to be endless.
func Measure(files vfs.FS, path string) Space {
	usage, err := files.GetDiskUsage(path)
	if err != nil {
		return Space{Total: math.MaxInt64, Free: math.MaxInt64}
	}
	return Space{Total: int64(min(usage.TotalBytes, math.MaxInt64)), Free: int64(min(usage.AvailBytes, math.MaxInt64))}
}
