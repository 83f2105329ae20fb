package raftlog

import (
	"path"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// Past smallSyncBytes between syncs, writing everything twice would cost more than it saves.
	smallSyncBytes = 64 << 10
	zeroesAhead    = 1 << 20
)

// zeroedFS writes zeroes ahead of Pebble's write-ahead log. A sync that grows a file must also write the file system's
// journal, and takes about twice as long as one that overwrites. Pebble reads zeroes as the end of its log.
type zeroedFS struct{ vfs.FS }

func (fs zeroedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || path.Ext(name) != ".log" {
		return file, err
	}
	return &zeroedFile{File: file}, nil
}

func (fs zeroedFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	info, err := fs.Stat(old)
	if err != nil {
		return nil, err
	}
	size := info.Size()
	file, err := fs.FS.ReuseForWrite(old, name, category)
	if err != nil {
		return nil, err
	}
	return &zeroedFile{File: file, size: size}, nil
}

// zeroedFile is written from its start by one goroutine at a time.
type zeroedFile struct {
	vfs.File
	written, synced, size int64
}

func (f *zeroedFile) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	f.written += int64(n)
	return n, err
}

func (f *zeroedFile) SyncData() error {
	if f.written > f.size && f.written-f.synced < smallSyncBytes {
		f.size = f.written + min(4*f.written, zeroesAhead)
		if _, err := f.WriteAt(make([]byte, f.size-f.written), f.written); err != nil {
			return err
		}
	}
	f.synced = f.written
	return f.File.SyncData()
}
