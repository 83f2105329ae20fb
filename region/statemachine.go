package region

import (
	"encoding/json"
	"fmt"
	"sync"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// stateMachine gives each committed entry its meaning. It decides from the entry, the descriptor and the tree alone, so every
// replica and every replay decides the same. An entry that no longer fits, such as a split at a key that an earlier split
// took away, is declined: it changes nothing, and its proposer gets a refusal. One goroutine uses it at a time.
type stateMachine struct {
	*status
	tree        *lsm.Tree
	checkpoints *checkpoints
	// These carry out the commands that reach beyond the tree, once they are known to fit.
	split         func(at lsm.Position, term uint64, left, right *Descriptor) error
	clone         func(source uint64, cut *lsm.Cut, c *cutCommand) *cloning
	changeMembers func(at lsm.Position, next *Descriptor, step *raftpb.ConfChange) error
	absorb        func(at lsm.Position, merged, right *Descriptor) error
	announce      func() // tells the cluster of a new descriptor
}

// outcome is what an entry's proposers are told.
type outcome struct {
	results []model.WriteResult
	clone   *cloning
	refusal error
}

// apply returns an error only when this replica failed where others may succeed. An entry that is not awaited by its
// proposer may be a replay of one that was acknowledged.
func (m *stateMachine) apply(entry *raftpb.Entry, awaited bool) (outcome, error) {
	data := entry.Data
	if entry.GetType() == raftpb.EntryConfChange {
		var change raftpb.ConfChange
		if err := proto.Unmarshal(data, &change); err != nil {
			return outcome{}, model.ErrCorrupt.Errorf("%w", err)
		}
		data = change.Context
	}
	if len(data) == 0 { // a new leader's first entry, or a change of members that Raft declined
		return m.decline(entry.GetIndex(), reasonChanging)
	}
	kind, time, body, err := parseEntry(data)
	if err != nil {
		return outcome{}, err
	}
	if m.Descriptor().Frozen() && kind != entryThaw {
		return m.decline(entry.GetIndex(), reasonMerging)
	}
	at := lsm.Position{Index: entry.GetIndex(), Time: time, Version: kind.since(), Alone: awaited && len(m.Descriptor().Members) == 1}
	switch kind {
	case entryCommand:
		return m.applyCommand(at, entry.GetTerm(), body)
	case entryCut:
		return m.applyCut(at, entry.GetTerm(), body)
	case entryFreeze, entryMerge, entryThaw, entryCallOff:
		return m.applyMergeStep(at, MergeStep(kind), body)
	case entryIngest:
		refusal, err := m.tree.Ingest(at, codec.String(body))
		return outcome{refusal: refusal}, err
	case entryRewind:
		return outcome{}, m.tree.RewindClock(at)
	}
	return m.applyWrites(at, body)
}

var decoderPool = sync.Pool{New: func() any { return new(codec.WriteDecoder) }}

func (m *stateMachine) applyWrites(at lsm.Position, body []byte) (outcome, error) {
	decoder := decoderPool.Get().(*codec.WriteDecoder)
	defer decoderPool.Put(decoder)
	defer decoder.Reset()
	writes, err := decoder.Decode(codec.String(body))
	if err != nil {
		return outcome{}, model.ErrCorrupt.Errorf("%w", err)
	}
	results := make([]model.WriteResult, len(writes))
	return outcome{results: results}, m.tree.Apply(at, writes, results)
}

func (m *stateMachine) applyCommand(at lsm.Position, term uint64, body []byte) (outcome, error) {
	var c command
	if err := json.Unmarshal(body, &c); err != nil {
		return outcome{}, model.ErrCorrupt.Errorf("%w", err)
	}
	d := m.Descriptor()
	switch {
	case c.DeleteRange != nil:
		if !d.Range.Covers(*c.DeleteRange) {
			return m.decline(at.Index, reasonMoved)
		}
		return outcome{}, m.tree.DeleteRange(at, *c.DeleteRange)
	case c.Schema != nil:
		return outcome{}, m.tree.SetSchema(at, *c.Schema)
	case c.Split != nil:
		left, right, fits := c.Split.applyTo(*d)
		if !fits {
			return m.decline(at.Index, reasonMoved)
		}
		return outcome{}, m.split(at, term, &left, &right)
	case c.Change != nil:
		next, step, fits := c.Change.applyTo(*d)
		if !fits {
			return m.decline(at.Index, reasonChanging)
		}
		return outcome{}, m.changeMembers(at, &next, step)
	case c.Checkpoint:
		m.tree.Skip(at.Index)
		view, err := m.tree.View(d.Range)
		if err == nil {
			m.checkpoints.add(at.Index, view)
		}
		return outcome{}, err
	}
	return outcome{}, fmt.Errorf("its command %s is unknown, so %w", model.Quote(string(body)), errTooOld)
}

func (m *stateMachine) decline(index uint64, reason string) (outcome, error) {
	m.tree.Skip(index)
	return outcome{refusal: m.refuse(reason)}, nil
}
