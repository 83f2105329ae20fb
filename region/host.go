// Package region replicates key ranges with Raft. A Host runs all the replicas of one node.
//
// The Raft log is the only write-ahead log, and a single node is a group with one voter, so there is one write path: a
// Replica packs waiting writes into an entry, the Host syncs all regions' entries together, and the Replica applies them
// to its lsm.Tree and answers. The comment on Replica maps its parts.
//
// The package reaches time, chance and goroutines only through a task.Scheduler, the network through a Transport, and the
// disk through a raftlog.Store and an lsm.Engine. So integration/simulation can run it unchanged, from a seed.
package region

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// Options configure a Host.
type Options struct {
	Node            NodeID
	Store           *raftlog.Store
	Engine          *lsm.Engine
	Transport       Transport
	ElectionTimeout time.Duration
	SnapshotRate    *rate.Limiter // bytes that all outgoing snapshots may send
	Now             func() time.Time
	Logger          *slog.Logger
	Version         *version.Gate // the newest log commands that every node can apply
	// Announce is told when a region that this node leads has changed. It must not block or call the Host.
	Announce func(Hint)
	// HasRoom reports whether the disk can take more of a table's entries from a leader.
	HasRoom func(table uint64) bool
	// Deriving, if not nil, is told when a split or a cut makes a replica from that of a source region: both before it is stored,
	// and once it is in Replicas.
	Deriving func(source uint64, derived *Descriptor) error
	// Halt stops the node, because a log holds an entry that this binary is too old for. It must not block or call the Host.
	Halt func(error)
	// Scheduler, if not nil, runs the Host in a simulation.
	Scheduler task.Scheduler
	// TrustClock follows every jump of Now at once, for tests that move time by hand.
	TrustClock bool
	// Salvage lets a replayed write that needs a damaged file fail by itself, where it would stop its region.
	Salvage bool
	// StaleReads lets any replica answer reads. It breaks linearizability, to show that the tests notice.
	StaleReads bool
}

// Host runs the replicas of one node.
type Host struct {
	options   Options
	scheduler task.Scheduler
	tasks     *task.Group
	clock     *wallClock
	peers     *Peers
	replicas  *replicaSet
	ticking   tickList
	writer    *logWriter
	counters  counters
	snapshots task.Semaphore // a place for each that is being sent
	oversize  task.Semaphore // held by the one oversize write that is on its way through a log
	cloning   sync.Map       // its keys are the regions whose replicas a cut is making
	lifecycle task.Semaphore // see lockLifecycle
}

// Open loads the stored replicas. They do nothing until Start.
func Open(options Options) (*Host, error) {
	ctx := task.WithScheduler(context.Background(), options.Scheduler)
	h := &Host{
		options:   options,
		scheduler: task.SchedulerOf(ctx),
		tasks:     task.NewGroup(ctx),
		replicas:  newReplicaSet(),
		snapshots: task.NewSemaphore(maxOutgoingSnapshots),
		oversize:  task.NewSemaphore(1),
		lifecycle: task.NewSemaphore(1),
	}
	h.clock = newWallClock(options.Now, h.scheduler.Now, timeSlept, options.Logger)
	if options.TrustClock {
		h.clock = newWallClock(options.Now, options.Now, func() time.Duration { return 0 }, options.Logger)
	}
	h.peers = newPeers(options.Node, options.Now, h.scheduler)
	h.writer = startLogWriter(ctx, options.Store, &h.counters, h.proposeWaiting)
	if err := h.loadAll(); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host) loadAll() error {
	var all []storedReplica
	for _, id := range slices.Sorted(slices.Values(h.options.Store.Regions())) {
		stored, err := parseManifest(h.options.Store.Manifest(id))
		if err != nil {
			return err
		}
		h.options.Engine.Reserve(stored.Manifest)
		all = append(all, stored)
	}
	for _, stored := range all {
		if _, err := h.open(stored); err != nil {
			return err
		}
	}
	return nil
}

// Start begins elections and background work.
func (h *Host) Start() {
	for _, replica := range h.replicas.all() {
		replica.start(false)
	}
	var count uint64
	h.tasks.Every(h.options.ElectionTimeout/electionTicks, func(context.Context) {
		h.tick(count)
		count++
	})
	h.tasks.Go(func() {
		if h.scheduler.Wait(h.tasks.Context(), h.options.Store.Failed()) == nil {
			for _, replica := range h.replicas.all() {
				replica.driver.fail(h.options.Store.Err())
			}
		}
	})
}

// Close stops every replica. Requests that are still waiting fail.
func (h *Host) Close() {
	h.tasks.Stop()
	unlock := h.lockLifecycle()
	// A replica that is closing may still finish a split, which adds another.
	for replicas := h.replicas.all(); len(replicas) > 0; replicas = h.replicas.all() {
		for _, replica := range replicas {
			replica.close()
			h.replicas.remove(replica)
		}
	}
	unlock()
	h.tasks.Close()
	h.writer.close()
}

// Now returns the wall clock, without a jump that is still in question.
func (h *Host) Now() time.Time {
	now, _ := h.clock.now()
	return now
}

// Peers returns the record of other nodes' beats, which the Transport must feed.
func (h *Host) Peers() *Peers { return h.peers }

