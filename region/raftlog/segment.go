package raftlog

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/disk"
)

// segment is one file of the log: a run of frames, and then zeroes or what an earlier use of the file left.
type segment struct {
	first uint64 // the number of its first frame
	// marker begins each of its frames. It is random, so neither old frames nor users' data can pass for one.
	marker uint64

	size int64 // of the file; under the store's commitMu
	live int64 // bytes of records that still count; under the contents' mu
}

const (
	segmentName = "%016x-%016x.log"
	spareSuffix = ".spare"
	maxSpares   = 4
)

func (s *segment) name() string { return fmt.Sprintf(segmentName, s.first, s.marker) }

// folder is the files of the log. It keeps a few spent ones as spares: a sync that overwrites a file takes about half as
// long as one that grows it, which must also write the file system's journal.
type folder struct {
	fs       vfs.FS
	dir      string
	segments []*segment // oldest first
	spares   []spare
}

type spare struct {
	path string
	size int64
}

func listFolder(fs vfs.FS, dir string) (*folder, error) {
	f := &folder{fs: fs, dir: dir}
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		path, s := fs.PathJoin(dir, name), &segment{}
		_, _ = fmt.Sscanf(name, segmentName, &s.first, &s.marker) // the name is compared below
		isSpare := strings.HasSuffix(name, spareSuffix)
		if name != s.name() && !isSpare {
			continue
		}
		info, err := fs.Stat(path)
		if err != nil {
			return nil, err
		}
		if s.size = info.Size(); isSpare {
			f.spares = append(f.spares, spare{path, s.size})
		} else {
			f.segments = append(f.segments, s)
		}
	}
	slices.SortFunc(f.segments, func(a, b *segment) int { return cmp.Compare(a.first, b.first) })
	return f, nil
}

func (f *folder) path(s *segment) string { return f.fs.PathJoin(f.dir, s.name()) }

// add starts a segment with the frame of this number. Its file is a spare, or else is created when it is opened.
func (f *folder) add(first uint64) (*segment, error) {
	var marker [8]byte
	_, _ = rand.Read(marker[:]) // never fails
	s := &segment{first: first, marker: binary.BigEndian.Uint64(marker[:])}
	if last := len(f.spares) - 1; last >= 0 {
		if err := f.fs.Rename(f.spares[last].path, f.path(s)); err != nil {
			return nil, err
		}
		s.size, f.spares = f.spares[last].size, f.spares[:last]
	}
	f.segments = append(f.segments, s)
	return s, nil
}

// open returns a segment's file for writing, once its name and what it holds are durable.
func (f *folder) open(s *segment) (vfs.File, error) {
	file, err := f.fs.OpenReadWrite(f.path(s), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(file.SyncData(), f.sync()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	bypassPageCache(file)
	return file, nil
}

// retireBefore makes spares of the segments before the one that starts with a frame. They go strictly in order, even across
// a power loss, since a record may undo those before it.
func (f *folder) retireBefore(frame uint64) error {
	for f.segments[0].first < frame {
		oldest := f.segments[0]
		path := f.path(oldest)
		if err := f.fs.Rename(path, path+spareSuffix); err != nil {
			return err
		}
		f.segments, f.spares = slices.Delete(f.segments, 0, 1), append(f.spares, spare{path + spareSuffix, oldest.size})
		if err := f.sync(); err != nil {
			return err
		}
	}
	return nil
}

// giveUpSpares keeps a number of spares, none over a size, and returns the others for the caller to delete.
func (f *folder) giveUpSpares(keep int, maxBytes int64) (paths []string) {
	f.spares = slices.DeleteFunc(f.spares, func(s spare) bool {
		if keep > 0 && s.size <= maxBytes {
			keep--
			return false
		}
		paths = append(paths, s.path)
		return true
	})
	return paths
}

func (f *folder) sync() error { return disk.SyncDir(f.fs, f.dir) }
