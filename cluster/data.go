package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

// data validates reads and writes against the cached schema, and routes them.
type data struct {
	tables  *catalog.Tables
	router  *route.Router
	version *version.Gate
}

// Read implements model.Store.
func (d *data) Read(ctx context.Context, name string, read model.Read, yield func(model.Row) error) (model.ReadStats, error) {
	table, err := d.tables.Resolve(ctx, name, read.Validate)
	if err == nil && (read.Filter.Kind != model.FilterPassAll || read.Where != nil) {
		err = cmp.Or(filter.Validate(&read.Filter), filter.ValidateCondition(read.Where))
	}
	if err != nil {
		return model.ReadStats{}, err
	}
	return d.router.Read(ctx, table, read, yield)
}

// Write implements model.Store.
func (d *data) Write(ctx context.Context, name string, writes []model.Write) ([]model.WriteResult, error) {
	if err := model.ValidateBatch(writes); err != nil {
		return nil, err
	}
	results := make([]model.WriteResult, len(writes))
	table, err := d.tables.Resolve(ctx, name, func(table *model.Table) (stale error) {
		for i := range writes {
			if results[i].Err = d.validateWrite(table, &writes[i]); results[i].Err != nil && catalog.MayBeStale(results[i].Err) {
				stale = results[i].Err
			}
		}
		return stale
	})
	if table == nil {
		return nil, err
	}
	d.router.Write(ctx, table, writes, results)
	return results, nil
}

func (d *data) validateWrite(table *model.Table, write *model.Write) error {
	if err := write.Validate(table); err != nil || write.If == nil {
		return err
	}
	if write.If.Kind != model.ConditionFilter && !d.version.Allows(version.V2) {
		return model.ErrFailedPrecondition.Errorf("a write can have this condition only once every node of the cluster has been upgraded")
	}
	return filter.ValidateCondition(write.If)
}

// DeleteRange implements model.Store.
func (d *data) DeleteRange(ctx context.Context, name string, keys model.Range) error {
	record, err := d.tables.GetFinished(ctx, name) // a cached schema might not have the table's protection yet
	if err != nil {
		return err
	}
	table, read := &record.Schema, model.Read{Ranges: []model.Range{keys}}
	if err := cmp.Or(read.Validate(table), table.CheckWritable(), table.CheckUnprotected("deleting a range of rows")); err != nil {
		return err
	}
	deleted, several := false, len(d.router.Spans(table.ID, keys)) > 1
	err = d.router.Command(ctx, table, peer.Command{Op: peer.OpDeleteRange, Range: keys}, func(peer.Reply) error {
		deleted = true
		return nil
	})
	if err != nil && (deleted || several) && !errors.Is(err, model.ErrNotFound) {
		return model.ErrOutcomeUnknown.Errorf("the range may have been deleted in only some of its regions: %s", err.Error())
	}
	return err
}
