// Package placement decides which nodes hold and lead each region. It works from its inputs alone, and does no I/O.
package placement

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/region"
)

// Node is what placement knows of a node.
type Node struct {
	ID region.NodeID
	Up bool
	// Leaving means that it is being removed, or has been down for so long that its replicas should be replaced.
	Leaving bool
	// Full means that its disk has no room for writes. It is given neither replicas nor leads while another can take them.
	Full bool
}

// Move changes one region. Its steps are taken in the order of its fields.
type Move struct {
	Region region.Hint
	Add    []region.NodeID // each joins as a learner, and is promoted once all have their data
	Lead   region.NodeID   // takes over as leader, unless 0
	Remove region.NodeID   // unless 0
}

// Cluster is a picture of a cluster, which changes as it hands out moves, as if they had been made.
type Cluster struct {
	nodes    []Node
	regions  []region.Hint
	replicas int
	held     tally
	led      tally
}

// NewCluster pictures a cluster that wants an odd number of replicas of each region. A member on a node that is not
// listed counts as leaving.
func NewCluster(nodes []Node, regions []region.Hint, replicas int) *Cluster {
	c := &Cluster{nodes: nodes, regions: regions, replicas: replicas, held: tally{}, led: tally{}}
	for _, hint := range regions {
		c.count(&hint)
	}
	return c
}

func (c *Cluster) count(hint *region.Hint) {
	for _, node := range hint.Voters() {
		c.held.add(node, hint.Table, 1)
	}
	c.led.add(hint.Leader, hint.Table, 1)
}

// AddShare counts regions on a node that were left out of the picture, and whose tables do not matter to it.
func (c *Cluster) AddShare(node region.NodeID, held, led int) {
	all := [2]uint64{uint64(node), 0}
	c.held[all] += held
	c.led[all] += led
}

// Expect counts a move that is under way as made. Its region must have been left out of the picture.
func (c *Cluster) Expect(move Move) {
	c.count(&move.Region)
	c.countMove(move)
}

// tally counts regions by node and table. Table 0 stands for all tables.
type tally map[[2]uint64]int

func (t tally) of(node region.NodeID, table uint64) int { return t[[2]uint64{uint64(node), table}] }

func (t tally) add(node region.NodeID, table uint64, n int) {
	t[[2]uint64{uint64(node), table}] += n
	t[[2]uint64{uint64(node), 0}] += n
}

// lightestFirst sorts nodes by their share of one table, and then of all.
func (t tally) lightestFirst(nodes []region.NodeID, table uint64) []region.NodeID {
	return slices.SortedFunc(slices.Values(nodes), func(a, b region.NodeID) int {
		return cmp.Or(cmp.Compare(t.of(a, table), t.of(b, table)), cmp.Compare(t.of(a, 0), t.of(b, 0)), cmp.Compare(a, b))
	})
}

// improves reports whether a region's going from one node to another evens out its table, or evens out the totals at no
// cost to the table. Each such step lowers a sum of squares, so balancing ends.
func (t tally) improves(from, to region.NodeID, table uint64) bool {
	gap := t.of(from, table) - t.of(to, table)
	return gap >= 2 || (gap == 1 && t.of(from, 0)-t.of(to, 0) >= 2)
}

func (c *Cluster) node(id region.NodeID) Node {
	if i := slices.IndexFunc(c.nodes, func(n Node) bool { return n.ID == id }); i >= 0 {
		return c.nodes[i]
	}
	return Node{ID: id, Leaving: true}
}

func (c *Cluster) leaving(id region.NodeID) bool { return c.node(id).Leaving }
func (c *Cluster) unusable(id region.NodeID) bool {
	node := c.node(id)
	return node.Leaving || !node.Up
}

func (c *Cluster) full(id region.NodeID) bool { return c.node(id).Full }

// fullLast moves the nodes with full disks to the end.
func (c *Cluster) fullLast(ids []region.NodeID) []region.NodeID {
	withRoom := slices.DeleteFunc(slices.Clone(ids), c.full)
	return append(withRoom, slices.DeleteFunc(ids, func(id region.NodeID) bool { return !c.full(id) })...)
}

