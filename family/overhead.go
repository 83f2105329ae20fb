package family

import (
	"sync"
	"time"
)

// toleratedShare is the part of one core that reads may lose to overhead for ever.
const toleratedShare = 50 // a fiftieth

// ReadOverhead adds up the time that reads lose by visiting several runs, less what is tolerated. It is safe for concurrent use.
type ReadOverhead struct {
	mu     sync.Mutex
	excess time.Duration
	at     time.Time
}

// Add counts time that was lost just now.
func (d *ReadOverhead) Add(lost time.Duration, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.excess, d.at = max(d.excess-now.Sub(d.at)/toleratedShare, 0)+lost, now
}

// Excess returns the sum as of the last Add.
func (d *ReadOverhead) Excess() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.excess
}
