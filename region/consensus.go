package region

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/region/raftlog"
)

// consensus is one replica's part in Raft. It takes no lock, starts no goroutine, reads no clock and writes nothing. Its
// owner calls one input at a time and then drain, which asks for the work that follows through outputs.
//
// A put on a leader with two followers goes like this:
//
//	input                      output
//	proposeWaiting             send the entry to both followers; store it
//	stored                     none, as one copy is no majority
//	receive a follower's ack   apply the entry; send the new commit index
//	applied                    none; the put is answered
//
// Storing and applying happen elsewhere and report back, so a slow disk delays neither heartbeats nor reads. This file has
// the messages and the requests, and ticks.go has what the passing of time does.
type consensus struct {
	*status
	group *group
	peers *Peers
	out   outputs

	proposals proposalQueue
	pauses    pauses
	reads     readQueue

	election    electionTimer
	idle        idleTimer
	commits     commitMonitor
	replication replication
}

// outputs is the work that a consensus asks for. None of it may block, or call the consensus's inputs before it returns.
type outputs struct {
	send     func(to NodeID, envelope Envelope) bool // reports false if it dropped the envelope
	store    func(logWrite)                          // is answered, in order, by stored
	apply    func(*raftpb.Message)                   // is answered by applied for each entry, and then by deliver
	snapshot func(member uint64)                     // is answered by snapshotEnded
	elected  func()
}

// replication says how far the members' logs reach, and so which entries may still be needed.
type replication struct {
	everyone   uint64 // every member has the log through here; a follower learns it from heartbeats
	catchingUp uint64 // on a leader, the same for the members that are up and need no snapshot
}

// drain carries out all that Raft wants after an input.
func (c *consensus) drain() {
	for c.group.HasReady() {
		c.handle(c.group.Ready())
	}
}

func (c *consensus) handle(ready raft.Ready) {
	g := c.group
	before := g.state
	if hard := ready.HardState; hard != nil {
		g.state = raftlog.HardState{Term: hard.GetTerm(), Vote: hard.GetVote(), Commit: hard.GetCommit()}
	}
	voted := before.Term != g.state.Term || before.Vote != g.state.Vote
	if voted || (ready.SoftState != nil && ready.RaftState != g.role) {
		c.election.restart()
	}
	if ready.SoftState != nil {
		c.changeRole(ready.RaftState, ready.Lead)
	}
	for _, message := range ready.Messages {
		switch message.GetTo() {
		case raft.LocalAppendThread:
			c.store(message, voted)
		case raft.LocalApplyThread:
			c.out.apply(message)
		default:
			c.send(message)
		}
	}
	for _, state := range ready.ReadStates {
		if c.reads.confirm(state.RequestCtx, state.Index) {
			c.advanceReads()
		}
	}
}

func (c *consensus) changeRole(role raft.StateType, lead uint64) {
	g := c.group
	led := g.leads()
	g.role, g.lead = role, lead
	c.leader.Store(uint64(g.nodes[lead]))
	c.noteLead(g.current())
	switch {
	case g.leads() && !led:
		c.logger.Debug("leading", "term", g.state.Term)
		c.out.elected()
	case led && !g.leads():
		c.reads.fail(c.refuseAsFollower())
	}
}

func (c *consensus) store(message *raftpb.Message, voted bool) {
	g := c.group
	write := logWrite{entries: message.Entries, responses: message.Responses}
	if count := len(write.entries); count > 0 {
		g.last = write.entries[count-1].GetIndex()
	}
	// A new commit index alone is not worth a write. It is stored with the next entries.
	if voted || len(write.entries) > 0 {
		write.state = new(g.state)
	}
	if write.state != nil || len(write.responses) > 0 {
		c.out.store(write)
	}
}

// stored reports that a write is durable.
func (c *consensus) stored(write *logWrite) {
	c.group.log.Appended(write.entries)
	c.deliver(write.responses)
}

// applied reports that the tree holds an entry.
func (c *consensus) applied(at raftlog.Point) {
	g := c.group
	g.applied = at
	// A leader keeps an entry in memory for its followers, until trackReplication finds that they have it.
	if !g.leads() || len(c.Descriptor().Members) == 1 || g.log.Crowded() {
		g.log.Evict(at.Index)
	}
	c.noteLead(g.current())
	c.advanceReads()
}

// membersChanged reports that the tree holds a change of members, which makes the descriptor next.
func (c *consensus) membersChanged(next *Descriptor, step *raftpb.ConfChange) {
	g := c.group
	c.descriptor.Store(next)
	c.noteLead(g.current())
	g.locate(next)
	g.ApplyConfChange(step)
	// Raft confirms a read only when a heartbeat is answered, and nobody may be left to.
	if step.GetType() == raftpb.ConfChangeRemoveNode {
		c.reads.fail(c.refuse(reasonChanging))
	}
	c.idle.wake()
}