func (c *Cluster) nodesExcept(skip func(region.NodeID) bool) (ids []region.NodeID) {
	for _, node := range c.nodes {
		if !skip(node.ID) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// oddAtMost rounds down to an odd number. An even group tolerates no more failures than one voter fewer.
func oddAtMost(n int) int { return max(1, n-1+n%2) }

// Place chooses the voters of a new region. The first should lead it. It uses a node that is down only when there are
// too few others, and returns nothing if too few are up to form a majority.
func (c *Cluster) Place(table uint64) []region.NodeID {
	up := c.fullLast(c.held.lightestFirst(c.nodesExcept(c.unusable), table))
	want := oddAtMost(min(c.replicas, len(c.nodes)))
	down := c.nodesExcept(func(id region.NodeID) bool { return c.node(id).Up })
	voters := c.fullLast(c.led.lightestFirst(up[:min(want, len(up))], table))
	if 2*len(voters) <= want {
		return nil
	}
	voters = append(voters, down...)
	voters = voters[:oddAtMost(min(want, len(voters)))]
	for _, node := range voters {
		c.held.add(node, table, 1)
	}
	c.led.add(voters[0], table, 1)
	return voters
}

// Plan returns up to limit moves, each of another region: repairs first, then moves that even out replicas, and once
// there are none of those, moves that even out leaders. It skips regions for which resting is true.
func (c *Cluster) Plan(limit int, resting func(region uint64) bool) (moves []Move) {
	for _, propose := range []func(*region.Hint) Move{c.repair, c.balanceReplicas, c.balanceLeaders} {
		for i := 0; i < len(c.regions) && len(moves) < limit; i++ {
			hint := &c.regions[i]
			if !c.node(hint.Leader).Up || resting(hint.ID) {
				continue
			}
			if move := propose(hint); len(move.Add) > 0 || move.Lead != 0 || move.Remove != 0 {
				moves = append(moves, c.complete(hint, move))
			}
		}
		if len(moves) > 0 {
			break
		}
	}
	return moves
}

// complete gives a move a successor to a leader that it removes, and counts it as made.
func (c *Cluster) complete(hint *region.Hint, move Move) Move {
	move.Region = *hint
	if move.Remove == hint.Leader {
		successors := slices.DeleteFunc(slices.Concat(hint.Voters(), move.Add), func(id region.NodeID) bool {
			return id == move.Remove || !c.node(id).Up
		})
		if len(successors) > 0 {
			move.Lead = c.fullLast(c.led.lightestFirst(successors, hint.Table))[0]
		}
	}
	c.countMove(move)
	return move
}

func (c *Cluster) countMove(move Move) {
	hint := &move.Region
	for _, node := range move.Add {
		c.held.add(node, hint.Table, 1)
	}
	if slices.Contains(hint.Voters(), move.Remove) {
		c.held.add(move.Remove, hint.Table, -1)
	}
	if move.Lead != 0 {
		c.led.add(hint.Leader, hint.Table, -1)
		c.led.add(move.Lead, hint.Table, 1)
	}
}

// candidates lists the nodes that could take a replica of a region, the best first.
func (c *Cluster) candidates(hint *region.Hint) []region.NodeID {
	return c.held.lightestFirst(c.nodesExcept(func(id region.NodeID) bool {
		_, holds := hint.Member(id)
		return holds || c.unusable(id) || c.full(id)
	}), hint.Table)
}

// repair brings a region to the right number of voters, none of them leaving. Without a node to take over from one that
// is leaving, it keeps that one, which may yet come back.
func (c *Cluster) repair(hint *region.Hint) (move Move) {
	if i := slices.IndexFunc(hint.Members, func(m region.Member) bool { return m.Learner }); i >= 0 {
		return Move{Remove: hint.Members[i].Node} // left over from a move that was cut short
	}
	voters, candidates := hint.Voters(), c.candidates(hint)
	staying := slices.DeleteFunc(slices.Clone(voters), c.leaving)
	want := oddAtMost(min(c.replicas, max(len(voters), len(staying)+len(candidates))))
	if len(voters) == 2 && len(staying) == 2 && len(c.nodes) > 2 {
		want = min(c.replicas, 3) // it has lost a voter; wait for a third node rather than give up a copy
	}
	move.Add = candidates[:max(0, min(want-len(staying), len(candidates)))]
	if len(voters)+len(move.Add) <= want {
		return move
	}
	worst := c.held.lightestFirst(voters, hint.Table)
	slices.Reverse(worst)
	for _, unwanted := range []func(region.NodeID) bool{c.leaving, c.unusable} {
		if i := slices.IndexFunc(worst, unwanted); i >= 0 {
			move.Remove = worst[i]
			return move
		}
	}
	move.Remove = worst[0]
	return move
}

func (c *Cluster) balanceReplicas(hint *region.Hint) Move {
	voters, candidates := hint.Voters(), c.candidates(hint)
	if len(candidates) == 0 || slices.ContainsFunc(voters, c.unusable) {
		return Move{}
	}
	heaviest := c.held.lightestFirst(voters, hint.Table)[len(voters)-1]
	if !c.held.improves(heaviest, candidates[0], hint.Table) {
		return Move{}
	}
	return Move{Add: candidates[:1], Remove: heaviest}
}

func (c *Cluster) balanceLeaders(hint *region.Hint) Move {
	successors := c.led.lightestFirst(slices.DeleteFunc(slices.DeleteFunc(hint.Voters(), c.unusable), c.full), hint.Table)
	if len(successors) == 0 || !c.led.improves(hint.Leader, successors[0], hint.Table) {
		return Move{}
	}
	return Move{Lead: successors[0]}
}
