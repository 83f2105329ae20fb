package placement

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/region"
)

// Planning has six goals, in order of importance. No move for one undoes an earlier one, so planning ends.
//
//	repair            the right number of voters, none of them leaving
//	spreadZones       as few voters in one zone as can be
//	relieveDisks      no crowded disk beside a much emptier one
//	balanceReplicas   as many replicas on each node, of each table and of all
//	balanceLoad       no node that leads far more requests than the others
//	balanceLeaders    as many leaders on each node
//
// Each takes a region and its voters, and returns the zero Move if it has nothing to do there. A read-only region shares
// files that a move would copy, so it is not moved for mere balance.

const (
	// A disk that is fuller than crowdedDisk sheds replicas to any that would still be emptier by diskMargin. For the sake of counts
	// a disk is filled only to diskMargin below that, or to about the level of the replica's source, so nothing moves straight back.
	crowdedDisk = 0.75
	diskMargin  = 0.10
	// worthMovingBytes is the smallest region that is moved to free a disk.
	worthMovingBytes = 1 << 20

	// A node is overloaded at this many times the mean, and at least minOverload requests a second. A move must lower the higher
	// load of its two nodes by the same factor, since loads are known only roughly.
	overload    = 1.25
	minOverload = 10 * region.QuietRate

	// maxIncoming bounds the replicas that are on their way to one node.
	maxIncoming = 16
)

// Plan returns up to limit moves, each of another region, for the first goal that has any. It skips regions for which
// resting is true.
func (c *Cluster) Plan(limit int, resting func(region uint64) bool) (moves []Move) {
	voters := make([][]*site, len(c.regions))
	for i := range c.regions {
		if hint := &c.regions[i]; c.site(hint.Leader).Up && !hint.Frozen() && !resting(hint.ID) {
			voters[i] = c.voters(hint)
		}
	}
	swamped := func(node region.NodeID) bool { return c.site(node).incoming >= maxIncoming }
	for _, goal := range []func(*region.Hint, []*site) Move{c.repair, c.spreadZones, c.relieveDisks, c.balanceReplicas, c.balanceLoad, c.balanceLeaders} {
		wanted := false
		for i := 0; i < len(c.regions) && len(moves) < limit; i++ {
			if len(voters[i]) == 0 {
				continue
			}
			if move := goal(&c.regions[i], voters[i]); len(move.Add) > 0 || move.Lead != 0 || move.Remove != 0 {
				if wanted = true; !slices.ContainsFunc(move.Add, swamped) {
					moves = append(moves, c.complete(&c.regions[i], voters[i], move))
				}
			}
		}
		if wanted {
			break
		}
	}
	return moves
}

// complete gives a move a successor to a leader that it removes, and counts it as made.
func (c *Cluster) complete(hint *region.Hint, voters []*site, move Move) Move {
	move.Region = *hint
	if move.Remove == hint.Leader && move.Lead == 0 {
		successors := without(voters, c.site(move.Remove))
		for _, node := range move.Add {
			successors = append(successors, c.site(node))
		}
		if successor := c.bestToLead(hint.Table, successors); successor != nil {
			move.Lead = successor.ID
		}
	}
	c.countMove(&move)
	return move
}

func (s *site) takesReplicas() bool { return s.usable() && !s.Full }
func (s *site) leaving() bool       { return s.Leaving }
func (s *site) unusable() bool      { return !s.usable() }

func compareFull(a, b *site) int { return compareBools(a.Full, b.Full) }

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// repair keeps a node that is leaving if there is none to take over from it, since it may yet come back.
func (c *Cluster) repair(hint *region.Hint, voters []*site) (move Move) {
	if i := slices.IndexFunc(hint.Members, func(m region.Member) bool { return m.Learner }); i >= 0 {
		return Move{Remove: hint.Members[i].Node} // left over from a move that was cut short
	}
	if len(voters) == c.replicas && !slices.ContainsFunc(voters, (*site).leaving) {
		return move
	}
	staying, candidates := slices.DeleteFunc(slices.Clone(voters), (*site).leaving), 0
	for _, s := range c.nodes {
		if s.takesReplicas() && !slices.Contains(voters, s) {
			candidates++
		}
	}
	want := oddAtMost(min(c.replicas, max(len(voters), len(staying)+candidates)))
	if len(voters) == 2 && len(staying) == 2 && len(c.nodes) > 2 {
		want = min(c.replicas, 3) // it has lost a voter; wait for a third node rather than give up a copy
	}
	for range min(want-len(staying), candidates) {
		next := c.bestToJoin(hint.Table, staying, (*site).takesReplicas)
		staying, move.Add = append(staying, next), append(move.Add, next.ID)
	}
	if len(voters)+len(move.Add) > want {
		move.Remove = c.bestToLeave(hint.Table, voters).ID
	}
	return move
}

func (c *Cluster) bestToLeave(table uint64, voters []*site) *site {
	held := c.held.of(table)
	return slices.MaxFunc(voters, func(a, b *site) int {
		return cmp.Or(compareBools(a.Leaving, b.Leaving), compareBools(!a.Up, !b.Up),
			zoneMates(voters, a)-zoneMates(voters, b), a.crowding()-b.crowding(), held.compare(a, b))
	})
}