// Find returns the local replica that holds a key of a table, or nil.
func (h *Host) Find(table uint64, seek SeekKey) *Replica { return h.replicas.find(table, seek) }

// Replicas lists the local replicas.
func (h *Host) Replicas() []*Replica { return h.replicas.all() }

// TableReplicas lists the local replicas of one table in key order.
func (h *Host) TableReplicas(table uint64) []*Replica {
	return h.replicas.overlapping(table, model.Range{})
}

// ReplicasIn lists those that hold some of a range of keys.
func (h *Host) ReplicasIn(table uint64, keys model.Range) []*Replica {
	return h.replicas.overlapping(table, keys)
}

// Receive takes an envelope from another node's Transport.Send.
func (h *Host) Receive(from NodeID, envelope Envelope) {
	message := envelope.Message
	replica := h.replicas.get(envelope.Region)
	present := replica != nil && replica.member == message.GetTo()
	if present && (!slices.ContainsFunc(message.Entries, holdsWrites) || h.options.HasRoom(replica.Descriptor().Table)) {
		replica.receive(from, envelope)
	}
	// A candidate must hear too: without this member it may have no majority, and so no leader to send heartbeats.
	if kind := message.GetType(); kind != raftpb.MsgHeartbeat && kind != raftpb.MsgPreVote {
		return
	}
	if replica != nil && message.GetType() == raftpb.MsgPreVote && envelope.Generation < replica.Descriptor().Generation {
		h.options.Transport.Send(from, replica.members.committedNotice(message))
	}
	notice := NoticeNone
	if !present {
		notice = h.absence(envelope.Region, message.GetTo())
	} else if replica.damaged.Load() {
		notice = NoticeLost
	}
	if notice != NoticeNone {
		reply := &raftpb.Message{To: message.From, From: message.To}
		h.options.Transport.Send(from, Envelope{Region: envelope.Region, Notice: notice, Message: reply})
	}
}

// absence explains why a member is not here.
func (h *Host) absence(region, member uint64) Notice {
	if h.dropped(region) {
		return NoticeNone // its leader is about to go too, and has nothing to repair
	}
	if _, soon := h.cloning.Load(region); soon {
		return NoticeNone
	}
	if member <= h.options.Store.Tombstone(region) {
		return NoticeLost
	}
	return NoticeMissing
}

func (h *Host) tick(count uint64) {
	h.clock.tick()
	t := &tick{
		now: h.scheduler.Now(), count: count, changed: h.peers.sweep(),
		clockTrusted: h.peers.clockTrusted(), diskFull: h.peers.DiskFull(h.options.Node),
	}
	h.ticking.addDue(h.replicas.all(), t)
	h.counters.ticks.Add(int64(h.ticking.tick(t)))
}

// proposeWaiting is called by the logWriter at the start of a round, for each replica that has proposals waiting.
func (h *Host) proposeWaiting(d *driver) {
	c, trusted := d.consensus, h.peers.clockTrusted()
	now, ignoredJump := h.clock.now()
	wouldExpire := ignoredJump > 0 && h.expiresWithin(c.region, now, ignoredJump)
	d.run(func() {
		if !trusted {
			c.proposals.refuseWaiting(c.refuse(reasonClock))
		} else if wouldExpire {
			c.proposals.refuseIf(c.refuse(reasonClockJump), func(p *proposal) bool { return p.writes > 0 })
		}
		if c.Descriptor().Frozen() { // they would be declined, or lose their answer when the merge closes this replica
			c.proposals.refuseIf(c.refuse(reasonMerging), func(p *proposal) bool { return p.kind != entryThaw })
		}
		proposed := c.proposeWaiting(entryStamp{time: now.UnixMicro(), writes: writesKind(h.options.Version)})
		h.counters.proposals.Add(int64(proposed))
	})
}

// expiresWithin reports whether a cell that a region stamps now could expire within some time. While a jump of the clock is
// on probation, such a write cannot be acknowledged: if the jump proved right, the cell would be gone at once.
func (h *Host) expiresWithin(region uint64, now time.Time, duration time.Duration) bool {
	replica := h.replicas.get(region)
	return replica != nil && slices.ContainsFunc(replica.tree.Schema().Families, func(f model.Family) bool {
		return f.Rule.Hides(0, now.UnixMicro(), now.Add(duration).UnixMicro())
	})
}

// TransferLeads asks other nodes to lead this node's regions, and waits until they do or ctx ends.
func (h *Host) TransferLeads(ctx context.Context) {
	replicas := h.replicas.all()
	task.Each(ctx, len(replicas), 64, func(i int) {
		replica := replicas[i]
		others := slices.DeleteFunc(replica.Descriptor().Voters(), func(node NodeID) bool {
			return node == h.options.Node || !h.peers.Up(node)
		})
		if replica.Leads() && len(others) > 0 {
			_ = replica.TransferLead(ctx, others[replica.region%uint64(len(others))]) // or else the region holds an election
		}
	})
}

// FlushLogs flushes the replicas that have much log to replay, so that the next start is quick, and truncates their logs.
func (h *Host) FlushLogs(ctx context.Context) error {
	var errs []error
	for _, replica := range h.replicas.all() {
		errs = append(errs, replica.log.shorten(ctx))
	}
	return errors.Join(errs...)
}
