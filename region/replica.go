package region

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// Replica is this node's copy of one region. Only the leader serves requests; the others return a Refusal.
type Replica struct {
	host   *Host
	id     uint64
	member uint64 // 0 if the descriptor had dropped this replica when it was loaded
	tree   *lsm.Tree
	logger *slog.Logger

	descriptor atomic.Pointer[Descriptor]
	leader     atomic.Uint64 // a NodeID
	// unrivalled is set while this replica leads, is the only voter, and has applied all of earlier terms. Its tree is
	// then current, so a read needs no lock and no round of messages.
	unrivalled atomic.Bool
	published  atomic.Uint64 // the index of the last manifest that the tree stored
	damaged    atomic.Bool

	ctx    context.Context // ends when the replica stops
	cancel context.CancelFunc
	work   sync.WaitGroup // what close must wait for; added to only under mu, before the replica stops

	mu           sync.Mutex
	stopped      error // once set, the replica does nothing more, and requests get this
	group        *group
	proposals    proposalQueue
	reads        readQueue
	applier      applier
	pace         pace
	retention    retention
	transfers    map[uint64]*snapshotTransfer // by member
	absences     map[uint64]int               // by member: notices that it is missing since its last message
	checkpoints  map[uint64]*lsm.View         // by index
	announced    Hint
	lastChange   uint64 // the index of the last change of members
	removingLost bool
}

func (h *Host) newReplica(stored storedReplica) (*Replica, error) {
	d := &stored.descriptor
	member, _ := d.Member(h.options.Node)
	r := &Replica{host: h, id: d.ID, member: member.ID, logger: h.options.Logger.With("table", stored.Schema.Name, "region", d.ID)}
	r.descriptor.Store(d)
	r.transfers, r.absences, r.checkpoints = map[uint64]*snapshotTransfer{}, map[uint64]int{}, map[uint64]*lsm.View{}
	r.retention.flushed = stored.Index
	var err error
	if r.group, err = openGroup(h.options.Store, d, member.ID, stored.Index, r.logger); err != nil {
		return nil, err
	}
	if r.tree, err = h.options.Engine.Open(stored.Manifest, lsm.Hooks{Publish: r.publish, Damaged: r.markDamaged}); err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(h.ctx)
	return r, nil
}

// Descriptor returns the replica's current descriptor, which must not be modified.
func (r *Replica) Descriptor() *Descriptor { return r.descriptor.Load() }

// Leader returns the node that this replica believes to lead the region, or 0.
func (r *Replica) Leader() NodeID { return NodeID(r.leader.Load()) }

// Leads reports whether this replica believes that it leads the region.
func (r *Replica) Leads() bool { return r.Leader() == r.host.options.Node }

// Tree returns the replica's data, for upkeep that needs no agreement with other replicas.
func (r *Replica) Tree() *lsm.Tree { return r.tree }

// Hint returns what the replica knows of its region. It reports false if the replica has been removed from it.
func (r *Replica) Hint() (Hint, bool) {
	size := r.tree.Size()
	r.mu.Lock()
	defer r.mu.Unlock()
	hint := r.hint(size)
	_, isMember := hint.Member(r.host.options.Node)
	return hint, isMember
}

func (r *Replica) hint(size int64) Hint {
	return Hint{
		Descriptor: *r.Descriptor(), Leader: r.Leader(), Term: r.group.state.Term, Applied: r.group.applied.Index,
		Bytes: size, SchemaVersion: r.tree.Schema().Version,
	}
}

// announce tells the cluster if this replica leads and the region has changed. The lock is held.
func (r *Replica) announce(size int64) {
	hint, last := r.hint(size), &r.announced
	resized := max(size-last.Bytes, last.Bytes-size) > max(last.Bytes/8, 64<<10)
	changed := resized || hint.Generation != last.Generation || hint.Term != last.Term || hint.SchemaVersion != last.SchemaVersion
	if changed && r.Leads() {
		r.announced = hint
		r.host.options.Announce(hint)
	}
}

// lastOwnMember returns an id that is at least this replica's, and below that of any later member on this node.
func (r *Replica) lastOwnMember() uint64 {
	if r.member != 0 {
		return r.member
	}
	return r.Descriptor().LastMember
}

// markDamaged makes the replica give up leading and ask to be replaced. It keeps voting until then.
func (r *Replica) markDamaged(cause error) {
	if !r.damaged.Swap(true) {
		r.logger.Error("a replica is damaged", "error", cause)
	}
}

// fail stops the replica because of an error of its own, and arranges to reopen it.
func (r *Replica) fail(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failLocked(cause)
}

func (r *Replica) failLocked(cause error) {
	if r.stopped != nil {
		return
	}
	if errors.Is(cause, errTooOld) {
		r.stop(r.shield(cause))
		r.host.options.Halt(cause)
		return
	}
	if errors.Is(cause, model.ErrCorrupt) {
		r.markDamaged(cause)
	} else {
		r.logger.Error("a replica has stopped", "error", cause)
	}
	r.stop(r.shield(cause))
	r.host.reloadLater(r, cause)
}

// shield turns a replica's own fault into ErrUnavailable when other voters can take over.
func (r *Replica) shield(cause error) error {
	if r.Descriptor().SoleVoter(r.host.options.Node) {
		return cause
	}
	return model.ErrUnavailable.Errorf("region %d is failing on node %s: %w", r.id, r.host.options.Node, cause)
}

// stop fails all that is waiting. The lock is held.
func (r *Replica) stop(cause error) {
	if r.stopped != nil {
		return
	}
	r.stopped = cause
	r.cancel()
	r.unrivalled.Store(false)
	r.leader.Store(0)
	r.proposals.refuseWaiting(cause)
	r.proposals.abandon(cause)
	r.reads.fail(cause)
	r.group.log.Evict(r.group.log.Last())
}

// close stops the replica and waits until it has no I/O under way. Its files stay.
func (r *Replica) close() {
	r.mu.Lock()
	r.stop(r.refuse(reasonClosed))
	r.mu.Unlock()
	r.work.Wait()
	r.closeCheckpoints()
	r.tree.Close()
}

// await polls a condition under the lock, until it is done or fails. It is for rare, slow operations.
func (r *Replica) await(ctx context.Context, condition func() (done bool, err error)) error {
	for wait := minPoll; ; wait = min(2*wait, maxPoll) {
		r.mu.Lock()
		done, err := false, r.stopped
		if err == nil {
			done, err = condition()
		}
		r.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

const minPoll, maxPoll = 200 * time.Microsecond, 20 * time.Millisecond
