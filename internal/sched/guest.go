package sched

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"
)

// In another program's process, requests have no threads of their own, so long work lets any waiting goroutine go first. But
// callers that never block each take a time slice of 10 ms, and 32 of them would leave a flush a turn in every 160 ms. After such
// a wait the roles are reversed for a while: the work runs on, and the requests yield now and then.
const (
	crowdedWait      = 30 * time.Millisecond
	crowdedPeriod    = 500 * time.Millisecond
	requestsPerYield = 64
)

var guest = courtesy{yield: runtime.Gosched, start: time.Now()}

type courtesy struct {
	yield        func()
	start        time.Time
	crowdedUntil atomic.Int64 // a time since start, or zero
}

func (c *courtesy) crowded() bool {
	until := c.crowdedUntil.Load()
	return until != 0 && (time.Since(c.start) < time.Duration(until) || !c.crowdedUntil.CompareAndSwap(until, 0))
}

func (c *courtesy) letRequestsRun() {
	if c.crowded() {
		return
	}
	before := time.Now()
	if c.yield(); time.Since(before) > crowdedWait {
		c.crowdedUntil.Store(int64(time.Since(c.start) + crowdedPeriod))
	}
}

func (c *courtesy) noteRequest() {
	if c.crowdedUntil.Load() != 0 && rand.N(requestsPerYield) == 0 && c.crowded() {
		c.yield()
	}
}
