package region

import (
	"slices"
	"sync"
	"time"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
)

// Peers tracks which nodes have been heard from lately, their clocks, and whether their disks are full. One beat between each
// pair of nodes stands in for the heartbeats of all their idle regions.
type Peers struct {
	self      NodeID
	now       func() time.Time // the wall clock
	scheduler task.Scheduler

	mu       sync.RWMutex
	nodes    map[NodeID]*peer
	diskFull map[NodeID]bool
	disks    map[NodeID]disk.Space
	changed  []NodeID // since the last sweep
}

type peer struct {
	up bool
	// silence counts this node's own ticks, so that a pause of its own does not make the others look dead.
	silence int
	heard   time.Time // on the monotonic clock
	clock   time.Time // the peer's clock at that moment
}

func newPeers(self NodeID, now func() time.Time, scheduler task.Scheduler) *Peers {
	return &Peers{self: self, now: now, scheduler: scheduler, nodes: map[NodeID]*peer{}, diskFull: map[NodeID]bool{}, disks: map[NodeID]disk.Space{}}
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
	if !known.up {
		p.changed = append(p.changed, node)
	}
	*known = peer{up: true, heard: p.scheduler.Now(), clock: clock}
}

// SetDiskFull records whether a node, which may be this one, has no room for writes. Such a node hands over its leads.
func (p *Peers) SetDiskFull(node NodeID, full bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.diskFull[node] != full {
		p.diskFull[node], p.changed = full, append(p.changed, node)
	}
}

// SetDiskSpace records the size of a node's disk and how much of it is free, for placement.
func (p *Peers) SetDiskSpace(node NodeID, space disk.Space) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disks[node] = space
}

// DiskSpace returns what SetDiskSpace last said of a node.
func (p *Peers) DiskSpace(node NodeID) disk.Space {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.disks[node]
}

// Lost records that a node's connection has broken, which is sooner and surer news than its silence.
func (p *Peers) Lost(node NodeID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.nodes[node]; known != nil && known.up {
		known.up, p.changed = false, append(p.changed, node)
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

// DiskFull returns what SetDiskFull last said of a node.
func (p *Peers) DiskFull(node NodeID) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.diskFull[node]
}

// anyHasRoom reports whether one of some nodes, other than this one, is up and has room for writes.
func (p *Peers) anyHasRoom(nodes []NodeID) bool {
	return slices.ContainsFunc(nodes, func(node NodeID) bool { return node != p.self && p.Up(node) && !p.DiskFull(node) })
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

// sweep is called at each tick. It marks silent nodes as down, and returns the nodes whose state has changed.
func (p *Peers) sweep() []NodeID {
	p.mu.Lock()
	defer p.mu.Unlock()
	for node, known := range p.nodes {
		if known.silence++; known.up && known.silence > electionTicks {
			known.up, p.changed = false, append(p.changed, node)
		}
	}
	changed := p.changed
	p.changed = nil
	return changed
}

// clockTrusted reports false when more nodes disagree with this node's clock than agree, itself included.
func (p *Peers) clockTrusted() bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if len(p.nodes) == 0 {
		return true
	}
	support, now, monotonic := 1, p.now(), p.scheduler.Now()
	for _, known := range p.nodes {
		if known.clock.Add(monotonic.Sub(known.heard)).Sub(now).Abs() <= model.MaxClockSkew {
			support++
		} else if known.up {
			support--
		}
	}
	return support >= 0 && (support > 0 || len(p.nodes) < 2)
}
