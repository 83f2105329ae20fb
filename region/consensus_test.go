package region

import (
	"errors"
	"testing"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// trio is the consensus of one region on nodes 1, 2 and 3, with no goroutines, timers or trees. Node 1 leads at first.
type trio struct {
	nodes    map[NodeID]*consensus
	work     []func()
	down     map[NodeID]bool
	slowDisk map[NodeID]bool // its writes never end
	full     map[NodeID]bool
	ticks    uint64
	messages int
}

func newTrio(t *testing.T) *trio {
	r := &trio{nodes: map[NodeID]*consensus{}, down: map[NodeID]bool{}, slowDisk: map[NodeID]bool{}, full: map[NodeID]bool{}}
	d := NewDescriptor(3, 2, model.Range{}, []NodeID{1, 2, 3})
	for _, node := range d.Voters() {
		r.nodes[node] = r.open(t, node, &d)
	}
	r.input(1, func(c *consensus) { c.start(true) })
	r.tick(1)
	return r
}

func (r *trio) open(t *testing.T, node NodeID, d *Descriptor) *consensus {
	store := openStore(t)
	batch := store.NewBatch()
	stageNewReplica(batch, d.ID, lsm.Manifest{Index: origin.Index}, origin.Term)
	must(t, batch.Commit())
	s := newStatus(node, d, discard)
	group, err := openGroup(store, d, s.member, origin.Index, discard)
	must(t, err)
	c := &consensus{status: s, group: group, election: newElectionTimer(func(int) int { return 3 * int(node) })}
	c.peers = newPeers(node, time.Now, task.SchedulerOf(t.Context()))
	c.out = outputs{
		send: func(to NodeID, envelope Envelope) bool {
			r.messages++
			r.input(to, func(c *consensus) { c.receive(node, envelope) })
			return true
		},
		store: func(write logWrite) {
			if !r.slowDisk[node] {
				batch.Append(d.ID, write.entries)
				must(t, batch.Commit())
				r.input(node, func(c *consensus) { c.stored(&write) })
			}
		},
		apply:   func(message *raftpb.Message) { r.input(node, func(c *consensus) { applyNothing(c, message) }) },
		elected: func() {},
	}
	return c
}

func applyNothing(c *consensus, message *raftpb.Message) {
	for _, entry := range message.Entries {
		at := raftlog.Point{Index: entry.GetIndex(), Term: entry.GetTerm()}
		if p := c.proposals.claim(at, c.refuseAsFollower); p != nil {
			p.finish(nil)
		}
		c.applied(at)
	}
	c.deliver(message.Responses)
}

// input queues an input, for the next tick to carry out with all that follows from it.
func (r *trio) input(node NodeID, give func(*consensus)) {
	r.work = append(r.work, func() {
		if !r.down[node] {
			give(r.nodes[node])
			r.nodes[node].drain()
		}
	})
}

func (r *trio) tick(count int) {
	for range count {
		r.ticks++
		for node := NodeID(1); node <= 3; node++ {
			r.input(node, func(c *consensus) {
				for other := range r.nodes {
					if c.peers.SetDiskFull(other, r.full[other]); other != node && !r.down[other] {
						c.peers.Heard(other, time.Now())
					}
				}
				c.tick(&tick{count: r.ticks, changed: c.peers.sweep(), clockTrusted: true, diskFull: r.full[node]})
			})
		}
		for ; len(r.work) > 0; r.work = r.work[1:] {
			r.work[0]()
		}
	}
}

func (r *trio) put(node NodeID) *proposal {
	p, _ := r.nodes[node].proposals.addWrites(draftWrites(put("k")), 1)
	r.input(node, func(c *consensus) { c.proposeWaiting(entryStamp{writes: entryWrites}) })
	r.tick(1)
	return p
}

func TestAWriteNeedsTwoDisksOfThree(t *testing.T) {
	r := newTrio(t)
	r.slowDisk[2] = true
	if p := r.put(1); !ended(p.done) || p.err != nil {
		t.Fatalf("one slow disk held up a write: %v", p.err)
	}
	r.slowDisk[3] = true
	p := r.put(1)
	if r.tick(stallTicks / 2); ended(p.done) {
		t.Fatalf("a write on one disk ended with %v", p.err)
	}
	if r.tick(stallTicks); !errors.Is(p.err, model.ErrOutcomeUnknown) || !r.nodes[1].Leads() {
		t.Fatalf("a leader that cannot commit answered %v", p.err)
	}
}

func TestASleepingRegionSendsNothingAndStillFailsOver(t *testing.T) {
	r := newTrio(t)
	r.tick(idleTicks + 1)
	r.messages = 0
	if r.tick(5 * electionTicks); r.messages > 0 {
		t.Fatalf("an idle region sent %d messages", r.messages)
	}
	r.down[1] = true
	if r.tick(electionTicks + 3); !r.nodes[2].Leads() && !r.nodes[3].Leads() {
		t.Fatal("no survivor leads soon after the leader's node fell silent")
	}
}

func TestFollowersReplaceALeaderThatIsSilentOnANodeThatIsUp(t *testing.T) {
	r := newTrio(t)
	r.nodes[1].out.send = func(NodeID, Envelope) bool { return true }
	if r.tick(electionTicks - 1); r.nodes[2].Leader() != 1 {
		t.Fatal("a follower gave up on its leader before the election timeout")
	}
	if r.tick(electionTicks); !r.nodes[2].Leads() {
		t.Fatal("the follower with the shortest timeout does not lead")
	}
}

func TestADamagedLeaderHandsOver(t *testing.T) {
	r := newTrio(t)
	r.nodes[1].markDamaged(model.ErrCorrupt)
	if r.tick(electionTicks); r.nodes[1].Leads() || r.nodes[1].Leader() == 0 {
		t.Fatalf("node %s leads", r.nodes[1].Leader())
	}
}

func TestTheLeadGoesToADiskWithRoomAndThenStays(t *testing.T) {
	r := newTrio(t)
	r.tick(electionTicks)
	r.full[1], r.full[2] = true, true
	if r.tick(electionTicks); !r.nodes[3].Leads() {
		t.Fatalf("node %s leads, though only node 3 has room", r.nodes[3].Leader())
	}
	r.full[3] = true
	r.tick(electionTicks)
	r.messages = 0
	if r.tick(5 * electionTicks); !r.nodes[3].Leads() || r.messages > 0 {
		t.Fatalf("with every disk full, node %s leads after %d messages", r.nodes[3].Leader(), r.messages)
	}
}
