package sstable

import (
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// overlapCache keeps what has been found out about a group and one or more other files, which never change. It is kept with the
// one of them that was opened last, since that is likely to be compacted away soonest.
type overlapCache struct {
	serial  uint64
	shared  findings[Shared]
	touched findings[Touched]
	held    findings[column.Bitmap]
	aligned findings[column.Vector]
}

var lastSerial atomic.Uint64

type findingKey struct {
	serial, otherSerial uint64
	group, otherGroup   int
	name                string // a qualifier, or that and the serials of several files
}

// pair returns the file that keeps what is known about g and a group of another file, and the key that it is under.
func (g *Group) pair(other *Reader, otherGroup int) (home *Reader, key findingKey) {
	if home = g.reader; home.overlaps.serial < other.overlaps.serial {
		home = other
	}
	return home, findingKey{serial: g.reader.overlaps.serial, otherSerial: other.overlaps.serial, group: g.number, otherGroup: otherGroup}
}

// among is pair for g and those of several files whose groups reach its rows. It reports whether there are any.
func (g *Group) among(files []*Reader, qualifier string) (home *Reader, key findingKey, met bool) {
	home, name := g.reader, codec.AppendText(make([]byte, 0, 256), qualifier)
	for _, file := range files {
		if !file.HasGroups() || file.groups[0].First > g.Last || file.groups[len(file.groups)-1].Last < g.First {
			continue
		}
		if name, met = binary.AppendUvarint(name, file.overlaps.serial), true; home.overlaps.serial < file.overlaps.serial {
			home = file
		}
	}
	return home, findingKey{serial: g.reader.overlaps.serial, group: g.number, name: string(name)}, met
}

// findings is cached values whose keys are not known beforehand. An evicted one leaves nothing behind.
type findings[T any] struct {
	mu    sync.Mutex // taken after the cache's
	byKey map[findingKey]*finding[T]
}

type finding[T any] struct {
	value *T
	used  atomic.Bool
	of    *findings[T]
	key   findingKey
}

// findingBytes is about what a finding and its place in the map take.
const findingBytes = 192

// load is Slot.Load for the value under a key. The findings are those of home.
func (m *findings[T]) load(key findingKey, home *Reader, access *layer.Access, find func() (*T, int64, error)) (*T, error) {
	m.mu.Lock()
	known := m.byKey[key]
	if m.mu.Unlock(); known != nil {
		if access.CacheHits++; !known.used.Load() {
			known.used.Store(true)
		}
		return known.value, nil
	}
	access.CacheMisses++
	value, bytes, err := find()
	if err == nil && !access.Once {
		found := &finding[T]{value: value, of: m, key: key}
		home.cache.add(home, found, bytes+findingBytes+int64(len(key.name)), found.enter)
	}
	return value, err
}

func (f *finding[T]) enter() bool {
	m := f.of
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey[f.key] != nil {
		return false
	}
	if m.byKey == nil {
		m.byKey = map[findingKey]*finding[T]{}
	}
	m.byKey[f.key] = f
	return true
}

func (f *finding[T]) takeUsed() bool { return f.used.Swap(false) }

func (f *finding[T]) evict() {
	f.of.mu.Lock()
	defer f.of.mu.Unlock()
	delete(f.of.byKey, f.key)
}
