package placement

import (
	"slices"
	"time"

	"github.com/tartandb/tartan/region"
)

// drainedWait is how long a region that has lost most of its rows must be idle before it is merged.
const drainedWait = 10 * time.Minute

// MergePlanner chooses neighbours to merge. Both must be idle, which is to have under a quarter of the size at which a region splits,
// and next to no requests.
//
// A region that was once larger has had its rows deleted or expired, and goes soon. Any other was split on purpose, by a user
// ahead of a load or by the load itself, so it must have been idle for much longer. The planner knows only what it has seen since
// its start, which errs on the side of waiting.
type MergePlanner struct {
	small   int64
	wait    time.Duration
	regions map[uint64]idleness
}

type idleness struct {
	since    time.Time // zero while the region is large or busy
	wasLarge bool
}

// NewMergePlanner returns a planner that leaves regions which were split on purpose alone until they have been idle for wait.
func NewMergePlanner(splitBytes int64, wait time.Duration) *MergePlanner {
	return &MergePlanner{small: splitBytes / 4, wait: wait}
}

// Plan takes every region, by table and key. It returns those that the one before should absorb, with no region in two merges.
func (p *MergePlanner) Plan(now time.Time, regions []region.Hint) (absorbed []region.Hint) {
	seen, leftDue := make(map[uint64]idleness, len(regions)), false
	for i, hint := range regions {
		idle, large := p.regions[hint.ID], hint.Bytes >= p.small
		if large || hint.Load.Rate() > region.QuietRate {
			idle = idleness{wasLarge: idle.wasLarge || large}
		} else if idle.since.IsZero() {
			idle.since = now
		}
		seen[hint.ID] = idle
		wait := p.wait
		if idle.wasLarge {
			wait = min(wait, drainedWait)
		}
		due := !idle.since.IsZero() && now.Sub(idle.since) >= wait
		if due && leftDue && regions[i-1].Table == hint.Table && regions[i-1].Precedes(&hint.Descriptor) {
			absorbed, due = append(absorbed, hint), false
		}
		leftDue = due
	}
	p.regions = seen
	return absorbed
}

// Towards returns the next move that takes a region's members to just some nodes. It reports false once they are there.
func Towards(hint region.Hint, nodes []region.NodeID) (move Move, needed bool) {
	move.Region = hint
	if i := slices.IndexFunc(hint.Members, func(m region.Member) bool { return m.Learner }); i >= 0 {
		move.Remove = hint.Members[i].Node
		return move, true
	}
	voters := hint.Voters()
	if i := slices.IndexFunc(nodes, func(node region.NodeID) bool { return !slices.Contains(voters, node) }); i >= 0 {
		move.Add = nodes[i : i+1]
	}
	if i := slices.IndexFunc(voters, func(node region.NodeID) bool { return !slices.Contains(nodes, node) }); i >= 0 {
		if move.Remove = voters[i]; move.Remove == hint.Leader {
			move.Lead = append(slices.Clone(move.Add), nodes...)[0]
		}
	}
	return move, len(move.Add) > 0 || move.Remove != 0
}
