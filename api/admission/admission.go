// Package admission bounds the work that a server has in progress: how many requests, and how many of their bytes.
package admission

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tartandb/tartan/model"
)

const (
	// SmallBytes is the size up to which a request's bytes are not counted. The limit on requests bounds their sum.
	SmallBytes = 16 << 10
	// UnknownSize reserves room for a body of any size.
	UnknownSize = -1
)

// Gate admits requests. It is safe for concurrent use.
type Gate struct {
	maxRequests, maxBytes int64
	patience              time.Duration

	requests atomic.Int64
	received atomic.Int64
	reserved *semaphore.Weighted
	oversize *semaphore.Weighted // bodies that do not fit in reserved take turns, and so never hold up the others
}

// NewGate returns a gate at which a request waits for memory no longer than patience.
func NewGate(maxRequests int, maxBytes int64, patience time.Duration) *Gate {
	return &Gate{
		maxRequests: int64(maxRequests), maxBytes: maxBytes, patience: patience,
		reserved: semaphore.NewWeighted(maxBytes), oversize: semaphore.NewWeighted(1),
	}
}

// Enter admits a request, which must then Leave, or returns ErrBusy at once.
func (g *Gate) Enter() error {
	if g.requests.Add(1) > g.maxRequests {
		g.Leave()
		return model.ErrBusy.Errorf("the server is at its limit of %d requests at once (--max-requests); try again", g.maxRequests)
	}
	return nil
}

// Leave ends a request that entered.
func (g *Gate) Leave() { g.requests.Add(-1) }

// Running returns the number of requests in progress.
func (g *Gate) Running() int64 { return g.requests.Load() }

// Reservation is room for a body. The zero Reservation holds none.
type Reservation struct {
	pool   *semaphore.Weighted
	weight int64
}

// Reserve waits for room to read a body into, and returns ErrBusy if none comes. The caller must hold no other.
func (g *Gate) Reserve(ctx context.Context, size int64) (Reservation, error) {
	room := Reservation{g.reserved, size}
	if size == UnknownSize || size > g.maxBytes/2 {
		room = Reservation{g.oversize, 1}
	}
	if room.pool.TryAcquire(room.weight) {
		return room, nil
	}
	ctx, cancel := context.WithTimeout(ctx, g.patience)
	defer cancel()
	if err := room.pool.Acquire(ctx, room.weight); err != nil {
		return Reservation{}, errNoRoom
	}
	return room, nil
}

// Release gives the room back. A second call does nothing.
func (r *Reservation) Release() {
	if r.pool != nil {
		r.pool.Release(r.weight)
	}
	*r = Reservation{}
}

// Hold counts a message that was read before its size could be known, as gRPC's are. A negative size uncounts it.
func (g *Gate) Hold(size int64) { g.received.Add(size) }

// CheckHeld returns ErrBusy while the held messages leave no room for another.
func (g *Gate) CheckHeld() error {
	if g.received.Load() > g.maxBytes {
		return errNoRoom
	}
	return nil
}

var errNoRoom = model.ErrBusy.Errorf("other requests fill the share of --memory that is kept for them; try again")
