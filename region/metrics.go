package region

import "sync/atomic"

// Metrics describes a Host's Raft groups. All but the first three fields count from its start.
type Metrics struct {
	Replicas int
	Leaders  int
	Sleeping int // replicas of idle regions, which send no heartbeats

	Proposals         int64 // entries proposed
	LogBytes          int64 // bytes of entries written
	LogSyncs          int64
	Elections         int64 // won
	SnapshotsSent     int64
	SnapshotsReceived int64
}

type counters struct {
	proposals, logBytes, logSyncs, elections, snapshotsSent, snapshotsReceived atomic.Int64
}

// Metrics returns the current figures.
func (h *Host) Metrics() Metrics {
	c := &h.counters
	metrics := Metrics{
		Proposals: c.proposals.Load(), LogBytes: c.logBytes.Load(), LogSyncs: c.logSyncs.Load(), Elections: c.elections.Load(),
		SnapshotsSent: c.snapshotsSent.Load(), SnapshotsReceived: c.snapshotsReceived.Load(),
	}
	for _, replica := range h.replicas.all() {
		metrics.Replicas++
		if replica.Leads() {
			metrics.Leaders++
		}
		replica.driver.locked(func() {
			if replica.driver.consensus.idle.asleep {
				metrics.Sleeping++
			}
		})
	}
	return metrics
}
