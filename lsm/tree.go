package lsm

import (
	"context"
	"errors"
	"sync"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
)

// Hooks connect a tree to its owner.
type Hooks struct {
	// Publish stores the manifest, synced. Calls on one tree never overlap.
	Publish func(Manifest) error
	// Damaged, if not nil, learns that a file proved corrupt. It must not block.
	Damaged func(error)
}

// report passes on an error from a tree's files, or nil, and returns it as callers should see it.
func (h Hooks) report(err error) error {
	if h.Damaged != nil && errors.Is(err, model.ErrCorrupt) {
		h.Damaged(err)
	}
	return diskError(err)
}

// Tree holds the rows of one key range.
//
// One goroutine at a time applies log entries, in order, with Apply, DeleteRange, SetSchema, SetMeta, RewindClock, Split,
// Merge and Skip. An error from one of those means that this replica could not apply the entry: close the tree and open its manifest
// again. The other methods are safe from any goroutine. Reads work on an immutable state, and take no lock while they keep
// coming.
//
// A tree only connects its parts, each of which owns its state and its lock:
//
//	entries ──► writeBuffer ── sealed memtables ──► flusher ──┐
//	             │       ▲                                    ├── new files ──► publisher ──► Hooks.Publish
//	reads ◄── readState  │                        compactor ──┘                     │
//	                     └────────────────── the new set of files ◄─────────────────┘
//
// Locks are taken in the order publisher, writeBuffer, idleness, flusher or compactor or pins, budget or advisor.
type Tree struct {
	engine *Engine
	hooks  Hooks
	// work runs flushes and compactions. The tree counts as closed once it has stopped.
	work    *task.Group
	account *account

	buffer    writeBuffer
	applier   applier // used only by the goroutine that applies entries
	publisher *publisher
	flusher   *flusher
	compactor *compactor
	pins      *pins
	advisor   *advisor
	idleness  *idleness

	closing, dropping sync.Once
}

// Open returns the tree that a manifest describes. It takes references on the files, but opens them only when needed.
func (e *Engine) Open(m Manifest, hooks Hooks) (*Tree, error) {
	layers, err := m.load(func(meta family.FileMeta) (*family.File, error) { return e.directory.Acquire(meta), nil })
	if err != nil {
		return nil, err
	}
	files := newFileSet(e.directory, m, layers)
	e.directory.Release(files.files)

	t := &Tree{engine: e, hooks: hooks, work: task.NewGroup(context.Background())}
	t.account = e.budget.open(t.work, t.buffer.sealForMemory)
	t.publisher = newPublisher(t.work, files)
	t.advisor = &advisor{version: e.version, flush: func() { t.work.Go(t.StartFlush) }, compact: func() { t.compactor.startIfDue() }}
	t.idleness = &idleness{delay: e.tuning.IdleDelay, account: t.account, onIdle: func() bool { return t.compactor.startIfIdle() }}
	shared := background{
		engine: e, hooks: hooks, work: t.work, account: t.account, publisher: t.publisher, advisor: t.advisor, idleness: t.idleness,
	}
	t.compactor = newCompactor(shared, func(files *fileSet) { t.buffer.install(files, nil) })
	t.pins = newPins(shared)
	t.buffer.onChurn = t.pins.noteChurn
	t.flusher = newFlusher(shared, func(files *fileSet) {
		t.buffer.installFlushed(files)
		t.pins.noteFlush()
		t.idleness.restart()
		t.compactor.startIfDue()
	})
	t.applier.advisor = t.advisor
	t.buffer.open(files, t.work, t.account, int64(e.tuning.FlushBytes), t.flusher.add)
	t.idleness.restart()
	t.compactor.startIfDue()
	return t, nil
}

// Schema returns the table's schema as this tree has it. It must not be changed.
func (t *Tree) Schema() *model.Table { return t.buffer.visible.load().schema }

// Expires reports whether some family has an age rule.
func (t *Tree) Expires() bool { return t.buffer.visible.load().expires }

// Range returns the tree's row keys.
func (t *Tree) Range() model.Range { return t.buffer.visible.load().keys }

// Clock returns the time by which the tree judges age, in microseconds.
func (t *Tree) Clock() int64 { return t.buffer.visible.clock.Load() }

// Size returns about how many bytes the tree's own blocks and its memtables take. It leaves out the files of its history,
// or a few busy rows would be split again and again.
func (t *Tree) Size() int64 {
	files := t.buffer.visible.load().files
	return files.bytes - files.historyBytes() + t.account.bytes()
}

// WaitForRoom holds a writer back while the node's flushes are behind, or this tree's compactions. It fails at once if the memory
// is full and flushing is failing.
func (t *Tree) WaitForRoom(ctx context.Context) error { return t.account.wait(ctx) }

// Flush returns once a manifest that covers every applied entry is published, or with the error of an attempt to.
func (t *Tree) Flush(ctx context.Context) error { return t.flusher.await(ctx, t.buffer.requestFlush()) }

// StartFlush is Flush without the wait.
func (t *Tree) StartFlush() { t.buffer.requestFlush() }

// Compact flushes, and then rewrites each family as one run under its current options. A split ends it with ErrMoved.
func (t *Tree) Compact(ctx context.Context) error {
	keys := t.Range()
	if err := t.Flush(ctx); err != nil {
		return err
	}
	for _, f := range familiesOf(t.Schema()) {
		if err := t.compactor.rewrite(ctx, f.ID); err != nil {
			return err
		}
	}
	if t.Range() != keys {
		return ErrMoved
	}
	return nil
}

// Close stops the tree without flushing it. Publish is not called after it returns. The files keep their references, so
// that they stay on disk; if the manifest is opened again, Drop this tree afterwards.
func (t *Tree) Close() {
	t.closing.Do(func() {
		t.work.Close()
		t.idleness.close()
		t.publisher.close() // Compact and Split publish on their callers' goroutines
		t.buffer.discard()
		t.flusher.discard()
		t.pins.close()
		t.account.close()
	})
}

// Drop closes the tree, and deletes the files that nothing else references.
func (t *Tree) Drop() {
	t.Close()
	t.dropping.Do(t.publisher.release)
}
