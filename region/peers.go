package region

import (
	"sync"
	"time"

	"github.com/tartandb/tartan/internal/task"
)

// maxClockSkew is how far two clocks may differ and still agree. It bounds how early a leader can expire data.
const maxClockSkew = 5 * time.Second

// Peers tracks which nodes have been heard from lately, and their clocks. One beat between each pair of nodes stands in
// for the heartbeats of all their idle regions.
type Peers struct {
	self      NodeID
	now       func() time.Time // the wall clock
	scheduler task.Scheduler

	mu      sync.RWMutex
	nodes   map[NodeID]*peer
	changed bool
}

type peer struct {
	up bool
	// silence counts this node's own ticks, so that a pause of its own does not make the others look dead.
	silence int
	heard   time.Time // on the monotonic clock
	clock   time.Time // the peer's clock at that moment
}

func newPeers(self NodeID, now func() time.Time, scheduler task.Scheduler) *Peers {
	return &Peers{self: self, now: now, scheduler: scheduler, nodes: map[NodeID]*peer{}}
}

// Heard records a beat from a node, which carries its clock.
func (p *Peers) Heard(node NodeID, clock time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.nodes[node]
	if known == nil {
		known = &peer{}
		p.nodes[node] = known
	}
	p.changed = p.changed || !known.up
	*known = peer{up: true, heard: p.scheduler.Now(), clock: clock}
}

// Lost records that a node's connection has broken, which is sooner and surer news than its silence.
func (p *Peers) Lost(node NodeID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.nodes[node]; known != nil && known.up {
		known.up, p.changed = false, true
	}
}

// Up reports whether a node is this one, or has been heard from within the election timeout.
func (p *Peers) Up(node NodeID) bool {
	if node == p.self {
		return true
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	known := p.nodes[node]
	return known != nil && known.up
}

// Majority counts the voters that are up, and reports whether they are more than half.
func (p *Peers) Majority(voters []NodeID) (up int, reached bool) {
	for _, node := range voters {
		if p.Up(node) {
			up++
		}
	}
	return up, 2*up > len(voters)
}

// sweep is called at each tick. It marks silent nodes as down, and reports whether any has gone up or down.
func (p *Peers) sweep() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, known := range p.nodes {
		if known.silence++; known.up && known.silence > electionTicks {
			known.up, p.changed = false, true
		}
	}
	changed := p.changed
	p.changed = false
	return changed
}

// clock returns this node's time. It is not trusted when more nodes disagree with it than agree, itself included.
func (p *Peers) clock() (now time.Time, trusted bool) {
	now = p.now()
	p.mu.RLock()
	defer p.mu.RUnlock()
	if len(p.nodes) == 0 {
		return now, true
	}
	support, monotonic := 1, p.scheduler.Now()
	for _, known := range p.nodes {
		if known.clock.Add(monotonic.Sub(known.heard)).Sub(now).Abs() <= maxClockSkew {
			support++
		} else if known.up {
			support--
		}
	}
	return now, support >= 0 && (support > 0 || len(p.nodes) < 2)
}
