package region

import "sync/atomic"

// Metrics describes a Host's Raft groups. All but the first four fields count from its start.
type Metrics struct {
	Replicas int
	Leaders  int
	Damaged  int
	Sleeping int // replicas of idle regions, which send no heartbeats

	Ticks             int64 // of single replicas
	Proposals         int64 // entries proposed
	LogBytes          int64 // bytes of entries written
	LogSyncs          int64
	Elections         int64 // won
	SnapshotsSent     int64
	SnapshotsReceived int64
}

type counters struct {
	ticks, proposals, logBytes, logSyncs, elections, snapshotsSent, snapshotsReceived atomic.Int64
}

// LogBytes returns just that figure of the Metrics, which takes no look at the replicas.
func (h *Host) LogBytes() int64 { return h.counters.logBytes.Load() }

// Metrics returns the current figures.
func (h *Host) Metrics() Metrics {
	c := &h.counters
	metrics := Metrics{
		Proposals: c.proposals.Load(), LogBytes: c.logBytes.Load(), LogSyncs: c.logSyncs.Load(), Elections: c.elections.Load(),
		Ticks: c.ticks.Load(), SnapshotsSent: c.snapshotsSent.Load(), SnapshotsReceived: c.snapshotsReceived.Load(),
	}
	for _, replica := range h.replicas.all() {
		metrics.Replicas++
		if replica.Damaged() {
			metrics.Damaged++
		}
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
