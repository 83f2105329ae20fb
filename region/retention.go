package region

import (
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"

	"github.com/tartandb/tartan/lsm"
)

// When a region flushes for the sake of its log. The engine flushes for the sake of memory.
const (
	maxUnflushedBytes  = 512 << 20 // overwrites can fill the log without filling the memtable
	maxUnflushedAge    = 2 * time.Minute
	worthFlushingBytes = 4 << 20
	idleFlushDelay     = 2 * time.Second // after a load ends, queries should find its rows in columns
)

// How much flushed log is kept for a member that lags. Past that it needs a snapshot.
const (
	maxRetainedBytes = 128 << 20
	maxRetainedAge   = 5 * time.Minute
)

// retention decides when a replica's log is flushed and truncated. The replica's lock guards it.
type retention struct {
	flushed    uint64 // the index of the published manifest
	replicated uint64 // every member has the log through here
	catchingUp uint64 // on a leader, the same for the members that are up and need no snapshot

	unflushedBytes int
	unflushedSince time.Time // zero if the manifest covers all that is applied
	seenApplied    uint64
	idleSince      time.Time
	flushAsked     time.Time

	retainedBytes int
	retainedSince time.Time
}

// publish stores a manifest for the tree.
func (r *Replica) publish(manifest lsm.Manifest) error {
	batch := r.host.options.Store.NewBatch()
	batch.SetManifest(r.id, mustJSON(manifest))
	if err := batch.Commit(); err != nil {
		return err
	}
	r.published.Store(manifest.Index)
	return nil
}

// unflushedBytes returns about how much of the log is applied but not flushed.
func (r *Replica) unflushedBytes() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.retention.unflushedBytes
}

// noteApplied accounts for an applied entry, and frees the memory of entries that no follower is waiting for.
func (r *Replica) noteApplied(size int) {
	g := r.group
	r.retention.unflushedBytes += size
	if !g.leads() || len(r.Descriptor().Members) == 1 || g.log.Crowded() {
		g.log.Evict(g.applied.Index)
	}
}

// trackReplication is called by a leader at each tick.
func (r *Replica) trackReplication() {
	g := r.group
	all, up, catchingUp := g.applied.Index, g.applied.Index, g.applied.Index
	g.WithProgress(func(id uint64, _ raft.ProgressType, progress tracker.Progress) {
		all = min(all, progress.Match)
		if r.host.peers.Up(g.nodes[id]) {
			up = min(up, progress.Match)
			if progress.Match >= g.log.Floor() {
				catchingUp = min(catchingUp, progress.Match)
			}
		}
	})
	r.retention.replicated, r.retention.catchingUp = all, catchingUp
	g.log.Evict(up)
}

// tendLog is called at each tick, asleep or not, so that an idle region does not keep its log.
func (r *Replica) tendLog(now time.Time) {
	t, g := &r.retention, r.group
	if published := r.published.Load(); published > t.flushed {
		covered := t.unflushedBytes
		if published < g.applied.Index { // take the entries to be of equal size
			covered = int(float64(covered) * float64(published-t.flushed) / float64(g.applied.Index-t.flushed))
		}
		t.retainedBytes, t.unflushedBytes = t.retainedBytes+covered, t.unflushedBytes-covered
		t.flushed, t.unflushedSince, t.flushAsked = published, time.Time{}, time.Time{}
	}
	if g.applied.Index > t.flushed && t.flushDue(now, g.applied.Index) {
		t.flushAsked = now
		r.work.Go(r.tree.StartFlush)
	}
	if g.log.Floor() < t.flushed {
		r.truncateLog(now)
	}
}

func (t *retention) flushDue(now time.Time, applied uint64) bool {
	if t.unflushedSince.IsZero() {
		t.unflushedSince = now
	}
	if applied != t.seenApplied {
		t.seenApplied, t.idleSince = applied, now
	}
	if !t.flushAsked.IsZero() && now.Sub(t.flushAsked) < maxUnflushedAge {
		return false
	}
	return t.unflushedBytes > maxUnflushedBytes || now.Sub(t.unflushedSince) > maxUnflushedAge ||
		(t.unflushedBytes >= worthFlushingBytes && now.Sub(t.idleSince) > idleFlushDelay)
}

func (r *Replica) truncateLog(now time.Time) {
	t, g := &r.retention, r.group
	if t.retainedSince.IsZero() {
		t.retainedSince = now
	}
	// The tree publishes an entry a moment before Raft hears that it is applied.
	target := min(t.flushed, g.BasicStatus().Applied)
	patient := t.retainedBytes < maxRetainedBytes && now.Sub(t.retainedSince) < maxRetainedAge
	// A member that is catching up gets more room, or under heavy writes it would need one snapshot after another.
	chased := g.leads() && t.catchingUp < target && t.retainedBytes < maxRetainedBytes+2*int(r.tree.Size())
	if r.sendingSnapshot() || chased || (patient && t.replicated < target) || target <= g.log.Floor() {
		return
	}
	t.retainedBytes, t.retainedSince = 0, time.Time{}
	r.host.writer.add(logWrite{replica: r, floor: g.log.Truncate(target)})
}
