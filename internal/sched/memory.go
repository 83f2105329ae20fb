package sched

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Memory is the part of a node's memory that long work holds. Work that knows its need Reserves it, and waits its turn.
// Work that finds out as it goes Adds to the count, and spills or gives way when that passes the Limit.
type Memory struct {
	pool Pool
	used atomic.Int64

	mu       sync.Mutex
	reserved int64
	waiting  []*reservation // in order of arrival
}

// Pool is the larger memory that long work shares with the memtables and the block cache.
type Pool interface {
	// Available returns the most that long work may hold now.
	Available() int64
	// Take moves bytes from the cache to long work or, if they are negative, back.
	Take(bytes int64)
}

// Fixed is a Pool that is shared with nothing.
type Fixed int64

// Available implements Pool.
func (f Fixed) Available() int64 { return int64(f) }

// Take implements Pool.
func (Fixed) Take(int64) {}

// NewMemory returns a Memory of which nothing is used.
func NewMemory(pool Pool) *Memory { return &Memory{pool: pool} }

// Limit returns the most that should be used. It falls while the memtables are full.
func (m *Memory) Limit() int64 { return m.pool.Available() }

// Add counts bytes that have been taken or, if negative, given back, and returns the total.
func (m *Memory) Add(bytes int64) (used int64) {
	if bytes == 0 {
		return m.used.Load()
	}
	m.pool.Take(bytes)
	return m.used.Add(bytes)
}

type reservation struct {
	bytes   int64
	granted chan struct{}
}

// Reserve counts bytes as used until Unreserve. Reservations wait in order of arrival while together they would pass half of
// the limit, so that the rest is left to work that grows. One that is alone never waits. The caller must hold no other.
func (m *Memory) Reserve(ctx context.Context, bytes int64) error {
	r := &reservation{bytes, make(chan struct{})}
	m.change(func() { m.waiting = append(m.waiting, r) })
	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
	}
	m.change(func() {
		if i := slices.Index(m.waiting, r); i >= 0 {
			m.waiting = slices.Delete(m.waiting, i, i+1)
		} else {
			m.count(-bytes)
		}
	})
	return ctx.Err()
}

// TryReserve is Reserve, but reports false in place of waiting.
func (m *Memory) TryReserve(bytes int64) (reserved bool) {
	m.change(func() {
		if reserved = len(m.waiting) == 0 && m.hasRoom(bytes); reserved {
			m.count(bytes)
		}
	})
	return reserved
}

// Unreserve ends a reservation.
func (m *Memory) Unreserve(bytes int64) { m.change(func() { m.count(-bytes) }) }

// change runs a step under the lock, and then grants what there is room for.
func (m *Memory) change(step func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for step(); len(m.waiting) > 0 && m.hasRoom(m.waiting[0].bytes); m.waiting = m.waiting[1:] {
		m.count(m.waiting[0].bytes)
		close(m.waiting[0].granted)
	}
}

func (m *Memory) hasRoom(bytes int64) bool { return m.reserved == 0 || m.reserved+bytes <= m.Limit()/2 }

func (m *Memory) count(reserved int64) {
	m.reserved += reserved
	m.Add(reserved)
}
