package region

import (
	"context"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

type splitCommand struct {
	Key   []byte `json:"key"`
	Right uint64 `json:"right"` // the new region's id
}

// Split gives the keys from key on to a new region with the same members. The halves share files until they compact.
func (r *Replica) Split(ctx context.Context, key string, right uint64) error {
	if err := r.Sync(ctx); err != nil || key == r.Descriptor().Range.Start {
		return err
	}
	// Applying a split flushes while writes wait, so leave it little to do.
	if err := r.tree.Flush(ctx); err != nil {
		return r.explain(err)
	}
	_, err := r.propose(ctx, command{Split: &splitCommand{Key: []byte(key), Right: right}})
	return err
}

func (r *Replica) applySplit(position lsm.Position, term uint64, split *splitCommand) (outcome, error) {
	h, key := r.host, string(split.Key)
	left := *r.Descriptor()
	if key == left.Range.Start || !left.Range.Contains(key) {
		return r.decline(position.Index, reasonMoved)
	}
	left.Generation++
	right := left
	right.ID, right.Range = split.Right, model.Range{Start: key, End: left.Range.End}
	left.Range.End = key

	// The right half cannot be here already, since it overlaps this replica. It may have come and gone.
	wanted := h.mayCreate(&right)
	var sibling *Replica
	err := r.tree.Split(position, key, mustJSON(left), func(leftManifest, rightManifest lsm.Manifest) error {
		batch := h.options.Store.NewBatch()
		batch.SetManifest(left.ID, mustJSON(leftManifest))
		rightManifest.Meta = mustJSON(right)
		if wanted {
			stageNewReplica(batch, right.ID, rightManifest, term)
		}
		if err := batch.Commit(); err != nil {
			return err
		}
		r.published.Store(leftManifest.Index)
		if !wanted {
			return nil
		}
		var err error
		if sibling, err = h.newReplica(storedReplica{Manifest: rightManifest, descriptor: right}); err != nil {
			// The split is stored but only half open, which nothing short of a restart mends.
			return h.options.Store.Fail(err)
		}
		return nil
	})
	if err != nil {
		return outcome{}, err
	}
	// The sibling takes writes only now that this tree refuses its keys. This descriptor narrows only after that, so no
	// snapshot of the right half finds the range vacant.
	if sibling != nil {
		h.replicas.put(sibling)
	}
	r.descriptor.Store(&left)
	r.drive(func() { r.announce(r.announced.Bytes / 2) })
	if sibling != nil {
		sibling.start(r.Leads())
	}
	return outcome{}, nil
}
