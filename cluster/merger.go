package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/placement"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// freezeTimeouts is how many election timeouts a region may stay frozen before its merge is called off.
const freezeTimeouts = 5

// Merge implements model.Store. The catalog's leader carries it out, so that its moves do not part the two regions again.
func (o *operations) Merge(ctx context.Context, name, key string) error {
	if err := model.ValidateKey(key); err != nil {
		return err
	}
	record, err := o.tables.Get(ctx, name)
	if err != nil {
		return err
	}
	command := peer.Command{Op: peer.OpMerge, Schema: record.Schema, Seek: region.SeekKey{Key: key}}
	return o.router.Command(ctx, &catalog.Schema, command, nil)
}

// merger takes regions through the steps of a merge, which region/merge.go explains.
type merger struct {
	host            *region.Host
	members         *membership.View
	directory       *gossip.Directory
	tables          *catalog.Tables
	router          *route.Router
	mover           *mover
	electionTimeout time.Duration
	logger          *slog.Logger

	planner     *placement.MergePlanner     // only mergeIdle uses it
	frozenSince map[region.Freeze]time.Time // only thawAbandoned uses it
}

// mergeIdle merges small, quiet neighbours while this node leads the catalog. Its other replicas keep watch, to take over.
func (m *merger) mergeIdle(ctx context.Context) error {
	if !holdsCatalog(m.host) {
		return nil
	}
	due := m.planner.Plan(task.Now(ctx), m.directory.All())
	if len(due) == 0 || !leadsCatalog(m.host) || !m.members.Gate().Allows(version.V2) {
		return nil
	}
	records, err := m.tables.All(ctx)
	if err != nil {
		return err
	}
	task.Each(ctx, len(due), 8, func(i int) {
		right := &due[i]
		if i := slices.IndexFunc(records, func(r *catalog.Record) bool { return r.Schema.ID == right.Table }); i >= 0 && mayMerge(records[i]) {
			if err := m.merge(ctx, &records[i].Schema, right.Range.Start); err != nil {
				m.logger.Debug("a merge failed", "region", right.ID, "error", err)
			}
		}
	})
	return nil
}

func mayMerge(record *catalog.Record) bool {
	return record.Exists() && len(record.Pending) == 0 && !record.Schema.ReadOnly && record.Schema.HeldClock == 0
}

// merge makes one attempt to remove the boundary at key. It is ErrUnavailable if another may succeed.
func (m *merger) merge(ctx context.Context, table *model.Table, key string) error {
	left, right, err := m.neighbours(ctx, table, key)
	if err != nil || right.Range.Start != key {
		return err
	}
	changing := model.ErrUnavailable.Errorf("the regions of table %q at key %s are changing", table.Name, model.Quote(key))
	release, held := m.mover.hold(left.ID, right.ID)
	if !held {
		return changing
	}
	defer release()
	if !left.SharesNodes(&right.Descriptor) {
		if err := m.colocate(ctx, table, left, right); err != nil {
			return err
		}
		if left, right, err = m.neighbours(ctx, table, key); err != nil {
			return err
		}
	}
	if !left.Precedes(&right.Descriptor) || !left.SharesNodes(&right.Descriptor) || left.SchemaVersion != right.SchemaVersion {
		return changing
	}
	// This does the slow part while both regions still serve.
	if err := m.prepare(ctx, left.Descriptor, right.Descriptor); err != nil {
		return err
	}
	frozen := right.Descriptor
	frozen.Freeze = region.Freeze{Into: left.ID, Generation: left.Generation, SchemaVersion: left.SchemaVersion}
	failure := m.commit(ctx, table, left.Descriptor, frozen)
	merged, err := m.conclude(ctx, table, frozen)
	if !merged {
		return cmp.Or(err, failure, changing)
	}
	m.logger.Info("merged two regions", "table", table.Name, "region", left.ID, "absorbed", right.ID)
	return nil
}

// neighbours asks the leaders of the regions that hold key and the keys just before it.
func (m *merger) neighbours(ctx context.Context, table *model.Table, key string) (left, right region.Hint, err error) {
	sync := peer.Command{Op: peer.OpSync}
	if right, err = m.router.CommandAt(ctx, table, region.SeekKey{Key: key}, sync); err != nil || right.Range.Start != key {
		return left, right, err
	}
	if left, err = m.router.CommandAt(ctx, table, region.SeekKey{Key: key, Before: true}, sync); err != nil {
		return left, right, err
	}
	for _, node := range slices.Concat(left.Voters(), right.Voters()) {
		if !m.members.Up(node) {
			return left, right, model.ErrFailedPrecondition.Errorf("a merge needs every replica of both regions, and node %s is down", node)
		}
	}
	return left, right, nil
}

