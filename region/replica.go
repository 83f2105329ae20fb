package region

import (
	"context"
	"sync/atomic"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/region/raftlog"
)

// Replica is this node's copy of one region. Only the leader serves requests; the others return a Refusal.
//
// It has no state of its own, and joins these parts:
//
//	status           who it is, its descriptor and its leader, all readable without a lock
//	consensus        Raft, the proposals and reads that wait on it, and its timers; it only decides
//	driver           the lock around the consensus, and the callers that wait for it
//	applier          the goroutine that takes committed entries to the stateMachine, which changes the tree
//	membership       changes of members and of the leader
//	snapshotSender   the tree's files, for members that the log cannot serve
//	logKeeper        manifests, and truncating the log as its retention decides
//	announcer        hints for the rest of the cluster
//	loadMeter        a sample of its requests
type Replica struct {
	*status
	host        *Host
	tree        *lsm.Tree
	driver      *driver
	members     *membership
	log         *logKeeper
	announcer   *announcer
	checkpoints *checkpoints
	load        *loadMeter
	ticking     atomic.Bool // it is in the host's tickList
}

func (h *Host) newReplica(stored storedReplica) (*Replica, error) {
	o, descriptor := &h.options, &stored.descriptor
	s := newStatus(o.Node, descriptor, o.Logger.With("table", stored.Schema.Name, "region", descriptor.ID))
	group, err := openGroup(o.Store, descriptor, s.member, stored.Index, s.logger)
	if err != nil {
		return nil, err
	}
	r := &Replica{status: s, host: h}
	needsTicks := func() { h.ticking.add(r) }
	c := &consensus{status: s, group: group, peers: h.peers, election: newElectionTimer(h.scheduler.IntN), idle: idleTimer{woken: needsTicks}}
	d := &driver{scheduler: h.scheduler, consensus: c}
	log := &logKeeper{driver: d, store: o.Store, flushed: needsTicks, retention: retention{flushed: stored.Index}}
	r.ticking.Store(true) // so that nothing adds it before its start
	tree, err := o.Engine.Open(stored.Manifest, lsm.Hooks{Publish: log.publish, Damaged: func(cause error) {
		s.markDamaged(cause)
		needsTicks()
	}})
	if err != nil {
		return nil, err
	}
	d.tasks = task.NewGroup(h.tasks.Context())

	snapshots := &snapshotSender{status: s, host: h, driver: d, tree: tree, transfers: map[uint64]snapshotTransfer{}}
	log.tree, log.snapshots = tree, snapshots
	r.tree, r.driver, r.log, r.checkpoints = tree, d, log, &checkpoints{tasks: d.tasks}
	r.load = &loadMeter{now: h.scheduler.Now, window: loadWindowTimeouts * o.ElectionTimeout}
	r.announcer = &announcer{status: s, group: group, tree: tree, load: r.load, tell: o.Announce}
	r.members = &membership{
		status: s, host: h, driver: d, tree: tree, snapshots: snapshots, announcer: r.announcer, opened: h.scheduler.Now(),
		absences: map[uint64]int{},
	}
	applier := &applier{driver: d, salvage: o.Salvage, retention: &log.retention, waitForMemory: r.waitForMemory, machine: &stateMachine{
		status: s, tree: tree, checkpoints: r.checkpoints, changeMembers: r.members.apply, clone: h.startCloning,
		split: func(at lsm.Position, term uint64, left, right *Descriptor) error {
			return h.split(r, at, term, left, right)
		},
		absorb:   func(at lsm.Position, merged, right *Descriptor) error { return h.absorb(r, at, merged, right) },
		announce: func() { d.run(func() { r.announcer.announce(tree.Size()) }) },
	}}

	d.wantRound = func() { h.writer.addProposer(d) }
	d.failed = func(cause error) { h.replicaFailed(r, cause) }
	c.out = outputs{
		send:     o.Transport.Send,
		store:    func(write logWrite) { h.writer.add(d, write) },
		apply:    applier.add,
		snapshot: snapshots.start,
		elected: func() {
			h.counters.elections.Add(1)
			r.announcer.refresh()
		},
	}
	return r, nil
}

// Tree returns the replica's data, for upkeep that needs no agreement with other replicas.
func (r *Replica) Tree() *lsm.Tree { return r.tree }

// Hint returns what the replica knows of its region. It reports false if the replica has been removed from it.
func (r *Replica) Hint() (hint Hint, isMember bool) {
	r.driver.locked(func() { hint = r.announcer.hint(r.tree.Size()) })
	if hint.Load.Rate() > 0 {
		hint.Load.HotKeys = r.load.hotKeys()
	}
	_, isMember = hint.Member(r.node)
	return hint, isMember
}

func (r *Replica) start(shouldLead bool) {
	r.ticking.Store(false)
	r.host.ticking.add(r)
	r.driver.run(func() { r.driver.consensus.start(shouldLead) })
}

// tick reports whether the replica needs the next one too.
func (r *Replica) tick(t *tick) (more bool) {
	r.driver.run(func() {
		c := r.driver.consensus
		r.log.tick(t.now)
		c.tick(t)
		rested := c.idle.slept > electionTicks && !r.log.busy()
		if r.Leads() && (rested || (t.count+r.region)%electionTicks == 0) {
			r.announcer.announce(r.tree.Size())
		}
		if more = !rested || (r.Leads() && r.announcer.last.Load.Rate() > QuietRate); !more {
			r.ticking.Store(false) // under the lock, so that no wakening is missed
		}
	})
	return more
}

// Damaged reports whether one of the replica's files or log entries has proved corrupt.
func (r *Replica) Damaged() bool { return r.damaged.Load() }

// Mended takes word that all of the replica's files are sound, as when a damaged one has been put back or its rows deleted.
func (r *Replica) Mended() {
	r.driver.run(func() { // a replica that has stopped is not mended
		if r.damaged.Swap(false) {
			r.logger.Info("a damaged replica is sound again")
		}
	})
}

// Rate returns the requests a second that this replica has served of late.
func (r *Replica) Rate() float64 {
	load := r.load.rates()
	return load.Rate()
}

// SampleKeys returns a sample of the keys of those requests.
func (r *Replica) SampleKeys() KeySample { return r.load.keys() }

func (r *Replica) receive(from NodeID, envelope Envelope) {
	r.driver.run(func() {
		switch member := envelope.Message.GetFrom(); envelope.Notice {
		case NoticeMissing:
			r.members.missing(member)
		case NoticeLost:
			r.members.lost(member)
		case NoticeCommitted:
			if at := (raftlog.Point{Index: envelope.Message.GetIndex(), Term: envelope.Message.GetLogTerm()}); r.driver.consensus.group.holdsUncommitted(at) {
				r.host.tasks.Go(func() { r.host.commitThrough(r, at.Index) })
			}
		default:
			r.members.heard(member)
			r.driver.consensus.receive(from, envelope)
		}
	})
}

// waitForMemory holds writes back while flushes are behind. The catalog's go on, so that a table can be dropped then.
func (r *Replica) waitForMemory(ctx context.Context) error {
	if r.Descriptor().Table == CatalogTable {
		return nil
	}
	return r.tree.WaitForRoom(ctx)
}

// close stops the replica and waits until it has no I/O under way. Its files stay.
func (r *Replica) close() {
	r.driver.close()
	r.tree.Close()
}
