package lsm

import (
	"context"
	"slices"
	"sync"

	"github.com/tartandb/tartan/compaction"
	"github.com/tartandb/tartan/family"
)

// flusher writes a tree's sealed memtables to files, oldest first. It has a goroutine only while its queue is not empty.
//
// A flush writes a run for each family that has changed, syncs the files and their directory, and publishes a manifest with
// those runs on top. If any step fails, the flush starts over with new files, for as long as it takes. A file whose sync
// failed is never synced again and trusted, since a second sync can succeed without writing anything.
type flusher struct {
	background
	install func(*fileSet) // replaces the oldest sealed memtables by the files that hold them
	hurry   chan struct{}  // cuts short the wait before a retry

	mu        sync.Mutex
	queue     []*flushable
	flushed   int64         // the count of entries that the manifest covers
	failure   error         // of the last attempt
	attempted chan struct{} // closed and replaced after each attempt
}

func newFlusher(shared background, install func(*fileSet)) *flusher {
	return &flusher{background: shared, install: install, hurry: make(chan struct{}, 1), attempted: make(chan struct{})}
}

// add queues memtables, and does not block.
func (f *flusher) add(sealed *flushable) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.queue = append(f.queue, sealed); len(f.queue) == 1 {
		f.work.Go(f.run)
	}
}

// await returns once the manifest covers a count of entries, or with the error of an attempt to get there.
func (f *flusher) await(ctx context.Context, entries int64) error {
	// A failure from before the call may be of a fault that has since been mended, and so may that of the attempt after it,
	// which could be under way.
	_, attempted, earlier := f.progress()
	for outdated := earlier != nil; !f.work.Stopped(); outdated = false {
		if flushed, _, _ := f.progress(); flushed >= entries {
			return nil
		}
		select {
		case f.hurry <- struct{}{}:
		default:
		}
		select {
		case <-attempted:
		case <-ctx.Done():
			return ctx.Err()
		case <-f.work.Context().Done():
			return ErrMoved
		}
		flushed, next, failure := f.progress()
		if flushed >= entries {
			return nil
		}
		if attempted = next; failure != nil && !outdated {
			return failure
		}
	}
	return ErrMoved
}

func (f *flusher) progress() (flushed int64, attempted <-chan struct{}, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.flushed, f.attempted, f.failure
}

func (f *flusher) run() {
	f.mu.Lock()
	next := f.queue[0]
	f.mu.Unlock()
	for retry := (backoff{}); next != nil; {
		err := f.flush(next)
		if err != nil && f.work.Stopped() {
			return
		}
		if err = f.hooks.report(err); err == nil {
			next, retry = f.noteAttempt(nil), backoff{}
			continue
		}
		f.engine.logger.Error("flush failed; it will be retried", "table", next.header.Schema.Name, "error", err)
		f.noteAttempt(err)
		retry.wait(f.work.Context(), f.hurry)
	}
}

// noteAttempt tells the waiters how a flush of the queue's head went, and returns the head after it, or nil.
func (f *flusher) noteAttempt(failure error) *flushable {
	f.mu.Lock()
	defer f.mu.Unlock()
	if failure == nil {
		f.flushed = f.queue[0].entries
		f.queue = slices.Delete(f.queue, 0, 1)
	}
	close(f.attempted)
	f.attempted, f.failure = make(chan struct{}), failure
	f.account.reportFlush(failure)
	if len(f.queue) == 0 {
		return nil
	}
	return f.queue[0]
}

// discard lets go of the memtables of a tree whose work has ended.
func (f *flusher) discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.queue = nil
}

func (f *flusher) flush(sealed *flushable) error {
	if err := f.engine.flushSlots.Acquire(f.work.Context(), 1); err != nil {
		return err
	}
	defer f.engine.flushSlots.Release(1)
	added, written, err := f.write(sealed)
	defer f.engine.directory.Release(written.Written)
	if err != nil {
		return err
	}
	return f.publisher.publish(func(current *fileSet) *fileSet {
		layers := stacks{}
		for _, family := range familiesOf(&sealed.header.Schema) {
			layers.set(family.ID, slices.Concat(added[family.ID], current.layers[family.ID]))
		}
		return newFileSet(f.engine.directory, sealed.header, layers)
	}, f.hooks.Publish, func(files *fileSet) {
		f.engine.flushes.Add(1)
		f.engine.flushedBytes.Add(written.WrittenBytes())
		f.install(files)
	})
}

// write turns memtables into durable runs. The caller releases the written files, even after a failure.
func (f *flusher) write(sealed *flushable) (added stacks, written compaction.Result, err error) {
	older, err := f.publisher.pin()
	if err != nil {
		return nil, written, err
	}
	defer older.unpin()
	added = stacks{}
	for _, options := range familiesOf(&sealed.header.Schema) {
		id := options.ID
		input := f.input(&sealed.header, options, older.layers[id])
		for _, l := range sealed.layers[id] {
			if l.Frozen != nil { // the memtable after it was written under that rule
				input.Options.Family.Rule = l.Frozen.Rule
				added[id] = append(added[id], l)
				continue
			}
			result, err := f.writeLayer(input, l)
			if err != nil {
				return nil, written, err
			}
			written.Written = append(written.Written, result.Written...)
			added[id] = append(added[id], family.RunOf(result.Files)...)
		}
	}
	if len(written.Written) > 0 {
		err = f.engine.directory.Sync()
	}
	return added, written, err
}

// writeLayer writes a memtable as a run, or an ingested file as it is.
func (f *flusher) writeLayer(input *compaction.Input, l family.Layer) (compaction.Result, error) {
	if l.Run == nil {
		return input.Flush(f.work.Context(), f.engine.directory, l.Memtable)
	}
	file, err := f.engine.directory.Store(l.Run.Files[0].FileMeta, l.Run.Files[0].CopyTo)
	return compaction.Result{Files: []*family.File{file}, Written: []*family.File{file}}, err
}
