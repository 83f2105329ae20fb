package region

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// Read serves a Normalized read whose keys the region covers, at an instant between its call and its return. A Refusal
// comes before any row.
func (r *Replica) Read(ctx context.Context, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	if err := r.Sync(ctx); err != nil {
		return model.ReadStats{}, err
	}
	if len(read.Columns) > 0 { // a family may have been dropped since the caller checked
		if err := (&model.Read{Columns: read.Columns}).Validate(r.tree.Schema()); err != nil {
			return model.ReadStats{}, err
		}
	}
	r.load.recordRead(&read)
	if len(read.Ranges) == 0 || read.Limit > 0 {
		r.noteShortRequest(max(len(read.Keys), read.Limit))
	}
	stats, err := r.tree.Read(ctx, read, yield)
	if err != nil && r.damaged.Load() && errors.Is(err, model.ErrCorrupt) {
		err = r.retryElsewhere(err)
	}
	return stats, r.refuseIfMoved(err)
}

// noteShortRequest has long work give way for a while, if a user's request is for few rows.
func (r *Replica) noteShortRequest(rows int) {
	if rows <= 100 && r.Descriptor().Table != CatalogTable {
		sched.NoteRequest()
	}
}

// View pins the rows in keys, which the region must cover, at an instant between its call and its return.
func (r *Replica) View(ctx context.Context, keys model.Range) (*lsm.View, error) {
	if err := r.Sync(ctx); err != nil {
		return nil, err
	}
	r.load.record(keys.Start, false)
	view, err := r.tree.View(keys)
	return view, r.refuseIfMoved(err)
}

// Sync returns once this replica has proved that it leads, and its tree has every write acknowledged before the call.
func (r *Replica) Sync(ctx context.Context) error {
	if r.host.options.StaleReads {
		return nil
	}
	// This comes first, since an entry that is not yet applied may hold an age rule.
	if err := r.driver.confirmLead(ctx); err != nil {
		return err
	}
	if r.Descriptor().Frozen() { // its neighbour may be taking writes to its keys
		return r.refuse(reasonMerging)
	}
	return r.AdvanceClock(ctx)
}

// maxClockLag is how stale the region's clock may be when a read judges the age of cells by it.
const maxClockLag = time.Second

// AdvanceClock moves the region's clock through the log if it lags and some family expires cells. Every replica and
// every replay then agrees with the read on what has expired.
func (r *Replica) AdvanceClock(ctx context.Context) error {
	// The system's clock is the quicker to read, and the host's is never ahead of it.
	if !r.tree.Expires() || -r.clockAheadOf(r.host.options.Now()) <= maxClockLag {
		return nil
	}
	return r.moveClockPast(ctx, r.now().Add(-maxClockLag))
}

func (r *Replica) clockAheadOf(now time.Time) time.Duration {
	return time.UnixMicro(r.tree.Clock()).Sub(now)
}

// ClockAhead reports whether the region's clock is further ahead of this node's than the clocks of two nodes can be.
func (r *Replica) ClockAhead() bool {
	now, _ := r.host.clock.now()
	return r.clockAheadOf(now) > 2*model.MaxClockSkew
}

// CheckClock is ErrFailedPrecondition if the region's clock is ahead, so that it hides cells which RewindClock may bring back.
func (r *Replica) CheckClock(ctx context.Context) error {
	if err := r.driver.confirmLead(ctx); err != nil || !r.ClockAhead() {
		return err
	}
	return model.ErrFailedPrecondition.Errorf("the table's clock is ahead, at %s, and changing an age rule now would lose for good the "+
		"rows that this hides; make sure that the nodes' clocks are right, and run `tartan table rewind-clock` first",
		time.UnixMicro(r.tree.Clock()).UTC().Format(time.RFC3339))
}

// RewindClock sets the region's clock back to this node's, if it is ahead. See lsm.Tree.RewindClock for what comes back.
func (r *Replica) RewindClock(ctx context.Context) error {
	if err := r.driver.confirmLead(ctx); err != nil || !r.ClockAhead() {
		return err
	}
	if needed := entryRewind.since(); !r.host.options.Version.Allows(needed) {
		return model.ErrFailedPrecondition.Errorf("rewinding a clock needs cluster version %d; upgrade every node first", needed)
	}
	_, err := r.driver.propose(ctx, func(q *proposalQueue) *proposal { return q.add(entryRewind, newDraft()) })
	return err
}

// DeferIfFull takes the error of a write that this node's disk has no room for. It returns a Refusal in its place if another
// voter has room, since that one leads the region or soon will.
func (r *Replica) DeferIfFull(full error) error {
	if r.host.peers.anyHasRoom(r.Descriptor().Voters()) {
		return r.refuse(reasonDiskFull)
	}
	return full
}

