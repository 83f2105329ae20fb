package region

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/region/raftlog"
)

var discard = slog.New(slog.DiscardHandler)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t testing.TB) *raftlog.Store {
	store, err := raftlog.Open(raftlog.Options{FS: vfs.NewMem(), Dir: "/", WitnessPath: "witness", SegmentBytes: 1 << 20, Logger: discard})
	must(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func openEngine(t testing.TB) *lsm.Engine {
	engine, err := lsm.OpenEngine(lsm.Options{FS: vfs.NewMem(), Dir: "/", CacheBytes: 1 << 20, MemtableBytes: 1 << 20})
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	return engine
}

func testSchema(t testing.TB) model.Table {
	schema, err := model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}.Created(2)
	must(t, err)
	return schema
}

// newMachine returns the state machine of a region from "a" to "z", in which splits and changes only set the descriptor.
func newMachine(t *testing.T) *stateMachine {
	d := NewDescriptor(3, 2, model.Range{Start: "a", End: "z"}, []NodeID{1, 2})
	tree, err := openEngine(t).Open(lsm.Manifest{Range: d.Range, Schema: testSchema(t)}, lsm.Hooks{Publish: func(lsm.Manifest) error { return nil }})
	must(t, err)
	m := &stateMachine{status: newStatus(1, &d, discard), tree: tree, checkpoints: &checkpoints{tasks: task.NewGroup(t.Context())}}
	m.split = func(_ lsm.Position, _ uint64, left, _ *Descriptor) error {
		m.descriptor.Store(left)
		return nil
	}
	m.changeMembers = func(_ lsm.Position, next *Descriptor, _ *raftpb.ConfChange) error {
		m.descriptor.Store(next)
		return nil
	}
	t.Cleanup(func() {
		m.checkpoints.tasks.Close()
		tree.Close()
	})
	return m
}

func commandData(c command) []byte {
	return new(proposalQueue).addCommand(&c).takeData(entryStamp{time: 5})
}

// FuzzEntry applies any bytes as a committed entry. They may be refused, but must not panic.
func FuzzEntry(f *testing.F) {
	p, _ := new(proposalQueue).addWrites(draftWrites([]model.Write{
		{Key: "k", If: model.IfMissing("f", "q"), Mutations: []model.Mutation{model.Set("f", "q", "1"), model.Increment("f", "q", 2)}},
	}), 1)
	f.Add(p.takeData(entryStamp{time: 5, writes: entryWrites}))
	f.Add(commandData(command{DeleteRange: &model.Range{Start: "b", End: "c"}}))
	f.Add(commandData(command{Schema: &model.Table{Name: "t", Version: 2}}))
	f.Add(commandData(command{Split: &splitCommand{Key: []byte("m"), Right: 4}}))
	f.Add(commandData(command{Change: &Change{Kind: AddLearner, Node: 3, Generation: 1}}))
	f.Add(commandData(command{Checkpoint: true}))
	f.Add(appendEntryHeader(nil, entryRewind, 5))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := newMachine(t).apply(&raftpb.Entry{Index: new(uint64(1)), Data: data}, true)
		if err != nil && !errors.Is(err, model.ErrCorrupt) && !errors.Is(err, errTooOld) {
			t.Fatalf("a bad entry is reported neither as damage nor as too new: %v", err)
		}
	})
}

func TestCommandsThatNoLongerFitAreDeclined(t *testing.T) {
	m := newMachine(t)
	split := func(key string) command { return command{Split: &splitCommand{Key: []byte(key), Right: 4}} }
	change := func(kind ChangeKind, node NodeID, generation uint64) command {
		return command{Change: &Change{Kind: kind, Node: node, Generation: generation}}
	}
	for i, step := range []struct {
		command command
		fits    bool
	}{
		{split("a"), false},
		{split("m"), true},
		{split("p"), false},
		{command{DeleteRange: &model.Range{Start: "b", End: "n"}}, false},
		{command{DeleteRange: &model.Range{Start: "b", End: "m"}}, true},
		{change(AddLearner, 3, 1), false}, // planned before the split
		{change(AddLearner, 2, 2), false},
		{change(Promote, 3, 2), false},
		{change(AddLearner, 3, 2), true},
		{change(Remove, 2, 3), true},
		{change(Remove, 1, 4), false}, // the last voter
		{change(AddLearner, 2, 4), true},
	} {
		result, err := m.apply(&raftpb.Entry{Index: new(uint64(i + 1)), Data: commandData(step.command)}, true)
		if must(t, err); (result.refusal == nil) != step.fits {
			t.Errorf("step %d: the refusal is %v", i, result.refusal)
		}
	}
	if member, _ := m.Descriptor().Member(2); member.ID != 4 {
		t.Errorf("a node that came back is member %d, want the unused id 4", member.ID)
	}
}

func TestWritesTakeTheNewestKindThatTheClusterAllows(t *testing.T) {
	for cluster, want := range map[version.Cluster]byte{version.V1: 1, version.V2: 3} {
		p, _ := new(proposalQueue).addWrites(draftWrites(nil), 0)
		if got := p.takeData(entryStamp{writes: writesKind(version.NewGate(cluster))})[0]; got != want {
			t.Errorf("at version %d, writes are of kind %d, want %d", cluster, got, want)
		}
	}
}

type noNetwork struct{ Transport }

func TestAnUnknownCommandHaltsTheNodeAndDamagesNothing(t *testing.T) {
	for name, data := range map[string][]byte{
		"kind":  appendEntryHeader(nil, 200, 5),
		"field": append(appendEntryHeader(nil, entryCommand, 5), `{"merge":{}}`...),
	} {
		t.Run(name, func(t *testing.T) {
			store, d, halted := openStore(t), NewDescriptor(3, 2, model.Range{}, []NodeID{1}), make(chan error, 1)
			batch := store.NewBatch()
			stageNewReplica(batch, d.ID, lsm.Manifest{Schema: testSchema(t), Index: 1, Meta: mustJSON(d)}, 1)
			batch.Append(d.ID, []*raftpb.Entry{{Index: new(uint64(2)), Term: new(uint64(1)), Data: data}})
			must(t, batch.Commit())
			host, err := Open(Options{
				Node: 1, Store: store, Engine: openEngine(t), Transport: noNetwork{}, ElectionTimeout: time.Hour, Now: time.Now,
				Logger: discard, Announce: func(Hint) {}, Halt: func(cause error) { halted <- cause },
			})
			must(t, err)
			defer host.Close()
			host.Start()
			if cause := <-halted; !strings.Contains(cause.Error(), "too old") || host.Replicas()[0].damaged.Load() {
				t.Errorf("the node halted with %q, and its replica is damaged: %t", cause, host.Replicas()[0].damaged.Load())
			}
		})
	}
}
