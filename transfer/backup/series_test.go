package backup

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"

	"github.com/tartandb/tartan/client"
	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first random series of backups")
	runs      = flag.Uint64("runs", 2, "how many random series of backups to make")
)

func contents(t *testing.T, store model.Store, table string) []model.Row {
	return must(reference.Collect(t.Context(), store, table, model.Read{Versions: model.AllVersions}))
}

// instant is a table as it was, and whether the backups must be able to restore exactly that.
type instant struct {
	time  time.Time
	rows  []model.Row
	exact bool
}

// story changes a table at random, backs it up now and then, and remembers what it held.
type story struct {
	*testing.T
	random   *rand.Rand
	store    model.Store
	dir      string
	instants []instant
	pending  []instant // since the last backup
	streamed bool      // the table has had a history, and lost nothing to its schema, since the last backup
	history  time.Duration
	kinds    map[Kind]int
}

func (s *story) alter(alteration model.Alteration) {
	must(s.store.AlterTable(s.Context(), "t", alteration))
}

func (s *story) change() {
	pick := func(words ...string) string { return words[s.random.IntN(len(words))] }
	key, family, qualifier := pick("a", "b", "m", "n", "z"), pick("all", "two"), pick("", "x", "y")
	switch n := s.random.IntN(40); n {
	case 0:
		must(0, s.store.DeleteRange(s.Context(), "t", model.Range{Start: min(key, "n"), End: "z"}))
	case 1:
		s.alter(model.Alteration{Families: []model.FamilyChange{{Name: "all", Action: model.FamilyDrop}, {Name: "all"}}})
		s.streamed = false
	case 2:
		s.alter(model.Alteration{Families: []model.FamilyChange{{Name: "two", MaxVersions: new(1 + s.random.IntN(3))}}})
		s.streamed = false
	case 3:
		s.history, s.streamed = time.Hour-s.history, false
		s.alter(model.Alteration{History: &s.history})
	case 4:
		added := fmt.Sprint("new", s.random.IntN(3))
		s.alter(model.Alteration{Families: []model.FamilyChange{{Name: added}}})
		apply(s.T, s.store, "t", key, model.Set(added, qualifier, "v"))
	case 5:
		must(0, s.store.Split(s.Context(), "t", key))
	case 6, 7:
		must(0, s.store.Merge(s.Context(), "t", key))
	case 8, 9:
		loader := client.NewDB(s.store, nil).Table("t").NewLoader(s.Context())
		must(0, errors.Join(loader.Add("a", model.Set(family, qualifier, "loaded")), loader.Add(key, model.Set(family, "x", "").At(2)), loader.Close()))
	default:
		timestamp := s.random.Int64N(4)
		mutations := []model.Mutation{
			model.Set(family, qualifier, fmt.Sprint(n)), model.Set(family, qualifier, fmt.Sprint(n)).At(timestamp),
			model.Set(family, qualifier, "").At(timestamp), model.Increment(family, "n", 1), model.Accumulate("sum", qualifier, timestamp, 3),
			model.DeleteVersion(family, qualifier, timestamp), model.DeleteColumn(family, qualifier), model.DeleteRow(),
		}
		apply(s.T, s.store, "t", key, mutations[s.random.IntN(len(mutations))], mutations[s.random.IntN(5)])
	}
}

// mark notes an instant after every change so far and before every later one, by the regions' clocks too.
func (s *story) mark() {
	name, release := temporary(s.Context(), s.store, "t")
	defer release()
	clone := must(s.store.CloneTable(s.Context(), "t", name, model.CloneOptions{ReadOnly: true}))
	s.pending = append(s.pending, instant{time.UnixMicro(clone.Time), contents(s.T, s.store, "t"), s.streamed})
}

func (s *story) backUp(mode Mode) {
	table := must(Add(s.Context(), s.store, s.dir, nil, mode, nil)).Tables[0]
	if mode == Incremental && s.streamed && table.Kind() != KindChanges {
		s.Errorf("a table with a history was stored as %s", table.Kind())
	}
	for _, at := range s.pending {
		at.exact = at.exact && table.Changes != nil
		s.instants = append(s.instants, at)
	}
	s.instants = append(s.instants, instant{time.UnixMicro(table.Time), contents(s.T, s.store, "t"), true})
	s.kinds[table.Kind()]++
	s.pending, s.streamed = nil, s.history > 0
}

func (s *story) restoreEach(instants []instant) {
	for _, at := range instants {
		restored := must(Restore(s.Context(), s.store, s.dir, RestoreOptions{At: at.time, As: "copy"}))[0]
		if restored.Time.After(at.time) || (at.exact && !restored.Time.Equal(at.time)) {
			s.Errorf("asked for %s, and got %s", at.time, restored.Time)
		}
		if difference := cmp.Diff(at.rows, contents(s.T, s.store, "copy")); difference != "" && restored.Time.Equal(at.time) {
			s.Fatalf("at %s (-want +got):\n%s", at.time, difference)
		}
		must(0, s.store.DropTable(s.Context(), "copy"))
	}
}

