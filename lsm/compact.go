package lsm

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
)

// compactor runs a tree's compactions, one at a time. It has a goroutine only while one is due. Package compaction decides
// what to merge within a family.
//
// Flushes go on meanwhile, but they only add runs at the new end. Say that a compaction sets out to merge B and C of the runs
// [A B C], and a flush adds F. When it publishes, it finds one more run than it began with, so it shifts its plan by one, and
// [F A B C] becomes [F A BC].
type compactor struct {
	background
	install func(*fileSet)
	// exclusive is a lock that can be waited for with a context. A compaction or a split holds it by filling it.
	exclusive chan struct{}
	// lastFailed is the family of the last job if that failed. It waits for the others, so one bad file cannot starve them.
	lastFailed atomic.Pointer[uint32]

	mu        sync.Mutex
	running   bool
	failing   bool
	paused    bool
	interrupt context.CancelCauseFunc // of the compaction that holds exclusive, or nil
	requeue   context.CancelFunc      // ends the last wait for an ordinary slot, or is nil
}

// job is one compaction.
type job struct {
	family uint32
	input  *compaction.Input
	plan   compaction.Plan
}

func newCompactor(shared background, install func(*fileSet)) *compactor {
	return &compactor{background: shared, install: install, exclusive: make(chan struct{}, 1)}
}

// mostUrgent returns the compaction that is due in the family with the most layers, or nil. It reads no file.
func (c *compactor) mostUrgent(files *fileSet) (chosen *job) {
	if files.manifest.Schema.ReadOnly {
		return nil
	}
	failed, highest := c.lastFailed.Load(), 0
	for _, f := range familiesOf(&files.manifest.Schema) {
		layers := files.layers[f.ID]
		priority := 2 * len(layers)
		if failed != nil && *failed == f.ID {
			priority = min(priority, 1)
		}
		if priority <= highest {
			continue
		}
		input := c.input(&files.manifest, f, layers)
		if plan, due := input.Choose(); due {
			chosen, highest = &job{f.ID, input, plan}, priority
		}
	}
	return chosen
}

// startIfDue is called whenever the files have changed.
func (c *compactor) startIfDue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.start()
}

// tryStartIfDue is startIfDue for a read, which must not wait. A later read will try again.
func (c *compactor) tryStartIfDue() {
	if c.mu.TryLock() {
		defer c.mu.Unlock()
		c.start()
	}
}

// startIfIdle is called when the tree has become idle. It reports whether to call again, since files that are shared now are
// worth rewriting once they are not.
func (c *compactor) startIfIdle() (again bool) {
	c.startIfDue()
	return slices.ContainsFunc(c.publisher.current.Load().files, (*family.File).Shared)
}

// start needs c.mu.
func (c *compactor) start() {
	if !c.running && c.mostUrgent(c.publisher.current.Load()) != nil {
		c.running = c.work.Go(c.runWhileDue)
	}
	c.reportBacklog()
}

// reportBacklog makes the tree's writers wait while runs pile up, unless compaction is failing and waiting would not help. c.mu is held.
func (c *compactor) reportBacklog() {
	piled := false
	for _, layers := range c.publisher.current.Load().layers {
		piled = piled || len(layers) >= compaction.BacklogRuns
	}
	c.account.reportBacklog(piled && c.running && !c.failing && !c.work.Stopped())
	if c.account.backlog.Load() && c.requeue != nil {
		c.requeue()
	}
}

func (c *compactor) runWhileDue() {
	var retry backoff
	for running := true; running; {
		err := c.run(c.work.Context(), c.mostUrgent)
		failing := err != nil && !errors.Is(err, ErrMoved) && !c.work.Stopped()
		c.mu.Lock()
		files := c.publisher.current.Load()
		running = !c.work.Stopped() && c.mostUrgent(files) != nil
		c.running, c.failing = running, failing
		c.reportBacklog()
		c.mu.Unlock()
		if !failing {
			retry = backoff{}
			continue
		}
		c.engine.logger.Error("compaction failed; it will be retried", "table", files.manifest.Schema.Name, "error", err)
		if running {
			retry.wait(c.work.Context(), nil)
		}
	}
}

