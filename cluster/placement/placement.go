// Package placement decides which nodes hold and lead each region. It works from its inputs alone, and does no I/O.
package placement

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/internal/disk"
	"github.com/tartandb/tartan/region"
)

// Node is what placement knows of a node.
type Node struct {
	ID   region.NodeID
	Zone string // nodes without one count as one zone
	Up   bool
	// Leaving means that it is being removed, or has been down for so long that its replicas should be replaced.
	Leaving bool
	// Full means that its disk has no room for writes. It is given neither replicas nor leads while another can take them.
	Full bool
	Disk disk.Space // zero if unknown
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
	nodes    []*site
	byID     map[region.NodeID]*site
	regions  []region.Hint
	replicas int
	held     tally
	led      tally
	load     float64 // of all regions
}

// site is a node in the picture.
type site struct {
	Node
	index    int
	zone     int
	load     float64 // of the regions that it leads
	incoming int     // replicas on their way to it
}

func (s *site) usable() bool { return s.Up && !s.Leaving }

// diskUse returns the share of the disk that would be in use with some more bytes.
func (s *site) diskUse(more int64) float64 {
	if s.Disk.Total == 0 {
		return 0
	}
	return float64(s.Disk.Total-s.Disk.Free+more) / float64(s.Disk.Total)
}

// crowding ranks a disk as having room, being crowded, or being full.
func (s *site) crowding() int {
	switch {
	case s.Full:
		return 2
	case s.diskUse(0) > crowdedDisk:
		return 1
	}
	return 0
}

// NewCluster pictures a cluster that wants an odd number of replicas of each region. A member on a node that is not
// listed counts as leaving.
func NewCluster(nodes []Node, regions []region.Hint, replicas int) *Cluster {
	c := &Cluster{byID: map[region.NodeID]*site{}, regions: regions, replicas: replicas, held: newTally(len(nodes)), led: newTally(len(nodes))}
	usual := meanDisk(nodes)
	for i, node := range nodes {
		node.Disk = cmp.Or(node.Disk, usual)
		s := &site{Node: node, index: i, zone: slices.IndexFunc(nodes, func(other Node) bool { return other.Zone == node.Zone })}
		c.nodes, c.byID[node.ID] = append(c.nodes, s), s
	}
	for i := range regions {
		c.count(&regions[i])
	}
	return c
}

// meanDisk stands for the disk of a node that has not reported yet. If that counted as empty, a node that has just joined a
// crowded cluster would get every region of a new table.
func meanDisk(nodes []Node) disk.Space {
	var total, free, known int64
	for _, node := range nodes {
		if node.Disk.Total > 0 {
			total, free, known = total+node.Disk.Total, free+node.Disk.Free, known+1
		}
	}
	return disk.Space{Total: total / max(1, known), Free: free / max(1, known)}
}

func (c *Cluster) site(id region.NodeID) *site {
	if s := c.byID[id]; s != nil {
		return s
	}
	return &site{Node: Node{ID: id, Leaving: true}, index: len(c.nodes), zone: -1}
}

func (c *Cluster) voters(hint *region.Hint) []*site {
	voters := make([]*site, 0, len(hint.Members))
	for _, member := range hint.Members {
		if !member.Learner {
			voters = append(voters, c.site(member.Node))
		}
	}
	return voters
}

// rate returns a region's requests a second, or 0 if they are too few to matter.
func rate(hint *region.Hint) float64 {
	if rate := hint.Load.Rate(); rate > region.QuietRate {
		return rate
	}
	return 0
}

func (c *Cluster) count(hint *region.Hint) {
	for _, voter := range c.voters(hint) {
		c.held.add(hint, voter, 1)
	}
	c.countLead(hint, c.site(hint.Leader), 1)
	c.load += rate(hint)
}

func (c *Cluster) countLead(hint *region.Hint, leader *site, change int) {
	c.led.add(hint, leader, change)
	leader.load += float64(change) * rate(hint)
}

func (c *Cluster) countMove(move *Move) {
	hint := &move.Region
	for _, id := range move.Add {
		s := c.site(id)
		c.held.add(hint, s, 1)
		s.incoming, s.Disk.Free = s.incoming+1, s.Disk.Free-hint.Bytes
	}
	if slices.Contains(hint.Voters(), move.Remove) {
		s := c.site(move.Remove)
		c.held.add(hint, s, -1)
		s.Disk.Free += hint.Bytes
	}
	if move.Lead != 0 {
		c.countLead(hint, c.site(hint.Leader), -1)
		c.countLead(hint, c.site(move.Lead), 1)
	}
}

