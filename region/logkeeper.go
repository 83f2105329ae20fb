package region

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/region/raftlog"
)

// logKeeper stores a replica's manifests, and keeps its log short by doing what its retention decides.
type logKeeper struct {
	driver    *driver
	store     *raftlog.Store
	tree      *lsm.Tree
	snapshots *snapshotSender
	flushed   func() // asks for a tick

	published atomic.Uint64 // the index of the last manifest that was stored
	retention retention     // under the driver's lock
}

// publish stores a manifest for the tree.
func (k *logKeeper) publish(manifest lsm.Manifest) error {
	return k.publishWith(k.store.NewBatch(), manifest)
}

// publishWith stores a manifest together with the rest of a batch.
func (k *logKeeper) publishWith(batch *raftlog.Batch, manifest lsm.Manifest) error {
	batch.SetManifest(k.driver.consensus.region, mustJSON(manifest))
	if err := batch.Commit(); err != nil {
		return err
	}
	if k.published.Swap(manifest.Index) < manifest.Index {
		k.flushed()
	}
	return nil
}

// busy reports whether a flush or a truncation may be due soon. The driver's lock is held.
func (k *logKeeper) busy() bool {
	return k.retention.unflushedBytes >= worthFlushingBytes || k.driver.consensus.group.log.Floor() < k.retention.flushed
}

// tick is called now and then even on a sleeping replica, so that an idle region does not keep its log. The driver's lock is held.
func (k *logKeeper) tick(now time.Time) {
	t, c, g := &k.retention, k.driver.consensus, k.driver.consensus.group
	t.noteFlushed(k.published.Load(), g.applied.Index)
	if t.shouldFlush(now, g.applied.Index) {
		k.driver.tasks.Go(k.tree.StartFlush)
	}
	if g.log.Floor() >= t.flushed {
		return
	}
	// The tree publishes an entry a moment before Raft hears that it is applied.
	target := min(t.flushed, g.BasicStatus().Applied)
	demand := logDemand{replication: c.replication, leads: g.leads(), sendingSnapshot: k.snapshots.busy(), snapshotBytes: k.tree.Size()}
	if target > g.log.Floor() && t.shouldTruncate(now, target, demand) {
		c.out.store(logWrite{floor: g.log.Truncate(target)})
	}
}

// shorten flushes now if there is much log to replay, and truncates what it can.
func (k *logKeeper) shorten(ctx context.Context) (err error) {
	var unflushed int
	if k.driver.locked(func() { unflushed = k.retention.unflushedBytes }); unflushed >= worthFlushingBytes {
		err = k.tree.Flush(ctx)
	}
	k.driver.run(func() { k.tick(k.driver.scheduler.Now()) })
	return err
}
