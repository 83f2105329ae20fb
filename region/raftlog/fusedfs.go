package raftlog

import (
	"errors"
	"io"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// protect returns the file system as Pebble should see it.
func (f *fuse) protect(fs vfs.FS) vfs.FS {
	return fusedFS{fuse: f, FS: errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if err := f.err(); err != nil && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose {
			f.freeze(err)
		}
		return nil
	}))}
}

type fusedFS struct {
	vfs.FS
	fuse *fuse
}

// Lock does nothing. The node locks the whole directory, and can unlock it when Pebble is frozen.
func (fusedFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (fs fusedFS) OpenDir(name string) (vfs.File, error) {
	dir, err := fs.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return fusedDir{File: dir, fuse: fs.fuse}, nil
}

// Create makes the directory durable before one of Pebble's marker files. Pebble syncs it only after both a marker and the
// manifest that it names, and a power loss in between may keep just the marker.
func (fs fusedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(fs.PathBase(name), "marker.") {
		dir, err := fs.OpenDir(fs.PathDir(name))
		if err == nil {
			err = errors.Join(dir.Sync(), dir.Close())
		}
		if err != nil {
			return nil, err
		}
	}
	return fs.FS.Create(name, category)
}

type fusedDir struct {
	vfs.File
	fuse *fuse
}

// Sync does not return an error, on which Pebble would panic.
func (d fusedDir) Sync() error {
	if err := d.File.Sync(); err != nil {
		d.fuse.freeze(err)
	}
	return nil
}
