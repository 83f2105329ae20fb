package region

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// A snapshot is a replica's published manifest and its SSTables, streamed apart from Raft's messages. The receiver stores
// it and opens the replica afresh, so its Raft state machine never sees one.
//
// A node that gets a snapshot of region 3 for member 5 does one of four things. With no replica of those keys, it creates
// one. If it holds member 5, it brings that forward. If it holds member 2, which the region must since have removed, it
// destroys that first. And it refuses if it has ever destroyed member 5 or a later one, or if another of its replicas still
// holds some of the keys, as one does that has yet to apply the split which made region 3. A replica of a region that
// has since been merged away is no obstacle, and is destroyed in the batch that stores the snapshot.

type snapshotHeader struct {
	Manifest json.RawMessage `json:"manifest"`
	Term     uint64          `json:"term"` // of the entry at the manifest's index
}

// ReceiveSnapshot creates a replica, or brings one forward, from another node's Transport.SendSnapshot.
func (h *Host) ReceiveSnapshot(headerData []byte, files io.Reader) error {
	var header snapshotHeader
	if err := json.Unmarshal(headerData, &header); err != nil {
		return model.ErrInvalid.Errorf("a snapshot's header is damaged: %w", err)
	}
	stored, err := parseManifest(header.Manifest)
	if err != nil {
		return err
	}
	d := &stored.descriptor
	if err := h.checkRoomFor(d); err != nil { // before the transfer, and again after it
		return err
	}
	imported, err := h.options.Engine.Import(stored.Manifest, files)
	if err != nil {
		return err
	}
	defer imported.Close()

	defer h.lockLifecycle()()
	if err := h.checkRoomFor(d); err != nil {
		return err
	}
	h.counters.snapshotsReceived.Add(1)
	member, _ := d.Member(h.options.Node)
	if old := h.replicas.get(d.ID); old != nil {
		if old.member == member.ID {
			return h.advance(old, d, imported.Manifest, header.Term)
		}
		// A node holds one member of a region, so the region has removed the earlier one.
		if err := h.destroy(old, member.ID-1); err != nil {
			return err
		}
		if err := h.checkRoomFor(d); err != nil { // the old one may have split as it closed
			return err
		}
	}
	batch := h.options.Store.NewBatch()
	stageNewReplica(batch, d.ID, imported.Manifest, header.Term)
	if err := h.commitSnapshot(batch, d); err != nil {
		return err
	}
	replica, err := h.load(d.ID)
	if err != nil {
		return h.options.Store.Fail(err) // its files would be deleted while its manifest stays
	}
	replica.start(false)
	return nil
}

// commitSnapshot commits a batch that stores a snapshot, and with it destroys the replicas that the snapshot's region has absorbed.
func (h *Host) commitSnapshot(batch *raftlog.Batch, d *Descriptor) error {
	var absorbed []*Replica
	// A replica that is closing may still finish a split, which adds another.
	for closed := -1; closed < len(absorbed); {
		closed = len(absorbed)
		for _, replica := range h.replicas.overlapping(d.Table, d.Range) {
			if d.Supersedes(replica.Descriptor()) && !slices.Contains(absorbed, replica) {
				replica.close()
				batch.Destroy(replica.region, everyMember)
				absorbed = append(absorbed, replica)
			}
		}
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	for _, replica := range absorbed {
		h.forget(replica)
	}
	return nil
}

// checkRoomFor refuses a snapshot of a member that has been here and gone, or whose keys another replica still holds.
func (h *Host) checkRoomFor(d *Descriptor) error {
	if h.tasks.Stopped() {
		return errClosed
	}
	wanted := h.mayCreate(d)
	member, _ := d.Member(h.options.Node)
	for _, replica := range h.replicas.overlapping(d.Table, d.Range) {
		superseded := replica.member > member.ID || (replica.member == 0 && replica.Descriptor().Generation >= d.Generation)
		wanted = wanted && ((replica.region == d.ID && !superseded) || h.replacedBy(replica, d))
	}
	if !wanted {
		return model.ErrUnavailable.Errorf("node %s cannot take this snapshot of region %d", h.options.Node, d.ID)
	}
	return nil
}

// advance replaces a replica's data with a snapshot that is ahead of it. It keeps the replica's vote, and any of its log
// that follows the snapshot, since a leader may have counted on both.
func (h *Host) advance(old *Replica, d *Descriptor, manifest lsm.Manifest, term uint64) error {
	// The log may have brought it this far during the transfer. It may even lead, and closing it would fail the writes in flight.
	var overtaken bool
	old.driver.locked(func() {
		overtaken = old.driver.stopped == nil && manifest.Index <= old.driver.consensus.group.state.Commit
	})
	if overtaken {
		return nil
	}
	old.close()
	log, state, err := h.options.Store.Load(old.region)
	if err != nil {
		h.reloadLater(old, err)
		return err
	}
	if manifest.Index <= max(state.Commit, old.driver.consensus.group.applied.Index) {
		return h.reload(old)
	}
	batch := h.options.Store.NewBatch()
	if held, err := log.Term(manifest.Index); err != nil || held != term {
		batch.DeleteFrom(old.region, 0)
	}
	if term > state.Term {
		state = raftlog.HardState{Term: term}
	}
	state.Commit = manifest.Index
	batch.SetManifest(old.region, mustJSON(manifest))
	batch.Truncate(old.region, raftlog.Point{Index: manifest.Index, Term: term})
	batch.SetHardState(old.region, state)
	if err := h.commitSnapshot(batch, d); err != nil {
		return err
	}
	if err := h.reload(old); err != nil {
		return h.options.Store.Fail(err) // its files would be deleted while its manifest stays
	}
	return nil
}
