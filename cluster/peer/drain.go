package peer

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/region"
)

// drainBeats bounds a drain. It is one election timeout.
const drainBeats = 10

// drainer lets a stopping node answer the calls that are on their way to it. A forwarded write that is refused goes to
// the new leader, but one that is cut off has an unknown outcome.
//
// The node first closes its links, so its peers take it for down and stop calling. Their next beats say so.
type drainer struct {
	calls atomic.Int64 // that are being served

	mu      sync.Mutex
	callers map[region.NodeID]bool // whether each peer's last beat took this node for up
}

func (d *drainer) hear(from region.NodeID, mayCall bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.callers[from] = mayCall
}

func (d *drainer) busy(up func(region.NodeID) bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for node, mayCall := range d.callers {
		if mayCall && up(node) {
			return true
		}
	}
	return d.calls.Load() > 0
}

// wait returns once the node has been idle at two looks in a row, which gives the last reply time to be sent.
func (d *drainer) wait(beat time.Duration, up func(region.NodeID) bool) {
	if !d.busy(up) {
		return
	}
	for idle, deadline := 0, time.Now().Add(drainBeats*beat); idle < 2 && time.Now().Before(deadline); {
		time.Sleep(beat / 2)
		if idle++; d.busy(up) {
			idle = 0
		}
	}
}
