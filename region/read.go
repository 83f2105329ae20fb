package region

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"go.etcd.io/raft/v3"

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
	stats, err := r.tree.Read(ctx, read, yield)
	if err != nil && r.damaged.Load() && errors.Is(err, model.ErrCorrupt) {
		err = r.shield(err)
	}
	return stats, r.explain(err)
}

// View pins the rows in keys, which the region must cover, at an instant between its call and its return.
func (r *Replica) View(ctx context.Context, keys model.Range) (*lsm.View, error) {
	if err := r.Sync(ctx); err != nil {
		return nil, err
	}
	view, err := r.tree.View(keys)
	return view, r.explain(err)
}

// Sync returns once this replica has proved that it leads, and its tree has every write acknowledged before the call.
func (r *Replica) Sync(ctx context.Context) error {
	if r.host.options.StaleReads {
		return nil
	}
	// This comes first, since an entry that is not yet applied may hold an age rule.
	if err := r.confirmLead(ctx); err != nil {
		return err
	}
	return r.FreshenClock(ctx)
}

func (r *Replica) confirmLead(ctx context.Context) error {
	if r.unrivalled.Load() {
		return nil
	}
	round, err := r.joinReadRound()
	if err != nil {
		return err
	}
	select {
	case <-round.done:
		return round.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readRound is one exchange of heartbeats, shared by all the reads that arrived while the one before was under way.
type readRound struct {
	index uint64 // what must be applied first, once confirmed
	done  chan struct{}
	err   error
}

type readQueue struct {
	next      *readRound
	asking    *readRound
	serial    uint64 // of asking
	confirmed []*readRound
}

func (q *readQueue) empty() bool { return q.next == nil && q.asking == nil && len(q.confirmed) == 0 }

func (q *readQueue) fail(err error) {
	for _, round := range append(q.confirmed, q.asking, q.next) {
		if round != nil {
			round.err = err
			close(round.done)
		}
	}
	*q = readQueue{serial: q.serial}
}

func (r *Replica) joinReadRound() (*readRound, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.admit(); err != nil {
		return nil, err
	}
	q := &r.reads
	if q.next == nil {
		q.next = &readRound{done: make(chan struct{})}
	}
	round := q.next
	if q.asking == nil {
		r.driveLocked(r.askQuorum)
	}
	return round, nil
}

func (r *Replica) askQuorum() {
	q := &r.reads
	q.asking, q.next = q.next, nil
	q.serial++
	r.pace.wake()
	r.group.ReadIndex(binary.BigEndian.AppendUint64(nil, q.serial))
}

func (r *Replica) confirmReads(state raft.ReadState) {
	q := &r.reads
	if q.asking == nil || binary.BigEndian.Uint64(state.RequestCtx) != q.serial {
		return
	}
	q.asking.index = state.Index
	q.confirmed, q.asking = append(q.confirmed, q.asking), nil
	r.releaseReads()
	if q.next != nil {
		r.askQuorum()
	}
}

// releaseReads answers the confirmed rounds that the tree has caught up with. Raft gives a sole voter a stale index after
// a crash, so they also wait for an entry of this term.
func (r *Replica) releaseReads() {
	q, g := &r.reads, r.group
	count := 0
	for ; count < len(q.confirmed) && g.current() && q.confirmed[count].index <= g.applied.Index; count++ {
		close(q.confirmed[count].done)
	}
	q.confirmed = slices.Delete(q.confirmed, 0, count)
}
