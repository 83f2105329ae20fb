package region

import (
	"context"
	"sync"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/region/raftlog"
)

// maxBatchBytes keeps one sync from growing with the number of busy regions.
const maxBatchBytes = 16 << 20

// logWriter is the node's group commit. Each round asks the replicas that have writes waiting to propose them, writes
// all replicas' entries as one batch, and syncs once. Writes that arrive during the sync share the next round.
type logWriter struct {
	scheduler task.Scheduler
	tasks     *task.Group
	batch     *raftlog.Batch
	counters  *counters
	propose   func(*driver)
	wake      chan struct{}

	mu        sync.Mutex
	proposers []*driver
	writes    []logWrite
}

// logWrite is one change to a replica's stored log. They are carried out in the order they were queued.
type logWrite struct {
	driver *driver // set when it is queued

	entries   []*raftpb.Entry
	state     *raftlog.HardState
	responses []*raftpb.Message // delivered once this and all earlier writes are durable

	floor raftlog.Point // when set, the log is truncated through here
}

func startLogWriter(ctx context.Context, store *raftlog.Store, counters *counters, propose func(*driver)) *logWriter {
	w := &logWriter{
		scheduler: task.SchedulerOf(ctx), tasks: task.NewGroup(ctx), batch: store.NewBatch(), counters: counters, propose: propose,
		wake: make(chan struct{}, 1),
	}
	w.tasks.Go(w.run)
	return w
}

// close requires that every replica is closed.
func (w *logWriter) close() {
	w.tasks.Stop()
	w.signal()
	w.tasks.Close()
}

// addProposer and add are called with the driver's lock held. The replica does not close until their work is done, and one
// that is closing adds none.
func (w *logWriter) addProposer(d *driver) {
	if d.tasks.Add() {
		w.mu.Lock()
		w.proposers = append(w.proposers, d)
		w.mu.Unlock()
		w.signal()
	}
}

func (w *logWriter) add(d *driver, write logWrite) {
	if write.driver = d; d.tasks.Add() {
		w.mu.Lock()
		w.writes = append(w.writes, write)
		w.mu.Unlock()
		w.signal()
	}
}

func (w *logWriter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *logWriter) run() {
	var proposers []*driver
	var writes []logWrite
	for w.scheduler.Wait(context.Background(), w.wake) == nil && !w.tasks.Stopped() {
		// The first caller of a burst wakes this goroutine ahead of the others. Yielding lets them join the round.
		w.scheduler.Yield()

		w.mu.Lock()
		proposers, w.proposers = w.proposers, proposers[:0]
		w.mu.Unlock()
		for _, d := range proposers {
			w.propose(d)
			d.tasks.Done()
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
		region := write.driver.consensus.region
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
		w.scheduler.Interleave()
	}
	err := batch.Commit()
	for i := range writes[:count] {
		write, d := &writes[i], writes[i].driver
		if err != nil {
			d.fail(err)
		} else {
			d.run(func() { d.consensus.stored(write) })
		}
		d.tasks.Done()
	}
	return count
}
