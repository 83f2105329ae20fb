package catalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// unseenIDs is more ids than a cluster can have handed out while one replica of its catalog lagged.
const unseenIDs = 1 << 30

// Recover brings the catalog of a lone survivor in step with the schemas of the replicas that it holds. Its replica of
// the catalog may have lagged behind those, and would then hand out their ids again and have them deleted as dropped.
func (t *Tables) Recover(ctx context.Context, held []*model.Table, now time.Time) error {
	if _, err := t.store.Allocate(ctx, unseenIDs); err != nil {
		return err
	}
	records, err := t.All(ctx)
	if err != nil {
		return err
	}
	for _, record := range records {
		if len(record.Pending) == 0 {
			continue
		}
		// Its first regions name the former members, for whom creating or dropping it would wait for ever.
		created := *record
		created.Pending = nil
		if _, err := t.Swap(ctx, record.Schema.Name, record, &created); err != nil {
			return err
		}
	}
	for _, schema := range held {
		if schema.ID == region.CatalogTable {
			continue
		}
		// Its name may be a later one than the catalog has, or an earlier.
		if records, err = t.All(ctx); err != nil {
			return err
		}
		known := slices.DeleteFunc(records, func(r *Record) bool { return r.Schema.ID != schema.ID })
		if slices.ContainsFunc(known, func(r *Record) bool { return r.Schema.Version >= schema.Version }) {
			continue
		}
		record, err := t.holder(ctx, schema.Name)
		if err != nil && !errors.Is(err, model.ErrNotFound) {
			return err
		}
		if record != nil && !schema.NewerThan(&record.Schema) {
			continue
		}
		if _, err := t.Swap(ctx, schema.Name, record, &Record{Schema: *schema, Stamp: now.UnixMicro()}); err != nil {
			return err
		}
		for _, former := range known {
			if _, err := t.Swap(ctx, former.Schema.Name, former, nil); err != nil { // that of its present name has changed, and stays
				return err
			}
		}
	}
	return nil
}
