package query

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/plan"
	"github.com/tartandb/tartan/query/value"
)

// run is the work that one node does for one query. Its workers share it.
type run struct {
	engine *Engine
	plan   *plan.Plan
	held   atomic.Int64 // bytes of memory

	mu     sync.Mutex
	report report
	idle   []*worker
}

// report is what a run learns besides its result.
type report struct {
	stats model.QueryStats
	seen  []bool // by input: some row has this column
}

func (r *run) start(p *plan.Plan) {
	r.plan, r.report.seen = p, make([]bool, len(p.Inputs))
}

// streams reports whether the result is the rows in the order in which they are stored.
func (r *run) streams() bool { return !r.plan.Grouped && len(r.plan.Sort) == 0 }

// note adds to the run's report.
func (r *run) note(more report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := &r.report.stats
	stats.BytesRead += more.stats.BytesRead
	stats.BlocksRead += more.stats.BlocksRead
	stats.BlocksSkipped += more.stats.BlocksSkipped
	stats.RowsScanned += more.stats.RowsScanned
	stats.RowsMerged += more.stats.RowsMerged
	for _, index := range more.stats.Indexes {
		if at, found := slices.BinarySearch(stats.Indexes, index); !found {
			stats.Indexes = slices.Insert(stats.Indexes, at, index)
		}
	}
	for input, seen := range more.seen[:min(len(more.seen), len(r.report.seen))] {
		r.report.seen[input] = r.report.seen[input] || seen
	}
}

// raise turns a failure into an error that starts with the place where it happened.
func (r *run) raise(place string, failure value.Value) error {
	return model.ErrInvalid.Errorf("%s: %s", place, r.plan.Explain(failure))
}
