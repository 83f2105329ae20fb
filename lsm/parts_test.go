package lsm

// These test the parts of a Tree alone, each with stand-ins for the others.

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/family"
	"github.com/tartandb/tartan/internal/task"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
)

var errRefused = errors.New("refused")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newBackground returns the surroundings of an empty tree with one family, whose id is 1.
func newBackground(t *testing.T) background {
	engine, err := OpenEngine(Options{FS: vfs.NewMem(), Dir: "/tables"})
	check(t, err)
	schema, err := model.Table{Name: "t", Families: []model.Family{{Name: "a"}}}.Created(1)
	check(t, err)
	work := task.NewGroup(context.Background())
	t.Cleanup(work.Close)
	return background{
		advisor: &advisor{}, idleness: &idleness{},
		engine: engine, work: work, hooks: Hooks{Publish: func(Manifest) error { return nil }},
		account:   engine.budget.open(work, func() bool { return false }),
		publisher: newPublisher(work, newFileSet(engine.directory, Manifest{Schema: schema}, stacks{})),
	}
}

func (d *draft) putCell(row string) {
	d.tables[0].Put(row, []memtable.Cell{{Qualifier: "q", Timestamp: d.clock, Value: "v"}}, &model.Rule{})
	d.markChanged(0)
}

func (d *draft) sealOneCell() *flushable {
	d.entries, d.index = d.entries+1, d.index+1
	d.putCell("row")
	return d.seal()
}

func TestReadStateTakesSnapshotsOnlyWhileItIsRead(t *testing.T) {
	d := newDraft(newBackground(t).publisher.current.Load())
	var visible readState
	visible.replace(&d)
	entry := func() (tookSnapshot bool) {
		before := visible.load()
		d.clock += readPeriod.Microseconds() + 1
		d.putCell("row")
		visible.noteEntry(&d)
		return visible.load() != before
	}
	if entry() || !visible.noteRead() || visible.clock.Load() != d.clock {
		t.Fatal("with no read, an entry should only move the clock and mark the state as stale")
	}
	if visible.refresh(&d); visible.noteRead() || len(visible.load().stacks[0].Layers) != 1 {
		t.Fatal("a refresh did not catch up")
	}
	if got := []bool{entry(), entry()}; !slices.Equal(got, []bool{true, false}) {
		t.Errorf("in the periods after a read, entries took snapshots: %v", got)
	}
}

func TestWriteBufferJoinsRequestsBehindAFlushButNotFullMemtables(t *testing.T) {
	shared := newBackground(t)
	files := shared.publisher.current.Load()
	var b writeBuffer
	var sealedAt []uint64
	b.open(files, shared.work, shared.account, 100, func(f *flushable) { sealedAt = append(sealedAt, f.header.Index) })
	apply := func(index uint64, bytes int64, need flushNeed) {
		check(t, b.apply(Position{Index: index}, func(*draft) (flushNeed, error) {
			shared.account.charge(bytes)
			return need, nil
		}))
	}
	apply(1, 10, flushSoon)
	apply(2, 10, flushSoon)
	apply(3, 90, noFlush)
	apply(4, 10, flushSoon)
	apply(5, 10, flushSoon)
	b.installFlushed(files)
	b.installFlushed(files)
	if !slices.Equal(sealedAt, []uint64{1, 3, 5}) || shared.account.bytes() != 20 {
		t.Errorf("sealed at %v, and holds %d bytes", sealedAt, shared.account.bytes())
	}

	err := b.apply(Position{Index: 6}, func(*draft) (flushNeed, error) { return noFlush, errRefused })
	if _, pinErr := b.pin((*fileSet).pin); !errors.Is(err, errRefused) || !errors.Is(pinErr, ErrMoved) {
		t.Errorf("a failed entry gave %v, and a read after it %v", err, pinErr)
	}
}

