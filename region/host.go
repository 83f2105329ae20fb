// Package region replicates key ranges with Raft. A Host runs all the replicas of one node.
//
// The Raft log is the only write-ahead log, and a single node is a group with one voter, so there is one write path: a
// Replica packs waiting writes into an entry, the Host syncs all regions' entries together, and the Replica applies them
// to its lsm.Tree and answers.
package region

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// electionTicks is the election timeout in ticks. A leader sends heartbeats at every tick.
const electionTicks = 10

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
	// Halt stops the node, because a log holds an entry that this binary is too old for. It must not block or call the
	// Host. Without it, the Store is failed.
	Halt func(error)
	// StaleReads lets any replica answer reads. It breaks linearizability, to show that the tests notice.
	StaleReads bool
}

// Host runs the replicas of one node.
type Host struct {
	options   Options
	peers     *Peers
	replicas  *replicaSet
	writer    *logWriter
	counters  counters
	snapshots chan struct{} // limits how many are sent at once

	// lifecycle is held to create, replace or destroy a replica, other than by a split.
	lifecycle sync.Mutex

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open loads the stored replicas. They do nothing until Start.
func Open(options Options) (*Host, error) {
	if options.Halt == nil {
		options.Halt = func(cause error) { _ = options.Store.Fail(cause) }
	}
	h := &Host{
		options:   options,
		peers:     &Peers{self: options.Node, now: options.Now, nodes: map[NodeID]*peer{}},
		replicas:  newReplicaSet(),
		snapshots: make(chan struct{}, maxOutgoingSnapshots),
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.writer = startLogWriter(options.Store, &h.counters)
	for _, id := range options.Store.Regions() {
		if _, err := h.load(id); err != nil {
			h.Close()
			return nil, err
		}
	}
	return h, nil
}

// Start begins elections and background work.
func (h *Host) Start() {
	for _, replica := range h.replicas.all() {
		replica.start(false)
	}
	h.workers.Go(h.runTicks)
}

// Close stops every replica. Requests that are still waiting fail.
func (h *Host) Close() {
	h.cancel()
	h.lifecycle.Lock()
	// A replica that is closing may still finish a split, which adds another.
	for replicas := h.replicas.all(); len(replicas) > 0; replicas = h.replicas.all() {
		for _, replica := range replicas {
			replica.close()
			h.replicas.remove(replica)
		}
	}
	h.lifecycle.Unlock()
	h.workers.Wait()
	h.writer.close()
}

// Peers returns the record of other nodes' beats, which the Transport must feed.
func (h *Host) Peers() *Peers { return h.peers }

// Find returns the local replica that holds a spot of a table, or nil.
func (h *Host) Find(table uint64, spot Spot) *Replica { return h.replicas.find(table, spot) }

// Replicas lists the local replicas.
func (h *Host) Replicas() []*Replica { return h.replicas.all() }

// TableReplicas lists the local replicas of one table in key order.
func (h *Host) TableReplicas(table uint64) []*Replica {
	return h.replicas.overlapping(table, model.Range{})
}

// Receive takes an envelope from another node's Transport.Send.
func (h *Host) Receive(from NodeID, envelope Envelope) {
	message := envelope.Message
	replica := h.replicas.get(envelope.Region)
	present := replica != nil && replica.member == message.GetTo()
	if present {
		replica.receive(from, envelope)
	}
	// A candidate must hear too: without this member it may have no majority, and so no leader to send heartbeats.
	if kind := message.GetType(); kind != raftpb.MsgHeartbeat && kind != raftpb.MsgPreVote {
		return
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
	if member <= h.options.Store.Tombstone(region) {
		return NoticeLost
	}
	return NoticeMissing
}

func (h *Host) runTicks() {
	interval := h.options.ElectionTimeout / electionTicks
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for count := uint64(0); ; count++ {
		select {
		case <-h.ctx.Done():
			return
		case <-h.options.Store.Failed():
			for _, replica := range h.replicas.all() {
				replica.fail(h.options.Store.Err())
			}
			return
		case now := <-ticker.C:
			_, trusted := h.peers.clock()
			tick := tick{now: now, count: count, peersChanged: h.peers.sweep(), clockTrusted: trusted}
			for _, replica := range h.replicas.all() {
				replica.tick(tick)
			}
		}
	}
}

// FlushLogs flushes the replicas that have much log to replay, so that the next start is quick, and truncates their logs.
func (h *Host) FlushLogs(ctx context.Context) error {
	var errs []error
	for _, replica := range h.replicas.all() {
		if replica.unflushedBytes() >= worthFlushingBytes {
			errs = append(errs, replica.tree.Flush(ctx))
		}
		replica.drive(func() { replica.tendLog(time.Now()) })
	}
	return errors.Join(errs...)
}
