package region

import (
	"runtime"
	"sync"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/region/raftlog"
)

// maxBatchBytes keeps one sync from growing with the number of busy regions.
const maxBatchBytes = 16 << 20

// logWriter is the node's group commit. Each round asks the replicas that have writes waiting to propose them, writes
// all replicas' entries as one batch, and syncs once. Writes that arrive during the sync share the next round.
type logWriter struct {
	batch    *raftlog.Batch
	counters *counters
	wake     chan struct{}
	stopped  chan struct{}

	mu        sync.Mutex
	proposers []*Replica
	writes    []logWrite
}

// logWrite is one change to a replica's stored log. They are carried out in the order they were queued.
type logWrite struct {
	replica *Replica

	entries   []*raftpb.Entry
	state     *raftlog.HardState
	responses []*raftpb.Message // delivered once this and all earlier writes are durable

	floor raftlog.Point // when set, the log is truncated through here
}

func startLogWriter(store *raftlog.Store, counters *counters) *logWriter {
	w := &logWriter{batch: store.NewBatch(), counters: counters, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	go w.run()
	return w
}

// close requires that every replica is closed.
func (w *logWriter) close() {
	close(w.wake)
	<-w.stopped
}

// addProposer and add are called with the replica's lock held, and count as its work until they are done.
func (w *logWriter) addProposer(replica *Replica) {
	replica.work.Add(1)
	w.mu.Lock()
	w.proposers = append(w.proposers, replica)
	w.mu.Unlock()
	w.signal()
}

func (w *logWriter) add(write logWrite) {
	write.replica.work.Add(1)
	w.mu.Lock()
	w.writes = append(w.writes, write)
	w.mu.Unlock()
	w.signal()
}

func (w *logWriter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *logWriter) run() {
	defer close(w.stopped)
	var proposers []*Replica
	var writes []logWrite
	for range w.wake {
		// The first caller of a burst wakes this goroutine ahead of the others. Yielding lets them join the round.
		runtime.Gosched()

		w.mu.Lock()
		proposers, w.proposers = w.proposers, proposers[:0]
		w.mu.Unlock()
		for _, replica := range proposers {
			replica.proposeWaiting()
			replica.work.Done()
		}
		clear(proposers)

		w.mu.Lock()
		writes, w.writes = w.writes, writes[:0]
		w.mu.Unlock()
		for rest := writes; len(rest) > 0; {
			rest = rest[w.commit(rest):]
		}
		clear(writes)
	}
}

// commit carries out as many of the writes as fit in a batch, and returns their number.
func (w *logWriter) commit(writes []logWrite) (count int) {
	batch, size := w.batch, 0
	for ; count < len(writes) && size < maxBatchBytes; count++ {
		write := &writes[count]
		region := write.replica.id
		batch.Append(region, write.entries)
		for _, entry := range write.entries {
			size += len(entry.Data)
		}
		if write.state != nil {
			batch.SetHardState(region, *write.state)
		}
		if write.floor.Index > 0 {
			batch.Truncate(region, write.floor)
		}
	}
	if !batch.Empty() {
		w.counters.logBytes.Add(int64(size))
		w.counters.logSyncs.Add(1)
	}
	err := batch.Commit()
	for i := range writes[:count] {
		write := &writes[i]
		if err != nil {
			write.replica.fail(err)
		} else {
			write.replica.stored(write)
		}
		write.replica.work.Done()
	}
	return count
}
