package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tartandb/tartan/cluster/peer"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

// A voter's removal commits before the other voters hear that it has. Until they do they count on its vote, and could not
// elect a leader without it. So a removed replica stays, and its node in the cluster, until those that are up have heard.

// destroyRemovedReplicas deletes the replicas that their regions have removed and no longer count on.
func (n *Node) destroyRemovedReplicas(ctx context.Context) error {
	needed := map[uint64]map[uint64]bool{} // by table
	for _, replica := range n.host.Replicas() {
		d := replica.Descriptor()
		hint, known := n.cluster.directory.Find(d.Table, region.Spot{Key: d.Range.Start})
		if !known || !replica.RemovedFrom(&hint.Descriptor) {
			continue
		}
		var err error
		if needed[d.Table] == nil {
			needed[d.Table], err = n.regionsCountingOn(ctx, d.Table, n.cluster.self)
		}
		if _, heard := n.cluster.peers.Majority(hint.Voters()); err == nil && heard && !needed[d.Table][d.ID] {
			err = n.host.Destroy(replica)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// regionsCountingOn returns the ids of a table's regions in which some member that is up still takes a node for a voter.
func (n *Node) regionsCountingOn(ctx context.Context, table uint64, voter region.NodeID) (map[uint64]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*n.options.ElectionTimeout)
	defer cancel()
	others := slices.DeleteFunc(n.cluster.upNodes(), func(node region.NodeID) bool { return node == voter })
	replies, errs := n.router.gather(ctx, others, peer.Command{Op: peer.OpList, Table: table})
	if err := errors.Join(errs...); err != nil {
		return nil, model.ErrUnavailable.Errorf("cannot ask the other nodes for their replicas: %s", err.Error())
	}
	regions := map[uint64]bool{}
	for i, reply := range replies {
		for _, theirs := range reply.Hints {
			newest, _ := n.cluster.directory.Find(table, region.Spot{Key: theirs.Range.Start})
			if _, isMember := newest.Member(others[i]); isMember && slices.Contains(theirs.Voters(), voter) {
				regions[theirs.ID] = true
			}
		}
	}
	return regions, nil
}
