package region

import (
	"context"
	"encoding/json"
	"errors"
	"math"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// A replica comes into being whole, in one synced batch, in one of three ways: as part of a new table or a clone, by a split, or
// from a snapshot. No replica exists without data, so none can have voted before its state is written.

// origin is where the log of a new table's region begins.
var origin = raftlog.Point{Index: 1, Term: 1}

var errClosed = model.ErrUnavailable.Errorf("the node is shutting down")

// lockLifecycle must be held to create, replace or destroy a replica, other than by a split.
func (h *Host) lockLifecycle() (unlock func()) {
	_ = h.lifecycle.Acquire(context.WithoutCancel(h.tasks.Context())) // fails only when its context ends
	return h.lifecycle.Release
}

// stageNewReplica adds the state of a replica whose log is empty and follows the manifest.
func stageNewReplica(batch *raftlog.Batch, region uint64, manifest lsm.Manifest, term uint64) {
	batch.SetManifest(region, mustJSON(manifest))
	batch.Truncate(region, raftlog.Point{Index: manifest.Index, Term: term})
	batch.SetHardState(region, raftlog.HardState{Term: term, Commit: manifest.Index})
}

// Bootstrap creates this node's empty replicas of a new table. Repeating it is safe at any time: it skips a region that
// this node holds or has held.
func (h *Host) Bootstrap(schema model.Table, regions []Descriptor) error {
	replicas := make([]storedReplica, len(regions))
	for i, d := range regions {
		replicas[i] = storedReplica{lsm.Manifest{Range: d.Range, Schema: schema}, d}
	}
	return h.found(replicas)
}

// found creates the first replicas of a new table or a clone, but for those that this node holds or has held.
func (h *Host) found(replicas []storedReplica) error {
	defer h.lockLifecycle()()
	if h.tasks.Stopped() {
		return errClosed
	}
	var created []Descriptor
	batch := h.options.Store.NewBatch()
	for _, stored := range replicas {
		if d := stored.descriptor; h.mayCreate(&d) && len(h.replicas.overlapping(d.Table, d.Range)) == 0 {
			stored.Index, stored.Meta, created = origin.Index, mustJSON(d), append(created, d)
			stageNewReplica(batch, d.ID, stored.Manifest, origin.Term)
		}
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	for _, d := range created {
		replica, err := h.load(d.ID)
		if err != nil {
			return h.options.Store.Fail(err) // its files could be deleted while its manifest stays
		}
		replica.start(d.Members[0].Node == h.options.Node)
	}
	return nil
}

func (h *Host) deriving(source uint64, derived *Descriptor) error {
	if h.options.Deriving == nil {
		return nil
	}
	return h.options.Deriving(source, derived)
}

// mayCreate reports whether the descriptor has a member on this node that has never been destroyed, nor its table dropped.
func (h *Host) mayCreate(d *Descriptor) bool {
	member, found := d.Member(h.options.Node)
	return found && !h.dropped(d.Table) && member.ID > h.options.Store.Tombstone(d.ID)
}

// storedReplica is a manifest and the descriptor that is its Meta.
type storedReplica struct {
	lsm.Manifest
	descriptor Descriptor
}

func parseManifest(data []byte) (stored storedReplica, err error) {
	if err = json.Unmarshal(data, &stored.Manifest); err == nil {
		err = json.Unmarshal(stored.Meta, &stored.descriptor)
	}
	if err != nil {
		return stored, model.ErrCorrupt.Errorf("a region's manifest is damaged: %w", err)
	}
	return stored, nil
}

// load opens a stored replica and adds it to the host, in place of any closed one.
func (h *Host) load(region uint64) (*Replica, error) {
	stored, err := parseManifest(h.options.Store.Manifest(region))
	if err != nil {
		return nil, err
	}
	return h.open(stored)
}

// open makes a stored replica one of the host's, without starting it.
func (h *Host) open(stored storedReplica) (*Replica, error) {
	replica, err := h.newReplica(stored)
	if err != nil {
		return nil, err
	}
	h.replicas.put(replica)
	return replica, nil
}

// reload closes a replica and opens it again from its stored state, as a restart would. The lifecycle lock is held.
func (h *Host) reload(old *Replica) error {
	old.close()
	replica, err := h.load(old.region)
	if err != nil {
		h.reloadLater(old, err)
		return err
	}
	old.tree.Drop()
	replica.start(false)
	return nil
}

// commitThrough makes a replica apply its log through an index that another has applied. Raft takes a commit index only from a
// leader or from storage, so this stores it and reopens the replica.
func (h *Host) commitThrough(replica *Replica, index uint64) {
	defer h.lockLifecycle()()
	if h.replicas.get(replica.region) != replica {
		return
	}
	replica.close()
	if err := errors.Join(h.options.Store.RaiseCommit(replica.region, index), h.reload(replica)); err != nil {
		replica.logger.Error("cannot reopen a replica", "error", err)
	}
}

// replicaFailed deals with a replica that has stopped by itself.
func (h *Host) replicaFailed(replica *Replica, cause error) {
	switch {
	case errors.Is(cause, errTooOld):
		h.options.Halt(cause)
		return
	case errors.Is(cause, model.ErrCorrupt):
		replica.markDamaged(cause)
	default:
		replica.logger.Error("a replica has stopped", "error", cause)
	}
	h.reloadLater(replica, cause)
}

// reloadLater gives a failed replica another try, since the cause may pass or be repaired.
func (h *Host) reloadLater(replica *Replica, cause error) {
	delay := h.options.ElectionTimeout
	if errors.Is(cause, model.ErrCorrupt) {
		delay *= 30
	}
	h.tasks.Go(func() {
		if h.scheduler.Sleep(h.tasks.Context(), delay) != nil {
			return
		}
		defer h.lockLifecycle()()
		if h.replicas.get(replica.region) == replica && h.options.Store.Err() == nil {
			if err := h.reload(replica); err != nil {
				replica.logger.Error("cannot reopen a replica", "error", err)
			}
		}
	})
}

// destroy deletes a replica, and bars the region's members up to an id from this node. The lifecycle lock is held.
func (h *Host) destroy(replica *Replica, throughMember uint64) error {
	replica.close()
	batch := h.options.Store.NewBatch()
	batch.Destroy(replica.region, throughMember)
	if err := batch.Commit(); err != nil {
		return err
	}
	h.forget(replica)
	return nil
}

// everyMember, as the last member that is barred, says that a region or a table is gone for good.
const everyMember = math.MaxUint64

// forget lets go of a closed replica whose stored state has been deleted.
func (h *Host) forget(replica *Replica) {
	h.replicas.remove(replica)
	replica.tree.Drop()
	replica.logger.Debug("destroyed a replica")
}

// Destroy deletes a replica that has been removed. The other members must have applied that, or they may need its vote.
func (h *Host) Destroy(replica *Replica) error {
	defer h.lockLifecycle()()
	if h.replicas.get(replica.region) != replica {
		return nil
	}
	return h.destroy(replica, replica.lastOwnMember())
}

// DropTable deletes this node's replicas of a table, and sees that it never takes another.
func (h *Host) DropTable(table uint64) error {
	defer h.lockLifecycle()()
	// A replica that is closing may still finish a split, which adds another.
	for replicas := h.TableReplicas(table); len(replicas) > 0; replicas = h.TableReplicas(table) {
		for _, replica := range replicas {
			if err := h.destroy(replica, everyMember); err != nil {
				return err
			}
		}
	}
	if h.dropped(table) {
		return nil
	}
	batch := h.options.Store.NewBatch()
	batch.Destroy(table, everyMember)
	return batch.Commit()
}

// dropped reports whether an id is that of a dropped table, or of a region that this node held of one or that was merged
// away. Tables and regions share one series of ids.
func (h *Host) dropped(id uint64) bool { return h.options.Store.Tombstone(id) == everyMember }

// ForceSoleVoter rewrites a stopped node's stored replicas so that the node is their only voter, with all that its logs hold.
// The former members must never reach this node again.
func ForceSoleVoter(store *raftlog.Store, batch *raftlog.Batch, node NodeID) error {
	for _, id := range store.Regions() {
		stored, err := parseManifest(store.Manifest(id))
		if err != nil {
			return err
		}
		d := stored.descriptor
		// Changes of members that are still in the log name older generations, and so do nothing.
		const leap = 1 << 20
		d.Generation += leap
		d.LastMember += leap
		d.Members = []Member{{ID: d.LastMember, Node: node}}
		if store.Manifest(d.Freeze.Into) == nil { // or else that region says whether it may thaw
			d.Freeze = Freeze{}
		}
		stored.Meta = mustJSON(d)
		batch.SetManifest(id, mustJSON(stored.Manifest))
	}
	return nil
}
