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
	bulkBatchesAtOnce = 4
	bulkKeptFailures  = 1000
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
// one row apply in the order in which they were added. Add waits when it is ahead, so the writer holds up to about 30 MB, or
// 130 MB for a table of a thousand regions or more.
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
	lanes    bulkLanes
	added    int64
	filled   int          // batches
	underWay []*bulkBatch // oldest first; may include finished ones
	closed   bool

	failuresMu sync.Mutex
	failures   BulkError
}

// NewBulkWriter returns a writer whose calls all use ctx. The caller must Close it, and check the error.
func (t *Table) NewBulkWriter(ctx context.Context, options ...BulkOption) *BulkWriter {
	w := &BulkWriter{ctx: ctx, table: t, spare: make(chan *bulkBuffer, bulkBatchesAtOnce), lanes: newBulkLanes(nil)}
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
	lane := w.lanes.of(write.Key)
	if !lane.filling.fits(&write, size, w.lanes.mostRows()) {
		w.send(lane)
		if w.filled++; w.filled%bulkSurveyBatches == 1 {
			w.survey()
			lane = w.lanes.of(write.Key)
		}
	}
	if len(lane.filling.writes) == 0 {
		lane.linger = time.AfterFunc(w.lanes.linger(), func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.send(lane)
		})
	}
	lane.filling.add(&write, size, w.added)
	w.added++
	return nil
}

// survey fits the lanes to the table's regions. It needs w.mu.
func (w *BulkWriter) survey() {
	if regions, err := w.table.store.Leaders(w.ctx, w.table.name); err == nil { // any lanes give the same rows
		w.sendAll()
		w.lanes = newBulkLanes(regions)
	}
}

// Flush waits for every row that has been added. It returns a *BulkError if any row has failed since the writer began.
func (w *BulkWriter) Flush() error {
	w.mu.Lock()
	w.sendAll()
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

func (w *BulkWriter) sendAll() {
	for _, lane := range w.lanes {
		w.send(lane)
	}
}

// send starts the batch that a lane is filling, if it has a row, once few enough are under way. It needs w.mu.
func (w *BulkWriter) send(lane *bulkLane) {
	buffer := lane.filling
	if len(buffer.writes) == 0 {
		return
	}
	lane.linger.Stop()
	lane.filling = <-w.spare
	w.underWay = slices.DeleteFunc(w.underWay, (*bulkBatch).finished)
	batch, earlier := newBulkBatch(buffer.writes), slices.Clone(w.underWay)
	w.underWay = append(w.underWay, batch)
	go func() {
		batch.awaitSharedRows(earlier)
		w.write(buffer)
		buffer.reset()
		close(batch.done)
		w.spare <- buffer
	}()
}

func (w *BulkWriter) write(b *bulkBuffer) {
	results, refusal := w.table.WriteBatch(w.ctx, b.writes)
	written := len(b.writes)
	for i := range b.writes {
		err := refusal
		if err == nil {
			err = results[i].Err
		}
		if err != nil {
			written--
			w.fail(RowError{Index: b.indexes[i], Key: b.writes[i].Key, Err: err})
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
