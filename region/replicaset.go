package region

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/tartandb/tartan/model"
)

// replicaSet indexes a node's replicas by region and by key.
type replicaSet struct {
	mu     sync.RWMutex
	byID   map[uint64]*Replica
	listed []*Replica // the result of all, until the next change
	// byTable is read by every request, so it takes no lock. Its slices are sorted by the start of their ranges, and never change.
	byTable *xsync.Map[uint64, []*Replica]
}

func newReplicaSet() *replicaSet {
	return &replicaSet{byID: map[uint64]*Replica{}, byTable: xsync.NewMap[uint64, []*Replica]()}
}

func (s *replicaSet) ofTable(table uint64) []*Replica {
	replicas, _ := s.byTable.Load(table)
	return replicas
}

func search(replicas []*Replica, seek SeekKey) int {
	return seek.Search(len(replicas), func(i int) string { return replicas[i].Descriptor().Range.Start })
}

// put adds a replica, in place of any other of its region.
func (s *replicaSet) put(replica *Replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := replica.Descriptor()
	replicas := slices.Clone(s.ofTable(d.Table))
	if i := search(replicas, SeekKey{Key: d.Range.Start}); i >= 0 && replicas[i].region == d.ID {
		replicas[i] = replica
	} else {
		replicas = slices.Insert(replicas, i+1, replica)
	}
	s.byTable.Store(d.Table, replicas)
	s.byID[d.ID], s.listed = replica, nil
}

func (s *replicaSet) remove(replica *Replica) {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := replica.Descriptor().Table
	if rest := slices.DeleteFunc(slices.Clone(s.ofTable(table)), func(r *Replica) bool { return r == replica }); len(rest) > 0 {
		s.byTable.Store(table, rest)
	} else {
		s.byTable.Delete(table)
	}
	delete(s.byID, replica.region)
	s.listed = nil
}

func (s *replicaSet) get(region uint64) *Replica {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byID[region]
}

func (s *replicaSet) find(table uint64, seek SeekKey) *Replica {
	replicas := s.ofTable(table)
	if i := search(replicas, seek); i >= 0 && seek.In(replicas[i].Descriptor().Range) {
		return replicas[i]
	}
	return nil
}

func (s *replicaSet) overlapping(table uint64, keys model.Range) (found []*Replica) {
	// A split adds its right half and then narrows its left. With the lock, this sees the keys in one or the other.
	s.mu.RLock()
	defer s.mu.RUnlock()
	replicas := s.ofTable(table)
	for _, replica := range replicas[max(0, search(replicas, SeekKey{Key: keys.Start})):] {
		held := replica.Descriptor().Range
		if keys.End != "" && held.Start >= keys.End {
			break
		}
		if held.Overlaps(keys) {
			found = append(found, replica)
		}
	}
	return found
}

// all returns a shared slice, in order of id, that is never modified.
func (s *replicaSet) all() []*Replica {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed == nil {
		s.listed = slices.SortedFunc(maps.Values(s.byID), func(a, b *Replica) int { return cmp.Compare(a.region, b.region) })
	}
	return s.listed
}
