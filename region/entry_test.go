package region

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/region/raftlog"
)

// loneReplica returns a replica of a table with the family "f", on a host that is not started.
func loneReplica(t *testing.T) *Replica {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fs, logger := vfs.NewMem(), slog.New(slog.DiscardHandler)
	check(fs.MkdirAll("sstables", 0o700))
	store, err := raftlog.Open(raftlog.Options{FS: fs, Dir: "/", WitnessPath: "witness", SegmentBytes: 1 << 20})
	check(err)
	engine, err := lsm.OpenEngine(lsm.Options{FS: fs, Dir: "sstables", CacheBytes: 1 << 20, MemtableBytes: 1 << 20, Logger: logger})
	check(err)
	host, err := Open(Options{
		Node: 1, Store: store, Engine: engine, ElectionTimeout: time.Hour, Now: time.Now, Logger: logger, Announce: func(Hint) {},
	})
	check(err)
	t.Cleanup(func() {
		host.Close()
		check(errors.Join(engine.Close(), store.Close()))
	})
	schema, err := model.Table{Name: "t", Families: []model.Family{{Name: "f"}}}.Created(2)
	check(err)
	// With a second voter that never answers, it stays a follower and applies nothing by itself.
	check(host.Bootstrap(schema, []Descriptor{NewDescriptor(3, 2, model.Range{}, []NodeID{2, 1})}))
	return host.Replicas()[0]
}

// FuzzEntry applies any bytes as a committed entry. They may be refused, but must not panic.
func FuzzEntry(f *testing.F) {
	f.Add(codec.AppendWrites(appendEntryHeader(nil, entryWrites, 5), []model.Write{
		{Key: "k", If: model.IfMissing("f", "q"), Mutations: []model.Mutation{model.Set("f", "q", "1"), model.Increment("f", "q", 2)}},
	}))
	for _, c := range []command{
		{DeleteRange: &model.Range{Start: "a"}},
		{Schema: &model.Table{Name: "t", Version: 2}},
		{Split: &splitCommand{Key: []byte("m"), Right: 4}},
		{Change: &Change{Kind: AddLearner, Node: 3, Generation: 1}},
		{Checkpoint: true},
	} {
		f.Add((&proposal{command: &c}).data(entryWrites, 5))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := loneReplica(t).apply(raftlog.Point{Index: 1, Term: 1}, &raftpb.Entry{Data: data}, true)
		if err != nil && !errors.Is(err, model.ErrCorrupt) && !errors.Is(err, errTooOld) {
			t.Fatalf("a bad entry is not reported as damage: %v", err)
		}
	})
}

func TestSpotsFindTheirRegion(t *testing.T) {
	ranges := []model.Range{{End: "g"}, {Start: "g", End: "p"}, {Start: "p"}}
	for spot, want := range map[Spot]int{
		{}: 0, {Key: "g"}: 1, {Key: "z"}: 2, {Key: "g", Before: true}: 0, {Key: "g\x00", Before: true}: 1, {Before: true}: 2,
	} {
		if got := spot.Search(len(ranges), func(i int) string { return ranges[i].Start }); got != want {
			t.Errorf("%+v is searched to %d, want %d", spot, got, want)
		}
		for i, keys := range ranges {
			if spot.In(keys) != (i == want) {
				t.Errorf("%+v in %s is %v", spot, keys, spot.In(keys))
			}
		}
	}
}

func TestOnlyALaterTermOrAnotherEntryRefusesAProposal(t *testing.T) {
	var q proposalQueue
	at := func(index, term uint64) raftlog.Point { return raftlog.Point{Index: index, Term: term} }
	for _, point := range []raftlog.Point{at(5, 2), at(6, 2), at(9, 2)} {
		q.inFlight = append(q.inFlight, &proposal{at: point, done: make(chan struct{})})
	}
	first, second, third := q.inFlight[0], q.inFlight[1], q.inFlight[2]
	refusal := func() error { return model.ErrUnavailable }
	if q.claim(at(4, 1), refusal) != nil || q.claim(at(5, 2), refusal) != first || second.err != nil {
		t.Fatal("an earlier entry settled a later proposal")
	}
	if q.claim(at(6, 3), refusal) != nil || second.err == nil || third.err == nil || !q.empty() {
		t.Fatal("proposals that cannot commit are still waiting")
	}
}