// snapshotEnded reports that a member has stored a snapshot of the log through index, or has failed to.
func (c *consensus) snapshotEnded(member, index uint64, err error) {
	g := c.group
	c.idle.wake()
	if err != nil {
		g.ReportSnapshot(member, raft.SnapshotFailure)
		return
	}
	g.ReportSnapshot(member, raft.SnapshotFinish)
	if g.leads() { // this is the answer that the member's Raft would give, had it seen the snapshot
		_ = g.Step(&raftpb.Message{
			Type: raftpb.MsgAppResp.Enum(), From: &member, To: new(c.member), Term: new(g.state.Term), Index: &index,
		})
		c.trackReplication()
	}
}

// deliver passes on the messages that were waiting for entries to be stored or applied.
func (c *consensus) deliver(responses []*raftpb.Message) {
	for _, message := range responses {
		if message.GetTo() == c.member {
			_ = c.group.Step(message) // fails only if this replica has left the group
		} else {
			c.send(message)
		}
	}
}

func (c *consensus) send(message *raftpb.Message) {
	to := message.GetTo()
	envelope := Envelope{Region: c.region, Message: message}
	switch message.GetType() {
	case raftpb.MsgSnap:
		c.out.snapshot(to)
		return
	case raftpb.MsgHeartbeat:
		envelope.Floor = c.replication.everyone
		if c.idle.asleep {
			envelope.Notice = NoticeSleep
		}
	case raftpb.MsgPreVote:
		envelope.Generation = c.Descriptor().Generation
	}
	node, known := c.group.nodes[to]
	if known && !c.out.send(node, envelope) && message.GetType() == raftpb.MsgApp {
		c.group.ReportUnreachable(to)
	}
}

// receive takes a Raft message from another node.
func (c *consensus) receive(from NodeID, envelope Envelope) {
	g, message := c.group, envelope.Message
	kind := message.GetType()
	if kind == raftpb.MsgSnap || kind == raftpb.MsgProp || raft.IsLocalMsg(kind) {
		return // never sent between nodes
	}
	g.nodes[message.GetFrom()] = from
	if kind != raftpb.MsgHeartbeatResp {
		c.idle.wake()
	}
	switch {
	case (kind == raftpb.MsgApp || kind == raftpb.MsgHeartbeat) && message.GetTerm() >= g.state.Term:
		c.election.heardLeader()
	case (kind == raftpb.MsgPreVote || kind == raftpb.MsgVote) && c.election.leaderSilent():
		_ = g.ForgetLeader() // Raft ignores candidates while it knows a leader
	}
	_ = g.Step(message) // fails only for an answer from a former member
	if kind != raftpb.MsgHeartbeat {
		return
	}
	if c.drain(); g.lead == message.GetFrom() && g.state.Term == message.GetTerm() {
		c.replication.everyone = envelope.Floor
		c.idle.asleep = envelope.Notice == NoticeSleep && g.state.Commit == g.last && c.peers.Up(c.Leader())
	}
}

// admit refuses a request unless this replica leads.
func (c *consensus) admit() error {
	if c.group.leads() {
		return nil
	}
	c.idle.wake() // if the leader has gone, the region should elect another
	return c.refuseAsFollower()
}

func (c *consensus) refuseAsFollower() error {
	if c.group.lead == raft.None {
		return c.refuse(reasonNoLeader)
	}
	return c.refuse(reasonNotLeader)
}

// proposeWaiting makes an entry of each waiting proposal, and returns how many it made.
func (c *consensus) proposeWaiting(stamp entryStamp) (count int) {
	g := c.group
	c.idle.wake()
	for p := c.proposals.next(); p != nil && len(c.pauses) == 0; p = c.proposals.next() {
		var err error
		if data := p.takeData(stamp); p.changesMembers {
			err = g.ProposeConfChange(&raftpb.ConfChange{Context: data})
		} else {
			err = g.Propose(data)
		}
		if err != nil {
			c.proposals.refuseWaiting(c.refuse(reasonChanging))
			break
		}
		c.proposals.launch()
		c.drain()
		p.at = raftlog.Point{Index: g.last, Term: g.state.Term}
		count++
	}
	return count
}

// advanceReads answers the reads that the tree has caught up with, and starts a round for those that wait for one.
func (c *consensus) advanceReads() {
	// Raft gives a sole voter a stale index after a crash, so reads also wait for an entry of this term.
	if c.group.current() {
		c.reads.release(c.group.applied.Index)
	}
	if request := c.reads.startRound(); request != nil {
		c.idle.wake()
		c.group.ReadIndex(request)
	}
}

// stop fails all that is waiting. No input may follow.
func (c *consensus) stop(cause error) {
	c.noteLead(false)
	c.leader.Store(0)
	c.proposals.refuseWaiting(cause)
	c.proposals.abandon(cause)
	c.reads.fail(cause)
	c.group.log.Evict(c.group.log.Last())
}