func TestPublisherKeepsTheFilesOfEveryManifestThatMayBeStored(t *testing.T) {
	shared := newBackground(t)
	p := shared.publisher
	sets := []*fileSet{p.current.Load()}
	publish := func(outcome error) error {
		return p.publish(func(current *fileSet) *fileSet {
			sets = append(sets, newFileSet(shared.engine.directory, current.manifest, stacks{}))
			return sets[len(sets)-1]
		}, func(Manifest) error { return outcome }, func(*fileSet) {
			if outcome != nil || sets[0].released.Load() {
				t.Error("a set was installed too early or too late")
			}
		})
	}
	released := func() (flags []bool) {
		for _, set := range sets {
			flags = append(flags, set.released.Load())
		}
		return flags
	}
	if err := publish(errRefused); !errors.Is(err, errRefused) || slices.Contains(released(), true) {
		t.Fatalf("got %v, and released %v", err, released())
	}
	if check(t, publish(nil)); !slices.Equal(released(), []bool{true, true, false}) {
		t.Errorf("released %v", released())
	}
	if shared.work.Stop(); !errors.Is(publish(nil), ErrMoved) {
		t.Error("a stopped tree published")
	}
}

func TestFlusherRetriesAndKeepsTheOrder(t *testing.T) {
	shared := newBackground(t)
	var mended atomic.Bool
	shared.hooks.Publish = func(Manifest) error {
		if !mended.Load() {
			return errRefused
		}
		return nil
	}
	var installed []uint64
	f := newFlusher(shared, func(files *fileSet) { installed = append(installed, files.manifest.Index) })
	d := newDraft(shared.publisher.current.Load())
	f.add(d.sealOneCell())
	f.add(d.sealOneCell())
	if err := f.await(t.Context(), 2); !errors.Is(err, errRefused) {
		t.Fatalf("got %v", err)
	}
	mended.Store(true)
	check(t, f.await(t.Context(), 2))
	if runs := len(shared.publisher.current.Load().layers[1]); !slices.Equal(installed, []uint64{1, 2}) || runs != 2 {
		t.Errorf("installed %v, in %d runs", installed, runs)
	}
}

func TestCompactorKeepsARunThatIsFlushedWhileItMerges(t *testing.T) {
	shared := newBackground(t)
	f, c := newFlusher(shared, func(*fileSet) {}), newCompactor(shared, func(*fileSet) {})
	d := newDraft(shared.publisher.current.Load())
	flush := func() []family.Layer {
		f.add(d.sealOneCell())
		check(t, f.await(t.Context(), d.entries))
		return shared.publisher.current.Load().layers[1]
	}
	flush()
	flush()
	var flushed *family.Run
	check(t, c.run(t.Context(), func(files *fileSet) *job {
		flushed = flush()[0].Run
		input := c.input(&files.manifest, &files.manifest.Schema.Families[0], files.layers[1])
		return &job{1, input, input.Everything("test")}
	}))
	if layers := shared.publisher.current.Load().layers[1]; len(layers) != 2 || layers[0].Run != flushed {
		t.Errorf("got the layers %v", layers)
	}
}

func TestBudgetSealsTheLargestAccountAndPassesOnItsFailure(t *testing.T) {
	b := newBudget(100, 0, 0)
	open := func(bytes int64) (a *account) {
		a = b.open(nil, func() bool { return a.seal() > 0 })
		a.charge(bytes)
		return a
	}
	small, large := open(20), open(40)
	if b.sealLargest(); small.active.Load() != 20 || large.sealed.Load() != 40 || !b.hasRoom() {
		t.Fatalf("%d bytes are active", b.active.Load())
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if small.reportBacklog(true); small.wait(ended) == nil || large.wait(ended) != nil {
		t.Error("a backlog must hold back its own tree's writers, and no others")
	}
	small.reportBacklog(false)
	small.charge(40)
	if large.reportFlush(errRefused); !errors.Is(small.wait(t.Context()), errRefused) {
		t.Error("with memory full, a writer did not get the flush's error")
	}
	large.close()
	if check(t, small.wait(t.Context())); b.total.Load() != 60 {
		t.Errorf("%d bytes are left", b.total.Load())
	}
}
