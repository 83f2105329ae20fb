package query

import (
	"sync/atomic"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/query/group"
)

// budget is the memory that a node's queries share.
type budget struct {
	limit int64
	used  atomic.Int64
}

// holding is the memory that one part of a query has taken from the budget.
type holding struct {
	run   *run
	bytes int64
}

// resize records what the part holds now. It fails if that puts the node over its limit.
func (h *holding) resize(bytes int64) error {
	change, memory := bytes-h.bytes, &h.run.engine.memory
	if change == 0 {
		return nil
	}
	h.bytes = bytes
	own, all := h.run.held.Add(change), memory.used.Add(change)
	switch {
	case change < 0 || all <= memory.limit:
		return nil
	case own > memory.limit:
		return model.ErrTooLarge.Errorf("the query needs more than the %.1f MiB of memory that a node gives to queries; "+
			"narrow WHERE, make fewer groups, put a LIMIT on ORDER BY, or raise the node's memory setting", float64(memory.limit)/(1<<20))
	default:
		return model.ErrBusy.Errorf("other queries are using the memory that this one needs; try again when they have ended")
	}
}

// releaseMemory must come after all the run's work has ended.
func (r *run) releaseMemory() {
	for _, w := range r.idle {
		if groups, grouped := w.collector.(*group.Groups); grouped {
			groups.Release()
		}
	}
	r.engine.memory.used.Add(-r.held.Swap(0))
}
