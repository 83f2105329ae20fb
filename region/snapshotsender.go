package region

import (
	"context"
	"io"
	"time"

	"go.etcd.io/raft/v3/tracker"
	"golang.org/x/time/rate"

	"github.com/tartandb/tartan/lsm"
)

// maxOutgoingSnapshots is how many one node sends at once.
const maxOutgoingSnapshots = 4

// snapshotSender sends a replica's data to the members that its log cannot bring up to date.
type snapshotSender struct {
	*status
	host   *Host
	driver *driver
	tree   *lsm.Tree

	transfers map[uint64]snapshotTransfer // by member; under the driver's lock
}

type snapshotTransfer struct {
	running bool
	retryAt time.Time // zero until an attempt has failed
}

// busy reports whether any snapshot is on its way. The driver's lock is held.
func (s *snapshotSender) busy() bool {
	for _, transfer := range s.transfers {
		if transfer.running {
			return true
		}
	}
	return false
}

// progressing reports whether a member's snapshot is on its way, and has not yet failed. The driver's lock is held.
func (s *snapshotSender) progressing(member uint64) bool {
	return s.transfers[member] == snapshotTransfer{running: true}
}

// follows reports whether another replica leads, and so sends the snapshots. With no leader any replica can, since a
// manifest holds only what is committed.
func (s *snapshotSender) follows() bool { return s.Leader() != 0 && !s.Leads() }

// start sends a member a snapshot, unless one is on its way. The driver's lock is held.
func (s *snapshotSender) start(member uint64) {
	d, transfer := s.driver, s.transfers[member]
	node, known := d.consensus.group.nodes[member]
	if !known || s.follows() || s.Descriptor().hasRemoved(member) || transfer.running {
		return
	}
	s.transfers[member] = snapshotTransfer{running: true, retryAt: transfer.retryAt}
	d.tasks.Go(func() {
		index, err := s.send(d.tasks.Context(), node, member, transfer.retryAt)
		d.run(func() {
			if err != nil {
				s.logger.Debug("a snapshot failed", "node", node, "error", err)
				s.transfers[member] = snapshotTransfer{retryAt: d.scheduler.Now().Add(s.host.options.ElectionTimeout / 2)}
			} else {
				delete(s.transfers, member)
				s.host.counters.snapshotsSent.Add(1)
			}
			d.consensus.snapshotEnded(member, index, err)
		})
	})
}

// send returns the index through which the member now has the log.
func (s *snapshotSender) send(ctx context.Context, node NodeID, member uint64, notBefore time.Time) (index uint64, err error) {
	h, d, g := s.host, s.driver, s.driver.consensus.group
	if err := d.scheduler.Sleep(ctx, notBefore.Sub(d.scheduler.Now())); err != nil {
		return 0, err
	}
	if err := h.snapshots.Acquire(ctx); err != nil {
		return 0, err
	}
	defer h.snapshots.Release()
	var progress tracker.Progress
	d.locked(func() { progress = g.progress(member) })
	// A member that was late to apply a split may have come into being while this waited.
	if answered := progress.Match > 0 && progress.State != tracker.StateSnapshot; answered || s.follows() || !h.peers.Up(node) {
		return 0, s.refuse(reasonChanging)
	}
	// The manifest must name the member, and should spare it a long replay.
	if err := s.tree.Flush(ctx); err != nil {
		return 0, err
	}
	export, err := s.tree.Export()
	if err != nil {
		return 0, err
	}
	defer export.Close()
	header := snapshotHeader{Manifest: mustJSON(export.Manifest)}
	if d.locked(func() { header.Term, err = g.log.Term(export.Manifest.Index) }); err != nil {
		return 0, err
	}
	files := throttled{ctx: ctx, source: export, limiter: h.options.SnapshotRate}
	return export.Manifest.Index, h.options.Transport.SendSnapshot(ctx, node, mustJSON(header), &files)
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