// AddShare counts regions on a node that were left out of the picture, and whose tables do not matter to it.
func (c *Cluster) AddShare(node region.NodeID, held, led int) {
	c.held.all[c.site(node).index] += held
	c.led.all[c.site(node).index] += led
}

// Expect counts a move that is under way as made. Its region must have been left out of the picture.
func (c *Cluster) Expect(move Move) {
	c.count(&move.Region)
	c.countMove(&move)
}

// tally counts regions by table and by the index of a site. A last place is for the nodes that are not listed.
type tally struct {
	all     []int
	byTable map[uint64][]int
}

func newTally(nodes int) tally { return tally{all: make([]int, nodes+1), byTable: map[uint64][]int{}} }

// counts is a tally as it concerns one table.
type counts struct{ table, all []int }

func (t tally) of(table uint64) counts {
	if t.byTable[table] == nil {
		t.byTable[table] = make([]int, len(t.all))
	}
	return counts{table: t.byTable[table], all: t.all}
}

// add leaves a read-only region out of the totals. Those come and go with backups and histories, and others must not move for them.
func (t tally) add(hint *region.Hint, s *site, n int) {
	if t.of(hint.Table).table[s.index] += n; !hint.ReadOnly {
		t.all[s.index] += n
	}
}

// compare orders nodes by their share of the table, and then of all.
func (c counts) compare(a, b *site) int {
	if gap := c.table[a.index] - c.table[b.index]; gap != 0 {
		return gap
	}
	return cmp.Or(c.all[a.index]-c.all[b.index], cmp.Compare(a.ID, b.ID))
}

// improves reports whether a region's going from one node to another evens out its table, or evens out the totals at no
// cost to the table. Each such step lowers a sum of squares, so balancing ends.
func (c counts) improves(from, to *site) bool {
	gap := c.table[from.index] - c.table[to.index]
	return gap >= 2 || (gap == 1 && c.all[from.index]-c.all[to.index] >= 2)
}

// least returns the first of some sites in an order, among those that fit. It returns nil if none does.
func least(sites []*site, fits func(*site) bool, compare func(a, b *site) int) (best *site) {
	for _, s := range sites {
		if fits(s) && (best == nil || compare(s, best) < 0) {
			best = s
		}
	}
	return best
}

// zoneMates counts the voters, other than s, that are in its zone.
func zoneMates(voters []*site, s *site) (count int) {
	for _, voter := range voters {
		if voter.zone == s.zone && voter != s {
			count++
		}
	}
	return count
}

// bestToJoin returns the best further voter for a region: in the zone with the fewest, with room, and with the least share.
// It returns nil if no node fits.
func (c *Cluster) bestToJoin(table uint64, voters []*site, fits func(*site) bool) *site {
	held := c.held.of(table)
	return least(c.nodes, func(s *site) bool { return fits(s) && !slices.Contains(voters, s) }, func(a, b *site) int {
		return cmp.Or(
			compareFull(a, b), zoneMates(voters, a)-zoneMates(voters, b), a.crowding()-b.crowding(), held.compare(a, b))
	})
}

// bestToLead returns nil if none of the sites is up.
func (c *Cluster) bestToLead(table uint64, sites []*site) *site {
	led := c.led.of(table)
	return least(sites, func(s *site) bool { return s.Up }, func(a, b *site) int {
		return cmp.Or(compareFull(a, b), led.compare(a, b))
	})
}

// oddAtMost rounds down to an odd number. An even group tolerates no more failures than one voter fewer.
func oddAtMost(n int) int { return max(1, n-1+n%2) }

// Place chooses the voters of a new region. The first should lead it. It uses a node that is down only when there are
// too few others, and returns nothing if too few are up to form a majority.
func (c *Cluster) Place(table uint64) (nodes []region.NodeID) {
	var voters []*site
	want := oddAtMost(min(c.replicas, len(c.nodes)))
	fill := func(fits func(*site) bool) {
		for len(voters) < want {
			next := c.bestToJoin(table, voters, fits)
			if next == nil {
				return
			}
			voters = append(voters, next)
		}
	}
	if fill((*site).usable); 2*len(voters) <= want {
		return nil
	}
	leader := c.bestToLead(table, voters)
	voters = slices.Insert(without(voters, leader), 0, leader)
	fill(func(s *site) bool { return !s.Up })
	placed := &region.Hint{Descriptor: region.Descriptor{Table: table}}
	for _, voter := range voters[:oddAtMost(len(voters))] {
		c.held.add(placed, voter, 1)
		nodes = append(nodes, voter.ID)
	}
	c.led.add(placed, leader, 1)
	return nodes
}

func without(sites []*site, one *site) []*site {
	return slices.DeleteFunc(slices.Clone(sites), func(s *site) bool { return s == one })
}