// rewrite merges all the files of one family, on the caller's goroutine.
func (c *compactor) rewrite(ctx context.Context, id uint32) error {
	return c.run(ctx, func(files *fileSet) *job {
		for _, f := range familiesOf(&files.manifest.Schema) {
			if layers := files.layers[id]; f.ID == id && len(layers) > 0 {
				input := c.input(&files.manifest, f, layers)
				return &job{id, input, input.Everything("requested")}
			}
		}
		return nil
	})
}

// run waits until no other compaction is running, and then carries out the job that choose returns, if any.
func (c *compactor) run(parent context.Context, choose func(*fileSet) *job) error {
	ctx, interrupt := context.WithCancelCause(parent)
	defer interrupt(nil)
	defer context.AfterFunc(c.work.Context(), func() { interrupt(ErrMoved) })()
	select {
	case c.exclusive <- struct{}{}:
		defer func() { <-c.exclusive }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	c.mu.Lock()
	if c.interrupt = interrupt; c.paused {
		interrupt(ErrMoved)
	}
	c.mu.Unlock()

	slots, err := c.takeSlot(ctx)
	if err != nil {
		return err
	}
	defer slots.Release(1)
	files, err := c.publisher.pin()
	if err != nil {
		return err
	}
	defer files.unpin()
	if chosen := choose(files); chosen != nil {
		c.lastFailed.Store(nil)
		if err = c.merge(ctx, chosen); err != nil {
			c.lastFailed.Store(new(chosen.family))
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.hooks.report(err)
}

// takeSlot waits for one of the engine's slots. If a backlog arises meanwhile, it moves to the queue for those.
func (c *compactor) takeSlot(ctx context.Context) (*semaphore.Weighted, error) {
	for {
		slots := c.engine.backlogSlots
		waiting, cancel := context.WithCancel(ctx)
		if c.mu.Lock(); !c.account.backlog.Load() {
			slots, c.requeue = c.engine.compactionSlots, cancel
		}
		c.mu.Unlock()
		err := slots.Acquire(waiting, 1)
		if cancel(); err == nil {
			return slots, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

func (c *compactor) merge(ctx context.Context, j *job) error {
	started, directory := time.Now(), c.engine.directory
	result, err := j.input.Run(ctx, directory, j.plan)
	if err != nil {
		return err
	}
	defer directory.Release(result.Written)
	if len(result.Written) > 0 {
		if err := directory.Sync(); err != nil {
			return err
		}
	}
	return c.publisher.publish(func(files *fileSet) *fileSet {
		current, found := files.layers[j.family]
		if !found {
			return nil // the family was dropped meanwhile
		}
		flushed, layers := len(current)-len(j.input.Layers), maps.Clone(files.layers)
		layers.set(j.family, slices.Concat(current[:flushed+j.plan.From], family.RunOf(result.Files), current[flushed+j.plan.To:]))
		return newFileSet(directory, files.manifest, layers)
	}, c.hooks.Publish, func(files *fileSet) {
		c.engine.compactions.Add(1)
		c.engine.compactedBytes.Add(result.WrittenBytes())
		c.engine.logger.Debug("compacted", "table", files.manifest.Schema.Name, "family", j.input.Options.Family.Name,
			"reason", j.plan.Reason, "runs", j.plan.To-j.plan.From, "written", result.WrittenBytes(), "took", time.Since(started))
		c.install(files)
		c.startIfDue()
	})
}

// pause interrupts the running compaction, and holds off others until resume is called.
func (c *compactor) pause() (resume func()) {
	c.mu.Lock()
	if c.paused = true; c.interrupt != nil {
		c.interrupt(ErrMoved)
	}
	c.mu.Unlock()
	c.exclusive <- struct{}{}
	return func() {
		c.mu.Lock()
		c.paused = false
		c.mu.Unlock()
		<-c.exclusive
	}
}
