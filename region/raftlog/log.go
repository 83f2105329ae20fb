package raftlog

import (
	"math"
	"slices"
	"sort"

	"github.com/cockroachdb/pebble/v2"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// Log is a view of one region's durable entries, with the recent ones in memory. It writes nothing: its owner commits a
// Batch and reports the change here. One goroutine uses it at a time.
type Log struct {
	store  *Store
	region uint64
	// terms has the first known point of each term. terms[0] is the floor: the last entry that was truncated.
	terms []Point
	last  uint64
	tail  []*raftpb.Entry // ends at last
}

// Load reads a region's log and hard state.
func (s *Store) Load(region uint64) (*Log, HardState, error) {
	var floor Point
	var state HardState
	var commit uint64
	if err := s.numbers(regionKey(floorPrefix, region), &floor.Index, &floor.Term); err != nil {
		return nil, state, err
	}
	if err := s.numbers(regionKey(hardStatePrefix, region), &state.Term, &state.Vote, &state.Commit); err != nil {
		return nil, state, err
	}
	if err := s.numbers(regionKey(commitPrefix, region), &commit); err != nil {
		return nil, state, err
	}
	state.Commit = max(state.Commit, commit)
	log := &Log{store: s, region: region, terms: []Point{floor}, last: floor.Index}
	err := log.scan(floor.Index+1, math.MaxUint64, func(at Point, _ *pebble.Iterator) (bool, error) {
		log.extend(at)
		return true, nil
	})
	if err == nil && state.Commit > log.last {
		err = s.corrupt("region %d has committed entry %d, but its log ends at %d", region, state.Commit, log.last)
	}
	return log, state, err
}

func (l *Log) scan(from, to uint64, visit func(Point, *pebble.Iterator) (more bool, err error)) error {
	return l.store.scan(entryBound(l.region, from), entryBound(l.region, to), func(iter *pebble.Iterator) (bool, error) {
		var at Point
		if err := l.store.decodeNumbers(iter.Key()[1+8:], &at.Index, &at.Term); err != nil {
			return false, err
		}
		if at.Index != from {
			return false, l.missing(from)
		}
		from++
		return visit(at, iter)
	})
}

func (l *Log) missing(index uint64) error {
	return l.store.corrupt("entry %d of region %d is missing", index, l.region)
}

func (l *Log) extend(at Point) {
	if at.Term != l.terms[len(l.terms)-1].Term {
		l.terms = append(l.terms, at)
	}
	l.last = at.Index
}

// Floor returns the index of the last entry that was truncated.
func (l *Log) Floor() uint64 { return l.terms[0].Index }

// Last returns the index of the last entry, or the Floor if there is none.
func (l *Log) Last() uint64 { return l.last }

// Term returns the term of an entry from the Floor to the Last, with raft's errors otherwise.
func (l *Log) Term(index uint64) (uint64, error) {
	switch {
	case index < l.Floor():
		return 0, raft.ErrCompacted
	case index > l.last:
		return 0, raft.ErrUnavailable
	}
	return l.terms[l.termsThrough(index)-1].Term, nil
}

// termsThrough counts the terms that begin at or before index.
func (l *Log) termsThrough(index uint64) int {
	return sort.Search(len(l.terms), func(i int) bool { return l.terms[i].Index > index })
}

func (l *Log) firstCached() uint64 { return l.last + 1 - uint64(len(l.tail)) }

// Entries returns the entries from low up to high, cut off at maxBytes but at least one.
func (l *Log) Entries(low, high, maxBytes uint64) ([]*raftpb.Entry, error) {
	if low <= l.Floor() {
		return nil, raft.ErrCompacted
	}
	var entries []*raftpb.Entry
	var size uint64
	full := false
	add := func(entry *raftpb.Entry) {
		size += uint64(len(entry.Data))
		if full = len(entries) > 0 && size > maxBytes; !full {
			entries = append(entries, entry)
		}
	}
	cached := l.firstCached()
	if stored := min(high, cached); low < stored {
		err := l.scan(low, stored, func(at Point, iter *pebble.Iterator) (bool, error) {
			value, err := iter.ValueAndErr()
			if err != nil || len(value) == 0 {
				return false, err
			}
			add(&raftpb.Entry{Index: &at.Index, Term: &at.Term, Type: raftpb.EntryType(value[0]).Enum(), Data: slices.Clone(value[1:])})
			return !full, nil
		})
		if next := low + uint64(len(entries)); err == nil && !full && next < stored {
			err = l.missing(next)
		}
		if err != nil {
			return nil, err
		}
	}
	for index := max(low, cached); index < high && !full; index++ {
		add(l.tail[index-cached])
	}
	return entries, nil
}

// Appended reports that entries are durable. They replace any from their first index on.
func (l *Log) Appended(entries []*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	if first := entries[0].GetIndex(); first <= l.last {
		l.Evict(l.last)
		l.terms = l.terms[:l.termsThrough(first-1)]
	}
	size := 0
	for _, entry := range entries {
		l.extend(Point{Index: entry.GetIndex(), Term: entry.GetTerm()})
		size += cachedBytes(entry)
	}
	l.tail = append(l.tail, entries...)
	if l.store.cached.Add(int64(size)) > l.store.options.CacheBytes {
		l.Evict(entries[0].GetIndex() - 1)
	}
}

// Evict drops the entries through index from memory.
func (l *Log) Evict(index uint64) {
	size, count := 0, 0
	for ; count < len(l.tail) && l.tail[count].GetIndex() <= index; count++ {
		size += cachedBytes(l.tail[count])
	}
	clear(l.tail[:count])
	l.tail = l.tail[count:]
	l.store.cached.Add(-int64(size))
}

// Crowded reports whether the node's logs together hold more memory than they should.
func (l *Log) Crowded() bool { return l.store.cached.Load() > l.store.options.CacheBytes/2 }

func cachedBytes(entry *raftpb.Entry) int { return cap(entry.Data) + 128 }

// Truncate raises the Floor to an index that is in the log, and returns the point to pass to Batch.Truncate.
func (l *Log) Truncate(index uint64) Point {
	l.Evict(index)
	l.terms = slices.Delete(l.terms, 0, l.termsThrough(index)-1)
	l.terms[0].Index = index
	return l.terms[0]
}
