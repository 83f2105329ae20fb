package region

import (
	"context"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// cutPatience is how many election timeouts a clone's member has to apply the cut, before it is sent a snapshot.
const cutPatience = 2

// membership changes who holds a region and who leads it, and deals with members that say they are missing or lost.
//
// Moving a region on nodes A, B and C, at generation 4, from A to D takes four steps:
//
//	AddLearner D, generation 4   D becomes member 4, and is sent a snapshot
//	Promote D, generation 5      waits until D has nearly all of the log
//	transfer the lead            if A has it, since a leader does not remove itself
//	Remove A, generation 6       A's replica stays until the others have applied this, as they may need its vote
//
// A step names the generation that it was planned for, so one that is repeated, late, or overtaken by a split does nothing.
type membership struct {
	*status
	host      *Host
	driver    *driver
	tree      *lsm.Tree
	snapshots *snapshotSender
	announcer *announcer
	opened    time.Time

	// Under the driver's lock.
	lastChange   uint64         // the index of the last change that was applied
	absences     map[uint64]int // by member: notices that it is missing since its last message
	removingLost bool
}

// change takes one step, on a leader that has applied all of earlier terms.
func (m *membership) change(ctx context.Context, change Change) error {
	d, c := m.driver, m.driver.consensus
	watch := learnerWatch{patience: 5 * m.host.options.ElectionTimeout, progressed: d.scheduler.Now()}
	err := d.await(ctx, func() (bool, error) {
		if err := c.admit(); err != nil {
			return false, err
		}
		next, step, fits := change.applyTo(*m.Descriptor())
		_, leaderStays := next.Member(m.node)
		if _, majorityUp := c.peers.Majority(next.Voters()); !fits || !leaderStays || !majorityUp {
			return false, model.ErrFailedPrecondition.Errorf("region %d cannot %s node %s now", m.region, change.Kind, change.Node)
		}
		// Raft declines a change until it has heard that the last one is applied.
		ready := c.group.BasicStatus().Applied >= m.lastChange
		if change.Kind != Promote {
			return ready, nil
		}
		c.idle.wake()
		learner := step.GetNodeId()
		if !c.peers.Up(change.Node) || watch.stuck(d.scheduler.Now(), c.group.progress(learner).Match, m.snapshots.progressing(learner)) {
			return false, model.ErrFailedPrecondition.Errorf("node %s is not catching up with region %d", change.Node, m.region)
		}
		return ready && c.caughtUp(learner), nil
	})
	if err == nil {
		_, err = d.proposeCommand(ctx, command{Change: &change})
	}
	return err
}

// learnerWatch notices a learner that has stopped catching up.
type learnerWatch struct {
	patience   time.Duration
	match      uint64
	progressed time.Time
}

func (w *learnerWatch) stuck(now time.Time, match uint64, gettingSnapshot bool) bool {
	if match > w.match || gettingSnapshot {
		w.match, w.progressed = match, now
	}
	return now.Sub(w.progressed) > w.patience
}

// apply carries out a committed step, which makes the descriptor next.
func (m *membership) apply(at lsm.Position, next *Descriptor, step *raftpb.ConfChange) error {
	// Once others hear of a removal they destroy the replica, so a restart must not fall back to a group that needs it.
	if err := m.host.options.Store.RaiseCommit(m.region, at.Index); err != nil {
		return err
	}
	m.tree.SetMeta(at, mustJSON(next))
	m.driver.scheduler.Interleave()
	m.driver.run(func() {
		m.lastChange = at.Index
		m.driver.consensus.membersChanged(next, step)
		m.announcer.refresh()
		if step.GetType() == raftpb.ConfChangeAddLearnerNode {
			m.snapshots.start(step.GetNodeId())
		}
	})
	return nil
}

// committedNotice answers the pre-vote of a candidate that has yet to apply some change which this replica has applied.
//
// Raft spreads the commit index only from a leader, and the candidate may need it to become one. Say that A leads A and B,
// commits the removal of B, and loses power before it has stored that fact. A restarts needing the vote of B. But B has applied
// its removal and cannot campaign, and it will not vote if its log is the longer, or if it has restarted as no member. Once
// told that the removal is committed, A leads alone.
func (m *membership) committedNotice(preVote *raftpb.Message) Envelope {
	var applied raftlog.Point
	m.driver.locked(func() { applied = m.driver.consensus.group.applied })
	message := &raftpb.Message{To: preVote.From, From: preVote.To, Index: &applied.Index, LogTerm: &applied.Term}
	return Envelope{Region: m.region, Notice: NoticeCommitted, Message: message}
}

// heard notes that a member exists. The driver's lock is held.
func (m *membership) heard(member uint64) { delete(m.absences, member) }

// missing sends a member its first snapshot. One that had entries and keeps saying that it is missing has lost its state, as
// when a disk is put back from an old copy. It may have voted, so it is replaced instead. The driver's lock is held.
func (m *membership) missing(member uint64) {
	c := m.driver.consensus
	m.absences[member]++
	overdue, answered := m.absences[member] > 2*electionTicks, c.group.progress(member).Match > 0
	// A clone's member that has yet to apply the cut will share its source's files, where a snapshot would copy them.
	cloning := m.Descriptor().Generation == 1 && m.tree.Size() > 0 && m.driver.scheduler.Now().Sub(m.opened) < cutPatience*m.host.options.ElectionTimeout
	if !answered && !cloning {
		delete(m.absences, member)
		m.snapshots.start(member)
	} else if answered && overdue {
		m.lost(member)
	} else {
		c.idle.wake()
	}
}

// lost removes a member that is destroyed or damaged, so that placement adds a sound one. The driver's lock is held.
func (m *membership) lost(member uint64) {
	d, descriptor := m.driver, m.Descriptor()
	i := slices.IndexFunc(descriptor.Members, func(m Member) bool { return m.ID == member })
	// A damaged leader keeps the others: each may hold what it cannot read.
	if i < 0 || !d.consensus.group.leads() || m.removingLost || m.damaged.Load() {
		return
	}
	removal := Change{Kind: Remove, Node: descriptor.Members[i].Node, Generation: descriptor.Generation}
	m.removingLost = d.tasks.Go(func() {
		ctx, cancel := d.scheduler.WithTimeout(d.tasks.Context(), 5*m.host.options.ElectionTimeout)
		defer cancel()
		if d.confirmLead(ctx) == nil && m.change(ctx, removal) == nil {
			m.logger.Warn("removed a damaged or lost replica", "node", removal.Node)
		}
		d.locked(func() { m.removingLost = false })
	})
}

// transferLead returns once the voter on another node leads.
func (m *membership) transferLead(ctx context.Context, to NodeID) error {
	d, c := m.driver, m.driver.consensus
	member, found := m.Descriptor().Member(to)
	unfit := model.ErrFailedPrecondition.Errorf("node %s cannot lead region %d now", to, m.region)
	if !found || member.Learner || !c.peers.Up(to) {
		return unfit
	}
	deadline := d.scheduler.Now().Add(m.host.options.ElectionTimeout)
	return d.await(ctx, func() (bool, error) {
		if m.Leader() == to {
			return true, nil
		}
		if d.scheduler.Now().After(deadline) {
			return false, unfit
		}
		if c.group.leads() && c.caughtUp(member.ID) {
			d.runLocked(func() { c.transferTo(member.ID) })
		}
		return false, nil
	})
}
