package region

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// A merge has a region absorb the one that follows it. They have two logs, so it is a two-phase commit, which the left one's
// log decides. Merging region 3, [a, m), at generation 6, with region 8, [m, z), goes like this:
//
//	Freeze        in 8's log. It stops serving, and declines every entry but a thaw
//	PrepareMerge  on each of their nodes, which are the same. Each stores the frozen 8, and has 3 at generation 6
//	Merge         in 3's log, if it is still at generation 6. Each replica absorbs its node's 8 in one synced batch
//
// Whoever finds a region frozen can end that. CallOffMerge moves region 3 past generation 6, unless the merge came first. Its
// descriptor then tells which of the two happened: see Descriptor.Precedes. If it was not the merge, Thaw has 8 serve again.
//
// A replica of 3 that lags needs its node's 8 until it has applied the merge, or gets a snapshot that replaces both.

// Freeze says that a region has stopped so that another can absorb it.
type Freeze struct {
	Into          uint64 `json:"into"`
	Generation    uint64 `json:"generation"`     // of that region; at any other, the merge is off
	SchemaVersion uint64 `json:"schema_version"` // of both
}

// Frozen reports whether the region has stopped for a merge.
func (d *Descriptor) Frozen() bool { return d.Freeze.Into != 0 }

// Precedes reports whether the region ends where another starts, and has never absorbed that.
func (d *Descriptor) Precedes(right *Descriptor) bool {
	return d.Range.End == right.Range.Start && (d.Next == 0 || d.Next == right.ID)
}

// Supersedes reports whether the descriptor proves that another region of its table has been merged away. A region's start
// never changes, and the regions that hold a key one after another have rising generations.
func (d *Descriptor) Supersedes(other *Descriptor) bool {
	return d.ID != other.ID && d.Generation > other.Generation && d.Range.Contains(other.Range.Start)
}

// SharesNodes reports whether two regions have their voters on the same nodes, and no learners.
func (d *Descriptor) SharesNodes(other *Descriptor) bool {
	ours, theirs := d.Voters(), other.Voters()
	slices.Sort(ours)
	slices.Sort(theirs)
	return slices.Equal(ours, theirs) && len(d.Members) == len(ours) && len(other.Members) == len(theirs)
}

// awaits reports whether a freeze was made for this very generation of the region.
func (d *Descriptor) awaits(f Freeze) bool { return d.ID == f.Into && d.Generation == f.Generation }

// MergeStep is a log entry of a merge. Its body is the right region's descriptor, with the Freeze set.
type MergeStep entryKind

// The steps.
const (
	StepFreeze  = MergeStep(entryFreeze)
	StepMerge   = MergeStep(entryMerge)
	StepCallOff = MergeStep(entryCallOff)
	StepThaw    = MergeStep(entryThaw)
)

// applyTo returns what a step makes of a region that has a version of the schema. It reports false if the step does not fit.
func (s MergeStep) applyTo(d Descriptor, schemaVersion uint64, right *Descriptor) (_ Descriptor, fits bool) {
	switch f := right.Freeze; s {
	case StepFreeze:
		fits, d.Freeze = d.ID == right.ID && !d.Frozen() && schemaVersion == f.SchemaVersion, f
	case StepThaw:
		fits, d.Freeze = d.ID == right.ID && d.Freeze == f, Freeze{}
	case StepCallOff:
		fits = d.awaits(f)
	case StepMerge:
		fits = d.awaits(f) && schemaVersion == f.SchemaVersion && d.Precedes(right) && d.SharesNodes(right)
		d.Range.End, d.Next, d.Generation = right.Range.End, right.Next, max(d.Generation, right.Generation)
	}
	d.Generation++
	return d, fits
}

// TakeMergeStep does nothing if the step does not fit the region, as when it has been taken already. The descriptor tells.
func (r *Replica) TakeMergeStep(ctx context.Context, step MergeStep, right Descriptor) error {
	if needed := entryKind(step).since(); !r.host.options.Version.Allows(needed) {
		return model.ErrFailedPrecondition.Errorf("merging regions needs cluster version %d; upgrade every node first", needed)
	}
	if err := r.driver.confirmLead(ctx); err != nil {
		return err
	}
	d := r.Descriptor()
	_, fits := step.applyTo(*d, r.tree.Schema().Version, &right)
	if late := step == StepFreeze && d.Generation != right.Generation; late || !fits {
		return nil
	}
	_, err := r.driver.propose(ctx, func(q *proposalQueue) *proposal {
		body := newDraft()
		body.data = append(body.data, mustJSON(right)...)
		return q.add(entryKind(step), body)
	})
	return err
}

