package region

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/region/raftlog"
)

// Raft runs on whichever goroutine has news for it, and never waits for the disk: it hands appends to the logWriter and
// committed entries to the applier, and each reports back with a message.

// drive takes the lock, gives Raft some input, and carries out what Raft then asks for. A stopped replica skips it.
func (r *Replica) drive(input func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.driveLocked(input)
}

func (r *Replica) driveLocked(input func()) {
	if r.stopped != nil {
		return
	}
	defer recoverRaft(r.failLocked)
	input()
	r.drain()
}

func (r *Replica) drain() {
	for r.group.HasReady() {
		r.handle(r.group.Ready())
	}
}

func (r *Replica) handle(ready raft.Ready) {
	g := r.group
	before := g.state
	if hard := ready.HardState; hard != nil {
		g.state = raftlog.HardState{Term: hard.GetTerm(), Vote: hard.GetVote(), Commit: hard.GetCommit()}
	}
	if ready.SoftState != nil {
		r.changeRole(ready.RaftState, ready.Lead)
	}
	for _, message := range ready.Messages {
		switch message.GetTo() {
		case raft.LocalAppendThread:
			r.queueAppend(message, before.Term != g.state.Term || before.Vote != g.state.Vote)
		case raft.LocalApplyThread:
			r.queueApply(message)
		default:
			r.send(message)
		}
	}
	for _, state := range ready.ReadStates {
		r.confirmReads(state)
	}
}

func (r *Replica) changeRole(role raft.StateType, lead uint64) {
	g := r.group
	led := g.leads()
	g.role, g.lead = role, lead
	r.leader.Store(uint64(g.nodes[lead]))
	r.refreshUnrivalled()
	switch {
	case g.leads() && !led:
		r.host.counters.elections.Add(1)
		r.logger.Debug("leading", "term", g.state.Term)
		r.announce(r.announced.Bytes)
	case led && !g.leads():
		r.reads.fail(r.refuseAsFollower())
	}
}

func (r *Replica) refreshUnrivalled() {
	r.unrivalled.Store(r.group.current() && r.Descriptor().SoleVoter(r.host.options.Node))
}

// admit returns the error for a request that this replica cannot take. The lock is held.
func (r *Replica) admit() error {
	switch {
	case r.stopped != nil:
		return r.stopped
	case r.group.leads():
		return nil
	}
	r.pace.wake() // if the leader has gone, the region should elect another
	return r.refuseAsFollower()
}

func (r *Replica) refuseAsFollower() error {
	if r.group.lead == raft.None {
		return r.refuse(reasonNoLeader)
	}
	return r.refuse(reasonNotLeader)
}

func (r *Replica) queueAppend(message *raftpb.Message, voted bool) {
	g := r.group
	write := logWrite{replica: r, entries: message.Entries, responses: message.Responses}
	if count := len(write.entries); count > 0 {
		g.last = write.entries[count-1].GetIndex()
	}
	// A new commit index alone is not worth a write. It is stored with the next entries.
	if voted || len(write.entries) > 0 {
		write.state = new(g.state)
	}
	if write.state != nil || len(write.responses) > 0 {
		r.host.writer.add(write)
	}
}

// stored is called by the logWriter when a write is durable.
func (r *Replica) stored(write *logWrite) {
	r.drive(func() {
		r.group.log.Appended(write.entries)
		r.deliver(write.responses)
	})
}

func (r *Replica) deliver(responses []*raftpb.Message) {
	for _, message := range responses {
		if message.GetTo() == r.member {
			_ = r.group.Step(message) // fails only if this replica has left the group
		} else {
			r.send(message)
		}
	}
}

func (r *Replica) send(message *raftpb.Message) {
	to := message.GetTo()
	envelope := Envelope{Region: r.id, Message: message}
	switch message.GetType() {
	case raftpb.MsgSnap:
		r.startSnapshot(to)
		return
	case raftpb.MsgHeartbeat:
		envelope.Floor = r.retention.replicated
		if r.pace.asleep {
			envelope.Notice = NoticeSleep
		}
	}
	node, known := r.group.nodes[to]
	if known && !r.host.options.Transport.Send(node, envelope) && message.GetType() == raftpb.MsgApp {
		r.group.ReportUnreachable(to)
	}
}

func (r *Replica) receive(from NodeID, envelope Envelope) {
	message := envelope.Message
	if slices.ContainsFunc(message.Entries, holdsWrites) && !r.host.options.HasRoom(r.Descriptor().Table) {
		return
	}
	r.drive(func() {
		switch envelope.Notice {
		case NoticeMissing:
			r.supplyMissing(message.GetFrom())
			return
		case NoticeLost:
			r.removeLost(message.GetFrom())
			return
		}
		if kind := message.GetType(); kind == raftpb.MsgSnap || kind == raftpb.MsgProp || raft.IsLocalMsg(kind) {
			return // never sent between nodes
		}
		r.group.nodes[message.GetFrom()] = from
		delete(r.absences, message.GetFrom())
		if message.GetType() != raftpb.MsgHeartbeatResp {
			r.pace.wake()
		}
		_ = r.group.Step(message) // fails only for an answer from a former member
		if message.GetType() == raftpb.MsgHeartbeat {
			r.drain()
			r.heardLeader(envelope)
		}
	})
}
