package region

import "time"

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

// retention decides when a replica flushes so that its log can be cut, and when the log is then truncated.
//
// Say that the log holds entries 1 to 100, and a flush covers them through 80. Entries 81 to 100 are unflushed: a restart
// needs them. Entries 1 to 80 are retained only for other members. If one has just 60, they stay until it catches up, or
// until they are too many or too old, and the member is left to a snapshot.
type retention struct {
	flushed uint64 // the index of the published manifest

	unflushedBytes int
	unflushedSince time.Time // zero if the manifest covers all that is applied
	seenApplied    uint64
	idleSince      time.Time
	flushAsked     time.Time

	retainedBytes int
	retainedSince time.Time
}

func (t *retention) noteApplied(bytes int) { t.unflushedBytes += bytes }

// noteFlushed takes the index of the latest manifest, and that of the last applied entry.
func (t *retention) noteFlushed(published, applied uint64) {
	if published <= t.flushed {
		return
	}
	covered := t.unflushedBytes
	if published < applied { // take the entries to be of equal size
		covered = int(float64(covered) * float64(published-t.flushed) / float64(applied-t.flushed))
	}
	t.retainedBytes, t.unflushedBytes = t.retainedBytes+covered, t.unflushedBytes-covered
	t.flushed, t.unflushedSince, t.flushAsked = published, time.Time{}, time.Time{}
}

// shouldFlush is called at each tick. If it reports true, the caller starts a flush.
func (t *retention) shouldFlush(now time.Time, applied uint64) bool {
	if applied <= t.flushed {
		return false
	}
	if t.unflushedSince.IsZero() {
		t.unflushedSince = now
	}
	if applied != t.seenApplied {
		t.seenApplied, t.idleSince = applied, now
	}
	if !t.flushAsked.IsZero() && now.Sub(t.flushAsked) < maxUnflushedAge {
		return false
	}
	due := t.unflushedBytes > maxUnflushedBytes || now.Sub(t.unflushedSince) > maxUnflushedAge ||
		(t.unflushedBytes >= worthFlushingBytes && now.Sub(t.idleSince) > idleFlushDelay)
	if due {
		t.flushAsked = now
	}
	return due
}

// logDemand says who may still need flushed entries.
type logDemand struct {
	replication
	leads           bool
	sendingSnapshot bool // the member will need the entries that follow it
	snapshotBytes   int64
}

// shouldTruncate is called at each tick while the log has flushed entries through target. If it reports true, the caller
// removes them.
func (t *retention) shouldTruncate(now time.Time, target uint64, demand logDemand) bool {
	if t.retainedSince.IsZero() {
		t.retainedSince = now
	}
	forLagging := demand.everyone < target && t.retainedBytes < maxRetainedBytes && now.Sub(t.retainedSince) < maxRetainedAge
	// A member that is catching up gets more room, or under heavy writes it would need one snapshot after another.
	forCatchingUp := demand.leads && demand.catchingUp < target && t.retainedBytes < maxRetainedBytes+2*int(demand.snapshotBytes)
	if demand.sendingSnapshot || forLagging || forCatchingUp {
		return false
	}
	t.retainedBytes, t.retainedSince = 0, time.Time{}
	return true
}
