package cluster

import (
	"context"
	"errors"

	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/region"
)

const (
	// minSplitRate is the fewest requests a second for which a region splits.
	minSplitRate = 1000
	// busyTimeouts is how many election timeouts lie between looks at a region's load. Two looks in a row make a split.
	busyTimeouts = 15
)

// splitter splits the regions that this node leads.
type splitter struct {
	host       *region.Host
	members    *membership.View
	directory  *gossip.Directory
	operations *operations
	splitBytes int64

	middles map[uint64]string // by region: the key that halved its load when splitBusy last looked
}

func maySplit(replica *region.Replica) bool {
	schema := replica.Tree().Schema()
	return replica.Leads() && schema.ID != region.CatalogTable && !schema.ReadOnly && schema.HeldClock == 0
}

// splitLarge halves each region that has reached splitBytes.
func (s *splitter) splitLarge(ctx context.Context) error {
	var errs []error
	for _, replica := range s.host.Replicas() {
		tree := replica.Tree()
		if !maySplit(replica) || tree.Size() < s.splitBytes {
			continue
		}
		if d := replica.Descriptor(); len(d.Voters()) < len(d.Members) && tree.Size() < 4*s.splitBytes {
			continue // a split would undo the move that is under way
		}
		key, found, err := tree.MiddleKey()
		if found {
			err = s.operations.split(ctx, tree.Schema(), key)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// splitBusy splits each region that has more than one node's share of the cluster's load, so that placement can spread it. That
// ends by itself once the parts are small enough, and never begins on a single node.
//
// The key must have divided the load at the last look too. So a region is left whole if its load is on one row, or on keys that
// only ascend, which by now have all passed that key.
func (s *splitter) splitBusy(ctx context.Context) error {
	var errs []error
	last, share := s.middles, 0.0
	s.middles = map[uint64]string{}
	for _, replica := range s.host.Replicas() {
		if !maySplit(replica) || replica.Rate() < minSplitRate || len(s.members.UpNodes()) == 1 {
			continue
		}
		if share == 0 {
			for _, hint := range s.directory.All() {
				share += hint.Load.Rate()
			}
			share /= float64(len(s.members.UpNodes()))
		}
		if replica.Rate() <= share {
			continue
		}
		id, keys := replica.Descriptor().ID, replica.SampleKeys()
		if key, found := last[id]; found && keys.DividedBy(key) {
			errs = append(errs, s.operations.split(ctx, replica.Tree().Schema(), key))
		} else if key, found := keys.Middle(); found {
			s.middles[id] = key
		}
	}
	return errors.Join(errs...)
}
