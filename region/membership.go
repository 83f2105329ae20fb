package region

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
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

// ChangeMembers takes one step. It is ErrFailedPrecondition if the step does not fit the region as it is now.
func (r *Replica) ChangeMembers(ctx context.Context, change Change) error {
	if err := r.Sync(ctx); err != nil {
		return err
	}
	var match uint64
	progressed := time.Now()
	err := r.await(ctx, func() (bool, error) {
		if err := r.admit(); err != nil {
			return false, err
		}
		next, step, fits := change.applyTo(*r.Descriptor())
		if _, leaderStays := next.Member(r.host.options.Node); !fits || !leaderStays || !r.hasQuorumUp(&next) {
			return false, model.ErrFailedPrecondition.Errorf("region %d cannot %s node %s now", r.id, change.Kind, change.Node)
		}
		if change.Kind == Promote {
			r.pace.wake()
			learner := step.GetNodeId()
			if now, transfer := r.group.progress(learner).Match, r.transfers[learner]; now > match || (transfer != nil && transfer.sending) {
				match, progressed = now, time.Now()
			}
			if !r.host.peers.Up(change.Node) || time.Since(progressed) > 5*r.host.options.ElectionTimeout {
				return false, model.ErrFailedPrecondition.Errorf("node %s is not catching up with region %d", change.Node, r.id)
			}
		}
		// Raft declines a change until it has heard that the last one is applied.
		ready := r.group.BasicStatus().Applied >= r.lastChange
		return ready && (change.Kind != Promote || r.caughtUp(step.GetNodeId())), nil
	})
	if err == nil {
		_, err = r.propose(ctx, command{Change: &change})
	}
	return err
}

func (r *Replica) hasQuorumUp(d *Descriptor) bool {
	_, reached := r.host.peers.Majority(d.Voters())
	return reached
}

// caughtUp reports whether a member is within a tick or two of a leader, which a busy one never lets it draw level with.
func (r *Replica) caughtUp(member uint64) bool {
	progress := r.group.progress(member)
	return progress.State == tracker.StateReplicate && progress.Match >= r.pace.earlierCommit
}

func (r *Replica) applyChange(position lsm.Position, change *Change) (outcome, error) {
	next, step, fits := change.applyTo(*r.Descriptor())
	if !fits {
		return r.decline(position.Index, reasonChanging)
	}
	// Once others hear of a removal they destroy the replica, so a restart must not fall back to a group that needs it.
	batch := r.host.options.Store.NewBatch()
	batch.SetCommit(r.id, position.Index)
	if err := batch.Commit(); err != nil {
		return outcome{}, err
	}
	r.tree.SetMeta(position, mustJSON(next))
	r.drive(func() {
		r.descriptor.Store(&next)
		r.lastChange = position.Index
		r.refreshUnrivalled()
		r.group.locate(&next)
		r.group.ApplyConfChange(step)
		if change.Kind == Remove { // Raft confirms a read only when a heartbeat is answered, and nobody may be left to
			r.reads.fail(r.refuse(reasonChanging))
		}
		r.pace.wake()
		r.announce(r.announced.Bytes)
		if change.Kind == AddLearner {
			r.startSnapshot(step.GetNodeId())
		}
	})
	return outcome{}, nil
}

// supplyMissing sends a member its first snapshot. One that had entries and keeps saying that it is missing has lost its
// state, as when a disk is put back from an old copy. It may have voted, so it is replaced instead.
func (r *Replica) supplyMissing(member uint64) {
	if r.group.progress(member).Match == 0 {
		r.startSnapshot(member)
	} else if r.absences[member]++; r.absences[member] > 2*electionTicks {
		r.removeLost(member)
	} else {
		r.pace.wake()
	}
}

// removeLost drops a member that reports itself destroyed or damaged, so that placement adds a sound one.
func (r *Replica) removeLost(member uint64) {
	d := r.Descriptor()
	i := slices.IndexFunc(d.Members, func(m Member) bool { return m.ID == member })
	// A damaged leader keeps the others: each may hold what it cannot read.
	if i < 0 || !r.group.leads() || r.removingLost || r.damaged.Load() {
		return
	}
	r.removingLost = true
	r.work.Go(func() {
		ctx, cancel := context.WithTimeout(r.ctx, 5*r.host.options.ElectionTimeout)
		defer cancel()
		err := r.ChangeMembers(ctx, Change{Kind: Remove, Node: d.Members[i].Node, Generation: d.Generation})
		if err == nil {
			r.logger.Warn("removed a damaged or lost replica", "node", d.Members[i].Node)
		}
		r.drive(func() { r.removingLost = false })
	})
}

// TransferLead makes the voter on another node the leader.
func (r *Replica) TransferLead(ctx context.Context, to NodeID) error {
	if err := r.Sync(ctx); err != nil || to == r.host.options.Node {
		return err
	}
	member, found := r.Descriptor().Member(to)
	unfit := model.ErrFailedPrecondition.Errorf("node %s cannot lead region %d now", to, r.id)
	if !found || member.Learner || !r.host.peers.Up(to) {
		return unfit
	}
	deadline := time.Now().Add(r.host.options.ElectionTimeout)
	return r.await(ctx, func() (bool, error) {
		if r.Leader() == to {
			return true, nil
		}
		if time.Now().After(deadline) {
			return false, unfit
		}
		if r.group.leads() && r.caughtUp(member.ID) { // writes are refused from here until the new leader is elected
			r.driveLocked(func() { r.handOver(member.ID) })
		}
		return false, nil
	})
}

func (r *Replica) handOver(member uint64) {
	g := r.group
	r.pace.wake()
	// An heir ignores the call to stand until it has applied its own promotion, and Raft does not repeat it.
	if g.BasicStatus().LeadTransferee == member && g.progress(member).Match == g.last {
		r.send(&raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &r.member, To: &member, Term: new(g.state.Term)})
	}
	g.TransferLeader(member)
}

// abdicate hands the lead to any voter that can take it.
func (r *Replica) abdicate() {
	members := r.Descriptor().Members
	if r.group.BasicStatus().LeadTransferee != raft.None || r.pace.ticks%(electionTicks/2) != 0 {
		return
	}
	for i := range members {
		member := members[(i+r.pace.ticks)%len(members)]
		if member.ID != r.member && !member.Learner && r.host.peers.Up(member.Node) && r.caughtUp(member.ID) {
			r.handOver(member.ID)
			return
		}
	}
}

// Abdicate asks other nodes to lead this node's regions, and waits until they do or ctx ends.
func (h *Host) Abdicate(ctx context.Context) {
	var transfers errgroup.Group
	transfers.SetLimit(64)
	for _, replica := range h.replicas.all() {
		heirs := slices.DeleteFunc(replica.Descriptor().Voters(), func(node NodeID) bool {
			return node == h.options.Node || !h.peers.Up(node)
		})
		if replica.Leads() && len(heirs) > 0 {
			transfers.Go(func() error { return replica.TransferLead(ctx, heirs[replica.id%uint64(len(heirs))]) })
		}
	}
	_ = transfers.Wait() // a region that was not handed over elects a leader itself
}
