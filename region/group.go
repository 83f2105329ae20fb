package region

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

// Bounds on the entries that one region holds in memory.
const (
	maxMessageBytes  = 1 << 20  // in one message to a follower
	maxInflightBytes = 16 << 20 // sent to a follower and not yet acknowledged
	maxApplyingBytes = 8 << 20  // committed and waiting to be applied
)

// group is a replica's Raft state machine, with a copy of the state that it last reported. Its consensus owns it.
type group struct {
	*raft.RawNode
	log *raftlog.Log

	state   raftlog.HardState
	role    raft.StateType
	lead    uint64 // a member id
	last    uint64 // the last index, whether or not it is durable yet
	applied raftlog.Point
	// nodes locates the members. It also has senders that the descriptor does not show yet, since a leader needs answers
	// from replicas that have not applied the entry that added it.
	nodes map[uint64]NodeID
}

func openGroup(store *raftlog.Store, d *Descriptor, member, applied uint64, logger *slog.Logger) (_ *group, err error) {
	entries, state, err := store.Load(d.ID)
	if err != nil {
		return nil, err
	}
	term, err := entries.Term(applied)
	if err != nil {
		return nil, model.ErrCorrupt.Errorf("the log of region %d lacks entry %d, which its manifest names", d.ID, applied)
	}
	state.Commit = max(state.Commit, applied) // a change of the commit index alone is not written
	g := &group{log: entries, state: state, last: entries.Last(), applied: raftlog.Point{Index: applied, Term: term}}
	g.locate(d)
	if member == 0 {
		member = math.MaxInt64 // in no configuration, so it never stands or is spoken to
	}
	defer recoverRaft(func(cause error) { err = cause })
	g.RawNode, err = raft.NewRawNode(&raft.Config{
		ID:                        member,
		ElectionTick:              electionTicks,
		HeartbeatTick:             1,
		Storage:                   storage{log: entries, state: state, members: d.confState()},
		Applied:                   applied,
		AsyncStorageWrites:        true,
		MaxSizePerMsg:             maxMessageBytes,
		MaxCommittedSizePerReady:  maxApplyingBytes,
		MaxInflightMsgs:           256,
		MaxInflightBytes:          maxInflightBytes,
		CheckQuorum:               true,
		PreVote:                   true,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		Logger:                    raftLogger{Logger: silentRaftLogger, logger: logger},
	})
	return g, err
}

func (g *group) locate(d *Descriptor) {
	if g.nodes == nil {
		g.nodes = map[uint64]NodeID{}
	}
	for _, member := range d.Members {
		g.nodes[member.ID] = member.Node
	}
}

func (g *group) leads() bool { return g.role == raft.StateLeader }

// current reports whether a leader has applied an entry of its own term, and so everything that was committed before it.
func (g *group) current() bool { return g.leads() && g.applied.Term == g.state.Term }

// progress returns what a leader knows of a member's log.
func (g *group) progress(member uint64) (progress tracker.Progress) {
	g.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == member {
			progress = p
		}
	})
	return progress
}

// holdsUncommitted reports whether the stored log has an entry that this replica does not know to be committed.
func (g *group) holdsUncommitted(at raftlog.Point) bool {
	term, err := g.log.Term(at.Index)
	return err == nil && term == at.Term && at.Index > g.state.Commit
}

// transferring reports whether a leader is handing over the lead.
func (g *group) transferring() bool { return g.BasicStatus().LeadTransferee != raft.None }

// storage adapts a log to raft.
type storage struct {
	log     *raftlog.Log
	state   raftlog.HardState
	members *raftpb.ConfState
}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	return &raftpb.HardState{Term: &s.state.Term, Vote: &s.state.Vote, Commit: &s.state.Commit}, s.members, nil
}

func (s storage) Entries(low, high, maxBytes uint64) ([]*raftpb.Entry, error) {
	entries, err := s.log.Entries(low, high, maxBytes)
	if err != nil && !errors.Is(err, raft.ErrCompacted) {
		panic(raftFailure{err}) // raft would panic too, and lose the error's code
	}
	return entries, err
}

func (s storage) Term(index uint64) (uint64, error) { return s.log.Term(index) }
func (s storage) LastIndex() (uint64, error)        { return s.log.Last(), nil }
func (s storage) FirstIndex() (uint64, error)       { return s.log.Floor() + 1, nil }

// Snapshot returns a placeholder. The message that raft wraps it in only starts the transfer of the real one.
func (s storage) Snapshot() (*raftpb.Snapshot, error) {
	index := s.log.Floor()
	term, err := s.log.Term(index)
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: &index, Term: &term}}, err
}

// raftFailure is a panic that stops one replica instead of the process. Raft has no other way to report a bad log.
type raftFailure struct{ cause error }

// recoverRaft must be deferred directly.
func recoverRaft(handle func(error)) {
	switch cause := recover().(type) {
	case nil:
	case raftFailure:
		handle(cause.cause)
	default:
		panic(cause)
	}
}

var silentRaftLogger = &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)}

type raftLogger struct {
	raft.Logger
	logger *slog.Logger
}

func (l raftLogger) Infof(format string, args ...any) {
	if l.logger.Enabled(context.Background(), slog.LevelDebug) {
		l.logger.Debug("raft: " + fmt.Sprintf(format, args...))
	}
}

func (l raftLogger) Panicf(format string, args ...any) {
	panic(raftFailure{model.ErrCorrupt.Errorf("the Raft log is inconsistent: "+format, args...)})
}
