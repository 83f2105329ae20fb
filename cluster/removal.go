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

// destroyRemoved deletes this node's replicas that their regions have removed and no longer count on.
func (r *removals) destroyRemoved(ctx context.Context) error {
	needed := map[uint64]map[uint64]bool{} // by table
	for _, replica := range r.host.Replicas() {
		d := replica.Descriptor()
		hint, known := r.directory.Find(d.Table, region.SeekKey{Key: d.Range.Start})
		if !known || !replica.RemovedFrom(&hint.Descriptor) {
			continue
		}
		var err error
		if needed[d.Table] == nil {
			needed[d.Table], err = r.regionsCountingOn(ctx, d.Table, r.members.Self())
		}
		if _, heard := r.members.Majority(hint.Voters()); err == nil && heard && !needed[d.Table][d.ID] {
			err = r.host.Destroy(replica)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// regionsCountingOn returns the ids of a table's regions in which some member that is up still takes a node for a voter.
func (r *removals) regionsCountingOn(ctx context.Context, table uint64, voter region.NodeID) (map[uint64]bool, error) {
	ctx, cancel := task.WithTimeout(ctx, 5*r.electionTimeout)
	defer cancel()
	others := slices.DeleteFunc(r.members.UpNodes(), func(node region.NodeID) bool { return node == voter })
	replies, errs := r.router.Gather(ctx, others, peer.Command{Op: peer.OpList, Table: table})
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
