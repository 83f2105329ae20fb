package placement

import (
	"maps"
	"slices"
	"time"

	"github.com/tartandb/tartan/region"
)

const (
	// A planner has this many moves under way at most, or so many for each node if that is more.
	movesAtOnce, movesPerNode = 16, 2
	// settleRetries is how many times retryAfter a busy region's new leader needs to measure its load.
	settleRetries = 15
)

// Policy is what the cluster's settings ask of placement.
type Policy struct {
	Replicas  int
	DeadAfter time.Duration // how long a node is down before its replicas are rebuilt elsewhere
}

// Voters returns how many voters a region has in a cluster of so many nodes.
func (p Policy) Voters(nodes int) int { return oddAtMost(min(p.Replicas, nodes)) }

// Balancer remembers what planning needs from one round to the next: the moves under way, the regions whose last move
// failed, and when each node was last up. Its caller supplies the time, and carries out the moves.
//
// Only the one on the catalog's leader plans. Two that overlap do no harm, as each step names the generation of the
// region that it was planned for.
type Balancer struct {
	retryAfter time.Duration
	lastUp     map[region.NodeID]time.Time
	running    map[uint64]Move      // by region
	retryAt    map[uint64]time.Time // by region
	held       map[uint64]bool      // regions
	// settling has the load of each busy region whose lead has just moved. It stands in for the new leader's for a while.
	settling map[uint64]settling
}

type settling struct {
	load  region.Load
	until time.Time
}

// NewBalancer returns a balancer that leaves a region alone for retryAfter once a move of it has failed.
func NewBalancer(retryAfter time.Duration) *Balancer {
	return &Balancer{
		retryAfter: retryAfter, lastUp: map[region.NodeID]time.Time{}, running: map[uint64]Move{}, retryAt: map[uint64]time.Time{},
		held: map[uint64]bool{}, settling: map[uint64]settling{},
	}
}

// Observe notes which nodes are up. Each node that may come to plan calls it, so that it then knows how long they were down.
func (b *Balancer) Observe(now time.Time, nodes []Node) {
	for _, node := range nodes {
		if _, seen := b.lastUp[node.ID]; node.Up || !seen {
			b.lastUp[node.ID] = now
		}
	}
}

// Forget is for a node that stops calling Observe, so that it does not later take the gap for a time when nodes were down.
func (b *Balancer) Forget() { clear(b.lastUp) }

// Plan returns the moves to start beside those that are under way. The caller reports the end of each to Done.
func (b *Balancer) Plan(now time.Time, nodes []Node, regions []region.Hint, policy Policy) []Move {
	b.Observe(now, nodes)
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		nodes[i].Leaving = node.Leaving || now.Sub(b.lastUp[node.ID]) > policy.DeadAfter
	}
	maps.DeleteFunc(b.retryAt, func(_ uint64, at time.Time) bool { return now.After(at) })
	maps.DeleteFunc(b.settling, func(_ uint64, s settling) bool { return now.After(s.until) })
	idle := make([]region.Hint, 0, len(regions))
	for _, hint := range regions {
		if s, found := b.settling[hint.ID]; found {
			hint.Load = s.load
		}
		if _, moving := b.running[hint.ID]; !moving {
			idle = append(idle, hint)
		}
	}
	picture := NewCluster(nodes, idle, policy.Replicas)
	for _, move := range b.running {
		picture.Expect(move)
	}
	moves := picture.Plan(max(movesAtOnce, movesPerNode*len(nodes))-len(b.running), func(id uint64) bool { return b.held[id] || !b.retryAt[id].IsZero() })
	for _, move := range moves {
		b.running[move.Region.ID] = move
	}
	return moves
}

// Hold has Plan leave some regions alone until Release. It reports false, and holds none, if one is moving or held already.
func (b *Balancer) Hold(regions ...uint64) bool {
	if slices.ContainsFunc(regions, func(id uint64) bool { return b.held[id] || b.running[id].Region.ID != 0 }) {
		return false
	}
	for _, id := range regions {
		b.held[id] = true
	}
	return true
}

// Release undoes Hold.
func (b *Balancer) Release(regions ...uint64) {
	for _, id := range regions {
		delete(b.held, id)
	}
}

// Done records the end of a region's move.
func (b *Balancer) Done(now time.Time, region uint64, succeeded bool) {
	move := b.running[region]
	delete(b.running, region)
	if !succeeded {
		b.retryAt[region] = now.Add(b.retryAfter)
	} else if move.Lead != 0 && rate(&move.Region) > 0 {
		b.settling[region] = settling{load: move.Region.Load, until: now.Add(settleRetries * b.retryAfter)}
	}
}

// Steps lists a move's changes of members in order, each with the generation that it applies to. A step with no Kind
// hands the lead to its Node.
func (m Move) Steps() (steps []region.Change) {
	generation := m.Region.Generation
	change := func(kind region.ChangeKind, node region.NodeID) {
		steps = append(steps, region.Change{Kind: kind, Node: node, Generation: generation})
		generation++
	}
	for _, kind := range []region.ChangeKind{region.AddLearner, region.Promote} {
		for _, node := range m.Add {
			change(kind, node)
		}
	}
	if m.Lead != 0 {
		steps = append(steps, region.Change{Node: m.Lead})
	}
	if m.Remove != 0 {
		change(region.Remove, m.Remove)
	}
	return steps
}
