package raftlog

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/google/go-cmp/cmp"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/tartandb/tartan/model"
)

const regionCount = 4

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDisk(t testing.TB) *vfs.MemFS {
	disk := vfs.NewCrashableMem()
	must(t, disk.MkdirAll("log", 0o700))
	must(t, (&folder{fs: disk, dir: "/"}).sync())
	return disk
}

func openOn(fs vfs.FS) (*Store, error) {
	return Open(Options{FS: fs, Dir: "log", WitnessPath: "witness", SegmentBytes: 32 << 10})
}

// replicaState is all that a store holds of one region.
type replicaState struct {
	Floor     Point
	Entries   []entryState
	Hard      HardState
	Manifest  string
	Tombstone uint64
}

type entryState struct {
	Term uint64
	Data string
}

type storeState [regionCount]replicaState

func stateOf(t testing.TB, s *Store) (state storeState) {
	t.Helper()
	for region := range uint64(regionCount) {
		log, hard, err := s.Load(region)
		must(t, err)
		entries, err := log.Entries(log.Floor()+1, log.Last()+1, math.MaxUint64)
		must(t, err)
		r := replicaState{Floor: log.terms[0], Hard: hard, Manifest: string(s.Manifest(region)), Tombstone: s.Tombstone(region)}
		for _, entry := range entries {
			r.Entries = append(r.Entries, entryState{entry.GetTerm(), string(entry.Data)})
		}
		state[region] = r
	}
	return state
}

// change makes a random change to the state, and adds it to the batch. Low regions change most, so high ones pin segments.
func (state *storeState) change(random *rand.Rand, batch *Batch) {
	region := uint64(min(random.IntN(regionCount), random.IntN(regionCount)))
	r := &state[region]
	switch choice := random.IntN(40); {
	case choice == 0:
		*r = replicaState{Tombstone: r.Tombstone + 1}
		batch.Destroy(region, r.Tombstone)
	case choice == 1: // as a snapshot does
		r.Floor, r.Entries = Point{r.Floor.Index + 1<<30, r.Hard.Term}, nil
		batch.DeleteFrom(region, 0)
		batch.Truncate(region, r.Floor)
	case choice < 6:
		r.Manifest = strings.Repeat("m", 1+random.IntN(500))
		batch.SetManifest(region, []byte(r.Manifest))
	case choice < 10 && len(r.Entries) > 0:
		count := 1 + random.IntN(len(r.Entries))
		r.Floor, r.Entries = Point{r.Floor.Index + uint64(count), r.Entries[count-1].Term}, r.Entries[count:]
		batch.Truncate(region, r.Floor)
	default:
		if choice < 14 { // a new leader replaces the end of the log
			r.Hard.Term, r.Hard.Vote, r.Entries = r.Hard.Term+1, random.Uint64(), r.Entries[:random.IntN(len(r.Entries)+1)]
			batch.SetHardState(region, r.Hard)
		}
		data := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(1<<random.IntN(15)))
		r.Entries = append(slices.Clip(r.Entries), entryState{r.Hard.Term, string(data)})
		batch.Append(region, []*raftpb.Entry{{Index: new(r.Floor.Index + uint64(len(r.Entries))), Term: new(r.Hard.Term), Data: data}})
	}
}

func (state *storeState) commit(t testing.TB, random *rand.Rand, s *Store) {
	batch := s.NewBatch()
	for range 1 + random.IntN(4) {
		state.change(random, batch)
	}
	must(t, batch.Commit())
}

func TestAPowerLossLeavesTheLastBatchOrTheOneUnderWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	disk := newDisk(t)
	var durable, attempted storeState
	for life := range 300 {
		running, changesLeft := disk, random.IntN(200)
		s, err := openOn(errorfs.Wrap(running, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
				if changesLeft--; changesLeft == -1 {
					disk = running.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random})
				}
			}
			return nil
		})))
		must(t, err)
		state := stateOf(t, s)
		if !cmp.Equal(state, normalized(attempted)) {
			if diff := cmp.Diff(normalized(durable), state); diff != "" {
				t.Fatalf("life %d:\n%.2000s", life, diff)
			}
		}
		for changesLeft >= 0 {
			durable, attempted = state, state
			if random.IntN(8) == 0 {
				must(t, s.Reclaim(t.Context(), random.IntN(2) == 0))
			} else {
				state.commit(t, random, s)
				attempted = state
			}
		}
	}
}

func normalized(state storeState) storeState {
	for i := range state {
		if len(state[i].Entries) == 0 {
			state[i].Entries = nil
		}
	}
	return state
}

