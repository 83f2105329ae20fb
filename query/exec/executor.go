// Package exec runs plans.
//
// Rows are pushed. A scan cuts each region into morsels that all cores share, and sends each batch up through the operators
// above it until one has to see all its rows: an aggregate, a sort, or the build side of a join. That one then pushes its own
// rows on. A region that another node leads is sent the scan with any aggregate or top N just above it, and returns rows or
// partial groups. Joins run on the node that took the query.
package exec

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/spill"
)

// Regions is how a query reaches a table's data.
type Regions interface {
	// Spans cuts keys at the region boundaries that are known now, in order.
	Spans(ctx context.Context, table *model.Table, keys model.Range) ([]model.Range, error)
	// Visit covers span in key order: one region, or more if it has just split. It is safe to call concurrently. An
	// error from the visitor ends it and is returned, perhaps wrapped. It never repeats a part of span that has begun.
	Visit(ctx context.Context, table *model.Table, span model.Range, visitor Visitor) error
}

// Visitor is the work to do on one region.
type Visitor struct {
	// Local gets a linearizable view, clipped to the span, where this node leads the region.
	Local func(*lsm.View) error
	// Elsewhere the leader gives Task to Executor.Serve, and Remote gets each part that it sends. Remote may keep a part.
	Task   func() []byte
	Remote func(part []byte) error
}

// Executor shares a node's memory, cores and temporary space among its queries. It is safe for concurrent use.
type Executor struct {
	memory  budget
	space   *spill.Space
	cores   cores
	workers workerPool
	pins    pinnedViews
}

// NewExecutor returns an executor whose running queries together hold about memoryBytes at most, and spill the rest.
func NewExecutor(memoryBytes int64, space *spill.Space) *Executor {
	count := runtime.GOMAXPROCS(0)
	return &Executor{memory: budget{limit: memoryBytes}, space: space, cores: make(cores, count), workers: newWorkerPool(count)}
}

// cores has a place for each batch that may be worked on at once, so that many queries take turns and leave the
// scheduler's queues short for gets and for Raft. A vector.Consumer is always called with one, and gives it up to wait.
type cores chan struct{}

func (c cores) with(work func() error) error {
	c <- struct{}{}
	defer func() { <-c }()
	return work()
}

// without runs a step that may wait, on behalf of a caller that holds a core.
func (c cores) without(step func() error) error {
	<-c
	defer func() { c <- struct{}{} }()
	return step()
}

// guarded turns a panic into an error, so that one query cannot take down the node.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Bug(cause)
		}
	}()
	return work()
}

// Bug logs what recover returned, and makes an error of it.
func Bug(cause any) error {
	slog.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
	return model.ErrInternal.Errorf("the query hit a bug: %v", cause)
}
