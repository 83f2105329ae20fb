package lsm

import (
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/tartandb/tartan/family"
)

// shard spreads the counters that every read changes over lines of the CPU's cache, for which cores would otherwise contend.
// Each pooled reader keeps to one.
type shard uint32

const shardCount = 16

// fileSet is a manifest with its files. It never changes, and keeps the files on disk while it is pinned or being read.
//
// The publisher holds one pin while the set is current, and a view, a flush or a compaction holds another. A read counts itself
// in its shard instead, which is cheaper. So a compaction's old files go when the last scan that began before it ends.
type fileSet struct {
	manifest Manifest
	layers   stacks
	files    []*family.File
	bytes    int64
	newest   int64 // the highest timestamp in the files

	directory *family.Directory
	pins      atomic.Int64
	released  atomic.Bool
	reads     [shardCount]struct {
		_ cpu.CacheLinePad
		atomic.Int64
	}
}

// newFileSet returns a set with one pin. The header's own Families are ignored.
func newFileSet(directory *family.Directory, header Manifest, layers stacks) *fileSet {
	set := &fileSet{manifest: header.with(layers), layers: layers, files: layers.files(), directory: directory}
	for _, file := range set.files {
		set.bytes, set.newest = set.bytes+file.OwnBytes, max(set.newest, file.Newest)
	}
	directory.Retain(set.files)
	set.pins.Store(1)
	return set
}

// pin reports false if the last pin has gone already.
func (s *fileSet) pin() bool {
	for {
		pins := s.pins.Load()
		if pins == 0 || s.pins.CompareAndSwap(pins, pins+1) {
			return pins > 0
		}
	}
}

func (s *fileSet) unpin() {
	s.pins.Add(-1)
	s.releaseIfUnused()
}

// startRead and endRead are pin and unpin for a read.
func (s *fileSet) startRead(l shard) bool {
	if s.reads[l].Add(1); s.pins.Load() == 0 {
		s.endRead(l)
		return false
	}
	return true
}

func (s *fileSet) endRead(l shard) {
	s.reads[l].Add(-1)
	s.releaseIfUnused()
}

// releaseIfUnused is called after each count is lowered. No read starts once the pins have gone, so the last to leave
// finds every shard empty.
func (s *fileSet) releaseIfUnused() {
	if s.pins.Load() > 0 {
		return
	}
	for l := range s.reads {
		if s.reads[l].Load() > 0 {
			return
		}
	}
	if !s.released.Swap(true) {
		s.directory.Release(s.files)
	}
}
