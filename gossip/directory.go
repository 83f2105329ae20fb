package gossip

import (
	"maps"
	"slices"
	"sync"

	"github.com/tartandb/tartan/region"
)

// Directory is the latest hint that this node has heard about each region of the cluster.
//
// A region's start never changes, so a table has one hint for each start. A merge leaves a hint whose start lies inside a later
// region. That is dropped, and is not taken again.
type Directory struct {
	mu      sync.RWMutex
	tables  map[uint64][]region.Hint // sorted by start
	dropped map[uint64]bool
	shares  map[region.NodeID]Share // sums of the hints
	digest  [buckets]uint64         // see exchange.go
}

// Share is the number of regions in which a node votes, the number that it leads, and the size of the former.
type Share struct {
	Held, Led int
	Bytes     int64
}

// NewDirectory returns an empty directory.
func NewDirectory() *Directory {
	return &Directory{tables: map[uint64][]region.Hint{}, dropped: map[uint64]bool{}, shares: map[region.NodeID]Share{}}
}

func search(hints []region.Hint, seek region.SeekKey) int {
	return seek.Search(len(hints), func(i int) string { return hints[i].Range.Start })
}

// Learn keeps those of the hints that are not older than what it has.
func (d *Directory) Learn(hints ...region.Hint) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range hints {
		if !d.dropped[hints[i].Table] {
			d.learn(&hints[i])
		}
	}
}

func (d *Directory) learn(hint *region.Hint) {
	known := d.tables[hint.Table]
	i := search(known, region.SeekKey{Key: hint.Range.Start})
	switch {
	case i >= 0 && known[i].Supersedes(&hint.Descriptor):
		return
	case i >= 0 && known[i].Range.Start == hint.Range.Start:
		d.count(&known[i], -1)
		known[i].Update(hint)
	default:
		i++
		known = slices.Insert(known, i, *hint)
	}
	d.count(&known[i], 1)
	end := i + 1
	for end < len(known) && known[i].Range.Contains(known[end].Range.Start) {
		end++
	}
	if inside := known[i+1 : end]; len(inside) > 0 {
		kept := slices.DeleteFunc(inside, func(other region.Hint) bool {
			merged := known[i].Supersedes(&other.Descriptor)
			if merged {
				d.count(&other, -1)
			}
			return merged
		})
		known = slices.Delete(known, i+1+len(kept), end)
	}
	d.tables[hint.Table] = known
}

func (d *Directory) count(hint *region.Hint, change int) {
	d.digest[hint.ID%buckets] += uint64(change) * hash(hint)
	for _, member := range hint.Members {
		d.shares[member.Node] = d.shares[member.Node].add(hint, member, change)
	}
}

func (s Share) add(hint *region.Hint, member region.Member, change int) Share {
	if member.Learner {
		return s
	}
	if s.Held, s.Bytes = s.Held+change, s.Bytes+int64(change)*hint.Bytes; member.Node == hint.Leader {
		s.Led += change
	}
	return s
}

// Without returns a node's share, less its part in one region.
func (s Share) Without(hint *region.Hint, node region.NodeID) Share {
	if member, found := hint.Member(node); found {
		return s.add(hint, member, -1)
	}
	return s
}

// Share returns a node's share of all regions.
func (d *Directory) Share(node region.NodeID) Share {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.shares[node]
}

// Find returns the hint for the region that holds a key.
func (d *Directory) Find(table uint64, seek region.SeekKey) (region.Hint, bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	hints := d.tables[table]
	i := search(hints, seek)
	if i < 0 || !seek.In(hints[i].Range) {
		return region.Hint{}, false
	}
	return hints[i], true
}

// Table returns a table's hints in key order. Whole reports that they cover the table with no gap or overlap, as they do
// unless news of a split or a merge is still on its way.
func (d *Directory) Table(table uint64) (hints []region.Hint, whole bool) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	hints = slices.Clone(d.tables[table])
	return hints, region.Tile(hints)
}

// All returns every hint, by table and then by key.
func (d *Directory) All() (all []region.Hint) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, table := range slices.Sorted(maps.Keys(d.tables)) {
		all = append(all, d.tables[table]...)
	}
	return all
}

// Tables lists the tables that have a hint.
func (d *Directory) Tables() []uint64 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return slices.Collect(maps.Keys(d.tables))
}

// Drop forgets a table, and ignores the hints about it that are still going round.
func (d *Directory) Drop(table uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, hint := range d.tables[table] {
		d.count(&hint, -1)
	}
	delete(d.tables, table)
	d.dropped[table] = true
}
