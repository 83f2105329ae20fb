package lsm

import (
	"context"
	"slices"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/sstable"
)

// flusher is the state of a tree's flushes, under the tree's mu. A goroutine runs while there are sealed batches.
type flusher struct {
	sealed []*batch // oldest first
	// again asks for another batch once these are flushed.
	again bool
	// The counts of entries that have been sealed, and published.
	sealedEntries, flushedEntries int64
	expiryChecked                 int64

	attempted chan struct{} // closed and replaced after each attempt
	failure   error         // of the last one
	hurry     chan struct{} // cuts short the wait before a retry
}

// batch is sealed memtables on their way into a manifest.
type batch struct {
	header  Manifest
	layers  stacks // for each family a frozen rule, a memtable, or the one and then the other
	entries int64
	bytes   int64
}

// Flush returns once a manifest that covers every applied entry is published, or with the error of an attempt to.
func (t *Tree) Flush(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed() {
		return ErrMoved
	}
	wanted := t.draft.entries
	t.requestFlush()
	for stale := t.flusher.failure != nil; t.flusher.flushedEntries < wanted; stale = false {
		attempted := t.flusher.attempted
		select {
		case t.flusher.hurry <- struct{}{}:
		default:
		}
		t.mu.Unlock()
		var err error
		select {
		case <-attempted:
		case <-ctx.Done():
			err = ctx.Err()
		case <-t.life.Done():
			err = ErrMoved
		}
		t.mu.Lock()
		if err != nil {
			return err
		}
		// An attempt that was under way before the call may have met a fault that has since been mended.
		if t.flusher.failure != nil && !stale && t.flusher.flushedEntries < wanted {
			return t.flusher.failure
		}
	}
	return nil
}

// StartFlush is Flush without the wait.
func (t *Tree) StartFlush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requestFlush()
}

// requestFlush needs t.mu. It does not pile up small batches behind one that is slow or failing.
func (t *Tree) requestFlush() {
	switch {
	case t.closed() || t.flusher.sealedEntries == t.draft.entries:
	case len(t.flusher.sealed) > 0:
		t.flusher.again = true
	default:
		t.seal(nil)
	}
}

// sealForMemory reports whether there was anything to seal.
func (t *Tree) sealForMemory() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed() || t.activeBytes.Load() == 0 {
		return false
	}
	t.seal(nil)
	return true
}

// seal queues the active memtables for a flush and starts new ones, under another schema if that is not nil. t.mu is held.
func (t *Tree) seal(schema *model.Table) {
	d := &t.draft
	if schema != nil {
		d.schema = schema
	}
	rules := map[uint32]*model.Rule{}
	for _, f := range familiesOf(d.schema) {
		rules[f.ID] = &f.Rule
	}
	b := &batch{
		header: Manifest{Range: d.keys, Schema: *d.schema, Index: d.index, Clock: d.clock, Meta: d.meta},
		layers: stacks{}, entries: d.entries, bytes: t.activeBytes.Swap(0),
	}
	for i, stack := range d.stacks {
		id, rule := stack.Family.ID, rules[stack.Family.ID]
		if rule == nil {
			continue
		}
		if !rule.Equal(stack.Family.Rule) {
			b.layers[id] = append(b.layers[id], family.Layer{Frozen: &family.Frozen{Rule: stack.Family.Rule, Clock: d.clock}})
		}
		if table := &d.tables[i].Live; !table.Empty() {
			b.layers[id] = append(b.layers[id], family.Layer{Memtable: table})
		}
	}
	t.sealedBytes.Add(b.bytes)
	t.engine.budget.active.Add(-b.bytes)
	d.tables, d.changed = nil, d.changed[:0]
	t.flusher.sealed, t.flusher.sealedEntries, t.flusher.again = append(t.flusher.sealed, b), d.entries, false
	t.restack()
	if len(t.flusher.sealed) == 1 {
		t.spawn(func() { t.flushFrom(b) })
	}
}

// flushFrom flushes batches until none is left, retrying each for as long as it takes.
func (t *Tree) flushFrom(b *batch) {
	var retry backoff
	for b != nil && !t.closed() {
		next, err := t.flush(b)
		if err == nil {
			b, retry = next, backoff{}
			continue
		}
		if t.closed() {
			return
		}
		err = t.failed(err)
		t.engine.logger.Error("flush failed; it will be retried", "table", b.header.Schema.Name, "error", err)
		t.mu.Lock()
		t.noteAttempt(err)
		t.mu.Unlock()
		retry.wait(t.life, t.flusher.hurry)
	}
}

// noteAttempt needs t.mu.
func (t *Tree) noteAttempt(failure error) {
	close(t.flusher.attempted)
	t.flusher.attempted, t.flusher.failure = make(chan struct{}), failure
	t.engine.budget.report(t, failure)
}

// flush publishes the oldest batch, and returns the one after it or nil.
func (t *Tree) flush(b *batch) (next *batch, err error) {
	if err := t.engine.flushTurns.Acquire(t.life, 1); err != nil {
		return nil, err
	}
	defer t.engine.flushTurns.Release(1)
	added, written, err := t.writeBatch(b)
	defer t.engine.directory.Release(written.Written)
	if err != nil {
		return nil, err
	}

	t.publishing.Lock()
	defer t.publishing.Unlock()
	layers := stacks{}
	for _, f := range familiesOf(&b.header.Schema) {
		layers.set(f.ID, slices.Concat(added[f.ID], t.files.layers[f.ID]))
	}
	err = t.publish(newFileSet(t.engine.directory, b.header, layers), t.hooks.Publish, func() {
		t.engine.flushes.Add(1)
		t.engine.flushedBytes.Add(written.WrittenBytes())
		t.sealedBytes.Add(-b.bytes)
		t.engine.budget.add(-b.bytes)
		t.flusher.sealed, t.flusher.flushedEntries = slices.Delete(t.flusher.sealed, 0, 1), b.entries
		t.noteAttempt(nil)
		if len(t.flusher.sealed) > 0 {
			next = t.flusher.sealed[0]
		} else if t.flusher.again {
			t.requestFlush()
		}
	})
	return next, err
}

// writeBatch turns a batch's memtables into durable runs. The caller releases the written files, even after a failure.
func (t *Tree) writeBatch(b *batch) (added stacks, written compaction.Result, err error) {
	older, err := t.pin()
	if err != nil {
		return nil, written, err
	}
	defer older.files.unpin()
	added = stacks{}
	for _, f := range familiesOf(&b.header.Schema) {
		subject := t.subject(&b.header, f, older.files.layers[f.ID])
		for _, l := range b.layers[f.ID] {
			if l.Frozen != nil {
				subject.Options.Family.Rule = l.Frozen.Rule
				added[f.ID] = append(added[f.ID], l)
				continue
			}
			result, err := subject.Flush(t.life, t.engine.directory, l.Memtable)
			if err != nil {
				return nil, written, err
			}
			written.Written = append(written.Written, result.Written...)
			added[f.ID] = append(added[f.ID], family.RunOf(result.Files)...)
		}
	}
	if len(written.Written) > 0 {
		err = t.engine.directory.Sync()
	}
	return added, written, err
}

func (t *Tree) subject(header *Manifest, f *model.Family, layers []family.Layer) *compaction.Subject {
	tuning := t.engine.tuning
	return &compaction.Subject{Layers: layers, Keys: header.Range, Clock: header.Clock, Options: sstable.Options{
		Family: *f, FileBytes: int64(tuning.FileBytes), BlockBytes: tuning.BlockBytes, GroupRows: tuning.GroupRows,
		Format1: !t.engine.version.Allows(version.V2),
	}}
}
