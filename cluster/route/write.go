package route

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/internal/retry"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// Write applies the writes whose results have no error yet, and fills in those results.
func (r *Router) Write(ctx context.Context, table *model.Table, writes []model.Write, results []model.WriteResult) {
	if len(writes) == 0 {
		return
	}
	unsent := func(result model.WriteResult) bool { return result.Err == nil }
	if to, err := r.Locate(table, region.SeekKey{Key: writes[0].Key}); err == nil && allFor(to, writes, results) {
		to.Service.Write(ctx, peer.Address(table), writes, results)
		unsent = func(result model.WriteResult) bool { return peer.Refused(result.Err) }
	}
	var pending []int
	for i := range results {
		if unsent(results[i]) {
			pending = append(pending, i)
		}
	}
	// The writes to one row stay in order.
	slices.SortFunc(pending, func(a, b int) int { return cmp.Or(strings.Compare(writes[a].Key, writes[b].Key), a-b) })
	var backoff retry.Backoff
	for len(pending) > 0 {
		r.scatter(ctx, table, writes, results, pending)
		if pending = slices.DeleteFunc(pending, func(i int) bool { return !peer.Refused(results[i].Err) }); len(pending) == 0 {
			return
		}
		seek, refusal := region.SeekKey{Key: writes[pending[0]].Key}, results[pending[0]].Err
		to, _ := r.Locate(table, seek) // with no target, any node is asked
		if err := r.prepareRetry(ctx, &backoff, table, seek, to.Node, refusal); err != nil {
			for _, i := range pending {
				results[i].Err = err
			}
			return
		}
	}
}

func allFor(to Target, writes []model.Write, results []model.WriteResult) bool {
	for i := range writes {
		if results[i].Err != nil || !to.Bounds.Contains(writes[i].Key) {
			return false
		}
	}
	return true
}

// scatter makes one attempt at the pending writes, which are sorted by key.
func (r *Router) scatter(ctx context.Context, table *model.Table, writes []model.Write, results []model.WriteResult, pending []int) {
	type share struct {
		service peer.Service
		indexes []int
	}
	var shares []share
	for len(pending) > 0 {
		key := writes[pending[0]].Key
		to, err := r.Locate(table, region.SeekKey{Key: key})
		if err != nil {
			to.Bounds = model.Only(key)
		}
		count := 1
		for count < len(pending) && to.Bounds.Contains(writes[pending[count]].Key) {
			count++
		}
		if err == nil {
			shares = append(shares, share{to.Service, pending[:count]})
		} else {
			for _, i := range pending[:count] {
				results[i] = model.WriteResult{Err: err}
			}
		}
		pending = pending[count:]
	}
	task.Each(ctx, len(shares), maxParallelRegions, func(s int) {
		indexes := shares[s].indexes
		batch, answers := make([]model.Write, len(indexes)), make([]model.WriteResult, len(indexes))
		for j, i := range indexes {
			batch[j] = writes[i]
		}
		shares[s].service.Write(ctx, peer.Address(table), batch, answers)
		for j, i := range indexes {
			results[i] = answers[j]
		}
	})
}
