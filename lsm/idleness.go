package lsm

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	defaultIdleDelay = 10 * time.Second
	// idleGrowth is how much the memtables of an idle tree may grow in that time, so that a trickle of writes does not count.
	idleGrowth = 1 << 20
	// After the first look an idle tree looks again this many times less often, if it has a reason to.
	idleRepeats = 6
)

// idleness tells when a tree's writes have all but stopped, which makes compactions worth doing that otherwise would not be. Its
// timer runs from each flush until the tree is idle.
type idleness struct {
	delay   time.Duration
	account *account
	onIdle  func() (again bool)
	reached atomic.Bool

	mu     sync.Mutex
	timer  *time.Timer
	bytes  int64 // of the memtables, when the timer was set
	closed bool
}

func (i *idleness) idle() bool { return i.reached.Load() }

// restart is called when a tree is opened, and after each flush.
func (i *idleness) restart() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.reached.Store(false)
	i.lookAfter(i.delay)
}

// lookAfter needs i.mu.
func (i *idleness) lookAfter(delay time.Duration) {
	switch i.bytes = i.account.bytes(); {
	case i.closed:
	case i.timer == nil:
		i.timer = time.AfterFunc(delay, i.look)
	default:
		i.timer.Reset(delay)
	}
}

func (i *idleness) look() {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch i.reached.Store(i.account.bytes()-i.bytes < idleGrowth); {
	case i.closed:
	case !i.idle():
		i.lookAfter(i.delay)
	case i.onIdle():
		i.lookAfter(idleRepeats * i.delay)
	}
}

func (i *idleness) close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed = true; i.timer != nil {
		i.timer.Stop()
	}
}
