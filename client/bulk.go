package client

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tartandb/tartan/model"
)

const (
	bulkBatchBytes     = 900 << 10 // once encoded, a batch fits gRPC's pooled buffers of 1 MiB
	bulkBatchMutations = 20_000
	bulkBatchesAtOnce  = 4
	bulkLinger         = 100 * time.Millisecond // the longest that a row waits for its batch to fill
	bulkKeptFailures   = 1000
)

// RowError is a row that a BulkWriter could not write.
type RowError struct {
	Index int64 // how many writes were added before this one
	Key   string
	Err   error
}

func (e RowError) Error() string { return fmt.Sprintf("row %s: %v", model.Quote(e.Key), e.Err) }

// Unwrap returns Err.
func (e RowError) Unwrap() error { return e.Err }

// BulkError says that some of a BulkWriter's rows failed. The others were written.
type BulkError struct {
	Failed int64
	Rows   []RowError // every failure; with OnFailure, only the first
}

func (e *BulkError) Error() string {
	if e.Failed == 1 {
		return e.Rows[0].Error()
	}
	return fmt.Sprintf("%d rows failed, among them %v", e.Failed, e.Rows[0])
}

// Unwrap lets errors.Is find the error of any of the Rows.
func (e *BulkError) Unwrap() []error {
	errs := make([]error, len(e.Rows))
	for i, row := range e.Rows {
		errs[i] = row
	}
	return errs
}

// A BulkOption changes a BulkWriter.
type BulkOption func(*BulkWriter)

// OnFailure has report called for each row that fails, and the writer goes on however many do. Calls come from the
// writer's goroutines, one at a time, and must not use the writer.
func OnFailure(report func(RowError)) BulkOption { return func(w *BulkWriter) { w.report = report } }

// BulkWriter loads rows as fast as the database takes them, in batches of which several are under way at once. Writes to
// one row apply in the order in which they were added. It holds a few megabytes at most: Add waits when it is ahead.
//
// A row that fails does not stop the others. Flush and Close return a *BulkError that lists the failures; once it lists
// a thousand, Add returns it too and takes no more. It is safe for concurrent use.
type BulkWriter struct {
	ctx     context.Context
	table   *Table
	report  func(RowError)
	spare   chan *bulkBuffer // those that are neither being filled nor under way
	written atomic.Int64
	stopped atomic.Bool // too many failures to keep

	mu       sync.Mutex
	filling  *bulkBuffer // nil when it would be empty
	linger   *time.Timer
	added    int64
	underWay []*bulkBatch // oldest first; may include finished ones
	closed   bool

	failuresMu sync.Mutex
	failures   BulkError
}

// bulkBuffer is the reusable memory of a batch.
type bulkBuffer struct {
	writes    []Write
	mutations []Mutation
	size      int
}

// bulkBatch is what later batches need to know of one that is under way.
type bulkBatch struct {
	keys     []string
	min, max string
	done     chan struct{}
}

// NewBulkWriter returns a writer whose calls all use ctx. The caller must Close it, and check the error.
func (t *Table) NewBulkWriter(ctx context.Context, options ...BulkOption) *BulkWriter {
	w := &BulkWriter{ctx: ctx, table: t, spare: make(chan *bulkBuffer, bulkBatchesAtOnce+1)}
	for range cap(w.spare) {
		w.spare <- new(bulkBuffer)
	}
	for _, option := range options {
		option(w)
	}
	return w
}

// Add queues a change to one row. The caller may reuse the slice. An error means that this row was not queued.
func (w *BulkWriter) Add(key string, mutations ...Mutation) error {
	return w.AddWrite(Write{Key: key, Mutations: mutations})
}

// AddWrite is Add for a write with a condition or a token. A condition that does not hold is not a failure.
func (w *BulkWriter) AddWrite(write Write) error {
	size := write.Size()
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.closed:
		return ErrFailedPrecondition.Errorf("the bulk writer is closed")
	case w.ctx.Err() != nil:
		return w.ctx.Err()
	case w.stopped.Load():
		return w.failure()
	}
	// A write that is over a limit gets a batch to itself, so that it alone is refused.
	if b := w.filling; b != nil &&
		(b.size+size > bulkBatchBytes || len(b.mutations)+len(write.Mutations)+len(write.Else) > bulkBatchMutations || len(b.writes) == bulkBatchMutations) {
		w.send()
	}
	if w.filling == nil {
		w.filling = <-w.spare
		w.linger = time.AfterFunc(bulkLinger, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.send()
		})
	}
	b := w.filling
	b.writes = append(b.writes, Write{
		Key: write.Key, Mutations: b.keep(write.Mutations), Else: b.keep(write.Else), Token: write.Token,
	})
	if write.If != nil {
		b.writes[len(b.writes)-1].If = new(*write.If)
	}
	b.size += size
	w.added++
	return nil
}

