package cluster

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tartandb/tartan/cluster/catalog"
	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// operations are an operator's calls on a table.
type operations struct {
	tables  *catalog.Tables
	schemas *catalog.Schemas
	router  *route.Router
	members *membership.View
}

// Flush implements model.Store.
func (o *operations) Flush(ctx context.Context, table string) error {
	return o.onEveryReplica(ctx, table, peer.OpFlush)
}

// Compact implements model.Store.
func (o *operations) Compact(ctx context.Context, table string) error {
	return o.onEveryReplica(ctx, table, peer.OpCompact)
}

func (o *operations) onEveryReplica(ctx context.Context, name string, op peer.Op) error {
	table, err := o.tables.Cached(ctx, name)
	if err != nil {
		return err
	}
	// Leaders first prove that they have applied all that was acknowledged, which just after a start they may not have.
	if err := o.router.Command(ctx, table, peer.Command{Op: peer.OpSync}, nil); err != nil {
		return err
	}
	return o.router.Broadcast(ctx, peer.Command{Op: op, Table: table.ID})
}

// Split implements model.Store.
func (o *operations) Split(ctx context.Context, name, key string) error {
	if err := model.ValidateKey(key); err != nil {
		return err
	}
	table, err := o.tables.Cached(ctx, name)
	if err != nil {
		return err
	}
	return o.split(ctx, table, key)
}

func (o *operations) split(ctx context.Context, table *model.Table, key string) error {
	if err := o.router.Command(ctx, table, peer.Command{Op: peer.OpSplit, Range: model.Only(key)}, nil); err != nil {
		return err
	}
	return o.router.Command(ctx, table, peer.Command{Op: peer.OpSync, Range: model.Only(key)}, nil)
}

// RewindClock implements model.Store.
func (o *operations) RewindClock(ctx context.Context, name string) error {
	record, err := o.tables.Get(ctx, name)
	if err != nil {
		return err
	}
	ahead := o.router.Command(ctx, &record.Schema, peer.Command{Op: peer.OpCheckClock}, nil)
	if !errors.Is(ahead, model.ErrFailedPrecondition) {
		return ahead
	}
	if err := o.router.Command(ctx, &record.Schema, peer.Command{Op: peer.OpRewindClock}, nil); err != nil {
		return err
	}
	return o.schemas.RestartHistory(ctx, name)
}

// Usage implements model.Store.
func (o *operations) Usage(ctx context.Context, name string) ([]model.FamilyUsage, error) {
	record, err := o.tables.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	table := record.Schema
	totals := make([]model.FamilyUsage, len(table.Families))
	for i, family := range table.Families {
		totals[i].Name = family.Name
	}
	if table.History != 0 {
		bytes, err := o.schemas.BaseBytes(ctx, &table)
		if err != nil {
			return nil, err
		}
		totals = append(totals, model.FamilyUsage{Name: model.HistoryUsage, DiskBytes: bytes})
	}
	byName := map[string]*model.FamilyUsage{}
	for i := range totals {
		byName[totals[i].Name] = &totals[i]
	}
	counted := map[uint64]bool{} // a region that has just merged is asked once for each former part
	err = o.router.Command(ctx, &table, peer.Command{Op: peer.OpUsage}, func(reply peer.Reply) error {
		for _, hint := range reply.Hints {
			if counted[hint.ID] {
				return nil
			}
			counted[hint.ID] = true
		}
		for _, usage := range reply.Usage {
			if total := byName[usage.Name]; total != nil {
				total.Add(usage)
			}
		}
		return nil
	})
	return totals, err
}

// CheckReplicas implements model.Store. It compares the voters that are up.
func (o *operations) CheckReplicas(ctx context.Context, name string) error {
	table, err := o.tables.Cached(ctx, name)
	if err != nil {
		return err
	}
	return o.router.Command(ctx, table, peer.Command{Op: peer.OpCheckpoint}, func(checkpoint peer.Reply) error {
		if len(checkpoint.Hints) == 0 {
			return model.ErrUnavailable.Errorf("a region of table %q moved while it was checked", name)
		}
		hint := checkpoint.Hints[0]
		voters := slices.DeleteFunc(hint.Voters(), func(node region.NodeID) bool { return !o.members.Up(node) })
		replies, errs := o.router.Gather(ctx, voters, peer.Command{Op: peer.OpDigest, Table: table.ID, Range: hint.Range, Index: checkpoint.Index})
		if err := errors.Join(errs...); err != nil {
			return err
		}
		var differing []string
		for i, reply := range replies {
			if !bytes.Equal(reply.Digest, replies[0].Digest) {
				differing = append(differing, voters[i].String())
			}
		}
		if len(differing) > 0 {
			return model.ErrCorrupt.Errorf("region %d of table %q holds other data on node %s than on node %s",
				hint.ID, name, strings.Join(differing, " and "), voters[0])
		}
		return nil
	})
}