// colocate moves the smaller of two regions to the nodes of the other. It goes by whole mebibytes, so that the timing of a small
// flush decides nothing.
func (m *merger) colocate(ctx context.Context, table *model.Table, stays, goes region.Hint) error {
	if goes.Bytes>>20 > stays.Bytes>>20 {
		stays, goes = goes, stays
	}
	for {
		move, needed := placement.Towards(goes, stays.Voters())
		if !needed {
			return nil
		}
		err := m.mover.make(ctx, move)
		if err == nil {
			goes, err = m.router.CommandAt(ctx, table, region.SeekKey{Key: goes.Range.Start}, peer.Command{Op: peer.OpSync})
		}
		if err != nil || goes.ID != move.Region.ID {
			return model.ErrUnavailable.Errorf("region %d could not be moved to its neighbour's nodes: %v", move.Region.ID, err)
		}
	}
}

func (m *merger) prepare(ctx context.Context, left, right region.Descriptor) error {
	_, errs := m.router.Gather(ctx, left.Voters(), peer.Command{Op: peer.OpPrepareMerge, Regions: []region.Descriptor{left, right}})
	return cmp.Or(errs...)
}

// commit takes the steps during which the right region is frozen. Only conclude knows what came of them.
func (m *merger) commit(ctx context.Context, table *model.Table, left, right region.Descriptor) error {
	ctx, cancel := task.WithTimeout(ctx, freezeTimeouts*m.electionTimeout)
	defer cancel()
	frozen, err := m.step(ctx, table, region.StepFreeze, right)
	if err != nil || frozen.Freeze != right.Freeze {
		return notInTime(ctx, err)
	}
	if err = m.prepare(ctx, left, frozen.Descriptor); err == nil {
		_, err = m.step(ctx, table, region.StepMerge, frozen.Descriptor)
	}
	return notInTime(ctx, err)
}

func notInTime(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return model.ErrUnavailable.Errorf("a replica was too slow, so the merge was called off")
	}
	return err
}

// conclude reports whether a frozen region has been absorbed. If not, it sees that it never is, and thaws it.
func (m *merger) conclude(ctx context.Context, table *model.Table, right region.Descriptor) (merged bool, err error) {
	left, err := m.step(ctx, table, region.StepCallOff, right)
	switch {
	case err != nil:
		return false, err
	case left.Range.End != "" && left.Range.End < right.Range.Start, left.Frozen() && left.ID != right.Freeze.Into:
		return false, model.ErrUnavailable.Errorf("region %d is splitting or merging", left.ID)
	case !left.Precedes(&right):
		return true, nil
	}
	_, err = m.step(ctx, table, region.StepThaw, right)
	return false, err
}

// step returns the region whose log took the step, as it is afterwards.
func (m *merger) step(ctx context.Context, table *model.Table, step region.MergeStep, right region.Descriptor) (region.Hint, error) {
	seek := region.SeekKey{Key: right.Range.Start, Before: step == region.StepMerge || step == region.StepCallOff}
	return m.router.CommandAt(ctx, table, seek, peer.Command{Op: peer.OpMergeStep, MergeStep: step, Regions: []region.Descriptor{right}})
}

// thawAbandoned concludes the merges of the frozen regions that this node leads, once their time is up or if they date from before
// its start.
func (m *merger) thawAbandoned(ctx context.Context) error {
	var errs []error
	now, frozenSince := task.Now(ctx), map[region.Freeze]time.Time{}
	for _, replica := range m.host.Replicas() {
		d := replica.Descriptor()
		if !d.Frozen() {
			continue
		}
		since, seen := m.frozenSince[d.Freeze]
		if !seen && m.frozenSince != nil {
			since = now
		}
		if frozenSince[d.Freeze] = since; replica.Leads() && now.Sub(since) >= freezeTimeouts*m.electionTimeout {
			_, err := m.conclude(ctx, replica.Tree().Schema(), *d)
			errs = append(errs, err)
		}
	}
	m.frozenSince = frozenSince
	return errors.Join(errs...)
}