func TestReclaimingBesideWritesAndReadsKeepsAllAndBoundsTheDisk(t *testing.T) {
	dir := t.TempDir() // a real one, where writes may bypass the page cache
	options := Options{FS: vfs.Default, Dir: dir, WitnessPath: dir + "/witness", SegmentBytes: 32 << 10}
	s, err := Open(options)
	must(t, err)
	batch := s.NewBatch()
	batch.Append(regionCount, []*raftpb.Entry{{Index: new(uint64(1)), Data: bytes.Repeat([]byte("pin"), bufferBytes/2)}})
	must(t, batch.Commit())

	done := make(chan struct{})
	var reclaiming sync.WaitGroup
	reclaiming.Go(func() {
		for range done {
			if err := s.Reclaim(t.Context(), true); err != nil {
				t.Error(err)
			}
		}
	})
	random := rand.New(rand.NewPCG(2, 2))
	var state storeState
	for i := range 1500 {
		if state.commit(t, random, s); i%20 == 0 {
			done <- struct{}{}
			if diff := cmp.Diff(normalized(state), stateOf(t, s)); diff != "" {
				t.Fatalf("%.2000s", diff)
			}
		}
	}
	close(done)
	reclaiming.Wait()
	must(t, s.Close())

	s, err = Open(options)
	must(t, err)
	defer s.Close()
	pinned, _, err := s.Load(regionCount)
	must(t, err)
	entries, err := pinned.Entries(1, 2, 0)
	must(t, err)
	if !cmp.Equal(normalized(state), stateOf(t, s)) || bytes.Count(entries[0].Data, []byte("pin")) != bufferBytes/2 {
		t.Error("the store changed when it was opened again")
	}
	var size int64
	for _, segment := range s.folder.segments {
		size += segment.size
	}
	if size > 5<<20 || len(s.folder.spares) > 0 {
		t.Errorf("under 2 MiB of live records take %d bytes and %d spares", size, len(s.folder.spares))
	}
}

// filesOf reads a whole disk.
func filesOf(t testing.TB, fs vfs.FS) map[string][]byte {
	names, err := fs.List("log")
	must(t, err)
	files := map[string][]byte{}
	for _, name := range append(names, "../witness") {
		name = fs.PathJoin("log", name)
		file, err := fs.Open(name)
		must(t, err)
		files[name], err = io.ReadAll(file)
		must(t, errors.Join(err, file.Close()))
	}
	return files
}

