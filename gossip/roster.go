package gossip

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/tartandb/tartan/region"
)

// Member is how to reach a node.
type Member struct {
	ID   region.NodeID `json:"id"`
	Boot uint64        `json:"boot"` // rises at each start, so that a new address replaces the old
	Addr string        `json:"addr"` // the gossip port
	HTTP string        `json:"http"`
	GRPC string        `json:"grpc"`
}

// Roster is every node that has ever been heard of, dead or alive.
type Roster struct {
	changed func(Member)

	mu      sync.Mutex
	members map[region.NodeID]Member
}

// NewRoster returns an empty roster. It calls changed, with no lock held, for each node that is new or has restarted.
func NewRoster(changed func(Member)) *Roster {
	return &Roster{changed: changed, members: map[region.NodeID]Member{}}
}

// Learn keeps those of the members that are from a later start than what it has.
func (r *Roster) Learn(members ...Member) {
	for _, member := range members {
		r.mu.Lock()
		news := member.Boot > r.members[member.ID].Boot
		if news {
			r.members[member.ID] = member
		}
		r.mu.Unlock()
		if news {
			r.changed(member)
		}
	}
}

// Members lists the nodes by id.
func (r *Roster) Members() []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
}
