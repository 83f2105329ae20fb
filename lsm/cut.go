package lsm

import (
	"context"
	"slices"
	"sync"

	"github.com/tartandb/tartan/model"
)

// Cut is a tree as of one log entry, on its way into files that a clone can share.
//
// Taking one only seals the memtables, so the entries after it do not wait for the disk. The flush of those memtables publishes
// a manifest as of that very entry, and the cut keeps its files whatever compaction does next.
type Cut struct {
	tree    *Tree
	entries int64 // the draft's count

	mu     sync.Mutex
	files  *fileSet // pinned, from the flush until Close
	closed bool
}

// Cut applies an entry that takes a cut. The history, if there is one, records that of a backup. The caller closes the cut.
func (t *Tree) Cut(at Position, backup bool) (*Cut, error) {
	cut := &Cut{tree: t}
	err := t.buffer.apply(at, func(d *draft) (flushNeed, error) {
		if cut.entries, d.cut = d.entries, cut; backup && d.schema.History != 0 {
			d.record(&model.Change{Kind: model.ChangeBackup, Keys: d.keys})
		}
		return sealNow, nil
	})
	return cut, err
}

// flushed takes the current set of files, which holds exactly the cut.
func (c *Cut) flushed(files *fileSet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed && files.pin() {
		c.files = files
	}
}

// Manifest waits for the flush, and describes a tree of another table with the cut's rows. Its schema must have the same
// families under the same rules. Tokens and history stay behind. The caller sets Index and Meta, and opens it before Close.
func (c *Cut) Manifest(ctx context.Context, schema model.Table) (Manifest, error) {
	if err := c.tree.flusher.await(ctx, c.entries); err != nil {
		return Manifest{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	source := &c.files.manifest
	families := slices.DeleteFunc(slices.Clone(source.Families), func(stored FamilyManifest) bool {
		return !slices.ContainsFunc(schema.Families, func(f model.Family) bool { return f.ID == stored.ID })
	})
	clone := Manifest{Range: source.Range, Schema: schema, Clock: source.Clock, ClockGuard: source.ClockGuard, Families: families}
	if schema.HeldClock != 0 {
		clone.Clock, clone.Leaps = schema.HeldClock, nil
	}
	return clone, nil
}

// Close lets the files go.
func (c *Cut) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.files != nil {
		c.files.unpin()
		c.files = nil
	}
}
