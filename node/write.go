package node

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
	"github.com/tartandb/tartan/region"
)

// maxParallelRegions is how many regions one request works on at once.
const maxParallelRegions = 256

// Write implements model.Store.
func (n *Node) Write(ctx context.Context, name string, writes []model.Write) ([]model.WriteResult, error) {
	if err := model.ValidateBatch(writes); err != nil {
		return nil, err
	}
	results := make([]model.WriteResult, len(writes))
	table, err := n.catalog.resolve(ctx, name, func(table *model.Table) (doubt error) {
		for i := range writes {
			if results[i].Err = validateWrite(table, &writes[i]); results[i].Err != nil && mayBeStale(results[i].Err) {
				doubt = results[i].Err
			}
		}
		return doubt
	})
	if table == nil {
		return nil, err
	}
	n.router.write(ctx, table, writes, results)
	return results, nil
}

func validateWrite(table *model.Table, write *model.Write) error {
	if err := write.Validate(table); err != nil || write.If == nil {
		return err
	}
	return filter.Validate(&write.If.Filter)
}

// DeleteRange implements model.Store.
func (n *Node) DeleteRange(ctx context.Context, name string, keys model.Range) error {
	read := model.Read{Ranges: []model.Range{keys}}
	table, err := n.catalog.resolve(ctx, name, read.Validate)
	if err != nil {
		return err
	}
	deleted, several := false, len(n.router.spans(table.ID, keys)) > 1
	err = n.router.command(ctx, table, peer.Command{Op: peer.OpDeleteRange, Range: keys}, func(peer.Reply) error {
		deleted = true
		return nil
	})
	if err != nil && (deleted || several) && !errors.Is(err, model.ErrNotFound) {
		return model.ErrOutcomeUnknown.Errorf("the range may have been deleted in only some of its regions: %s", err.Error())
	}
	return err
}

// write applies the writes whose results have no error yet, and fills in those results.
func (r *router) write(ctx context.Context, table *model.Table, writes []model.Write, results []model.WriteResult) {
	if len(writes) == 0 {
		return
	}
	unsent := func(result model.WriteResult) bool { return result.Err == nil }
	if to, err := r.locate(table, region.Spot{Key: writes[0].Key}); err == nil && allFor(to, writes, results) {
		to.service.Write(ctx, table.ID, writes, results)
		unsent = func(result model.WriteResult) bool { return refused(result.Err) }
	}
	var pending []int
	for i := range results {
		if unsent(results[i]) {
			pending = append(pending, i)
		}
	}
	// A stable sort keeps the writes to one row together and in order.
	slices.SortStableFunc(pending, func(a, b int) int { return strings.Compare(writes[a].Key, writes[b].Key) })
	var retry retrier
	for len(pending) > 0 {
		r.scatter(ctx, table, writes, results, pending)
		if pending = slices.DeleteFunc(pending, func(i int) bool { return !refused(results[i].Err) }); len(pending) == 0 {
			return
		}
		spot, refusal := region.Spot{Key: writes[pending[0]].Key}, results[pending[0]].Err
		to, _ := r.locate(table, spot) // with no target, any node is asked
		if err := r.prepareRetry(ctx, &retry, table, spot, to.node, refusal); err != nil {
			for _, i := range pending {
				results[i].Err = err
			}
			return
		}
	}
}

func allFor(to target, writes []model.Write, results []model.WriteResult) bool {
	for i := range writes {
		if results[i].Err != nil || !to.bounds.Contains(writes[i].Key) {
			return false
		}
	}
	return true
}

// scatter makes one attempt at the pending writes, which are sorted by key.
func (r *router) scatter(ctx context.Context, table *model.Table, writes []model.Write, results []model.WriteResult, pending []int) {
	var regions errgroup.Group
	regions.SetLimit(maxParallelRegions)
	for len(pending) > 0 {
		key := writes[pending[0]].Key
		to, err := r.locate(table, region.Spot{Key: key})
		if err != nil {
			to.bounds = model.Only(key)
		}
		count := 1
		for count < len(pending) && to.bounds.Contains(writes[pending[count]].Key) {
			count++
		}
		share := pending[:count]
		pending = pending[count:]
		if err != nil {
			for _, i := range share {
				results[i] = model.WriteResult{Err: err}
			}
			continue
		}
		regions.Go(func() error {
			batch, answers := make([]model.Write, len(share)), make([]model.WriteResult, len(share))
			for j, i := range share {
				batch[j] = writes[i]
			}
			to.service.Write(ctx, table.ID, batch, answers)
			for j, i := range share {
				results[i] = answers[j]
			}
			return nil
		})
	}
	_ = regions.Wait() // failures are in the results
}