func diskOf(t testing.TB, files map[string][]byte) vfs.FS {
	disk := newDisk(t)
	for name, data := range files {
		file, err := disk.Create(name, vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = file.Write(slices.Clone(data))
		must(t, errors.Join(err, file.Close()))
	}
	return disk
}

func TestDamageNamesItsFileUnlessACrashCouldHaveTornThatFrame(t *testing.T) {
	disk, random := newDisk(t), rand.New(rand.NewPCG(3, 3))
	s, err := openOn(disk)
	must(t, err)
	var state storeState
	var starts []place // of the frames
	for len(s.folder.segments) < 3 || s.appender.next < s.appender.segment.first+3 {
		start := place{segment: s.appender.segment, offset: s.appender.end}
		if state.commit(t, random, s); s.appender.segment != start.segment {
			start = place{segment: s.appender.segment}
		}
		starts = append(starts, start)
	}
	crashed := filesOf(t, disk)
	delete(crashed, "witness")
	must(t, s.change(func() error { s.witness.record(s.appender.next - 1); return nil }))
	for files, frames := range map[*map[string][]byte][]place{&crashed: starts[:len(starts)-1], new(filesOf(t, disk)): starts} {
		for _, frame := range frames {
			name := s.folder.path(frame.segment)
			for _, offset := range []int64{0, 15, 19, frameHeaderBytes, frameHeaderBytes + 3, frameHeaderBytes + recordHeadBytes} {
				damaged := maps.Clone(*files)
				damaged[name] = slices.Clone(damaged[name])
				damaged[name][frame.offset+offset] ^= 1
				if _, err := openOn(diskOf(t, damaged)); !errors.Is(err, model.ErrCorrupt) || !strings.Contains(err.Error(), name) {
					t.Fatalf("a flip at %d+%d in %s gave %v", frame.offset, offset, name, err)
				}
			}
		}
	}
	for _, segment := range s.folder.segments {
		files := filesOf(t, disk)
		delete(files, s.folder.path(segment))
		if _, err := openOn(diskOf(t, files)); !errors.Is(err, model.ErrCorrupt) {
			t.Errorf("without %s, opening gave %v", segment.name(), err)
		}
	}
}

func TestAStartLogsATornFrameThatItDrops(t *testing.T) {
	disk := newDisk(t)
	s, err := openOn(disk)
	must(t, err)
	for _, value := range []string{"first", "second"} {
		batch := s.NewBatch()
		batch.SetNodeValue("name", []byte(value))
		must(t, batch.Commit())
	}
	name := s.folder.path(s.appender.segment)
	for _, flipped := range []int{-1, 0, 15, frameHeaderBytes + recordHeadBytes} {
		files, want := filesOf(t, disk), "second"
		if flipped >= 0 {
			files[name][blockBytes+flipped], want = ^files[name][blockBytes+flipped], "first"
		}
		var log strings.Builder
		s, err := Open(Options{FS: diskOf(t, files), Dir: "log", WitnessPath: "witness", Logger: slog.New(slog.NewTextHandler(&log, nil))})
		must(t, err)
		if got := string(s.NodeValue("name")); got != want || strings.Contains(log.String(), name+" offset=4096") != (flipped >= 0) {
			t.Errorf("with byte %d flipped, the value is %q and the log says %q", flipped, got, &log)
		}
	}
}

func TestAnEntryThatRotsWhileTheStoreIsOpenIsNotServed(t *testing.T) {
	disk := newDisk(t)
	s, err := openOn(disk)
	must(t, err)
	batch := s.NewBatch()
	batch.Append(1, []*raftpb.Entry{{Index: new(uint64(1)), Data: []byte("sound")}})
	must(t, batch.Commit())
	_, err = s.appender.file.WriteAt([]byte("r"), frameHeaderBytes+recordHeadBytes)
	must(t, err)
	log, _, err := s.Load(1)
	must(t, err)
	if _, err := log.Entries(1, 2, 0); !errors.Is(err, model.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestAReplayDoesNotLowerTheCommitIndex(t *testing.T) {
	s, err := openOn(newDisk(t))
	must(t, err)
	defer s.Close()
	for index := range uint64(3) {
		must(t, appendEntry(s, 7, index+1, 10, false))
	}
	must(t, errors.Join(s.RaiseCommit(7, 3), s.RaiseCommit(7, 2)))
	if _, state, err := s.Load(7); err != nil || state.Commit != 3 {
		t.Errorf("the state is %+v, %v", state, err)
	}
}

func FuzzOpen(f *testing.F) {
	disk := newDisk(f)
	s, err := openOn(disk)
	must(f, err)
	new(storeState).commit(f, rand.New(rand.NewPCG(4, 4)), s)
	name := s.folder.path(s.appender.segment)
	f.Add(filesOf(f, disk)[name][8:s.appender.end])
	f.Fuzz(func(t *testing.T, data []byte) {
		only := &segment{first: 1}
		s, err := openOn(diskOf(t, map[string][]byte{"log/" + only.name(): append(make([]byte, 8), data...)}))
		if err == nil {
			err = s.Close()
		}
		if err != nil && !errors.Is(err, model.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

func TestAHugeEntryIsReadBackOnlyOnceNothingElseHoldsIt(t *testing.T) {
	s, err := openOn(newDisk(t))
	must(t, err)
	log, _, err := s.Load(1)
	must(t, err)
	write := func(term uint64, data []byte) {
		entries, batch := []*raftpb.Entry{{Index: new(uint64(1)), Term: &term, Data: data}}, s.NewBatch()
		batch.Append(1, entries)
		must(t, batch.Commit())
		log.Appended(entries)
		log.Evict(1)
	}
	read := func() *raftpb.Entry {
		entries, err := log.Entries(1, 2, 0)
		must(t, err)
		return entries[0]
	}
	held := bytes.Repeat([]byte("a"), lentBytes)
	if write(1, held); &read().Data[0] != &held[0] || len(read().Data) != len(held) || read().GetTerm() != 1 {
		t.Error("an entry that is still in memory was not found there")
	}
	if write(2, []byte("small")); string(read().Data) != "small" || held[0] != 'a' {
		t.Error("an entry that was replaced came back")
	}
	write(3, bytes.Repeat([]byte("b"), lentBytes))
	if runtime.GC(); log.lent.find(1) != nil {
		t.Error("the log keeps an evicted entry alive")
	}
	if first := read(); bytes.Count(first.Data, []byte("b")) != lentBytes || first.GetTerm() != 3 || &read().Data[0] != &first.Data[0] {
		t.Error("an entry was read back wrongly, or twice")
	}
}
