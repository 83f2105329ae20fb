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
	arrived  atomic.Int64 // bytes that are here already of the messages that wait for room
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

// MaxBytes returns the room that bodies share.
func (g *Gate) MaxBytes() int64 { return g.maxBytes }

// Patience returns how long a request waits for room, and so how long a stalled client may keep any.
func (g *Gate) Patience() time.Duration { return g.patience }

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

// ReserveArriving is Reserve for a message of which some bytes arrive unasked, as gRPC's do. It returns ErrBusy at once
// if those of the messages that wait are too many.
func (g *Gate) ReserveArriving(ctx context.Context, size, unasked int64) (Reservation, error) {
	defer g.arrived.Add(-unasked)
	if g.arrived.Add(unasked) > max(g.maxBytes, unasked) {
		return Reservation{}, errNoRoom
	}
	return g.Reserve(ctx, size)
}

// Grow makes room as large as size, for a reply whose end is not known. Where it cannot grow at once, it waits for the
// turn of an oversize body, so that two which grow never wait for each other.
func (g *Gate) Grow(ctx context.Context, room *Reservation, size int64) error {
	if room.pool == g.oversize || size <= room.weight {
		return nil
	}
	if size <= g.maxBytes/2 && g.reserved.TryAcquire(size-room.weight) {
		*room = Reservation{g.reserved, size}
		return nil
	}
	turn, err := g.Reserve(ctx, UnknownSize)
	if err == nil {
		room.Release()
		*room = turn
	}
	return err
}

// Release gives the room back. A second call does nothing.
func (r *Reservation) Release() {
	if r.pool != nil {
		r.pool.Release(r.weight)
	}
	*r = Reservation{}
}

var errNoRoom = model.ErrBusy.Errorf("other requests fill the share of --memory that is kept for them; try again")