// replace returns the move of a voter's replica to another node, or no move if that is nil.
func replace(voter, by *site) Move {
	if by == nil {
		return Move{}
	}
	return Move{Add: []region.NodeID{by.ID}, Remove: voter.ID}
}

// mayReplace reports whether a node could take a voter's place, with the region spread over zones no worse.
func mayReplace(voters []*site, voter, by *site) bool {
	return by.takesReplicas() && !slices.Contains(voters, by) && (by.zone == voter.zone || zoneMates(voters, by) <= zoneMates(voters, voter))
}

// hasRoom reports whether a disk may take a replica from another for the sake of a later goal than relieveDisks.
func hasRoom(to, from *site, bytes int64) bool {
	// Disks are compared in fixed steps, since a margin would let a chain of moves climb back to the one that was relieved.
	step := func(use float64) int { return int(use / (diskMargin / 2)) }
	return to.diskUse(bytes) <= crowdedDisk-diskMargin || step(to.diskUse(bytes)) <= step(from.diskUse(0))
}

// mayLead reports whether a node may take a region's lead for the sake of counts, which must not make the load less even.
func mayLead(hint *region.Hint, to, from *site) bool {
	return rate(hint) == 0 || to.load+rate(hint) <= from.load
}

func (c *Cluster) spreadZones(hint *region.Hint, voters []*site) Move {
	oneZone := !slices.ContainsFunc(c.nodes, func(s *site) bool { return s.zone > 0 })
	if oneZone || slices.ContainsFunc(voters, (*site).unusable) {
		return Move{}
	}
	voter := c.bestToLeave(hint.Table, voters)
	mates := zoneMates(voters, voter)
	if mates == 0 {
		return Move{}
	}
	return replace(voter, c.bestToJoin(hint.Table, voters, func(s *site) bool { return s.takesReplicas() && zoneMates(voters, s) < mates }))
}

func (c *Cluster) relieveDisks(hint *region.Hint, voters []*site) Move {
	if hint.Bytes < worthMovingBytes || slices.ContainsFunc(voters, (*site).unusable) {
		return Move{}
	}
	for _, voter := range voters {
		if voter.diskUse(0) <= crowdedDisk {
			continue
		}
		fits := func(s *site) bool {
			return s.diskUse(hint.Bytes)+diskMargin < voter.diskUse(0) && mayReplace(voters, voter, s)
		}
		if to := least(c.nodes, fits, func(a, b *site) int { return cmp.Compare(a.diskUse(0), b.diskUse(0)) }); to != nil {
			return replace(voter, to)
		}
	}
	return Move{}
}

func (c *Cluster) balanceReplicas(hint *region.Hint, voters []*site) Move {
	if hint.ReadOnly || slices.ContainsFunc(voters, (*site).unusable) {
		return Move{}
	}
	held := c.held.of(hint.Table)
	slices.SortFunc(voters, func(a, b *site) int { return held.compare(b, a) })
	for _, voter := range voters {
		takesLoad := voter.ID == hint.Leader && rate(hint) > 0
		to := least(c.nodes, func(s *site) bool {
			return held.improves(voter, s) && mayReplace(voters, voter, s) && hasRoom(s, voter, hint.Bytes) && (!takesLoad || mayLead(hint, s, voter))
		}, held.compare)
		if move := replace(voter, to); to != nil {
			if takesLoad {
				move.Lead = to.ID
			}
			return move
		}
	}
	return Move{}
}

// balanceLoad hands the lead to another voter if that helps, and otherwise moves the leader's replica.
func (c *Cluster) balanceLoad(hint *region.Hint, voters []*site) Move {
	leader := c.site(hint.Leader)
	if rate(hint) == 0 || leader.load < max(minOverload, overload*c.load/float64(len(c.nodes))) {
		return Move{}
	}
	helps := func(s *site) bool { return s.takesReplicas() && overload*(s.load+rate(hint)) < leader.load }
	lighter := func(a, b *site) int { return cmp.Compare(a.load, b.load) }
	if to := least(voters, helps, lighter); to != nil {
		return Move{Lead: to.ID}
	}
	to := least(c.nodes, func(s *site) bool { return helps(s) && mayReplace(voters, leader, s) && hasRoom(s, leader, hint.Bytes) }, lighter)
	if to == nil || hint.ReadOnly || slices.ContainsFunc(voters, (*site).unusable) {
		return Move{}
	}
	return Move{Add: []region.NodeID{to.ID}, Lead: to.ID, Remove: leader.ID}
}

func (c *Cluster) balanceLeaders(hint *region.Hint, voters []*site) Move {
	leader, led := c.site(hint.Leader), c.led.of(hint.Table)
	to := least(voters, func(s *site) bool { return s.takesReplicas() && led.improves(leader, s) && mayLead(hint, s, leader) }, led.compare)
	if to == nil {
		return Move{}
	}
	return Move{Lead: to.ID}
}
