package node_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/internal/reference"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var salvageRounds = flag.Int("salvage-rounds", 4, "how many random bytes are damaged and salvaged around, in each layout")

func filesUnder(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

// flip changes a byte at some distance from the first place where the files under dir hold a text. It returns what undoes that.
func flip(t *testing.T, dir, text string, distance int) (undo func()) {
	for path, data := range filesUnder(t, dir) {
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			damaged := slices.Clone(data)
			damaged[at+distance] ^= 0x10
			must(t, os.WriteFile(path, damaged, 0o600))
			return func() { must(t, os.WriteFile(path, data, 0o600)) }
		}
	}
	t.Fatalf("no file under %s holds %q", dir, text)
	return nil
}

// stoppedNode has the flushed table "t" of 300 rows in three regions, whose values are stored as they are, and the table "other".
func stoppedNode(t *testing.T, layout model.Layout) (options node.Options, keys []string) {
	options = node.Options{Dir: t.TempDir(), ElectionTimeout: 20 * time.Millisecond, Tuning: lsm.Tuning{BlockBytes: 256, GroupRows: 16}}
	n, keys := nodetest.OpenWith(t, options), rowKeys(0, 300, 1)
	families := []model.Family{{Name: "f", Layout: layout, Compression: model.CompressionNone}}
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t", Families: families}, []string{rowKey(100), rowKey(200)})
	must(t, err)
	createTable(t, n, "other")
	for _, key := range keys {
		putRows(t, n, "t", []string{key}, reverse(key)+" is its value")
	}
	must(t, n.Flush(t.Context(), "t"))
	putRows(t, n, "other", []string{"a"}, "first unflushed")
	putRows(t, n, "other", []string{"b"}, "second unflushed")
	must(t, n.Close())
	return options, keys
}

func reverse(text string) string {
	reversed := []byte(text)
	slices.Reverse(reversed)
	return string(reversed)
}

func salvage(t *testing.T, dir string) (*node.Node, []node.Loss) {
	before, to := filesUnder(t, dir), filepath.Join(t.TempDir(), "new")
	salvaged, err := node.Salvage(t.Context(), dir, to)
	must(t, err)
	if !maps.EqualFunc(before, filesUnder(t, dir), bytes.Equal) {
		t.Error("the salvage changed its source")
	}
	_, err = node.Salvage(t.Context(), dir, to)
	wantCode(t, err, model.ErrFailedPrecondition, "not an empty directory")
	return nodetest.OpenWith(t, node.Options{Dir: to}), salvaged.Losses
}

// awaitDamage waits until the scrub has found one damaged replica, with no read of its table.
func awaitDamage(t *testing.T, n *node.Node) {
	eventually(t, func() error {
		if err := n.Ready(t.Context()); !errors.Is(err, model.ErrCorrupt) || n.Metrics().Raft.Damaged != 1 {
			return errors.Join(errors.New("the damage does not show"), err)
		}
		return nil
	})
}

func TestDamageToOneNodeIsFoundNamedAndSalvagedAround(t *testing.T) {
	t.Parallel()
	for _, layout := range []model.Layout{model.LayoutRow, model.LayoutColumn} {
		options, keys := stoppedNode(t, layout)
		undo := flip(t, filepath.Join(options.Dir, "sstables"), reverse(keys[150]), 0)

		copied, losses := salvage(t, options.Dir)
		if len(losses) != 1 || losses[0].Table != "t" || !losses[0].Keys.Contains(keys[150]) {
			t.Fatalf("%s: the losses are %+v", layout, losses)
		}
		kept := slices.DeleteFunc(slices.Clone(keys), losses[0].Keys.Contains)
		if wantKeys(t, copied, "t", model.Read{}, kept); len(kept) < 300-32 { // the largest group
			t.Errorf("%s: one damaged byte cost %d rows", layout, len(keys)-len(kept))
		}
		wantKeys(t, copied, "other", model.Read{}, []string{"a", "b"})

		n := nodetest.OpenWith(t, options)
		awaitDamage(t, n)
		_, err := readKeys(t, n, "t", model.Read{Keys: keys[150:151]})
		wantCode(t, err, model.ErrCorrupt, losses[0].Keys.String())
		undo()
		eventually(t, func() error { return n.Ready(t.Context()) })
	}
}

