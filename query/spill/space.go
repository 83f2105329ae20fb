// Package spill sorts records that do not fit in memory, in temporary files of Pebble's table format.
//
// It uses Pebble's tables and not its database. That flushes and compacts on goroutines of its own, where a full disk can
// only be fatal, and here it must fail just the query.
package spill

import (
	"errors"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/model"
)

// Space is the folder that a node's queries spill to.
type Space struct {
	fs    vfs.FS
	dir   string
	files atomic.Int64
}

// NewSpace deletes what a crash left in a folder. The folder is made, for its owner alone, when it is first needed.
func NewSpace(fs vfs.FS, dir string) (*Space, error) {
	return &Space{fs: fs, dir: dir}, fs.RemoveAll(dir)
}

func (s *Space) create() (path string, _ vfs.File, _ error) {
	if err := s.fs.MkdirAll(s.dir, 0o700); err != nil {
		return "", nil, err
	}
	path = s.fs.PathJoin(s.dir, strconv.FormatInt(s.files.Add(1), 10)+".sst")
	file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	return path, file, err
}

func explain(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return model.ErrDiskFull.Errorf("the query needs more memory than the node gives to queries, and the disk has no room for the rest; " +
			"narrow it, raise the node's memory setting, or free some space")
	}
	return err
}