func TestEveryInstantOfASeriesRestoresBeforeAndAfterPruning(t *testing.T) {
	kinds := map[Kind]int{}
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		t.Log("seed", seed)
		s := &story{T: t, random: rand.New(rand.NewPCG(seed, 0)), store: nodetest.Open(t), dir: t.TempDir(), kinds: kinds}
		s.history = time.Duration(seed%2) * time.Hour
		must(s.store.CreateTable(t.Context(), model.Table{Name: "t", History: s.history, Families: []model.Family{
			{Name: "all"}, {Name: "two", Rule: model.Rule{MaxVersions: 2}}, {Name: "sum", Aggregate: model.AggregateSum}, {Name: "still"},
		}}, []string{"m"}))
		for i := range 200 { // so that differences stay smaller than the full backup
			apply(t, s.store, "t", "zz", model.Set("still", fmt.Sprint(i), fmt.Sprint(s.random.Uint64())))
		}
		s.backUp(First)
		for round := range 12 {
			for step := range 10 {
				if s.change(); step == 4 {
					s.mark()
				}
			}
			s.backUp(ModeOf(true, round == 5))
		}
		s.restoreEach(s.instants)

		kept := s.instants[len(s.instants)-6:]
		pruning := must(Prune(t.Context(), s.dir, Retention{Since: kept[0].time}, false))
		if left := must(Verify(t.Context(), s.dir, nil)); len(pruning.Removed) < 6 || len(left) != 13-len(pruning.Removed) {
			t.Errorf("%d backups were removed, and %d are left", len(pruning.Removed), len(left))
		}
		s.restoreEach(kept)
		if _, err := Restore(t.Context(), s.store, s.dir, RestoreOptions{At: s.instants[2].time, As: "copy"}); err == nil {
			t.Error("an instant that was pruned was restored")
		}
	}
	if kinds[KindChanges] < 3 || kinds[KindDifferences] < 3 {
		t.Errorf("the backups were of the kinds %v", kinds)
	}
}

// In both cases the history has every change after the last backup's time, but they do not follow that backup's rows.
func TestAnIncrementBuildsOnlyOnThePastThatTheTableHad(t *testing.T) {
	for _, slip := range []string{"a clock that is set back", "a directory that is put back"} {
		var ahead atomic.Int64
		disk, dir, ctx := vfs.NewCrashableMem(), t.TempDir(), t.Context()
		options := node.Options{Dir: "data", FS: disk, Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }}
		store := nodetest.OpenWith(t, options)
		must(store.CreateTable(ctx, model.Table{Name: "t", History: time.Hour, Families: []model.Family{{Name: "f"}}}, []string{"m"}))
		options.FS = disk.CrashClone(vfs.CrashCloneCfg{})
		ahead.Store(int64(30 * time.Second))
		apply(t, store, "t", "before", model.Set("f", "q", "v"))
		must(Add(ctx, store, dir, nil, First, nil))

		if ahead.Store(0); strings.Contains(slip, "clock") {
			must(0, store.RewindClock(ctx, "t"))
		} else {
			store = nodetest.OpenWith(t, options)
		}
		apply(t, store, "t", "between", model.Set("f", "q", "v"))
		ahead.Store(int64(40 * time.Second))
		for _, want := range []Kind{KindDifferences, KindChanges} {
			if kind := must(Add(ctx, store, dir, nil, Incremental, nil)).Tables[0].Kind(); kind != want {
				t.Errorf("after %s, a backup is of %s, want %s", slip, kind, want)
			}
		}
		must(Restore(ctx, store, dir, RestoreOptions{As: "copy"}))
		expectCopy(t, store, "t", store, "copy")
	}
}

// Under a limit on versions, each of these deletes is recorded as two.
func TestAChangeLargerThanAWriteIsReplayed(t *testing.T) {
	store, dir, ctx := nodetest.Open(t), t.TempDir(), t.Context()
	must(store.CreateTable(ctx, model.Table{Name: "t", History: time.Hour, Families: []model.Family{{Name: "f", Rule: model.Rule{MaxVersions: 1}}}}, nil))
	must(Add(ctx, store, dir, nil, First, nil))
	deletes := slices.Repeat([]model.Mutation{model.DeleteVersion("f", "gone", 1)}, model.MaxMutations/2+1)
	apply(t, store, "t", "k", append(deletes, model.Set("f", "q", "v"))...)
	cut := must(Add(ctx, store, dir, nil, Incremental, nil)).Tables[0].Time
	must(Restore(ctx, store, dir, RestoreOptions{As: "restored"}))
	expectCopy(t, store, "t", store, "restored")
	must(store.CloneTable(ctx, "t", "cloned", model.CloneOptions{At: cut}))
	expectCopy(t, store, "t", store, "cloned")
}

func TestPruningKeepsTheLastBackupOfEachTableThatStillExists(t *testing.T) {
	store, dir := nodetest.Open(t), t.TempDir()
	for _, name := range []string{"a", "b", "gone"} {
		fillRandomly(t, store, name, 1, 1, 1)
	}
	must(Add(t.Context(), store, dir, nil, First, nil))
	must(0, store.DropTable(t.Context(), "gone"))
	for _, names := range [][]string{nil, {"a"}, {"a"}} {
		must(Add(t.Context(), store, dir, names, Full, nil))
	}
	for _, dryRun := range []bool{true, false} {
		must(Restore(t.Context(), store, dir, RestoreOptions{Tables: []string{"gone"}, Replace: true}))
		removed := must(Prune(t.Context(), dir, Retention{Last: 1}, dryRun)).Removed
		if len(removed) != 2 || removed[0].number != 1 || removed[1].number != 3 {
			t.Errorf("removed %+v", removed)
		}
	}
	var names []string
	for _, restored := range must(Restore(t.Context(), nodetest.Open(t), dir, RestoreOptions{})) {
		names = append(names, restored.Schema.Name)
	}
	if !slices.Equal(names, []string{"a", "b"}) {
		t.Errorf("restored %v", names)
	}
}
