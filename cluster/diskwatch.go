package cluster

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/region"
)

// diskWatch says when this node's disk is full. Its replicas then hand over their leads, and the other nodes give it none.
type diskWatch struct {
	self  region.NodeID
	peers *region.Peers
	// hasRoomFor returns an error if the disk has no room for this many bytes of rows.
	hasRoomFor func(size int) error
	measure    func() disk.Space
	// recovery is how long a full disk must have had room before it is given work again, so that leads do not go to and fro.
	recovery time.Duration
	logger   *slog.Logger

	refusedBytes atomic.Int64 // of the last write that did not fit; a disk is full until one of that size would
	lastFull     time.Time
}

// admit returns an error if the disk has no room for a write.
func (w *diskWatch) admit(size int) error {
	err := w.hasRoomFor(size)
	if err != nil {
		w.refusedBytes.Store(int64(size))
	}
	return err
}

func (w *diskWatch) check(ctx context.Context) {
	w.peers.SetDiskSpace(w.self, w.measure())
	wasFull := w.peers.DiskFull(w.self)
	switch err := w.hasRoomFor(max(1, int(w.refusedBytes.Load()))); {
	case err != nil:
		if w.lastFull = task.Now(ctx); !wasFull {
			w.logger.Warn("the disk is full, so this node hands the regions that it leads to any node with room", "error", err)
			w.peers.SetDiskFull(w.self, true)
		}
	case !wasFull:
		w.refusedBytes.Store(0)
	case task.Now(ctx).Sub(w.lastFull) >= w.recovery:
		w.logger.Info("the disk has room again")
		w.peers.SetDiskFull(w.self, false)
	}
}
