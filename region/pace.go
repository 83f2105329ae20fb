package region

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
)

// idleTicks is how long a leader waits with nothing to do before its region sleeps.
const idleTicks = 3

// tick is what the host knows at one beat of its timer.
type tick struct {
	now          time.Time
	count        uint64
	peersChanged bool
	clockTrusted bool
}

// pace decides when a replica's Raft clock runs. An idle region sleeps: its leader sends no heartbeats and its followers
// expect none. Any request or message wakes it, and so does any node going up or down.
type pace struct {
	asleep bool
	idle   int // ticks since the last activity
	ticks  int
	// A replica stands for election at each tick from standFrom up to standUntil, unless it has a leader. This is much
	// sooner than Raft's own timeout, and safe: a pre-vote fails while a majority still hears a leader.
	standFrom, standUntil int
	leaderless            int // ticks since this replica stopped leading with proposals in flight
	// A leader whose followers answer but store nothing keeps its place, so it watches its commit index.
	seenCommit, earlierCommit uint64 // at the last tick, and the one before
	stuck                     int    // ticks
}

func (p *pace) stalled() bool { return p.stuck > 10*electionTicks }

func (p *pace) wake() { p.asleep, p.idle = false, 0 }

func (p *pace) standIn(ticks, attempts int) {
	p.standFrom, p.standUntil = p.ticks+ticks, p.ticks+ticks+attempts
}

// start begins a loaded replica's work. A favourite stands for election at once, as does a sole voter.
func (r *Replica) start(favourite bool) {
	r.drive(func() {
		if favourite || r.Descriptor().SoleVoter(r.host.options.Node) {
			r.pace.standIn(1, electionTicks/2) // the other replicas may not exist yet
			r.stand()
		}
	})
}

func (r *Replica) stand() {
	if g := r.group; g.lead == raft.None && g.role != raft.StateCandidate {
		_ = g.Campaign() // a replica that cannot stand ignores it
	}
}

func (r *Replica) tick(t tick) {
	var size int64
	sized := r.Leads() && (t.count+r.id)%electionTicks == 0
	if sized {
		size = r.tree.Size()
	}
	r.drive(func() {
		p := &r.pace
		p.ticks++
		r.tendLog(t.now)
		if sized {
			r.announce(size)
		}
		unfit := !t.clockTrusted || r.damaged.Load()
		if t.peersChanged || (unfit && len(r.Descriptor().Members) > 1) {
			p.wake()
		}
		switch {
		case p.asleep:
		case r.group.leads():
			r.tickLeader(unfit)
		default:
			r.tickFollower(unfit)
		}
	})
}

func (r *Replica) tickLeader(unfit bool) {
	p := &r.pace
	p.leaderless = 0
	p.earlierCommit = p.seenCommit
	if commit := r.group.state.Commit; commit != p.seenCommit || commit == r.group.last {
		p.seenCommit, p.stuck = commit, 0
	} else if p.stuck++; p.stalled() {
		r.proposals.abandon(r.refuse(reasonStalled))
		if !r.group.current() {
			r.reads.fail(r.refuse(reasonStalled))
		}
	}
	r.trackReplication()
	if unfit {
		r.abdicate()
	}
	p.idle++
	p.asleep = p.idle >= idleTicks && r.settled()
	r.group.Tick()
}

// settled reports whether a leader has nothing to tell any member that is up.
func (r *Replica) settled() bool {
	g := r.group
	if g.applied.Index != g.last || !r.proposals.empty() || !r.reads.empty() || g.BasicStatus().LeadTransferee != raft.None {
		return false
	}
	caughtUp, voters, reached := true, 0, 0
	g.WithProgress(func(id uint64, kind raft.ProgressType, progress tracker.Progress) {
		up := r.host.peers.Up(g.nodes[id])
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

func (r *Replica) tickFollower(unfit bool) {
	g, p := r.group, &r.pace
	p.stuck = 0
	if leader := r.Leader(); leader != 0 && !r.host.peers.Up(leader) {
		// The survivors stand in turn, so that they do not split the vote.
		rivals := slices.DeleteFunc(r.Descriptor().Voters(), func(node NodeID) bool { return node == leader })
		if turn := slices.Index(rivals, r.host.options.Node); turn >= 0 {
			p.standIn(3*((turn+int(r.id))%len(rivals)), 3)
		}
		_ = g.ForgetLeader()
		r.drain()
	}
	if !unfit && p.standFrom <= p.ticks && p.ticks < p.standUntil {
		r.stand()
	}
	if !unfit || r.Descriptor().SoleVoter(r.host.options.Node) || p.ticks%4 == 0 {
		g.Tick() // an unfit replica lets the others time out first
	}
	if r.proposals.empty() {
		p.leaderless = 0
	} else if p.leaderless++; p.leaderless > 3*electionTicks {
		r.proposals.abandon(r.refuseAsFollower())
	}
}

// heardLeader acts on what a heartbeat's envelope adds, once Raft has taken the heartbeat itself.
func (r *Replica) heardLeader(envelope Envelope) {
	g, message := r.group, envelope.Message
	if g.lead != message.GetFrom() || g.state.Term != message.GetTerm() {
		return
	}
	r.retention.replicated = envelope.Floor
	r.pace.asleep = envelope.Notice == NoticeSleep && g.state.Commit == g.last && r.host.peers.Up(r.Leader())
}
