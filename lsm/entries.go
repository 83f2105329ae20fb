package lsm

import (
	"slices"
	"time"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Position is a log entry: its index, and its proposer's clock in microseconds, or 0 if it has none.
type Position struct {
	Index uint64
	Time  int64
	// Alone says that the entry has never been applied before, and that no other replica will apply it.
	Alone bool
	// Version is that of the cluster when the entry was proposed. It picks the rules for writes, so that a replay gives
	// the results that were acknowledged. See docs/formats/log.md.
	Version version.Cluster
}

// after returns what the entry makes of a tree's clock.
func (p Position) after(clock int64) int64 {
	if p.Time == 0 {
		return clock
	}
	return max(clock+1, p.Time)
}

// expiryCheckInterval is how far the clock moves between looks for files that have expired.
const expiryCheckInterval = time.Minute

// enter applies one entry. If change fails, reads must not see its half-made work, so the tree ends.
func (t *Tree) enter(at Position, change func() error) error {
	t.mu.Lock()
	if t.closed() {
		t.mu.Unlock()
		return ErrMoved
	}
	d := &t.draft
	d.index = at.Index
	d.entries++
	d.clock = at.after(d.clock)
	err := change()
	if err == nil {
		t.finishEntry()
		t.flushIfDue()
	} else {
		t.end()
	}
	t.mu.Unlock()
	t.engine.budget.relieve()
	if err != nil {
		return t.failed(err)
	}
	return nil
}

// charge counts memory that the active memtables have taken. t.mu is held.
func (t *Tree) charge(bytes int64) {
	t.activeBytes.Add(bytes)
	t.engine.budget.active.Add(bytes)
	t.engine.budget.add(bytes)
}

// flushIfDue seals full memtables. It also flushes when files have expired, since compaction goes by the flushed clock.
func (t *Tree) flushIfDue() {
	if t.activeBytes.Load() >= int64(t.engine.tuning.FlushBytes) {
		t.seal(nil)
	}
	if d := &t.draft; d.clock-t.flusher.expiryChecked >= expiryCheckInterval.Microseconds() {
		t.flusher.expiryChecked = d.clock
		for _, stack := range d.stacks {
			expired := func(file *family.File) bool { return compaction.Expired(file, &stack.Family.Rule, d.clock) }
			if stack.Family.Rule.Expires() && slices.ContainsFunc(family.Files(stack.Layers), expired) {
				t.requestFlush()
			}
		}
	}
}

// Apply carries out writes in order, and fills in a result for each. A write outside the tree's range gets ErrMoved. With
// no writes it only moves the clock. The tree keeps the writes' strings, but not their slices.
//
// A write that needs a damaged file fails by itself if the entry is Alone. Otherwise the whole entry does, since the write
// may have been carried out elsewhere, or before a restart.
func (t *Tree) Apply(at Position, writes []model.Write, results []model.WriteResult) error {
	var damage error
	err := t.enter(at, func() error {
		bytes, err := t.applier.apply(t.engine, &t.draft, at, writes, results)
		t.charge(bytes)
		damage = t.applier.damage
		return err
	})
	if err != nil || damage == nil {
		return err
	}
	_ = t.failed(damage)
	return t.Flush(t.life) // or a replay after the file is put back would apply a write that was reported to have failed
}

// DeleteRange removes the rows in keys. Their idempotency tokens stay.
func (t *Tree) DeleteRange(at Position, keys model.Range) error {
	return t.enter(at, func() error {
		d := &t.draft
		span := layer.Rows(keys.Intersect(d.keys))
		var freed int64
		for i := range d.schema.Families {
			t.charge(d.erase(i, span) + int64(len(keys.Start)))
			bytes, _ := family.BytesIn(d.stacks[i].Layers, span) // a hint; a damaged file need not stop the delete
			freed += bytes
		}
		if freed > t.files.bytes/4 {
			t.requestFlush() // compaction acts only on tombstones that are in files
		}
		return nil
	})
}

// erase deletes a span from a stack, and returns the memory that it took.
func (d *draft) erase(i int, span layer.Span) (bytes int64) {
	if span.Empty() {
		return 0
	}
	d.touch(i)
	d.tables[i].Erase(span)
	if !family.MayHold(d.stacks[i].Layers[1:], span) {
		return 0
	}
	return d.tables[i].Mask(span)
}

// SetSchema changes the schema, unless its Version is not newer. It starts a flush, so that the files catch up.
func (t *Tree) SetSchema(at Position, schema model.Table) error {
	return t.enter(at, func() error {
		if schema.Version > t.draft.schema.Version {
			t.seal(&schema)
		}
		return nil
	})
}

// SetMeta sets the opaque bytes that manifests from this entry on carry.
func (t *Tree) SetMeta(at Position, meta []byte) {
	_ = t.enter(at, func() error { // fails only on a closed tree, which publishes nothing more
		t.draft.meta = slices.Clone(meta)
		return nil
	})
}

// Skip records an entry that changes nothing here.
func (t *Tree) Skip(index uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.draft.index = index
	t.draft.entries++
}
