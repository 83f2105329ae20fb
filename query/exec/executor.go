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
	"runtime/debug"

	"github.com/tartandb/tartan/internal/sched"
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
	memory  *sched.Memory
	senior  chan struct{} // holds a token while there is one; see Admission
	space   *spill.Space
	cores   int
	workers workerPool
	pins    pinnedViews
	surveys [16]chan struct{} // by table, roughly; each holds a token during a survey
}

// NewExecutor returns an executor whose queries count what they hold in memory, and spill what does not fit.
func NewExecutor(memory *sched.Memory, space *spill.Space) *Executor {
	cores := sched.Cores()
	e := &Executor{memory: memory, senior: make(chan struct{}, 1), space: space, cores: cores, workers: newWorkerPool(cores)}
	for i := range e.surveys {
		e.surveys[i] = make(chan struct{}, 1)
	}
	return e
}

// SurveyTurn implements columns.Data.
func (e *Executor) SurveyTurn(ctx context.Context, table *model.Table) (end func(), err error) {
	turn := e.surveys[table.ID%uint64(len(e.surveys))]
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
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
