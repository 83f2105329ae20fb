package region

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"
)

// ChangeKind is one step in moving a replica.
type ChangeKind string

// The steps. Each changes one member, so the old and new majorities always overlap.
const (
	AddLearner ChangeKind = "add_learner"
	Promote    ChangeKind = "promote" // waits until the learner has caught up
	Remove     ChangeKind = "remove"
)

// Change is a step for the member on one node. It applies only to the descriptor with this Generation.
type Change struct {
	Kind       ChangeKind `json:"kind"`
	Node       NodeID     `json:"node"`
	Generation uint64     `json:"generation"`
}

// applyTo returns the next descriptor and the same step in Raft's terms. It reports false if the step does not fit.
func (c *Change) applyTo(d Descriptor) (Descriptor, *raftpb.ConfChange, bool) {
	member, found := d.Member(c.Node)
	i := slices.Index(d.Members, member)
	if c.Generation != d.Generation {
		return d, nil, false
	}
	d.Generation++
	d.Members = slices.Clone(d.Members)
	var kind raftpb.ConfChangeType
	switch {
	case c.Kind == AddLearner && !found:
		d.LastMember++
		member = Member{ID: d.LastMember, Node: c.Node, Learner: true}
		d.Members, kind = append(d.Members, member), raftpb.ConfChangeAddLearnerNode
	case c.Kind == Promote && member.Learner:
		d.Members[i].Learner, kind = false, raftpb.ConfChangeAddNode
	case c.Kind == Remove && found && !d.SoleVoter(c.Node):
		d.Members, kind = slices.Delete(d.Members, i, i+1), raftpb.ConfChangeRemoveNode
	default:
		return d, nil, false
	}
	return d, &raftpb.ConfChange{Type: &kind, NodeId: &member.ID}, true
}
