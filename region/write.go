package region

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// Write applies validated writes in order, and fills in a result for each once it is durable on a majority. A write whose
// result is ErrUnavailable was not applied, nor was any later write to its row.
func (r *Replica) Write(ctx context.Context, writes []model.Write, results []model.WriteResult) {
	for len(writes) > 0 {
		count, size := 0, 0
		for ; count < len(writes) && size < maxEntryBytes; count++ {
			size += writes[count].Size()
		}
		// Each entry waits for the one before, or a refusal of the first could reorder two writes to a row.
		if err := r.writeEntry(ctx, writes[:count], results); err != nil {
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

func (r *Replica) writeEntry(ctx context.Context, writes []model.Write, results []model.WriteResult) error {
	if r.Descriptor().Table != CatalogTable { // dropping a table must work while flushes are stuck
		if err := r.host.options.Engine.WaitForMemory(ctx); err != nil {
			return err
		}
	}
	entry, first := newEntry(writes), 0
	p, err := r.enqueue(ctx, func(q *proposalQueue) (p *proposal) {
		p, first = q.addWrites(entry, len(writes))
		return p
	})
	if err == nil {
		err = p.wait(ctx)
	}
	if err != nil {
		return err
	}
	for i := range writes {
		results[i] = p.results[first+i]
		results[i].Err = r.explain(results[i].Err)
	}
	return nil
}

// explain turns the tree's word that keys are elsewhere into a Refusal.
func (r *Replica) explain(err error) error {
	if err != nil && errors.Is(err, lsm.ErrMoved) {
		return r.refuse(reasonMoved)
	}
	return err
}

// DeleteRange removes the rows in keys, which the region must cover.
func (r *Replica) DeleteRange(ctx context.Context, keys model.Range) error {
	_, err := r.propose(ctx, command{DeleteRange: &keys})
	return err
}

// SetSchema brings the region to a schema, unless it has a later one.
func (r *Replica) SetSchema(ctx context.Context, schema model.Table) error {
	if r.tree.Schema().Version >= schema.Version {
		return r.Sync(ctx)
	}
	_, err := r.propose(ctx, command{Schema: &schema})
	return err
}

// maxClockLag is how stale the region's clock may be when a read judges the age of cells by it.
const maxClockLag = time.Second

// FreshenClock moves the region's clock through the log if it lags and some family expires cells. Every replica and
// every replay then agrees with the read on what has expired.
func (r *Replica) FreshenClock(ctx context.Context) error {
	if !r.tree.Expires() || r.host.options.Now().UnixMicro()-r.tree.Clock() <= maxClockLag.Microseconds() {
		return nil
	}
	p, err := r.enqueue(ctx, func(q *proposalQueue) *proposal {
		p, _ := q.addWrites(newEntry(nil), 0)
		return p
	})
	if err != nil {
		return err
	}
	if err = p.wait(ctx); errors.Is(err, model.ErrOutcomeUnknown) {
		return r.refuse(reasonNoLeader)
	}
	return err
}