func (b *bulkBuffer) keep(mutations []Mutation) []Mutation {
	start := len(b.mutations)
	b.mutations = append(b.mutations, mutations...)
	return slices.Clip(b.mutations[start:])
}

// Flush waits for every row that has been added. It returns a *BulkError if any row has failed since the writer began.
func (w *BulkWriter) Flush() error {
	w.mu.Lock()
	w.send()
	batches := slices.Clone(w.underWay)
	w.mu.Unlock()
	for _, batch := range batches {
		<-batch.done
	}
	return w.failure()
}

// Close is Flush, after which the writer takes no more rows.
func (w *BulkWriter) Close() error {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	return w.Flush()
}

// Written is the number of writes that are durable so far.
func (w *BulkWriter) Written() int64 { return w.written.Load() }

// send starts the batch that is being filled, if there is one. It needs w.mu.
func (w *BulkWriter) send() {
	buffer := w.filling
	if buffer == nil {
		return
	}
	w.filling = nil
	w.linger.Stop()
	batch := &bulkBatch{keys: make([]string, len(buffer.writes)), done: make(chan struct{})}
	for i := range buffer.writes {
		batch.keys[i] = buffer.writes[i].Key
	}
	batch.min, batch.max = slices.Min(batch.keys), slices.Max(batch.keys)
	w.underWay = slices.DeleteFunc(w.underWay, (*bulkBatch).finished)
	earlier, firstIndex := slices.Clone(w.underWay), w.added-int64(len(batch.keys))
	w.underWay = append(w.underWay, batch)
	go func() {
		batch.awaitSharedRows(earlier)
		w.write(buffer.writes, firstIndex)
		clear(buffer.writes)
		clear(buffer.mutations)
		*buffer = bulkBuffer{writes: buffer.writes[:0], mutations: buffer.mutations[:0]}
		close(batch.done)
		w.spare <- buffer
	}()
}

func (b *bulkBatch) finished() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// awaitSharedRows waits for each earlier batch that writes one of this batch's rows.
func (b *bulkBatch) awaitSharedRows(earlier []*bulkBatch) {
	var own map[string]bool
	for _, other := range earlier {
		if other.max < b.min || b.max < other.min || other.finished() {
			continue
		}
		if own == nil {
			own = make(map[string]bool, len(b.keys))
			for _, key := range b.keys {
				own[key] = true
			}
		}
		if slices.ContainsFunc(other.keys, func(key string) bool { return own[key] }) {
			<-other.done
		}
	}
}

func (w *BulkWriter) write(writes []Write, firstIndex int64) {
	results, refusal := w.table.WriteBatch(w.ctx, writes)
	written := len(writes)
	for i := range writes {
		err := refusal
		if err == nil {
			err = results[i].Err
		}
		if err != nil {
			written--
			w.fail(RowError{Index: firstIndex + int64(i), Key: writes[i].Key, Err: err})
		}
	}
	w.written.Add(int64(written))
}

func (w *BulkWriter) fail(row RowError) {
	w.failuresMu.Lock()
	defer w.failuresMu.Unlock()
	w.failures.Failed++
	if w.report == nil || w.failures.Failed == 1 {
		w.failures.Rows = append(w.failures.Rows, row)
	}
	if w.report != nil {
		w.report(row)
	}
	w.stopped.Store(len(w.failures.Rows) >= bulkKeptFailures)
}

func (w *BulkWriter) failure() error {
	w.failuresMu.Lock()
	defer w.failuresMu.Unlock()
	if w.failures.Failed == 0 {
		return nil
	}
	return &BulkError{Failed: w.failures.Failed, Rows: slices.Clone(w.failures.Rows)}
}