// Write applies validated writes in order, and fills in a result for each once it is durable on a majority. A write whose
// result is ErrUnavailable was not applied, nor was any later write to its row.
func (r *Replica) Write(ctx context.Context, writes []model.Write, results []model.WriteResult) {
	for len(writes) > 0 {
		count, size := 0, 0
		for ; count < len(writes) && size < maxEntryBytes; count++ {
			size += writes[count].Size()
		}
		// Each entry waits for the one before, or a refusal of the first could reorder two writes to a row.
		if err := r.writeEntry(ctx, writes[:count], size, results); err != nil {
			for i := range writes {
				if i == count && errors.Is(err, model.ErrOutcomeUnknown) {
					err = model.ErrUnavailable.Errorf("not attempted, after an earlier write of the batch failed: %s", err.Error())
				}
				results[i] = model.WriteResult{Err: err}
			}
			return
		}
		writes, results = writes[count:], results[count:]
	}
}

func (r *Replica) writeEntry(ctx context.Context, writes []model.Write, size int, results []model.WriteResult) error {
	if err := r.waitForMemory(ctx); err != nil {
		return err
	}
	// Proposing copies an entry twice, and every node may forward one at the same time.
	if r.host.options.Store.Oversize(size) {
		if err := r.host.oversize.Acquire(ctx); err != nil {
			return err
		}
		defer r.host.oversize.Release()
		if err := r.waitForMemory(ctx); err != nil { // which the write before this one has filled
			return err
		}
	}
	r.noteShortRequest(len(writes))
	applied, err := r.driver.proposeWrites(ctx, writes)
	for i := range applied {
		r.load.record(writes[i].Key, true)
		results[i] = applied[i]
		results[i].Err = r.refuseIfMoved(results[i].Err)
	}
	return err
}

// DeleteRange removes the rows in keys, which the region must cover.
func (r *Replica) DeleteRange(ctx context.Context, keys model.Range) error {
	_, err := r.driver.proposeCommand(ctx, command{DeleteRange: &keys})
	return err
}

// SetSchema brings the region to a schema, unless it has a later one.
func (r *Replica) SetSchema(ctx context.Context, schema model.Table) error {
	if r.tree.Schema().Version >= schema.Version {
		return r.Sync(ctx)
	}
	_, err := r.driver.proposeCommand(ctx, command{Schema: &schema})
	return err
}

// Split gives the keys from key on to a new region with the same members.
//
// Each call takes an id of its own from newID, so that it is safe to repeat. An earlier call may have made a region that has since
// been merged away, and no node would ever create a replica with that id again.
func (r *Replica) Split(ctx context.Context, key string, newID func(context.Context) (uint64, error)) error {
	if err := r.Sync(ctx); err != nil || key == r.Descriptor().Range.Start {
		return err
	}
	right, err := newID(ctx)
	if err != nil {
		return err
	}
	// Applying a split flushes while writes wait, so leave it little to do.
	if err := r.tree.Flush(ctx); err != nil {
		return r.refuseIfMoved(err)
	}
	_, err = r.driver.proposeCommand(ctx, command{Split: &splitCommand{Key: []byte(key), Right: right}})
	return err
}

// ChangeMembers takes one step. It is ErrFailedPrecondition if the step does not fit the region as it is now.
func (r *Replica) ChangeMembers(ctx context.Context, change Change) error {
	if err := r.Sync(ctx); err != nil {
		return err
	}
	return r.members.change(ctx, change)
}

// TransferLead makes the voter on another node the leader.
func (r *Replica) TransferLead(ctx context.Context, to NodeID) error {
	if err := r.Sync(ctx); err != nil || to == r.node {
		return err
	}
	return r.members.transferLead(ctx, to)
}

// Checkpoint makes every replica pin its data at one index of the log, which it returns, so that Digest can compare them.
func (r *Replica) Checkpoint(ctx context.Context) (uint64, error) {
	p, err := r.driver.proposeCommand(ctx, command{Checkpoint: true})
	if err != nil {
		return 0, err
	}
	return p.at.Index, nil
}

// Digest hashes every visible version in a checkpoint. A checkpoint can be asked about once.
func (r *Replica) Digest(ctx context.Context, index uint64) ([]byte, error) {
	if err := r.driver.await(ctx, func() (bool, error) { return r.driver.consensus.group.applied.Index >= index, nil }); err != nil {
		return nil, err
	}
	view := r.checkpoints.take(index)
	if view == nil {
		return nil, r.refuse("has no checkpoint at this index")
	}
	defer view.Close()
	return digest(ctx, view)
}
