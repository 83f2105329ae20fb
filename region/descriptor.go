package region

import (
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
)

// CatalogTable is the id of the system table that lists the others.
const CatalogTable = 1

// NodeID identifies a data directory. It is random, so a wiped node is a new one.
type NodeID uint64

func (id NodeID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// Member is one replica's place in a region's Raft group.
type Member struct {
	// ID is the replica's Raft id. A region never reuses one, so a node that is removed and added again cannot be
	// mistaken for a replica that has forgotten its votes.
	ID      uint64 `json:"id"`
	Node    NodeID `json:"node"`
	Learner bool   `json:"learner,omitempty"`
}

// Descriptor says which keys a region holds and where. It changes only through the region's log. Its Members are shared.
type Descriptor struct {
	ID         uint64      `json:"id"`
	Table      uint64      `json:"table"`
	Range      model.Range `json:"range"`      // Start never changes
	Generation uint64      `json:"generation"` // rises with each change to the descriptor
	Members    []Member    `json:"members"`
	LastMember uint64      `json:"last_member"`
	Next       uint64      `json:"next,omitempty"` // the region that starts at Range.End; may be 0 if that has always been so
	Freeze     Freeze      `json:"freeze,omitzero"`
}

// NewDescriptor describes a new region with a voter on each node. The first one stands for election first.
func NewDescriptor(id, table uint64, keys model.Range, nodes []NodeID) Descriptor {
	d := Descriptor{ID: id, Table: table, Range: keys, Generation: 1}
	for _, node := range nodes {
		d.LastMember++
		d.Members = append(d.Members, Member{ID: d.LastMember, Node: node})
	}
	return d
}

// Member returns the member on a node.
func (d *Descriptor) Member(node NodeID) (Member, bool) {
	for _, member := range d.Members {
		if member.Node == node {
			return member, true
		}
	}
	return Member{}, false
}

// Voters lists the nodes of the members that vote.
func (d *Descriptor) Voters() []NodeID {
	voters := make([]NodeID, 0, len(d.Members))
	for _, member := range d.Members {
		if !member.Learner {
			voters = append(voters, member.Node)
		}
	}
	return voters
}

// SoleVoter reports whether node is the only one that can lead the region.
func (d *Descriptor) SoleVoter(node NodeID) bool {
	for _, member := range d.Members {
		if member.Learner == (member.Node == node) {
			return false
		}
	}
	_, found := d.Member(node)
	return found
}

// hasRemoved reports whether a member once belonged to the region and no longer does.
func (d *Descriptor) hasRemoved(member uint64) bool {
	return member <= d.LastMember && !slices.ContainsFunc(d.Members, func(m Member) bool { return m.ID == member })
}

func (d *Descriptor) confState() *raftpb.ConfState {
	state := &raftpb.ConfState{AutoLeave: new(false)}
	for _, member := range d.Members {
		if member.Learner {
			state.Learners = append(state.Learners, member.ID)
		} else {
			state.Voters = append(state.Voters, member.ID)
		}
	}
	return state
}

// Hint is what one replica knew of its region at some moment. It may be stale, which costs time but never correctness.
type Hint struct {
	Descriptor
	Leader        NodeID // 0 when unknown
	Term          uint64
	Applied       uint64
	Bytes         int64
	SchemaVersion uint64
	ReadOnly      bool // its table is, and shares files that a move would copy
	Load          Load // only a leader knows it
}

// Update takes from another hint about the same region whatever is as recent.
func (h *Hint) Update(other *Hint) {
	load := h.Load
	if other.Load.At >= load.At {
		load = other.Load
	}
	if other.Replaces(h) {
		*h = *other
	}
	h.Load = load
}

// Tile reports whether hints in key order cover a table with no gap or overlap.
func Tile(hints []Hint) bool {
	next := ""
	for i, hint := range hints {
		if hint.Range.Start != next || (hint.Range.End == "") != (i == len(hints)-1) {
			return false
		}
		next = hint.Range.End
	}
	return len(hints) > 0
}

// Replaces reports whether h is at least as recent as another hint about the same region. A term with no leader counts for
// less than any with one: it may be that of a candidate which was then lost, and which no later leader need reach.
func (h *Hint) Replaces(other *Hint) bool {
	order := func(h *Hint) []uint64 { return []uint64{h.Generation, min(uint64(h.Leader), 1), h.Term, h.Applied} }
	return slices.Compare(order(h), order(other)) >= 0
}
