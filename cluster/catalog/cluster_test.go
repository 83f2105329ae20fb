package catalog

import (
	"errors"
	"testing"
	"time"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

func TestOneWrongFlagDoesNotSeedAnUpgradedCluster(t *testing.T) {
	for _, c := range []struct {
		flags             []int // 0 is a member that has not been upgraded yet
		seeded, effective int
		trusted           bool
	}{
		{flags: []int{5}, seeded: 5, effective: 5, trusted: true},
		{flags: []int{1, 0, 0}, effective: 1},
		{flags: []int{1, 3, 0}, effective: 3, trusted: true},
		{flags: []int{1, 3, 3}, seeded: 3, effective: 3, trusted: true},
		{flags: []int{5, 3, 3}, seeded: 3, effective: 3, trusted: true},
		{flags: []int{1, 1, 0}, seeded: 1, effective: 1, trusted: true},
		{flags: []int{1, 3}, seeded: 3, effective: 3, trusted: true},
	} {
		var record Cluster
		for i, replicas := range c.flags {
			record.Enter(gossip.Member{ID: region.NodeID(i + 1), Flags: model.ClusterSettings{Replicas: replicas, DeadAfter: time.Duration(replicas)}})
		}
		record.Advance()
		effective, trusted := record.Effective()
		if record.Settings.Replicas != c.seeded || effective.Replicas != c.effective || int(effective.DeadAfter) != c.effective || trusted != c.trusted {
			t.Errorf("flags %v seeded %+v, and give %+v, trusted %v", c.flags, record.Settings, effective, trusted)
		}
	}
}

func TestAJoinAndARiseNeverBothSucceedWhenTheNodeIsTooOld(t *testing.T) {
	errTooOld := errors.New("too old")
	rise := func(c *Cluster) error {
		c.Enter(gossip.Member{ID: 1, Boot: 2, Version: version.V2})
		c.Advance()
		return nil
	}
	join := func(c *Cluster) error {
		if c.Version > version.V1 {
			return errTooOld
		}
		c.Enter(gossip.Member{ID: 2, Boot: 1, Version: version.V1})
		return nil
	}
	for _, race := range []struct {
		loser, winner func(*Cluster) error
		version       version.Cluster
		members       int
	}{{rise, join, version.V1, 2}, {join, rise, version.V2, 1}} {
		c, schemas := newFakeCluster(t)
		store := schemas.tables.store
		c.beforeWrite = func() { _, _ = store.UpdateCluster(t.Context(), race.winner) }
		_, _ = store.UpdateCluster(t.Context(), race.loser)
		if record, err := store.Cluster(t.Context()); err != nil || record.Version != race.version || len(record.Members) != race.members {
			t.Errorf("the record is %+v, want version %d: %v", record, race.version, err)
		}
	}
}
