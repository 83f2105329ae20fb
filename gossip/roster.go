package gossip

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/tartandb/tartan/region"
)

// Roster is every node that has been heard of, dead or alive, and which of them have been removed from the cluster.
type Roster struct {
	changed func(Member)

	mu      sync.RWMutex
	members map[region.NodeID]Member
	removed map[region.NodeID]bool
}

// NewRoster returns an empty roster. It calls changed, with no lock held, for each node that is new, has restarted
// or has been removed.
func NewRoster(changed func(Member)) *Roster {
	return &Roster{changed: changed, members: map[region.NodeID]Member{}, removed: map[region.NodeID]bool{}}
}

// Learn keeps those of the members that are from a later start than what it has.
func (r *Roster) Learn(members ...Member) {
	for _, member := range members {
		r.mu.Lock()
		news := !r.removed[member.ID] && member.Boot > r.members[member.ID].Boot
		if news {
			r.members[member.ID] = member
		}
		r.mu.Unlock()
		if news {
			r.changed(member)
		}
	}
}

// Remove forgets nodes, and ignores what is heard of them later.
func (r *Roster) Remove(nodes ...region.NodeID) {
	for _, node := range nodes {
		r.mu.Lock()
		news := !r.removed[node]
		r.removed[node] = true
		delete(r.members, node)
		r.mu.Unlock()
		if news {
			r.changed(Member{ID: node})
		}
	}
}

// Removed reports whether Remove was called for a node.
func (r *Roster) Removed(node region.NodeID) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.removed[node]
}

// RemovedNodes lists the nodes for which Remove was called, by id.
func (r *Roster) RemovedNodes() []region.NodeID {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Sorted(maps.Keys(r.removed))
}

// Member returns the latest start of a node that is known and has not been removed.
func (r *Roster) Member(node region.NodeID) (Member, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	member, found := r.members[node]
	return member, found
}

// Len counts the nodes that have not been removed.
func (r *Roster) Len() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.members)
}

// Members lists the nodes that have not been removed, by id.
func (r *Roster) Members() []Member {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
}
