package raftlog

import "go.etcd.io/raft/v3/raftpb"

// Point is the place of an entry in a log.
type Point struct {
	Index, Term uint64
}

// HardState is what a replica must remember to keep its word in elections.
type HardState struct {
	Term, Vote, Commit uint64
}

// Batch is a list of changes that become durable together. What it is given must not change until Commit returns.
type Batch struct {
	store   *Store
	records []placedRecord
	written chan error
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, written: make(chan error, 1)} }

func (b *Batch) add(k key, data []byte, numbers ...uint64) {
	r := record{key: k, data: data}
	copy(r.numbers[:], numbers)
	b.records = append(b.records, placedRecord{record: r})
}

// Append adds consecutive entries, in place of any from their first index on.
func (b *Batch) Append(region uint64, entries []*raftpb.Entry) {
	for _, entry := range entries {
		b.add(key{kind: kindEntry, region: region, name: entryName(entry.Data)}, entry.Data, entry.GetIndex(), entry.GetTerm(), uint64(entry.GetType()))
	}
}

// DeleteFrom removes the entries from index on.
func (b *Batch) DeleteFrom(region, index uint64) {
	b.add(key{kind: kindCut, region: region}, nil, index)
}

// Truncate removes the entries up to and including the floor.
func (b *Batch) Truncate(region uint64, floor Point) {
	b.add(key{kind: kindFloor, region: region}, nil, floor.Index, floor.Term)
}

// SetHardState stores a replica's term, vote and commit index.
func (b *Batch) SetHardState(region uint64, state HardState) {
	b.add(key{kind: kindHardState, region: region}, nil, state.Term, state.Vote, state.Commit)
}

// SetManifest stores the description of a replica's flushed data.
func (b *Batch) SetManifest(region uint64, manifest []byte) {
	b.add(key{kind: kindManifest, region: region}, manifest)
}

// Destroy removes all of a replica, and records that no member with this id or a lower one may come back.
func (b *Batch) Destroy(region, member uint64) {
	b.add(key{kind: kindDestroy, region: region}, nil)
	b.add(key{kind: kindTombstone, region: region}, nil, member)
}

// SetNodeValue stores something about the node itself, under a name of at most 255 bytes.
func (b *Batch) SetNodeValue(name string, value []byte) {
	b.add(key{kind: kindNode, name: name}, value)
}

// Empty reports whether Commit has nothing to write.
func (b *Batch) Empty() bool { return len(b.records) == 0 }

// Commit makes the batch durable, and leaves it empty for another use. An error is final: see Failed.
func (b *Batch) Commit() error {
	s := b.store
	if b.Empty() {
		return s.Err()
	}
	err := s.commits.commit(b, func(records []placedRecord) error { return s.change(func() error { return s.append(records) }) })
	clear(b.records)
	b.records = b.records[:0]
	return err
}
