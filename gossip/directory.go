package gossip

import (
	"maps"
	"slices"
	"sync"

	"github.com/tartandb/tartan/region"
)

// Directory is the latest hint that this node has heard about each region of the cluster.
//
// A region's start never changes and regions never merge, so the start identifies a region within its table.
type Directory struct {
	mu      sync.RWMutex
	tables  map[uint64][]region.Hint // sorted by start
	dropped map[uint64]bool
	shares  map[region.NodeID]Share // sums of the hints
}

// Share is the number of regions in which a node votes, and the number that it leads.
type Share struct{ Held, Led int }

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
	for _, hint := range hints {
		known := d.tables[hint.Table]
		switch i := search(known, region.SeekKey{Key: hint.Range.Start}); {
		case d.dropped[hint.Table]:
		case i < 0 || known[i].Range.Start != hint.Range.Start:
			d.tables[hint.Table] = slices.Insert(known, i+1, hint)
			d.count(&hint, 1)
		default:
			d.count(&known[i], -1)
			known[i].Update(&hint)
			d.count(&known[i], 1)
		}
	}
}

func (d *Directory) count(hint *region.Hint, change int) {
	for _, node := range hint.Voters() {
		share := d.shares[node]
		if share.Held += change; node == hint.Leader {
			share.Led += change
		}
		d.shares[node] = share
	}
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
// unless news of a split is still on its way.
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