// PrepareMerge returns once this node has stored a region at the descriptor's generation, ready to be merged.
func (h *Host) PrepareMerge(ctx context.Context, d *Descriptor) error {
	r := h.replicas.get(d.ID)
	if r == nil {
		return model.ErrUnavailable.Errorf("node %s has no replica of region %d yet", h.options.Node, d.ID)
	}
	deadline := h.scheduler.Now().Add(h.options.ElectionTimeout)
	err := r.driver.await(ctx, func() (bool, error) {
		return r.Descriptor().Generation >= d.Generation || h.scheduler.Now().After(deadline), nil
	})
	if err != nil {
		return err
	}
	if r.Descriptor().Generation != d.Generation || r.damaged.Load() {
		return r.refuse(reasonChanging)
	}
	return r.tree.Trim(ctx)
}

func (m *stateMachine) applyMergeStep(at lsm.Position, step MergeStep, body []byte) (outcome, error) {
	var right Descriptor
	if err := json.Unmarshal(body, &right); err != nil {
		return outcome{}, model.ErrCorrupt.Errorf("%w", err)
	}
	next, fits := step.applyTo(*m.Descriptor(), m.tree.Schema().Version, &right)
	if !fits {
		return m.decline(at.Index, reasonMerging)
	}
	if step != StepMerge {
		m.tree.SetMeta(at, mustJSON(next))
		m.descriptor.Store(&next)
	} else if err := m.absorb(at, &next, &right); err != nil {
		return outcome{}, err
	}
	m.announce()
	return outcome{}, nil
}

// absorb extends a replica by this node's replica of the frozen region after it, and destroys that.
func (h *Host) absorb(r *Replica, at lsm.Position, merged, frozen *Descriptor) error {
	ctx := r.driver.tasks.Context() // whoever closes r holds the lifecycle lock, and ends this
	if err := r.tree.Trim(ctx); err != nil {
		return err
	}
	if err := h.lifecycle.Acquire(ctx); err != nil {
		return err
	}
	defer h.lifecycle.Release()
	right := h.replicas.get(frozen.ID)
	if right == nil {
		return model.ErrCorrupt.Errorf("region %d, which it merges with, is not on this node", frozen.ID)
	}
	if right.Descriptor().Generation == frozen.Generation { // writes that are still in flight follow the freeze
		right.driver.locked(func() { right.driver.consensus.proposals.void = right.driver.consensus.refuse(reasonMerging) })
	}
	right.close()
	stored, err := parseManifest(h.options.Store.Manifest(frozen.ID))
	if err == nil && stored.descriptor.Generation != frozen.Generation {
		err = model.ErrCorrupt.Errorf("region %d, which it merges with, is out of date on this node", frozen.ID)
	}
	if err == nil {
		err = r.tree.Merge(at, stored.Manifest, mustJSON(merged), func(manifest lsm.Manifest) error {
			batch := h.options.Store.NewBatch()
			batch.Destroy(frozen.ID, everyMember)
			return r.log.publishWith(batch, manifest)
		})
	}
	if err != nil {
		h.reloadLater(right, err)
		return err
	}
	h.forget(right)
	r.descriptor.Store(merged)
	return nil
}

// awaited reports whether another replica on this node may yet have to absorb this one.
func (h *Host) awaited(r *Replica) bool {
	f := r.Descriptor().Freeze
	left := h.replicas.get(f.Into)
	return left != nil && left.Descriptor().Generation <= f.Generation
}

// DestroySuperseded deletes a replica if a descriptor proves that its region has been merged away, and no other needs it.
func (h *Host) DestroySuperseded(r *Replica, by *Descriptor) error {
	defer h.lockLifecycle()()
	if h.replicas.get(r.region) != r || !by.Supersedes(r.Descriptor()) || h.awaited(r) {
		return nil
	}
	return h.destroy(r, everyMember)
}

// replacedBy reports whether a snapshot of another region can take a replica's place.
func (h *Host) replacedBy(r *Replica, snapshot *Descriptor) bool {
	return snapshot.Supersedes(r.Descriptor()) && (r.Descriptor().Freeze.Into == snapshot.ID || !h.awaited(r))
}
