package raftlog

import (
	"math"

	"github.com/cockroachdb/pebble/v2"
	"go.etcd.io/raft/v3/raftpb"
)

// Point is the place of an entry in a log.
type Point struct {
	Index, Term uint64
}

// HardState is what a replica must remember to keep its word in elections.
type HardState struct {
	Term, Vote, Commit uint64
}

// Batch is a set of changes that become durable together. Commit it exactly once.
//
// The errors of Pebble's batch are dropped because only an indexed batch can return one.
type Batch struct {
	store     *Store
	batch     *pebble.Batch
	witnessed bool
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, batch: s.db.NewBatch()} }

// Append adds consecutive entries. If the log already reaches their first index, call DeleteFrom first.
func (b *Batch) Append(region uint64, entries []*raftpb.Entry) {
	for _, entry := range entries {
		op := b.batch.SetDeferred(1+3*8, 1+len(entry.Data))
		op.Key[0] = entryPrefix
		appendNumbers(op.Key[:1], region, entry.GetIndex(), entry.GetTerm())
		op.Value[0] = byte(entry.GetType())
		copy(op.Value[1:], entry.Data)
		_ = op.Finish()
	}
}

// DeleteFrom removes the entries from index on.
func (b *Batch) DeleteFrom(region, index uint64) {
	_ = b.batch.DeleteRange(entryBound(region, index), entryBound(region, math.MaxUint64), nil)
}

// Truncate removes the entries after the old floor up to and including the new one.
func (b *Batch) Truncate(region, oldFloor uint64, floor Point) {
	_ = b.batch.DeleteRange(entryBound(region, oldFloor+1), entryBound(region, floor.Index+1), nil)
	b.setNumbers(regionKey(floorPrefix, region), floor.Index, floor.Term)
}

// SetHardState stores a replica's term, vote and commit index.
func (b *Batch) SetHardState(region uint64, state HardState) {
	b.setNumbers(regionKey(hardStatePrefix, region), state.Term, state.Vote, state.Commit)
}

// SetCommit stores a lower bound for the commit index, apart from the hard state, so that it needs no order with appends.
func (b *Batch) SetCommit(region, index uint64) { b.setNumbers(regionKey(commitPrefix, region), index) }

// SetManifest stores the description of a replica's flushed data. Commit the batch with a sync.
func (b *Batch) SetManifest(region uint64, manifest []byte) {
	b.witnessed = true
	_ = b.batch.Set(regionKey(manifestPrefix, region), manifest, nil)
}

// Destroy removes all of a replica, and records that no member with this id or a lower one may come back.
func (b *Batch) Destroy(region, member uint64) {
	b.DeleteFrom(region, 0)
	for _, prefix := range []byte{commitPrefix, floorPrefix, hardStatePrefix, manifestPrefix} {
		_ = b.batch.Delete(regionKey(prefix, region), nil)
	}
	b.setNumbers(regionKey(tombstonePrefix, region), member)
}

// SetNodeValue stores something about the node itself.
func (b *Batch) SetNodeValue(name string, value []byte) { _ = b.batch.Set(nodeKey(name), value, nil) }

func (b *Batch) setNumbers(key []byte, numbers ...uint64) {
	_ = b.batch.Set(key, appendNumbers(nil, numbers...), nil)
}

// Commit writes the batch. With sync, it and all earlier batches are durable on return. An error is final: see Failed.
func (b *Batch) Commit(sync bool) error {
	s := b.store
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	if b.witnessed {
		b.setNumbers(witnessKey, s.witness.count+1)
	}
	err := s.fuse.guard(func() error { return b.batch.Commit(&pebble.WriteOptions{Sync: sync}) })
	if err != nil {
		return s.fuse.blow(err)
	}
	if b.witnessed {
		s.witness.advance()
	}
	return b.batch.Close()
}
