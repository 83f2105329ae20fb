package raftlog

import (
	"slices"
	"sort"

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
	lent  lentEntries
}

// Load reads a region's log and hard state.
func (s *Store) Load(region uint64) (*Log, HardState, error) {
	floor, hard := s.numbers(kindFloor, region), s.numbers(kindHardState, region)
	state := HardState{Term: hard[0], Vote: hard[1], Commit: max(hard[2], s.numbers(kindCommit, region)[0])}
	log := &Log{store: s, region: region, terms: []Point{{floor[0], floor[1]}}, last: floor[0]}
	stored := s.contents.entries(region)
	for i, entry := range stored.entries {
		index := stored.first + uint64(i)
		if index != log.last+1 || entry.at.segment == nil {
			return nil, state, log.missing(log.last + 1)
		}
		log.extend(Point{index, entry.term})
	}
	if state.Commit > log.last {
		return nil, state, s.corrupt("region %d has committed entry %d, but its log ends at %d", region, state.Commit, log.last)
	}
	return log, state, nil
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
	cached := l.firstCached()
	var reader *recordReader
	if low < cached {
		reader = l.store.newReader()
		defer reader.close()
	}
	var entries []*raftpb.Entry
	for index, size := low, uint64(0); index < high; index++ {
		var entry *raftpb.Entry
		var err error
		if index >= cached {
			entry = l.tail[index-cached]
		} else if len(entries) > 0 && uint64(l.store.contents.locate(entryAddress(l.region, index)).size) > maxBytes {
			break // before a huge entry is read for nothing
		} else if entry, err = l.read(reader, index); err != nil {
			return nil, err
		}
		if size += uint64(len(entry.Data)); len(entries) > 0 && size > maxBytes {
			break
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (l *Log) read(reader *recordReader, index uint64) (*raftpb.Entry, error) {
	if entry := l.lent.find(index); entry != nil {
		return entry, nil
	}
	r, err := reader.read(entryAddress(l.region, index))
	if err != nil {
		return nil, err
	}
	if r.at.segment == nil {
		return nil, l.missing(index)
	}
	if r.damage() != 0 {
		return nil, l.store.damagedAt(r.at)
	}
	entry := &raftpb.Entry{Index: &index, Term: new(r.numbers[1]), Type: raftpb.EntryType(r.numbers[2]).Enum(), Data: r.data}
	l.lent.note(entry)
	return entry, nil
}

// Appended reports that entries are durable. They replace any from their first index on.
func (l *Log) Appended(entries []*raftpb.Entry) {
	if len(entries) == 0 {
		return
	}
	if first := entries[0].GetIndex(); first <= l.last {
		l.Evict(l.last)
		l.lent.forgetThrough(l.last)
		l.terms = l.terms[:l.termsThrough(first-1)]
	}
	size := 0
	for _, entry := range entries {
		l.extend(Point{Index: entry.GetIndex(), Term: entry.GetTerm()})
		l.lent.note(entry)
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

// Oversize reports whether an entry of this size is both huge and more than the node's logs together should hold.
func (s *Store) Oversize(bytes int) bool {
	return int64(bytes) > max(s.options.CacheBytes, 4*lentBytes)
}

// Crowded reports whether the node's logs together hold more memory than they should.
func (l *Log) Crowded() bool { return l.store.cached.Load() > l.store.options.CacheBytes/2 }

func cachedBytes(entry *raftpb.Entry) int { return cap(entry.Data) + 128 }

// Truncate raises the Floor to an index that is in the log, and returns the point to pass to Batch.Truncate.
func (l *Log) Truncate(index uint64) Point {
	l.Evict(index)
	l.lent.forgetThrough(index)
	l.terms = slices.Delete(l.terms, 0, l.termsThrough(index)-1)
	l.terms[0].Index = index
	return l.terms[0]
}
