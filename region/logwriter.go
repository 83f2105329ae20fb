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
	store    *raftlog.Store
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
	overwrite bool // entries replace the end of the log
	state     *raftlog.HardState
	responses []*raftpb.Message // delivered once this and all earlier writes are durable

	oldFloor  uint64
	floor     raftlog.Point // when set, the log is truncated through here
	discarded int           // about the bytes that it frees
}

func startLogWriter(store *raftlog.Store, counters *counters) *logWriter {
	w := &logWriter{store: store, counters: counters, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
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
	batch := w.store.NewBatch()
	size, mustSync := 0, false
	for ; count < len(writes) && size < maxBatchBytes; count++ {
		write := &writes[count]
		region := write.replica.id
		if write.overwrite {
			batch.DeleteFrom(region, write.entries[0].GetIndex())
		}
		batch.Append(region, write.entries)
		for _, entry := range write.entries {
			size += len(entry.Data)
		}
		if write.state != nil {
			batch.SetHardState(region, *write.state)
			mustSync = true
		}
		if write.floor.Index > 0 {
			batch.Truncate(region, write.oldFloor, write.floor)
			defer w.store.Discarded(write.discarded)
		}
	}
	err := batch.Commit(mustSync)
	w.counters.logBytes.Add(int64(size))
	if mustSync {
		w.counters.logSyncs.Add(1)
	}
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
