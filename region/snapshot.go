package region

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// A snapshot is a replica's published manifest and its SSTables, streamed apart from Raft's messages. The receiver stores
// it and opens the replica afresh, so its Raft state machine never sees one.

const maxOutgoingSnapshots = 4

type snapshotHeader struct {
	Manifest json.RawMessage `json:"manifest"`
	Term     uint64          `json:"term"` // of the entry at the manifest's index
}

// snapshotTransfer is the state of the snapshots for one member. The replica's lock guards it.
type snapshotTransfer struct {
	running bool
	sending bool // running, and not a retry
	retryAt time.Time
}

func (r *Replica) sendingSnapshot() bool {
	for _, transfer := range r.transfers {
		if transfer.running {
			return true
		}
	}
	return false
}

// follows reports whether another replica leads, and so sends the snapshots. With no leader any replica can, since a
// manifest holds only what is committed.
func (r *Replica) follows() bool { return r.Leader() != 0 && !r.Leads() }

// startSnapshot sends a member a snapshot, unless one is on its way. The lock is held.
func (r *Replica) startSnapshot(member uint64) {
	node, known := r.group.nodes[member]
	if !known || r.follows() || r.Descriptor().hasRemoved(member) {
		return
	}
	transfer := r.transfers[member]
	if transfer == nil {
		transfer = &snapshotTransfer{}
		r.transfers[member] = transfer
	}
	if transfer.running {
		return
	}
	transfer.running, transfer.sending = true, transfer.retryAt.IsZero()
	delay := time.Until(transfer.retryAt)
	r.work.Go(func() {
		select {
		case <-time.After(delay):
		case <-r.ctx.Done():
		}
		index, err := r.sendSnapshot(node, member)
		r.drive(func() { r.finishSnapshot(member, index, err) })
	})
}

func (r *Replica) finishSnapshot(member, index uint64, err error) {
	g := r.group
	r.pace.wake()
	if err != nil {
		r.logger.Debug("a snapshot failed", "node", g.nodes[member], "error", err)
		*r.transfers[member] = snapshotTransfer{retryAt: time.Now().Add(r.host.options.ElectionTimeout / 2)}
		g.ReportSnapshot(member, raft.SnapshotFailure)
		return
	}
	delete(r.transfers, member)
	r.host.counters.snapshotsSent.Add(1)
	g.ReportSnapshot(member, raft.SnapshotFinish)
	if g.leads() { // the member has stored everything through index, which is committed
		_ = g.Step(&raftpb.Message{
			Type: raftpb.MsgAppResp.Enum(), From: &member, To: &r.member, Term: new(g.state.Term), Index: &index,
		})
		r.trackReplication()
	}
}

func (r *Replica) sendSnapshot(node NodeID, member uint64) (index uint64, err error) {
	h := r.host
	select {
	case h.snapshots <- struct{}{}:
		defer func() { <-h.snapshots }()
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
	r.mu.Lock()
	progress := r.group.progress(member)
	r.mu.Unlock()
	// A member that was late to apply a split may have come into being while this waited.
	if answered := progress.Match > 0 && progress.State != tracker.StateSnapshot; answered || r.follows() || !h.peers.Up(node) {
		return 0, r.refuse(reasonChanging)
	}
	// The manifest must name the member, and should spare it a long replay.
	if err := r.tree.Flush(r.ctx); err != nil {
		return 0, err
	}
	export, err := r.tree.Export()
	if err != nil {
		return 0, err
	}
	defer export.Close()
	header := snapshotHeader{Manifest: mustJSON(export.Manifest)}
	r.mu.Lock()
	header.Term, err = r.group.log.Term(export.Manifest.Index)
	r.mu.Unlock()
	if err != nil {
		return 0, err
	}
	files := throttled{ctx: r.ctx, source: export, limiter: h.options.SnapshotRate}
	return export.Manifest.Index, h.options.Transport.SendSnapshot(r.ctx, node, mustJSON(header), &files)
}

// throttled passes on what its source writes, at the limiter's pace.
type throttled struct {
	ctx     context.Context
	source  io.WriterTo
	limiter *rate.Limiter
	sink    io.Writer
}

func (t *throttled) WriteTo(sink io.Writer) (int64, error) {
	t.sink = sink
	return t.source.WriteTo(t)
}

func (t *throttled) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		size := min(len(data)-written, t.limiter.Burst())
		if err = t.limiter.WaitN(t.ctx, size); err == nil {
			size, err = t.sink.Write(data[written : written+size])
			written += size
		}
	}
	return written, err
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

	h.lifecycle.Lock()
	defer h.lifecycle.Unlock()
	if err := h.checkRoomFor(d); err != nil {
		return err
	}
	h.counters.snapshotsReceived.Add(1)
	member, _ := d.Member(h.options.Node)
	if old := h.replicas.get(d.ID); old != nil {
		if old.member == member.ID {
			return h.advance(old, imported.Manifest, header.Term)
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
	if err := batch.Commit(); err != nil {
		return err
	}
	replica, err := h.load(d.ID)
	if err != nil {
		return h.options.Store.Fail(err) // its files would be deleted while its manifest stays
	}
	replica.start(false)
	return nil
}

// checkRoomFor refuses a snapshot of a member that has been here and gone, or whose keys another replica still holds.
func (h *Host) checkRoomFor(d *Descriptor) error {
	if h.ctx.Err() != nil {
		return errClosed
	}
	wanted := h.mayCreate(d)
	member, _ := d.Member(h.options.Node)
	for _, replica := range h.replicas.overlapping(d.Table, d.Range) {
		superseded := replica.member > member.ID || (replica.member == 0 && replica.Descriptor().Generation >= d.Generation)
		wanted = wanted && replica.id == d.ID && !superseded
	}
	if !wanted {
		return model.ErrUnavailable.Errorf("node %s cannot take this snapshot of region %d", h.options.Node, d.ID)
	}
	return nil
}

// advance replaces a replica's data with a snapshot that is ahead of it. It keeps the replica's vote, and any of its log
// that follows the snapshot, since a leader may have counted on both.
func (h *Host) advance(old *Replica, manifest lsm.Manifest, term uint64) error {
	old.close()
	log, state, err := h.options.Store.Load(old.id)
	if err != nil {
		h.reloadLater(old, err)
		return err
	}
	if manifest.Index <= max(state.Commit, old.group.applied.Index) {
		return h.reload(old)
	}
	batch := h.options.Store.NewBatch()
	if held, err := log.Term(manifest.Index); err != nil || held != term {
		batch.DeleteFrom(old.id, 0)
	}
	if term > state.Term {
		state = raftlog.HardState{Term: term}
	}
	state.Commit = manifest.Index
	batch.SetManifest(old.id, mustJSON(manifest))
	batch.Truncate(old.id, raftlog.Point{Index: manifest.Index, Term: term})
	batch.SetHardState(old.id, state)
	if err := batch.Commit(); err != nil {
		return err
	}
	if err := h.reload(old); err != nil {
		return h.options.Store.Fail(err) // its files would be deleted while its manifest stays
	}
	return nil
}
