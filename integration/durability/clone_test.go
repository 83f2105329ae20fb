package durability

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/proctest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

// tablesState gives, for each table, how often its rows "a" and "z" have been written.
type tablesState map[string]int

// repairStep is one call of an operator who replaces a table by its past, with the tables that it leaves.
type repairStep struct {
	take func(ctx context.Context, store model.Store, before int64) error
	then tablesState
}

var repairSteps = []repairStep{
	{func(context.Context, model.Store, int64) error { return nil }, tablesState{"t": 3}},
	{func(ctx context.Context, store model.Store, _ int64) error {
		_, err := store.CloneTable(ctx, "t", "now", model.CloneOptions{})
		return err
	}, tablesState{"t": 3, "now": 3}},
	{func(ctx context.Context, store model.Store, before int64) error {
		_, err := store.CloneTable(ctx, "t", "then", model.CloneOptions{At: before})
		return err
	}, tablesState{"t": 3, "now": 3, "then": 2}},
	{func(ctx context.Context, store model.Store, _ int64) error { return store.DropTable(ctx, "t") }, tablesState{"now": 3, "then": 2}},
	{func(ctx context.Context, store model.Store, _ int64) error {
		_, err := store.UndropTable(ctx, "t")
		return err
	}, tablesState{"t": 3, "now": 3, "then": 2}},
	{func(ctx context.Context, store model.Store, _ int64) error { return store.PurgeTable(ctx, "t") }, tablesState{"now": 3, "then": 2}},
	{func(ctx context.Context, store model.Store, _ int64) error {
		_, err := store.RenameTable(ctx, "then", "t")
		return err
	}, tablesState{"t": 2, "now": 3}},
}

// quickOptions hurry the clean-up. They never flush the catalog, so that every SSTable belongs to some table.
func quickOptions(fs vfs.FS) node.Options {
	return node.Options{Dir: dataDir, FS: fs, MemoryBytes: 16 << 20, ElectionTimeout: 10 * time.Millisecond}
}

// tableToRepair returns a disk with a table whose first write is in a base, and an instant between its second and its third.
func tableToRepair(t *testing.T) (disk *vfs.MemFS, before int64) {
	disk = vfs.NewCrashableMem()
	n := nodetest.OpenWith(t, quickOptions(disk))
	_, err := n.CreateTable(t.Context(), twoFamilies("t"), []string{"m"})
	must(t, err)
	for i := 1; i <= 3; i++ {
		before = time.Now().UnixMicro()
		time.Sleep(time.Millisecond)
		must(t, errors.Join(write(t.Context(), n, "t", nthWrite("a", i)), write(t.Context(), n, "t", nthWrite("z", i))))
		if time.Sleep(time.Millisecond); i == 1 {
			_, err = n.AlterTable(t.Context(), "t", model.Alteration{History: new(time.Hour)})
			must(t, err)
		}
	}
	return disk.CrashClone(vfs.CrashCloneCfg{}), before
}

func readTables(ctx context.Context, store model.Store) (tablesState, error) {
	tables, err := store.ListTables(ctx)
	state := tablesState{}
	for _, table := range tables {
		counts, err := readCounts(ctx, store, table.Name)
		if err != nil || counts["a"] != counts["z"] {
			return nil, errors.Join(err, fmt.Errorf("table %s has %v", table.Name, counts))
		}
		state[table.Name] = counts["a"]
	}
	return state, err
}

// The disk is copied at every change to it, as a loss of power there would leave it.
func TestPowerLossLeavesEachCloneWholeOrAbsent(t *testing.T) {
	type crash struct {
		disk *vfs.MemFS
		done int // the last step that had returned
	}
	disk, before := tableToRepair(t)
	var mu sync.Mutex
	var crashes []crash
	var done atomic.Int64
	random := rand.New(rand.NewPCG(*seed, 0))
	n := nodetest.OpenWith(t, quickOptions(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpRemove {
			mu.Lock()
			defer mu.Unlock()
			step := int(done.Load())
			crashes = append(crashes, crash{disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: random.IntN(2) * 50, RNG: random}), step})
		}
		return nil
	}))))
	for i, step := range repairSteps {
		must(t, step.take(t.Context(), n, before))
		done.Store(int64(i))
	}
	must(t, n.Close())

	t.Logf("%d losses of power", len(crashes))
	for i, c := range crashes {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			ctx, n := t.Context(), nodetest.OpenWith(t, quickOptions(c.disk))
			state, err := readTables(ctx, n)
			must(t, err)
			if !maps.Equal(state, repairSteps[c.done].then) && !maps.Equal(state, repairSteps[min(c.done+1, len(repairSteps)-1)].then) {
				t.Fatalf("after step %d the tables are %v", c.done, state)
			}
			for _, name := range []string{"t", "now", "then"} {
				if err := n.PurgeTable(ctx, name); !errors.Is(err, model.ErrNotFound) {
					must(t, err)
				}
				delete(state, name)
				if rest, err := readTables(ctx, n); err != nil || !maps.Equal(rest, state) {
					t.Fatalf("without %s the tables are %v, want %v: %v", name, rest, state, err)
				}
			}
			proctest.Eventually(t, func() error {
				if replicas, files := n.Metrics().Raft.Replicas, sstables(c.disk); replicas > 1 || len(files) > 0 {
					return fmt.Errorf("%d replicas and the files %v are left", replicas, files)
				}
				return nil
			})
		})
	}
}

func TestAPurgeFreesAFullDisk(t *testing.T) {
	disk := newSmallDisk(48 << 20)
	n := nodetest.OpenWith(t, node.Options{Dir: dataDir, FS: disk, MemoryBytes: 16 << 20})
	ctx, bulky := t.Context(), twoFamilies("bulky")
	bulky.History = time.Hour
	for _, table := range []model.Table{twoFamilies("kept"), bulky} {
		_, err := n.CreateTable(ctx, table, nil)
		must(t, err)
	}
	var err error
	for i := 0; err == nil; i++ {
		if err = putNoise(ctx, n, "bulky", i); i == 50 { // a new rule takes a base, which then keeps these files
			_, err = n.AlterTable(ctx, "bulky", model.Alteration{Families: []model.FamilyChange{{Name: "a", MaxVersions: new(7)}}})
		}
	}
	if !errors.Is(err, model.ErrDiskFull) {
		t.Fatal(err)
	}
	must(t, n.DropTable(ctx, "bulky"))
	if len(sstables(disk.memory)) == 0 {
		t.Fatal("the dropped table was not kept")
	}
	must(t, n.PurgeTable(ctx, "bulky"))
	proctest.Eventually(t, func() error { return write(ctx, n, "kept", nthWrite("k", 1)) })
	if left := sstables(disk.memory); len(left) > 0 {
		t.Errorf("the purge left %v", left)
	}
}

func sstables(fs vfs.FS) []string {
	return slices.DeleteFunc(listFiles(fs), func(name string) bool { return !strings.HasSuffix(name, ".sst") })
}
