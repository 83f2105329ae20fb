package node

import (
	"context"
	"errors"
	"time"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// expiryInterval is how often an idle region with an age rule moves its clock, so that compaction frees what has expired.
const expiryInterval = 10 * time.Minute

// startUpkeep begins the chores that every node does for itself. Each is safe to repeat, and a failure waits for the next run.
func (n *Node) startUpkeep() {
	beat := n.options.ElectionTimeout
	n.chore("split large regions", beat, n.splitLargeRegions)
	n.chore("delete removed replicas", beat, n.destroyRemovedReplicas)
	n.chore("follow the catalog", 5*beat, n.followCatalog)
	n.chore("expire old cells", expiryInterval, n.moveClocks)
	var written int64
	n.chore("free the log's space", beat, func(ctx context.Context) error {
		before := written
		written = n.host.Metrics().LogBytes
		return n.dir.store.Reclaim(ctx, written-before < 64<<10 || n.dir.disk.tight())
	})
}

func (n *Node) chore(name string, interval time.Duration, run func(context.Context) error) {
	n.every(interval, func(ctx context.Context) {
		if err := run(ctx); err != nil && ctx.Err() == nil && !refused(err) {
			n.options.Logger.Warn("could not "+name, "error", err)
		}
	})
}

func (n *Node) splitLargeRegions(ctx context.Context) error {
	var errs []error
	for _, replica := range n.host.Replicas() {
		tree := replica.Tree()
		d, limit := replica.Descriptor(), n.options.SplitBytes
		if len(d.Voters()) < len(d.Members) {
			limit *= 4 // a split would undo the move that is under way
		}
		if !replica.Leads() || d.Table == region.CatalogTable || tree.Size() < limit {
			continue
		}
		key, found, err := tree.MiddleKey()
		if found {
			err = n.split(ctx, tree.Schema(), key)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (n *Node) moveClocks(ctx context.Context) error {
	var errs []error
	for _, replica := range n.host.Replicas() {
		if replica.Leads() {
			errs = append(errs, replica.FreshenClock(ctx))
		}
	}
	return errors.Join(errs...)
}

// followCatalog deletes the tables that were dropped without this node hearing. On the catalog's leader it also finishes
// the changes that another node began.
func (n *Node) followCatalog(ctx context.Context) error {
	// A table is in the catalog before it has regions, so one that had regions before the read and is not in it is dropped.
	dropped := map[uint64]bool{}
	for _, table := range n.cluster.directory.Tables() {
		dropped[table] = true
	}
	for _, replica := range n.host.Replicas() {
		dropped[replica.Descriptor().Table] = true
	}
	delete(dropped, region.CatalogTable)
	records, err := n.catalog.tables(ctx)
	if err != nil {
		return err
	}
	for _, record := range records {
		delete(dropped, record.Schema.ID)
	}
	errs := []error{n.readNodeStates(ctx)}
	for table := range dropped {
		errs = append(errs, n.forgetTable(table))
	}
	for _, record := range records {
		if n.leadsCatalog() {
			errs = append(errs, n.finishChange(ctx, record))
		}
		errs = append(errs, n.withdrawIfAbandoned(ctx, record))
	}
	return errors.Join(errs...)
}

func (n *Node) finishChange(ctx context.Context, record *tableRecord) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*n.options.ElectionTimeout)
	defer cancel()
	if record.Dropping {
		return n.finishDropping(ctx, record)
	}
	if len(record.Unborn) > 0 {
		err = n.finishCreating(ctx, record)
	}
	if err == nil {
		err = n.pushSchemaIfBehind(ctx, &record.Schema)
	}
	if errors.Is(err, model.ErrNotFound) {
		return nil
	}
	return err
}
