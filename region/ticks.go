package region

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// What the passing of time does to a consensus: heartbeats, elections, sleep, and handing over the lead.
//
// Take an idle region on nodes A, B and C, with A leading. After three quiet ticks A marks a heartbeat with NoticeSleep, and
// all three stop ticking. When A dies, B and C miss its node's beats, wake, and campaign in turn, three ticks apart, so that
// they do not split the vote. Were A only cut off from B, then C would ignore B's pre-vote, and A would go on leading.

// tick is what the host knows at one beat of its timer.
type tick struct {
	now          time.Time
	count        uint64
	changed      []NodeID // have gone up or down, or their disks have filled or have room again
	clockTrusted bool
	diskFull     bool
}

// start begins a loaded replica's work. A sole voter campaigns at once, as does one that is meant to lead.
func (c *consensus) start(shouldLead bool) {
	if shouldLead || c.soleVoter() {
		c.election.campaignEarly(1, electionTicks/2) // the other replicas may not exist yet
		c.campaignIfLeaderless()
	}
}

func (c *consensus) campaignIfLeaderless() {
	if g := c.group; g.lead == raft.None && g.role != raft.StateCandidate {
		_ = g.Campaign() // a replica that may not lead ignores it
	}
}

func (c *consensus) tick(t *tick) {
	c.election.tick()
	// An unfit replica should not lead. A full disk counts only beside one with room, or the lead would go round for ever.
	faulty := !t.clockTrusted || c.damaged.Load()
	unfit := faulty || (t.diskFull && c.peers.anyHasRoom(c.Descriptor().Voters()))
	if c.involves(t.changed) || (faulty && len(c.Descriptor().Members) > 1) || (unfit && !faulty && c.group.leads()) {
		c.idle.wake()
	}
	switch {
	case c.idle.asleep:
		c.idle.slept++
	case c.group.leads():
		c.tickLeader(unfit, t.count)
	default:
		c.tickFollower(unfit)
	}
}

func (c *consensus) tickLeader(unfit bool, count uint64) {
	g := c.group
	c.proposals.orphanedTicks = 0
	if c.commits.observe(g.state.Commit, g.last); c.commits.stalled() {
		c.proposals.abandon(c.refuse(reasonStalled))
		if !g.current() {
			c.reads.fail(c.refuse(reasonStalled))
		}
	}
	c.trackReplication()
	if turn := count + c.region; unfit && turn%(electionTicks/2) == 0 && !g.transferring() {
		c.transferToAny(turn / (electionTicks / 2))
	}
	c.idle.asleep = c.idle.tick() && c.nothingToSend()
	g.Tick()
}

func (c *consensus) tickFollower(unfit bool) {
	c.commits.reset()
	if leader := c.Leader(); leader != 0 && !c.peers.Up(leader) {
		survivors := slices.DeleteFunc(c.Descriptor().Voters(), func(node NodeID) bool { return node == leader })
		if turn := slices.Index(survivors, c.node); turn >= 0 {
			c.election.campaignEarly(3*((turn+int(c.region))%len(survivors)), 3)
		}
		_ = c.group.ForgetLeader()
		c.drain()
	}
	if !unfit && c.election.earlyCampaignDue() {
		c.campaignIfLeaderless()
	}
	if c.election.elapse(unfit && !c.soleVoter()) {
		_ = c.group.Campaign()
	}
	if c.proposals.tickOrphaned() {
		c.proposals.abandon(c.refuseAsFollower())
	}
}

// nothingToSend reports whether a leader has a majority up, and nothing to tell any member that is.
func (c *consensus) nothingToSend() bool {
	g := c.group
	if g.applied.Index != g.last || !c.proposals.empty() || !c.reads.empty() || g.transferring() {
		return false
	}
	caughtUp, voters, reached := true, 0, 0
	g.WithProgress(func(id uint64, kind raft.ProgressType, progress tracker.Progress) {
		up := c.peers.Up(g.nodes[id])
		caughtUp = caughtUp && (!up || progress.Match == g.last)
		if kind == raft.ProgressTypePeer {
			voters++
			if up {
				reached++
			}
		}
	})
	return caughtUp && 2*reached > voters
}

// trackReplication notes how far a leader's followers are, and frees the memory of entries that none is waiting for.
func (c *consensus) trackReplication() {
	g := c.group
	everyone, up, catchingUp := g.applied.Index, g.applied.Index, g.applied.Index
	g.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		everyone = min(everyone, progress.Match)
		if c.peers.Up(g.nodes[id]) {
			up = min(up, progress.Match)
			if progress.Match >= g.log.Floor() {
				catchingUp = min(catchingUp, progress.Match)
			}
		}
	})
	c.replication = replication{everyone: everyone, catchingUp: catchingUp}
	g.log.Evict(up)
}

// caughtUp reports whether a member is within a tick or two of a leader, which a busy one never lets it draw level with.
func (c *consensus) caughtUp(member uint64) bool {
	progress := c.group.progress(member)
	return progress.State == tracker.StateReplicate && progress.Match >= c.commits.previous
}

// transferTo starts to hand the lead to a member. Writes are refused from here until the new leader is elected.
func (c *consensus) transferTo(member uint64) {
	g := c.group
	c.idle.wake()
	// A member ignores the call to campaign until it has applied its own promotion, and Raft does not repeat it.
	if g.BasicStatus().LeadTransferee == member && g.progress(member).Match == g.last {
		c.send(&raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: new(c.member), To: &member, Term: new(g.state.Term)})
	}
	g.TransferLeader(member)
}

// transferToAny hands the lead to a voter that can take it. Each turn begins its search at another. It passes over full
// disks, unless all the others are full.
func (c *consensus) transferToAny(turn uint64) {
	members, needsRoom := c.Descriptor().Members, c.peers.anyHasRoom(c.Descriptor().Voters())
	for i := range members {
		member := members[(uint64(i)+turn)%uint64(len(members))]
		fit := c.peers.Up(member.Node) && (!needsRoom || !c.peers.DiskFull(member.Node))
		if member.ID != c.member && !member.Learner && fit && c.caughtUp(member.ID) {
			c.transferTo(member.ID)
			return
		}
	}
}
