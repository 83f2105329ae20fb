package sstable

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/model/layer"
)

// Cache bounds the memory that decoded parts of files take. It has no lookup table: each part has a Slot in the index
// that leads to it, so a hit is one atomic load. Eviction is first in, first out, with a second chance for what was used.
type Cache struct {
	capacity atomic.Int64
	bytes    atomic.Int64
	missed   atomic.Uint32 // the clock of Slot.admits: KiB of misses while full, wrapping round

	mu    sync.Mutex
	queue []cacheEntry // oldest first
}

type cacheEntry struct {
	slot  evictable
	owner uint64 // a Reader's serial
	bytes int64
}

type evictable interface {
	takeUsed() bool // reports whether the value was used since the last call
	evict()
}

// cacheEntryBytes is about what the cache spends on keeping track of a value.
const cacheEntryBytes = 128

// NewCache returns a cache that holds up to capacity bytes.
func NewCache(capacity int64) *Cache {
	c := &Cache{}
	c.capacity.Store(capacity)
	return c
}

// Resize changes the capacity, and evicts what no longer fits.
func (c *Cache) Resize(capacity int64) {
	if c.capacity.Store(capacity); c.bytes.Load() > capacity {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.makeRoom(0)
	}
}

// Bytes returns the memory in use.
func (c *Cache) Bytes() int64 { return c.bytes.Load() }

func (c *Cache) hasRoom(bytes int64) bool {
	return c.bytes.Load()+bytes+cacheEntryBytes <= c.capacity.Load()
}

// add takes a part of owner's file, unless it would crowd out too much else. It calls enter to make the part findable, which
// reports false if another goroutine has been quicker.
func (c *Cache) add(owner *Reader, part evictable, bytes int64, enter func() bool) {
	if bytes += cacheEntryBytes; bytes > c.capacity.Load()/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if enter() {
		c.makeRoom(bytes)
		c.queue = append(c.queue, cacheEntry{part, owner.overlaps.serial, bytes})
		c.bytes.Add(bytes)
	}
}

// makeRoom needs c.mu.
func (c *Cache) makeRoom(bytes int64) {
	for chances := len(c.queue); len(c.queue) > 0 && c.bytes.Load()+bytes > c.capacity.Load(); chances-- {
		oldest := c.queue[0]
		c.queue[0] = cacheEntry{}
		c.queue = c.queue[1:]
		if chances > 0 && oldest.slot.takeUsed() {
			c.queue = append(c.queue, oldest)
		} else {
			c.remove(oldest)
		}
	}
}

func (c *Cache) remove(r cacheEntry) {
	r.slot.evict()
	c.bytes.Add(-r.bytes)
}

func (c *Cache) forget(owner *Reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = slices.DeleteFunc(c.queue, func(r cacheEntry) bool {
		if r.owner == owner.overlaps.serial {
			c.remove(r)
		}
		return r.owner == owner.overlaps.serial
	})
}

// Slot is the place of one cached value, which must never change. The zero Slot is empty.
type Slot[T any] struct {
	value    atomic.Pointer[T]
	used     atomic.Bool
	missedAt atomic.Uint32
}

// Get returns the value, or nil if it is not cached.
func (s *Slot[T]) Get() *T {
	value := s.value.Load()
	if value != nil && !s.used.Load() {
		s.used.Store(true)
	}
	return value
}

// admits notes a miss in a full cache, and reports whether the value is worth evicting for: only if it was also missed a
// short while ago. When reads range over far more than the cache holds, it would otherwise do little but evict.
func (s *Slot[T]) admits(cache *Cache, bytes int64) bool {
	now := cache.missed.Add(uint32(bytes>>10) + 1)
	last := s.missedAt.Swap(now)
	return last != 0 && int64(now-last)<<10 < cache.capacity.Load()/4
}

// Put caches a part of owner's file that takes this much memory, unless it would crowd out too much else.
func (s *Slot[T]) Put(owner *Reader, value *T, bytes int64) {
	owner.cache.add(owner, s, bytes, func() bool { return s.value.CompareAndSwap(nil, value) })
}

// Load returns the value, calling read on a miss for it and the memory that it takes.
func (s *Slot[T]) Load(owner *Reader, access *layer.Access, read func() (*T, int64, error)) (*T, error) {
	if value := s.Get(); value != nil {
		access.CacheHits++
		return value, nil
	}
	access.CacheMisses++
	value, bytes, err := read()
	if err == nil && !access.Once {
		s.Put(owner, value, bytes)
	}
	return value, err
}

func (s *Slot[T]) takeUsed() bool { return s.used.Swap(false) }
func (s *Slot[T]) evict()         { s.value.Store(nil) }
