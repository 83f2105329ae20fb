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
	"github.com/tartandb/tartan/region/raftlog"
)

// applier runs committed entries against the tree. That may read the disk, so it has a goroutine of its own, which
// exists only while there is work. The replica's lock guards it.
type applier struct {
	queue   []*raftpb.Message
	running bool
}

func (r *Replica) queueApply(message *raftpb.Message) {
	r.applier.queue = append(r.applier.queue, message)
	if !r.applier.running {
		r.applier.running = true
		r.work.Go(r.runApplier)
	}
}

func (r *Replica) runApplier() {
	for message := r.nextToApply(); message != nil; message = r.nextToApply() {
		for _, entry := range message.Entries {
			if !r.applyAndAnswer(entry) {
				return
			}
		}
		r.drive(func() { r.deliver(message.Responses) })
	}
}

func (r *Replica) nextToApply() *raftpb.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := &r.applier
	if len(a.queue) == 0 || r.stopped != nil {
		a.running = false
		return nil
	}
	message := a.queue[0]
	a.queue[0], a.queue = nil, a.queue[1:]
	return message
}

// outcome is what an entry's proposers are told. Every replica computes the same one.
type outcome struct {
	results []model.WriteResult
	refusal error
}

// applyAndAnswer reports false if the replica has stopped.
func (r *Replica) applyAndAnswer(entry *raftpb.Entry) bool {
	at := raftlog.Point{Index: entry.GetIndex(), Term: entry.GetTerm()}
	r.mu.Lock()
	p := r.proposals.claim(at, r.refuseAsFollower)
	r.mu.Unlock()

	var result outcome
	err := r.ctx.Err()
	// A leader's writers have waited for memory already. Followers and replays are slowed here.
	if err == nil && p == nil && holdsWrites(entry) && r.Descriptor().Table != CatalogTable {
		err = r.host.options.Engine.WaitForMemory(r.ctx)
	}
	if err == nil {
		result, err = r.apply(at, entry, p != nil)
	}
	if err != nil {
		err = fmt.Errorf("entry %d of region %d cannot be applied: %w", at.Index, r.id, err)
		if r.ctx.Err() == nil {
			r.fail(err)
		}
		if p != nil {
			p.finish(outcomeUnknown(err))
		}
		return false
	}
	r.drive(func() {
		r.group.applied = at
		r.noteApplied(len(entry.Data))
		r.refreshUnrivalled()
		r.releaseReads()
	})
	if p != nil {
		p.results = result.results
		p.finish(result.refusal)
	}
	return true
}

// apply returns an error only when this replica failed where others may succeed. An entry that is not awaited by its
// proposer may be a replay of one that was acknowledged.
func (r *Replica) apply(at raftlog.Point, entry *raftpb.Entry, awaited bool) (outcome, error) {
	data := entry.Data
	if entry.GetType() == raftpb.EntryConfChange {
		var change raftpb.ConfChange
		if err := proto.Unmarshal(data, &change); err != nil {
			return outcome{}, model.ErrCorrupt.Errorf("%w", err)
		}
		data = change.Context
	}
	if len(data) == 0 { // a new leader's first entry, or a change of members that Raft declined
		return r.decline(at.Index, reasonChanging)
	}
	kind, time, body, err := parseEntry(data)
	if err != nil {
		return outcome{}, err
	}
	position := lsm.Position{Index: at.Index, Time: time, Alone: awaited && len(r.Descriptor().Members) == 1, Version: kind.since()}
	if kind.isWrites() {
		return r.applyWrites(position, body)
	}
	var c command
	if err := json.Unmarshal(body, &c); err != nil {
		return outcome{}, model.ErrCorrupt.Errorf("%w", err)
	}
	switch {
	case c.DeleteRange != nil:
		if !r.Descriptor().Range.Covers(*c.DeleteRange) {
			return r.decline(at.Index, reasonMoved)
		}
		return outcome{}, r.tree.DeleteRange(position, *c.DeleteRange)
	case c.Schema != nil:
		return outcome{}, r.tree.SetSchema(position, *c.Schema)
	case c.Split != nil:
		return r.applySplit(position, at.Term, c.Split)
	case c.Change != nil:
		return r.applyChange(position, c.Change)
	case c.Checkpoint:
		return outcome{}, r.applyCheckpoint(at.Index)
	}
	return outcome{}, fmt.Errorf("its command %s is unknown, so %w", model.Quote(string(body)), errTooOld)
}

func (r *Replica) decline(index uint64, reason string) (outcome, error) {
	r.tree.Skip(index)
	return outcome{refusal: r.refuse(reason)}, nil
}

var decoderPool = sync.Pool{New: func() any { return new(codec.WriteDecoder) }}

func (r *Replica) applyWrites(position lsm.Position, body []byte) (outcome, error) {
	decoder := decoderPool.Get().(*codec.WriteDecoder)
	defer decoderPool.Put(decoder)
	writes, err := decoder.Decode(codec.String(body))
	if err != nil {
		return outcome{}, model.ErrCorrupt.Errorf("%w", err)
	}
	results := make([]model.WriteResult, len(writes))
	return outcome{results: results}, r.tree.Apply(position, writes, results)
}
