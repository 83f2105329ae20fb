// A voter's removal commits before the other voters hear that it has. Until they do they count on its vote, and could not
// elect a leader without it. So a removed replica stays, and its node in the cluster, until those that are up have heard.
//
// Say A leads a region of A, B, C and D, removes D, and dies before B and C learn that the removal has committed. They
// still need three votes of four, so if D had destroyed its replica, the region would have no leader until A came back.

package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tartandb/tartan/cluster/membership"
	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/cluster/route"
	"github.com/tartandb/tartan/gossip"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// removals finds out when the removal of a replica is known to all who need to know.
type removals struct {
	host            *region.Host
	members         *membership.View
	directory       *gossip.Directory
	router          *route.Router
	electionTimeout time.Duration
}

// destroyRemoved deletes this node's replicas that their regions have removed and no longer count on, or that were merged away.
func (r *removals) destroyRemoved(ctx context.Context) error {
	var errs []error
	for _, replica := range r.host.Replicas() {
		d := replica.Descriptor()
		switch hint, known := r.directory.Find(d.Table, region.SeekKey{Key: d.Range.Start}); {
		case known && hint.Supersedes(d):
			errs = append(errs, r.host.DestroySuperseded(replica, new(hint.Descriptor)))
		case known && replica.RemovedFrom(&hint.Descriptor):
			errs = append(errs, r.destroyUnlessNeeded(ctx, replica, hint.Descriptor))
		}
	}
	return errors.Join(errs...)
}

func (r *removals) destroyUnlessNeeded(ctx context.Context, replica *region.Replica, current region.Descriptor) error {
	var members []region.NodeID
	for _, member := range current.Members {
		if r.members.Up(member.Node) {
			members = append(members, member.Node)
		}
	}
	counting, err := r.regionsCountingOn(ctx, current.Table, model.Only(current.Range.Start), members, r.members.Self())
	if _, heard := r.members.Majority(current.Voters()); err != nil || !heard || counting[current.ID] {
		return err
	}
	return r.host.Destroy(replica)
}

// regionsCountingOn returns the ids of the regions over some keys in which a member on one of the nodes still takes voter for one.
func (r *removals) regionsCountingOn(ctx context.Context, table uint64, keys model.Range, nodes []region.NodeID, voter region.NodeID) (map[uint64]bool, error) {
	ctx, cancel := task.WithTimeout(ctx, 5*r.electionTimeout)
	defer cancel()
	others := slices.DeleteFunc(nodes, func(node region.NodeID) bool { return node == voter })
	replies, errs := r.router.Gather(ctx, others, peer.Command{Op: peer.OpList, Table: table, Range: keys})
	if err := errors.Join(errs...); err != nil {
		return nil, model.ErrUnavailable.Errorf("cannot ask the other nodes for their replicas: %s", err.Error())
	}
	regions := map[uint64]bool{}
	for i, reply := range replies {
		for _, theirs := range reply.Hints {
			newest, _ := r.directory.Find(table, region.SeekKey{Key: theirs.Range.Start})
			if _, isMember := newest.Member(others[i]); isMember && slices.Contains(theirs.Voters(), voter) {
				regions[theirs.ID] = true
			}
		}
	}
	return regions, nil
}
