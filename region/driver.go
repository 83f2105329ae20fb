package region

import (
	"context"
	"sync"
	"time"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
)

// driver runs a consensus for many goroutines. Raft has no goroutine of its own: whichever has news for it takes the lock,
// gives it the input, and starts the work that follows. The replica's other parts keep their state under this lock too,
// since they decide by Raft's.
type driver struct {
	scheduler task.Scheduler
	tasks     *task.Group // the replica's goroutines and its queued writes; it stops with the driver
	// wantRound asks the logWriter to call proposeWaiting, and failed learns why the driver has stopped by itself. Both are
	// called with the lock held.
	wantRound func()
	failed    func(cause error)

	mu        sync.Mutex
	stopped   error // once set, the consensus gets no more input, and requests get this
	consensus *consensus
}

// run takes the lock, gives the consensus some input, and drains it. A stopped driver skips it.
func (d *driver) run(input func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runLocked(input)
}

func (d *driver) runLocked(input func()) {
	if d.stopped != nil {
		return
	}
	defer recoverRaft(d.failLocked)
	input()
	d.consensus.drain()
}

// locked calls look with the lock held, stopped or not. It must give Raft no input.
func (d *driver) locked(look func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	look()
}

// fail stops the driver because of an error on this node.
func (d *driver) fail(cause error) { d.locked(func() { d.failLocked(cause) }) }

func (d *driver) failLocked(cause error) {
	if d.stopped == nil {
		d.stopLocked(d.consensus.retryElsewhere(cause))
		d.failed(cause)
	}
}

func (d *driver) stopLocked(cause error) {
	if d.stopped == nil {
		d.stopped = cause
		d.tasks.Stop()
		d.consensus.stop(cause)
	}
}

// close stops the driver, and waits until the replica has no I/O under way.
func (d *driver) close() {
	d.locked(func() { d.stopLocked(d.consensus.refuse(reasonClosed)) })
	d.tasks.Close()
}

// admitLocked returns the error for a request that this replica cannot take.
func (d *driver) admitLocked() error {
	if d.stopped != nil {
		return d.stopped
	}
	return d.consensus.admit()
}

// propose lets add put a proposal in the queue, and returns once that is applied. A caller that gives up cannot withdraw it.
func (d *driver) propose(ctx context.Context, add func(*proposalQueue) *proposal) (*proposal, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, err := d.enqueue(add)
	if err != nil {
		return nil, err
	}
	if err := d.scheduler.Wait(ctx, p.done); err != nil {
		return nil, outcomeUnknown(err)
	}
	return p, p.err
}

// proposeWrites returns the results of writes that fit in one entry. With none, it only moves the region's clock.
func (d *driver) proposeWrites(ctx context.Context, writes []model.Write) ([]model.WriteResult, error) {
	draft, first := draftWrites(writes), 0
	p, err := d.propose(ctx, func(q *proposalQueue) (p *proposal) {
		p, first = q.addWrites(draft, len(writes))
		return p
	})
	if err != nil {
		return nil, err
	}
	return p.results[first : first+len(writes)], nil
}

func (d *driver) proposeCommand(ctx context.Context, c command) (*proposal, error) {
	return d.propose(ctx, func(q *proposalQueue) *proposal { return q.addCommand(&c) })
}

func (d *driver) enqueue(add func(*proposalQueue) *proposal) (*proposal, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.consensus
	if err := d.admitLocked(); err != nil {
		return nil, err
	}
	if c.commits.stalled() {
		return nil, c.refuse(reasonStalled)
	}
	if c.proposals.next() == nil {
		d.wantRound()
	}
	return add(&c.proposals), nil
}

// confirmLead returns once this replica has proved that it leads, and has applied every write acknowledged before the call.
func (d *driver) confirmLead(ctx context.Context) error {
	if d.consensus.soleLeader.Load() {
		return nil
	}
	round, err := d.joinReadRound()
	if err == nil {
		err = d.scheduler.Wait(ctx, round.done)
	}
	if err != nil {
		return err
	}
	return round.err
}

func (d *driver) joinReadRound() (*readRound, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.admitLocked(); err != nil {
		return nil, err
	}
	c := d.consensus
	round := c.reads.join()
	if c.reads.asking == nil {
		d.runLocked(c.advanceReads)
	}
	return round, nil
}

// await polls a condition under the lock, until it is done or fails. It is for rare, slow operations.
func (d *driver) await(ctx context.Context, condition func() (done bool, err error)) error {
	const minPause, maxPause = 200 * time.Microsecond, 20 * time.Millisecond
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		var done bool
		var err error
		d.locked(func() {
			if err = d.stopped; err == nil {
				done, err = condition()
			}
		})
		if done || err != nil {
			return err
		}
		if err := d.scheduler.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
