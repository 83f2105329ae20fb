// One row holds the cluster's version, its settings and its members, so that one compare-and-swap orders a node's joining
// against a rise of the version. Say the cluster is at version 1, all its members now support 2, and a node that supports
// only 1 asks to join. If its swap comes first, the rise finds it among the members and does not happen. If the rise comes
// first, the node is refused. No member is ever below the cluster's version.

package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const clusterKey = "cluster"

// Cluster is the catalog's record of the cluster itself. It is zero until a node first writes it.
type Cluster struct {
	Version version.Cluster `json:"version"`
	// Settings has a field once it has been seeded or set.
	Settings model.ClusterSettings `json:"settings"`
	Members  []gossip.Member       `json:"members"` // the latest start of each, by id
}

// Cluster reads the record.
func (s *Store) Cluster(ctx context.Context) (Cluster, error) {
	record, _, err := s.readCluster(ctx)
	return record, err
}

func (s *Store) readCluster(ctx context.Context) (record Cluster, stored string, err error) {
	err = s.read(ctx, model.Read{Keys: []string{clusterKey}}, func(_, value string) error {
		stored = value
		return json.Unmarshal([]byte(value), &record)
	})
	return record, stored, err
}

// UpdateCluster applies change to the record, again if another node got in between, and returns the result. It writes
// only if something changed.
func (s *Store) UpdateCluster(ctx context.Context, change func(*Cluster) error) (Cluster, error) {
	for {
		record, stored, err := s.readCluster(ctx)
		if err == nil {
			err = change(&record)
		}
		if err != nil {
			return Cluster{}, err
		}
		next, err := json.Marshal(record)
		if err != nil || string(next) == stored {
			return record, err
		}
		if swapped, err := s.swap(ctx, clusterKey, stored, string(next)); swapped || err != nil {
			return record, err
		}
	}
}

// Enter adds members, or replaces their earlier starts.
func (c *Cluster) Enter(members ...gossip.Member) {
	for _, member := range members {
		i, found := slices.BinarySearchFunc(c.Members, member.ID, func(m gossip.Member, id region.NodeID) int { return cmp.Compare(m.ID, id) })
		if !found {
			c.Members = slices.Insert(c.Members, i, member)
		} else if member.Boot > c.Members[i].Boot {
			c.Members[i] = member
		}
	}
}

// Advance raises the version to the newest that every member supports, up or down, and seeds the settings that are missing.
// The record must list every member.
func (c *Cluster) Advance() {
	if len(c.Members) == 0 {
		return
	}
	oldest := slices.MinFunc(c.Members, func(a, b gossip.Member) int { return cmp.Compare(a.Supports(), b.Supports()) })
	c.Version = max(c.Version, oldest.Supports())
	c.Settings = c.seeded(false)
}

// Effective returns the settings to act on. For one that is not seeded yet it takes the largest flag, which keeps the most
// copies for the longest. Trusted is false while that might rest on one node's flag alone.
func (c *Cluster) Effective() (settings model.ClusterSettings, trusted bool) {
	proposals := len(c.flags(func(s model.ClusterSettings) int64 { return int64(s.Replicas) }))
	return c.seeded(true), c.Settings.Replicas != 0 || proposals >= min(2, max(len(c.Members), 1))
}

// seeded fills in the missing settings from the members' flags. A new cluster has one member, whose flags decide. A cluster
// from before there were settings takes the value that most of its members give, so that one wrong flag decides nothing.
// If there is no such value once all have given one, or when forced, it takes the largest.
func (c *Cluster) seeded(force bool) model.ClusterSettings {
	choose := func(field func(model.ClusterSettings) int64) int64 {
		if set := field(c.Settings); set != 0 {
			return set
		}
		values, majority := c.flags(field), len(c.Members)/2+1
		for i := 0; i+majority <= len(values); i++ {
			if values[i] == values[i+majority-1] {
				return values[i]
			}
		}
		if len(values) > 0 && (force || len(values) == len(c.Members)) {
			return values[len(values)-1]
		}
		return 0
	}
	return model.ClusterSettings{
		Replicas:  int(choose(func(s model.ClusterSettings) int64 { return int64(s.Replicas) })),
		DeadAfter: time.Duration(choose(func(s model.ClusterSettings) int64 { return int64(s.DeadAfter) })),
	}
}

// flags returns the values that members give a setting, sorted.
func (c *Cluster) flags(field func(model.ClusterSettings) int64) (values []int64) {
	for _, member := range c.Members {
		if value := field(member.Flags); value != 0 {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}
