package catalog

import (
	"context"
	"strconv"
	"strings"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region"
)

const nodePrefix = "node/"

// NodeState says how far a node has got in leaving the cluster. Most nodes have none.
type NodeState string

// The states of a node that leaves, in order.
const (
	Draining NodeState = "draining"
	Removed  NodeState = "removed"
)

// NodeStates returns the nodes that are leaving or have left.
func (s *Store) NodeStates(ctx context.Context) (map[region.NodeID]NodeState, error) {
	states := map[region.NodeID]NodeState{}
	err := s.read(ctx, model.Read{Ranges: []model.Range{model.Prefix(nodePrefix)}}, func(key, value string) error {
		id, err := strconv.ParseUint(strings.TrimPrefix(key, nodePrefix), 16, 64)
		states[region.NodeID(id)] = NodeState(value)
		return err
	})
	return states, err
}

// SetNodeState records a step in a node's leaving.
func (s *Store) SetNodeState(ctx context.Context, node region.NodeID, state NodeState) error {
	_, err := s.write(ctx, model.Write{Key: nodePrefix + node.String(), Mutations: []model.Mutation{model.Set(family, valueColumn, string(state))}})
	return err
}
