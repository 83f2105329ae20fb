package cluster

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/region"
)

// expiryInterval is how often to call moveClocks.
const expiryInterval = 10 * time.Minute

// upkeep has the chores that every node does for itself. Each is safe to repeat, so a failure waits for the next run.
type upkeep struct {
	host            *region.Host
	directory       *gossip.Directory
	tables          *catalog.Tables
	schemas         *catalog.Schemas
	local           *local
	electionTimeout time.Duration
	logger          *slog.Logger

	tablesAhead map[uint64]bool // as reportClocksAhead last found them
}

// moveClocks advances the clocks of idle regions with an age rule or a history, so that compaction frees what has expired.
func (u *upkeep) moveClocks(ctx context.Context) error {
	var errs []error
	for _, replica := range u.host.Replicas() {
		if replica.Leads() {
			errs = append(errs, replica.AdvanceClock(ctx), replica.ExpireHistory(ctx))
		}
	}
	return errors.Join(errs...)
}

// reportClocksAhead warns once of each table whose regions have followed a wrong clock.
func (u *upkeep) reportClocksAhead(context.Context) {
	ahead := map[uint64]bool{}
	for _, replica := range u.host.Replicas() {
		// The catalog has no age rule, and only server timestamps.
		table := replica.Descriptor().Table
		if table == region.CatalogTable || ahead[table] || !replica.Leads() || !replica.ClockAhead() {
			continue
		}
		if ahead[table] = true; !u.tablesAhead[table] {
			name := replica.Tree().Schema().Name
			u.logger.Warn("a table's clock is ahead of this node's, which can hide its rows; if this node's is right, run "+
				"`tartan table rewind-clock "+name+"`", "table", name, "clock", time.UnixMicro(replica.Tree().Clock()).UTC())
		}
	}
	u.tablesAhead = ahead
}

// followCatalog deletes the tables that were dropped without this node hearing. On the catalog's leader it also finishes
// the changes that another node began.
func (u *upkeep) followCatalog(ctx context.Context) error {
	// A table is in the catalog before it has regions, so one that had regions before the read and is not in it is dropped.
	dropped := map[uint64]bool{}
	for _, table := range u.directory.Tables() {
		dropped[table] = true
	}
	for _, replica := range u.host.Replicas() {
		dropped[replica.Descriptor().Table] = true
	}
	delete(dropped, region.CatalogTable)
	records, err := u.tables.All(ctx)
	if err != nil {
		return err
	}
	for _, record := range records {
		delete(dropped, record.Schema.ID)
	}
	var errs []error
	for _, table := range slices.Sorted(maps.Keys(dropped)) {
		errs = append(errs, u.local.forgetTable(table))
	}
	for _, record := range records {
		errs = append(errs, u.finishChange(ctx, record))
	}
	if leadsCatalog(u.host) {
		errs = append(errs, u.schemas.DropExpired(ctx, records))
	}
	return errors.Join(errs...)
}

func (u *upkeep) keepHistories(ctx context.Context) error {
	if !leadsCatalog(u.host) {
		return nil
	}
	return u.schemas.KeepHistories(ctx)
}

func (u *upkeep) finishChange(ctx context.Context, record *catalog.Record) (err error) {
	ctx, cancel := task.WithTimeout(ctx, 5*u.electionTimeout)
	defer cancel()
	leads := leadsCatalog(u.host)
	if leads {
		err = u.schemas.Finish(ctx, record)
	}
	return errors.Join(err, u.schemas.UndoIfAbandoned(ctx, record, leads))
}