func TestSalvageListsEveryRowThatARandomByteCosts(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	for _, layout := range []model.Layout{model.LayoutRow, model.LayoutColumn, model.LayoutBoth} {
		options, keys := stoppedNode(t, layout)
		want := map[string]map[string]string{"t": {}, "other": {"a": "first unflushed", "b": "second unflushed"}}
		for _, key := range keys {
			want["t"][key] = reverse(key) + " is its value"
		}
		files := filesUnder(t, options.Dir)
		maps.DeleteFunc(files, func(_ string, data []byte) bool { return len(data) == 0 })
		paths := slices.Sorted(maps.Keys(files))
		for range *salvageRounds {
			path := paths[random.IntN(len(paths))]
			data := slices.Clone(files[path])
			at := random.IntN(len(data))
			for tries := 0; data[at] == 0 && tries < 1000; tries++ { // most of a log is padding
				at = random.IntN(len(data))
			}
			data[at] ^= 1 << random.IntN(8)
			must(t, os.WriteFile(path, data, 0o600))
			copied, losses := salvage(t, options.Dir)
			losses = slices.DeleteFunc(losses, func(l node.Loss) bool { return strings.Contains(l.Reason, "no readable catalog") }) // which excuses no row
			for table, values := range want {
				rows, _ := reference.Collect(t.Context(), copied, table, model.Read{}) // the table itself may be lost
				missing := maps.Clone(values)
				for _, row := range rows {
					if delete(missing, row.Key); row.Cells[0].Value != values[row.Key] {
						t.Fatalf("byte %d of %s: %s has the row %+v", at, path, table, row)
					}
				}
				for key := range missing {
					if !slices.ContainsFunc(losses, func(l node.Loss) bool { return (l.Table == "" || l.Table == table) && l.Keys.Contains(key) }) {
						t.Fatalf("byte %d of %s: %s lacks %s, and the losses are %+v", at, path, table, key, losses)
					}
				}
			}
			must(t, errors.Join(copied.Close(), os.WriteFile(path, files[path], 0o600)))
		}
	}
}

func TestADamagedEntryCostsOnlyARegionThatNeedsIt(t *testing.T) {
	t.Parallel()
	options, keys := stoppedNode(t, model.LayoutRow)
	log := filepath.Join(options.Dir, "log")
	flip(t, log, reverse(keys[290])+" is", 0)
	wantCode(t, node.Verify(t.Context(), options.Dir), model.ErrCorrupt, ".log is damaged")
	flip(t, log, "first unflushed", 0)

	copied, losses := salvage(t, options.Dir)
	if len(losses) != 1 || losses[0].Table != "other" {
		t.Errorf("the losses are %+v", losses)
	}
	wantKeys(t, copied, "other", model.Read{}, []string{"b"})

	n := nodetest.OpenWith(t, options)
	wantKeys(t, n, "t", model.Read{}, keys)
	_, err := readKeys(t, n, "other", model.Read{})
	wantCode(t, err, model.ErrCorrupt, ".log is damaged")
}

func TestSalvagePassesOverAMissingFileAndAFrameThatStopsTheNode(t *testing.T) {
	t.Parallel()
	options, keys := stoppedNode(t, model.LayoutRow)
	for path, data := range filesUnder(t, filepath.Join(options.Dir, "sstables")) {
		if bytes.Contains(data, []byte(reverse(keys[150]))) {
			must(t, os.Remove(path))
		}
	}
	for _, data := range filesUnder(t, filepath.Join(options.Dir, "log")) {
		if at := bytes.Index(data, []byte("first unflushed")); at >= 0 {
			flip(t, filepath.Join(options.Dir, "log"), "first unflushed", -at%4096) // the marker of its frame
		}
	}
	_, err := node.Open(options)
	wantCode(t, err, model.ErrCorrupt, "tartan salvage")

	copied, losses := salvage(t, options.Dir)
	wantKeys(t, copied, "t", model.Read{}, slices.Concat(keys[:100], keys[200:]))
	wantKeys(t, copied, "other", model.Read{}, []string{"b"})
	if len(losses) != 3 || !strings.HasPrefix(losses[0].Reason, "1 writes") || losses[1].Table != "other" ||
		!strings.Contains(losses[2].Reason, "missing") || !strings.Contains(losses[2].Reason, filepath.Join(options.Dir, "sstables")) {
		t.Errorf("the losses are %+v", losses)
	}
}

func TestSalvageDoesNotBringBackARegionWhoseMergeWasLost(t *testing.T) {
	t.Parallel()
	options, keys := stoppedNode(t, model.LayoutRow)
	n := nodetest.OpenWith(t, options)
	must(t, n.Merge(t.Context(), "t", keys[200]))
	must(t, n.DeleteRange(t.Context(), "t", model.Range{Start: keys[250]}))
	must(t, errors.Join(n.Flush(t.Context(), "t"), n.Close()))
	// The first manifest of those keys is that of the merge.
	merged, err := json.Marshal(model.Range{Start: keys[100]})
	must(t, err)
	damaged := false
	for path, data := range filesUnder(t, filepath.Join(options.Dir, "log")) {
		if at := bytes.Index(data, append([]byte(`"range":`), merged...)); at >= 0 {
			data[at], damaged = 0, true
			must(t, os.WriteFile(path, data, 0o600))
		}
	}
	copied, losses := salvage(t, options.Dir)
	if wantKeys(t, copied, "t", model.Read{}, keys[:250]); !damaged || len(losses) != 1 || losses[0].Table != "" {
		t.Errorf("the losses are %+v", losses)
	}
}

