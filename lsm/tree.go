package lsm

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/model"
)

// Hooks connect a tree to its owner.
type Hooks struct {
	// Publish stores the manifest, synced. Calls on one tree never overlap.
	Publish func(Manifest) error
	// Damaged, if not nil, learns that a file proved corrupt. It must not block.
	Damaged func(error)
}

// Tree holds the rows of one key range.
//
// One goroutine at a time applies log entries, in order, with Apply, DeleteRange, SetSchema, SetMeta, Split and Skip. An
// error from one of those means that this replica could not apply the entry: close the tree and open its manifest again.
// The other methods are safe from any goroutine. Reads work on an immutable state, and take no lock while they keep coming.
type Tree struct {
	engine *Engine
	hooks  Hooks
	state  atomic.Pointer[state]
	clock  atomic.Int64
	// behind says that the state lacks some entries, and watched that there has been a read lately. See finishEntry.
	behind, watched atomic.Bool

	// life ends when the tree closes, and with it the background work.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	running atomic.Int64
	closing sync.Once
	dropped sync.Once

	activeBytes, sealedBytes atomic.Int64

	// publishing is held from reading files to replacing them. It is taken before mu.
	publishing sync.Mutex
	doubted    []*fileSet // of failed calls of Publish, any of which may have been stored

	mu      sync.Mutex
	draft   draft
	files   *fileSet // the published manifest; changed under both locks
	flusher flusher
	applier applier

	compactor compactor
}

// familiesOf lists a schema's families, and then the one for tokens.
func familiesOf(schema *model.Table) []*model.Family {
	families := make([]*model.Family, 0, len(schema.Families)+1)
	for i := range schema.Families {
		families = append(families, &schema.Families[i])
	}
	return append(families, &tokenFamily)
}

// Open returns the tree that a manifest describes. It takes references on the files, but opens them only when needed.
func (e *Engine) Open(m Manifest, hooks Hooks) (*Tree, error) {
	layers, err := m.load(func(meta family.FileMeta) (*family.File, error) { return e.directory.Acquire(meta), nil })
	if err != nil {
		return nil, err
	}
	t := &Tree{engine: e, hooks: hooks, files: newFileSet(e.directory, m, layers)}
	e.directory.Release(t.files.files)
	t.life, t.end = context.WithCancel(context.Background())
	t.flusher.hurry, t.flusher.attempted = make(chan struct{}, 1), make(chan struct{})
	t.compactor.turn = make(chan struct{}, 1)
	t.draft = draft{state: state{keys: m.Range, schema: &m.Schema, clock: m.Clock}, index: m.Index, meta: m.Meta}
	t.clock.Store(m.Clock)
	e.budget.report(t, nil)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.restack()
	t.startCompacting()
	return t, nil
}

func (t *Tree) closed() bool { return t.life.Err() != nil }

// publish stores the next manifest and makes it current, calling installed with t.mu held just before reads see it.
// t.publishing is held.
func (t *Tree) publish(next *fileSet, store func(Manifest) error, installed func()) error {
	if t.closed() {
		next.unpin()
		return ErrMoved
	}
	if err := store(next.manifest); err != nil {
		t.doubted = append(t.doubted, next)
		return err
	}
	t.mu.Lock()
	obsolete := append(t.doubted, t.files)
	t.files, t.doubted = next, nil
	installed()
	t.restack()
	t.startCompacting()
	t.mu.Unlock()
	for _, set := range obsolete {
		set.unpin()
	}
	return nil
}

// spawn starts background work, unless the tree is closed. t.mu is held.
func (t *Tree) spawn(work func()) {
	if !t.closed() {
		t.running.Add(1)
		t.workers.Go(func() {
			defer t.running.Add(-1)
			work()
		})
	}
}

// failed passes on an error from the tree's files.
func (t *Tree) failed(err error) error {
	if t.hooks.Damaged != nil && errors.Is(err, model.ErrCorrupt) {
		t.hooks.Damaged(err)
	}
	return diskError(err)
}

// Schema returns the table's schema as this tree has it. It must not be changed.
func (t *Tree) Schema() *model.Table { return t.state.Load().schema }

// Expires reports whether some family has an age rule.
func (t *Tree) Expires() bool { return t.state.Load().expires }

// Range returns the tree's row keys.
func (t *Tree) Range() model.Range { return t.state.Load().keys }

// Clock returns the time by which the tree judges age, in microseconds.
func (t *Tree) Clock() int64 { return t.clock.Load() }

// Size returns about how many bytes the tree's own blocks and its memtables take.
func (t *Tree) Size() int64 {
	return t.state.Load().files.bytes + t.activeBytes.Load() + t.sealedBytes.Load()
}

// Close stops the tree without flushing it. Publish is not called after it returns. The files keep their references, so
// that they stay on disk; if the manifest is opened again, Drop this tree afterwards.
func (t *Tree) Close() {
	t.closing.Do(func() {
		t.mu.Lock()
		t.end()
		t.mu.Unlock()
		t.workers.Wait()

		t.publishing.Lock() // waits for Compact or Split to finish publishing
		defer t.publishing.Unlock()
		t.mu.Lock()
		defer t.mu.Unlock()
		active := t.activeBytes.Swap(0)
		t.engine.budget.active.Add(-active)
		t.engine.budget.add(-active - t.sealedBytes.Swap(0))
		t.engine.budget.forget(t)
		t.draft.tables, t.flusher.sealed = nil, nil
		t.restack()
	})
}

// Drop closes the tree, and deletes the files that nothing else references.
func (t *Tree) Drop() {
	t.Close()
	t.dropped.Do(func() {
		for _, set := range append(t.doubted, t.files) {
			set.unpin()
		}
	})
}
