// Raft trusts a voter never to forget what it has acknowledged. A node whose disk is put back from a snapshot has
// forgotten. Say A and B stored a write, C lagged, and B is then restored from an hour ago. If A is down, B and C elect a
// leader without the write, and it is lost.
//
// So each node counts its progress. The count goes up once in each election timeout in which the log was written, and is
// stored before it is sent in the node's beats. The other nodes store the highest that they have heard, and send it back.
// A node that hears of more progress than it has knows that its disk has gone back. From then on its replicas neither vote
// nor answer, and are reported lost, so that their leaders replace them. In the example the region waits for A.

package membership

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// progressLeap puts a node's count past whatever other nodes have heard, so that one rollback is found once.
const progressLeap = 1 << 20

// replica is a region.Replica.
type replica interface {
	Descriptor() *region.Descriptor
	Leads() bool
}

// rollbackDetector keeps the counts, and stands between a node's Host and the network.
type rollbackDetector struct {
	identity *IdentityStore
	self     region.NodeID
	logger   *slog.Logger
	network  region.Transport
	// replicas is Host.Replicas, and deliver is Host.Receive.
	replicas func() []replica
	deliver  func(region.NodeID, region.Envelope)

	own      atomic.Uint64                     // as stored
	outdated atomic.Pointer[map[uint64]uint64] // as stored

	mu    sync.Mutex
	heard map[region.NodeID]uint64

	checking sync.Mutex
	logBytes int64 // at the last call of record
}

func newRollbackDetector(identity *IdentityStore, logger *slog.Logger) *rollbackDetector {
	id := identity.Get()
	d := &rollbackDetector{identity: identity, self: id.Node, logger: logger, heard: map[region.NodeID]uint64{}}
	maps.Copy(d.heard, id.Heard)
	d.publish()
	return d
}

func (d *rollbackDetector) publish() {
	id := d.identity.Get()
	d.outdated.Store(&id.Outdated)
	d.own.Store(id.Progress)
}

func (d *rollbackDetector) heardOf(node region.NodeID) uint64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.heard[node]
}

func (d *rollbackDetector) hear(node region.NodeID, progress uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heard[node] = max(d.heard[node], progress)
}

// record counts a step if the log has grown, and stores what has been heard. An idle cluster writes nothing.
func (d *rollbackDetector) record(logBytes int64) error {
	d.checking.Lock()
	defer d.checking.Unlock()
	d.mu.Lock()
	heard := maps.Clone(d.heard)
	d.mu.Unlock()
	stored, grown := d.identity.Get(), logBytes != d.logBytes
	outdated := map[uint64]uint64{}
	if len(stored.Outdated) > 0 {
		outdated = d.ownMembers()
		maps.DeleteFunc(outdated, func(region, member uint64) bool { return stored.Outdated[region] != member })
	}
	if stored.Alone() || (!grown && maps.Equal(heard, stored.Heard) && maps.Equal(outdated, stored.Outdated)) {
		return nil
	}
	if len(stored.Outdated) > 0 && len(outdated) == 0 {
		d.logger.Info("every outdated replica of this node has been replaced")
	}
	d.logBytes = logBytes
	defer d.publish()
	return d.identity.Update(func(id *Identity) {
		if id.Heard, id.Outdated = heard, outdated; grown {
			id.Progress++
		}
	})
}

// ownMembers returns this node's member in each region of which it has a replica.
func (d *rollbackDetector) ownMembers() map[uint64]uint64 {
	members := map[uint64]uint64{}
	for _, replica := range d.replicas() {
		descriptor := replica.Descriptor()
		if member, found := descriptor.Member(d.self); found {
			members[descriptor.ID] = member.ID
		}
	}
	return members
}

// check takes a peer's word of this node's progress, and marks every replica as outdated if that is more than it has.
func (d *rollbackDetector) check(progress uint64) error {
	if progress <= d.own.Load() {
		return nil
	}
	d.checking.Lock()
	defer d.checking.Unlock()
	if progress <= d.own.Load() { // another peer said so first
		return nil
	}
	outdated := d.ownMembers()
	if err := d.identity.Update(func(id *Identity) { id.Progress, id.Outdated = progress+progressLeap, outdated }); err != nil {
		return err
	}
	d.publish()
	d.report()
	return nil
}

// deriving makes the right half or the clone of an outdated replica outdated too. The disk may be from between the commit of the
// split or the cut and its applying, and this node may have voted in the new region since.
func (d *rollbackDetector) deriving(source uint64, derived *region.Descriptor) error {
	d.checking.Lock()
	defer d.checking.Unlock()
	outdated := *d.outdated.Load()
	member, _ := derived.Member(d.self)
	if outdated[source] == 0 || outdated[derived.ID] >= member.ID || outdated[source] != d.ownMembers()[source] {
		return nil
	}
	defer d.publish()
	return d.identity.Update(func(id *Identity) {
		id.Outdated = maps.Clone(id.Outdated)
		id.Outdated[derived.ID] = member.ID
	})
}

const rolledBack = "this data directory is older than the other nodes remember it, as if restored from a snapshot or copied"

func (d *rollbackDetector) report() {
	if outdated := *d.outdated.Load(); len(outdated) > 0 {
		d.logger.Error(rolledBack+"; its replicas will not vote until they have been rebuilt from the other nodes; "+
			"if most nodes were restored, see \"Disk snapshots\" in docs/cluster.md", "replicas", len(outdated))
	}
}

// checkSoleVoters returns an error if an outdated replica leads as its region's only voter, since it needs no message to
// serve its old data. Undecided says that one may yet do so: until it has replayed its log, it may not know of other voters.
func (d *rollbackDetector) checkSoleVoters() (undecided bool, err error) {
	outdated := *d.outdated.Load()
	if len(outdated) == 0 {
		return false, nil
	}
	for _, replica := range d.replicas() {
		leads := replica.Leads() // read first, since it leads only after its replay
		if descriptor := replica.Descriptor(); outdated[descriptor.ID] != 0 && descriptor.SoleVoter(d.self) {
			if undecided = true; leads {
				return false, model.ErrFailedPrecondition.Errorf(
					"%s, and it would serve region %d alone. Start the newer directory if you have it; otherwise see \"Disk snapshots\" in docs/cluster.md",
					rolledBack, descriptor.ID)
			}
		}
	}
	return undecided, nil
}

func (d *rollbackDetector) isOutdated(region, member uint64) bool {
	outdated := *d.outdated.Load()
	return len(outdated) > 0 && member != 0 && outdated[region] == member
}

// Send implements region.Transport.
func (d *rollbackDetector) Send(to region.NodeID, envelope region.Envelope) bool {
	return !d.isOutdated(envelope.Region, envelope.Message.GetFrom()) && d.network.Send(to, envelope)
}

// SendSnapshot implements region.Transport.
func (d *rollbackDetector) SendSnapshot(ctx context.Context, to region.NodeID, header []byte, files io.WriterTo) error {
	return d.network.SendSnapshot(ctx, to, header, files)
}

func (d *rollbackDetector) receive(from region.NodeID, envelope region.Envelope) {
	message := envelope.Message
	if !d.isOutdated(envelope.Region, message.GetTo()) {
		d.deliver(from, envelope)
	} else if message.GetType() == raftpb.MsgHeartbeat {
		reply := &raftpb.Message{To: message.From, From: message.To}
		d.network.Send(from, region.Envelope{Region: envelope.Region, Notice: region.NoticeLost, Message: reply})
	}
}