func TestASectorThatCannotBeReadIsDamage(t *testing.T) {
	t.Parallel()
	options, keys := stoppedNode(t, model.LayoutRow)
	options.FS = errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt && strings.HasSuffix(op.Path, ".sst") {
			if data, _ := os.ReadFile(op.Path); bytes.Contains(data, []byte(reverse(keys[150]))) {
				return syscall.EIO
			}
		}
		return nil
	}))
	n := nodetest.OpenWith(t, options)
	awaitDamage(t, n)
	_, err := readKeys(t, n, "t", model.Read{Keys: keys[150:151]})
	wantCode(t, err, model.ErrCorrupt, "affects the keys")
	wantKeys(t, n, "t", model.Read{Keys: keys[:100]}, keys[:100])
}

func TestAFollowerWithADamagedEntryIsRebuilt(t *testing.T) {
	c, leader := threeNodes(t, node.Options{})
	follower := (leader + 1) % 3
	putRows(t, c.node(leader), "t", []string{"a"}, "not yet flushed")
	putRows(t, c.node(leader), "t", []string{"b"}, "v")
	must(t, c.node(leader).CheckReplicas(t.Context(), "t"))
	c.kill(follower)
	disk := c.members[follower].disk
	names, err := disk.List("data/log")
	must(t, err)
	for _, name := range names {
		file, err := disk.OpenReadWrite("data/log/"+name, "")
		must(t, err)
		data, err := io.ReadAll(file)
		if at := bytes.Index(data, []byte("not yet flushed")); at >= 0 {
			_, err = file.WriteAt([]byte("rot"), int64(at))
		}
		must(t, errors.Join(err, file.Close()))
	}
	c.restart(follower)
	awaitSnapshot(c, follower, 0)
}

// awaitSnapshot waits until a member has had more snapshots than it had received, and holds what the others do.
func awaitSnapshot(c *testCluster, member int, received int64) {
	eventually(c.t, func() error {
		if m := c.node(member).Metrics().Raft; m.SnapshotsReceived == received || m.Damaged > 0 {
			return fmt.Errorf("it has not been rebuilt: %+v", m)
		}
		return nil
	})
	c.settle("t", 3)
	eventually(c.t, func() error { return c.node(0).CheckReplicas(c.t.Context(), "t") })
}

func TestTheScrubHasAFollowerRebuiltBeforeAnyReadNeedsIt(t *testing.T) {
	c, leader := threeNodes(t, node.Options{ElectionTimeout: 200 * time.Millisecond})
	follower := (leader + 1) % 3
	disk := c.members[follower].disk
	putRows(t, c.node(0), "t", rowKeys(0, 500, 1), "v")
	must(t, c.node(0).CheckReplicas(t.Context(), "t"))
	before := tableFiles(t, disk)
	must(t, c.node(0).Flush(t.Context(), "t"))
	received := c.node(follower).Metrics().Raft.SnapshotsReceived
	for _, name := range tableFiles(t, disk) {
		if !slices.Contains(before, name) {
			file, err := disk.OpenReadWrite("data/sstables/"+name, "")
			must(t, err)
			_, err = file.WriteAt([]byte("rot"), 10)
			must(t, errors.Join(err, file.Close()))
		}
	}
	awaitSnapshot(c, follower, received)
}

func TestARecoveredNodeListsTheKeysThatItLacks(t *testing.T) {
	t.Parallel()
	options := node.Options{Dir: t.TempDir(), Gossip: "127.0.0.1:0", ElectionTimeout: 200 * time.Millisecond, Replicas: 1}
	survivor := nodetest.OpenWith(t, options)
	other := nodetest.OpenWith(t, node.Options{Dir: t.TempDir(), Gossip: "127.0.0.1:0", ElectionTimeout: options.ElectionTimeout, Join: []string{survivor.GossipAddr()}})
	eventually(t, func() error {
		if nodes, err := survivor.Nodes(t.Context()); err != nil || len(nodes) < 2 || slices.ContainsFunc(nodes, func(n model.Node) bool { return n.State != model.NodeAlive }) {
			return errors.Join(fmt.Errorf("the nodes are %v", nodes), err)
		}
		return nil
	})
	// Each node gets half of "halved", and at least one of the other tables.
	createTable(t, survivor, "halved", "m")
	tables := []string{"halved", "x", "y", "z"}
	for _, table := range tables[1:] {
		createTable(t, survivor, table)
	}
	must(t, errors.Join(other.Close(), survivor.Close(), node.ForceRecover(options.Dir)))

	alone := nodetest.OpenWith(t, node.Options{Dir: options.Dir, ElectionTimeout: options.ElectionTimeout})
	var unavailable []node.Loss
	for _, table := range tables {
		regions, err := alone.Regions(t.Context(), table)
		must(t, err)
		for _, r := range regions {
			if r.State == model.RegionUnavailable {
				unavailable = append(unavailable, node.Loss{Table: table, Keys: r.Range})
			} else {
				putRows(t, alone, table, []string{r.Range.Start + "a"}, "v")
			}
		}
	}
	must(t, alone.Close())
	if len(unavailable) < 2 {
		t.Errorf("the unavailable keys are %+v", unavailable)
	}
	_, losses := salvage(t, options.Dir)
	if !slices.EqualFunc(losses, unavailable, func(a, b node.Loss) bool { return a.Table == b.Table && a.Keys == b.Keys }) {
		t.Errorf("without %+v, the losses are %+v", unavailable, losses)
	}
}
