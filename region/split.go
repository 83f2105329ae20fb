package region

import (
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// A split is one entry in the log of the region that splits. Splitting region 3, [a, z), at m makes it [a, m), and makes a new
// region of [m, z) with the same members. Each replica does that when it applies the entry: it flushes, and stores both
// manifests in one synced batch. The halves share files until they compact. The new region's log starts at the entry's index.

type splitCommand struct {
	Key   []byte `json:"key"`
	Right uint64 `json:"right"` // the new region's id
}

// applyTo returns the two halves of a region. It reports false if the key is not inside it.
func (s *splitCommand) applyTo(d Descriptor) (left, right Descriptor, fits bool) {
	key := string(s.Key)
	if key == d.Range.Start || !d.Range.Contains(key) {
		return d, d, false
	}
	d.Generation++
	left, right = d, d
	left.Range.End, left.Next = key, s.Right
	right.ID, right.Range = s.Right, model.Range{Start: key, End: d.Range.End}
	return left, right, true
}

// split makes a replica the left half of its region, and creates the replica of the right half.
func (h *Host) split(r *Replica, at lsm.Position, term uint64, left, right *Descriptor) error {
	// The right half cannot be here already, since it overlaps this replica. It may have come and gone.
	wanted := h.mayCreate(right)
	var sibling *Replica
	if err := h.deriving(left.ID, right); err != nil {
		return err
	}
	err := r.tree.Split(at, right.Range.Start, mustJSON(left), func(leftManifest, rightManifest lsm.Manifest) error {
		batch := h.options.Store.NewBatch()
		rightManifest.Meta = mustJSON(right)
		if wanted {
			stageNewReplica(batch, right.ID, rightManifest, term)
		}
		if err := r.log.publishWith(batch, leftManifest); err != nil || !wanted {
			return err
		}
		var err error
		if sibling, err = h.newReplica(storedReplica{Manifest: rightManifest, descriptor: *right}); err != nil {
			// The split is stored but only half open, which nothing short of a restart mends.
			return h.options.Store.Fail(err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The sibling takes writes only now that this tree refuses its keys. This descriptor narrows only after that, so no
	// snapshot of the right half finds the range vacant.
	if sibling != nil {
		h.replicas.put(sibling)
	}
	err = h.deriving(left.ID, right)
	r.descriptor.Store(left)
	r.driver.run(func() { r.announcer.announce(r.announcer.last.Bytes / 2) })
	if sibling != nil {
		sibling.start(r.Leads())
	}
	return err
}
