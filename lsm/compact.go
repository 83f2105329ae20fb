package lsm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
)

// compactor is the state of a tree's compactions. A goroutine runs while one is due.
type compactor struct {
	// turn is full while a compaction or a split runs. Meanwhile only flushes change the files, and only at the new end.
	turn chan struct{}

	// lastFailed is the family of the last task if that failed. It waits for the others, so one bad file cannot starve them.
	lastFailed atomic.Pointer[uint32]

	// The rest is under the tree's mu.
	running   bool
	failing   bool
	behind    bool                    // counted in the budget, so that writers wait
	interrupt context.CancelCauseFunc // of the compaction that has the turn, or nil
	splitting bool
}

// task is one compaction.
type task struct {
	family  uint32
	subject *compaction.Subject
	plan    compaction.Plan
}

// mostPressing returns the compaction that is due in the family with the most layers, or nil.
func (t *Tree) mostPressing(files *fileSet) (chosen *task) {
	failed, highest := t.compactor.lastFailed.Load(), 0
	for _, f := range familiesOf(&files.manifest.Schema) {
		layers := files.layers[f.ID]
		priority := 2 * len(layers)
		if failed != nil && *failed == f.ID {
			priority = min(priority, 1)
		}
		if priority <= highest {
			continue
		}
		subject := t.subject(&files.manifest, f, layers)
		if plan, due := subject.Choose(); due {
			chosen, highest = &task{f.ID, subject, plan}, priority
		}
	}
	return chosen
}

// startCompacting is called with t.mu held whenever the files have changed.
func (t *Tree) startCompacting() {
	if !t.compactor.running && t.mostPressing(t.files) != nil {
		t.compactor.running = true
		t.spawn(t.compactWhileDue)
	}
	t.noteBacklog()
}

// noteBacklog makes writers wait while runs pile up, unless compaction is failing and waiting would not help. t.mu is held.
func (t *Tree) noteBacklog() {
	c, behind := &t.compactor, false
	for _, layers := range t.files.layers {
		behind = behind || len(layers) >= compaction.BacklogRuns
	}
	switch behind = behind && c.running && !c.failing && !t.closed(); {
	case behind && !c.behind:
		t.engine.budget.addBehind(1)
	case !behind && c.behind:
		t.engine.budget.addBehind(-1)
	}
	c.behind = behind
}

func (t *Tree) compactWhileDue() {
	var retry backoff
	for running := true; running; {
		err := t.compact(t.life, t.mostPressing)
		failing := err != nil && !errors.Is(err, ErrMoved) && !t.closed()
		t.mu.Lock()
		running = !t.closed() && t.mostPressing(t.files) != nil
		t.compactor.running, t.compactor.failing = running, failing
		t.noteBacklog()
		t.mu.Unlock()
		if !failing {
			retry = backoff{}
			continue
		}
		t.engine.logger.Error("compaction failed; it will be retried", "table", t.Schema().Name, "error", err)
		if running {
			retry.wait(t.life, nil)
		}
	}
}

// Compact flushes, and then rewrites each family as one run under its current options. A split ends it with ErrMoved.
func (t *Tree) Compact(ctx context.Context) error {
	keys := t.Range()
	if err := t.Flush(ctx); err != nil {
		return err
	}
	for _, wanted := range familiesOf(t.Schema()) {
		err := t.compact(ctx, func(files *fileSet) *task {
			for _, f := range familiesOf(&files.manifest.Schema) {
				if layers := files.layers[f.ID]; f.ID == wanted.ID && len(layers) > 0 {
					subject := t.subject(&files.manifest, f, layers)
					return &task{f.ID, subject, subject.Everything("requested")}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if t.Range() != keys {
		return ErrMoved
	}
	return nil
}

// compact waits for its turn, and runs the task that choose then returns, if any.
func (t *Tree) compact(parent context.Context, choose func(*fileSet) *task) error {
	ctx, interrupt := context.WithCancelCause(parent)
	defer interrupt(nil)
	defer context.AfterFunc(t.life, func() { interrupt(ErrMoved) })()
	select {
	case t.compactor.turn <- struct{}{}:
		defer func() { <-t.compactor.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	t.mu.Lock()
	if t.compactor.interrupt = interrupt; t.compactor.splitting {
		interrupt(ErrMoved)
	}
	t.mu.Unlock()

	if err := t.engine.compactionTurns.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer t.engine.compactionTurns.Release(1)
	s, err := t.pin()
	if err != nil {
		return err
	}
	defer s.files.unpin()
	if chosen := choose(s.files); chosen != nil {
		t.compactor.lastFailed.Store(nil)
		if err = t.runTask(ctx, chosen); err != nil {
			t.compactor.lastFailed.Store(new(chosen.family))
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return t.failed(err)
}

func (t *Tree) runTask(ctx context.Context, chosen *task) error {
	started, directory := time.Now(), t.engine.directory
	result, err := chosen.subject.Run(ctx, directory, chosen.plan)
	if err != nil {
		return err
	}
	defer directory.Release(result.Written)
	if len(result.Written) > 0 {
		if err := directory.Sync(); err != nil {
			return err
		}
	}

	t.publishing.Lock()
	defer t.publishing.Unlock()
	current, found := t.files.layers[chosen.family]
	if !found {
		return nil // the family was dropped meanwhile
	}
	flushed := len(current) - len(chosen.subject.Layers)
	layers := maps.Clone(t.files.layers)
	layers.set(chosen.family, slices.Concat(
		current[:flushed+chosen.plan.From], family.RunOf(result.Files), current[flushed+chosen.plan.To:]))
	return t.publish(newFileSet(directory, t.files.manifest, layers), t.hooks.Publish, func() {
		t.engine.compactions.Add(1)
		t.engine.compactedBytes.Add(result.WrittenBytes())
		t.engine.logger.Debug("compacted", "table", t.files.manifest.Schema.Name, "family", chosen.subject.Options.Family.Name,
			"reason", chosen.plan.Reason, "runs", chosen.plan.To-chosen.plan.From, "written", result.WrittenBytes(),
			"took", time.Since(started))
	})
}

// pauseCompaction interrupts the running compaction, and holds off others until resume is called.
func (t *Tree) pauseCompaction() (resume func()) {
	t.mu.Lock()
	if t.compactor.splitting = true; t.compactor.interrupt != nil {
		t.compactor.interrupt(ErrMoved)
	}
	t.mu.Unlock()
	t.compactor.turn <- struct{}{}
	return func() {
		t.mu.Lock()
		t.compactor.splitting = false
		t.mu.Unlock()
		<-t.compactor.turn
	}
}
