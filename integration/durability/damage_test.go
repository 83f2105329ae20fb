package durability

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

var damageRounds = flag.Int("damage-rounds", 1, "how many times each file is damaged in each way")

var damagedTables = []string{"one", "two"}

// buildDisk returns a directory whose two tables each have one write of every row in SSTables and a second in the log.
// With crashed, the node lost power instead of closing.
func buildDisk(t *testing.T, crashed bool) *vfs.MemFS {
	disk := vfs.NewCrashableMem()
	options := tinyOptions(disk)
	options.Tuning.FlushBytes, options.Tuning.FileBytes = 0, 0
	n, err := node.Open(options)
	must(t, err)
	for round := 1; round <= 2; round++ {
		for _, table := range damagedTables {
			if round == 1 {
				_, err := n.CreateTable(t.Context(), twoFamilies(table), nil)
				must(t, err)
			}
			for row := range rows {
				must(t, write(t.Context(), n, table, nthWrite(rowKey(row), round)))
			}
			if round == 1 {
				must(t, n.Flush(t.Context(), table))
			}
		}
	}
	image := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
	must(t, n.Close())
	if crashed {
		return image
	}
	return disk
}

func readFile(t *testing.T, fs vfs.FS, name string) []byte {
	file, err := fs.Open(name)
	must(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	must(t, err)
	return data
}

// copyDisk passes each file through edit, which returns nil to leave it out.
func copyDisk(t *testing.T, from vfs.FS, edit func(name string, data []byte) []byte) vfs.FS {
	to := vfs.NewMem()
	for _, name := range listFiles(from) {
		must(t, to.MkdirAll(path.Dir(name), 0o700))
		if data := edit(name, readFile(t, from, name)); data != nil {
			file, err := to.Create(name, vfs.WriteCategoryUnspecified)
			must(t, err)
			_, err = file.Write(data)
			must(t, errors.Join(err, file.Close()))
		}
	}
	return to
}

func sstablesOf(fs vfs.FS) []string {
	return slices.DeleteFunc(listFiles(fs), func(name string) bool { return !strings.Contains(name, "sstables/") })
}

// survey opens a damaged directory. Each table must give the right answer or an error that names the place of the damage.
func survey(t *testing.T, fs vfs.FS, damaged string) error {
	isSSTable := strings.Contains(damaged, "sstables/")
	named := func(err error) error {
		// The log store cannot always tell which of its files should have held what it lacks.
		if !strings.Contains(err.Error(), path.Base(damaged)) && (isSSTable || !strings.Contains(err.Error(), dataDir+"/log")) {
			return fmt.Errorf("the error does not name the file: %w", err)
		}
		return nil
	}
	before := sstablesOf(fs)
	n, err := node.Open(tinyOptions(fs))
	if err != nil {
		if isSSTable || !slices.Equal(before, sstablesOf(fs)) {
			return fmt.Errorf("the start failed, and left SSTables %v of %v: %w", sstablesOf(fs), before, err)
		}
		return named(err)
	}
	defer n.Close()
	failed := 0
	for _, table := range damagedTables {
		counts, err := readCounts(t.Context(), n, table)
		if err != nil {
			if failed++; !errors.Is(err, model.ErrCorrupt) || named(err) != nil {
				return fmt.Errorf("table %s: %s: %w", table, string(model.CodeOf(err)), err)
			}
			continue
		}
		for row := range rows {
			if counts[rowKey(row)] != 2 {
				return fmt.Errorf("table %s silently has %d writes of row %d", table, counts[rowKey(row)], row)
			}
		}
	}
	if isSSTable && failed > 1 {
		return errors.New("one SSTable stopped both tables")
	}
	return nil
}

func TestDamageGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	disk, random := buildDisk(t, false), rand.New(rand.NewPCG(*seed, 0))
	harms := map[string]func([]byte) []byte{
		"deleted":   func([]byte) []byte { return nil },
		"emptied":   func(data []byte) []byte { return data[:0] },
		"cut short": func(data []byte) []byte { return data[:random.IntN(len(data))] },
		"flipped": func(data []byte) []byte {
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			return data
		},
	}
	for range *damageRounds {
		for _, victim := range listFiles(disk) {
			for _, how := range slices.Sorted(maps.Keys(harms)) {
				fs := copyDisk(t, disk, func(name string, data []byte) []byte {
					if name == victim && (len(data) > 0 || how == "deleted") {
						return harms[how](data)
					}
					return data
				})
				if err := survey(t, fs, victim); err != nil {
					t.Errorf("%s %s: %v", victim, how, err)
				}
			}
		}
	}
}

func TestAWriteThatNeedsADamagedFileFailsAloneAndForGood(t *testing.T) {
	disk := vfs.NewCrashableMem()
	n := nodetest.OpenWith(t, tinyOptions(disk))
	_, err := n.CreateTable(t.Context(), twoFamilies("t"), nil)
	must(t, err)
	must(t, write(t.Context(), n, "t", model.Write{Key: "k", Mutations: []model.Mutation{model.Increment("b", "count", 1)}}))
	must(t, errors.Join(n.Flush(t.Context(), "t"), n.Close()))
	victim := sstablesOf(disk)[0]

	must(t, disk.Rename(victim, "aside"))
	n = nodetest.OpenWith(t, tinyOptions(disk))
	results, err := n.Write(t.Context(), "t", []model.Write{
		{Key: "k", Mutations: []model.Mutation{model.Set("a", "half", "1"), model.Increment("b", "count", 1)}},
		{Key: "k", Mutations: []model.Mutation{model.Set("a", "plain", "1")}},
	})
	if err != nil || !errors.Is(results[0].Err, model.ErrCorrupt) || results[1].Err != nil {
		t.Fatalf("got %v, %v", results, err)
	}
	must(t, write(t.Context(), n, "t", model.Write{Key: "k", Mutations: []model.Mutation{model.Set("a", "later", "1")}}))

	mended := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
	must(t, mended.Rename("aside", victim))
	var cells []string
	_, err = nodetest.OpenWith(t, tinyOptions(mended)).Read(t.Context(), "t", model.Read{}, func(row model.Row) error {
		for _, cell := range row.Cells {
			cells = append(cells, cell.Qualifier+"="+cell.Value)
		}
		return nil
	})
	if want := []string{"later=1", "plain=1", "count=1"}; err != nil || !slices.Equal(cells, want) {
		t.Errorf("got %v, %v, want %v", cells, err, want)
	}
}

func TestALostLogStoreDeletesNothing(t *testing.T) {
	for name, lost := range map[string]func(string) bool{
		"its files":            func(name string) bool { return strings.Contains(name, "/log/") },
		"all but the SSTables": func(name string) bool { return !strings.Contains(name, "sstables/") },
	} {
		disk := buildDisk(t, true)
		fs := copyDisk(t, disk, func(name string, data []byte) []byte {
			if lost(name) {
				return nil
			}
			return data
		})
		for range 2 { // the first attempt must not make the second succeed
			if _, err := node.Open(tinyOptions(fs)); !errors.Is(err, model.ErrCorrupt) {
				t.Fatalf("without %s, the start gave %v", name, err)
			}
		}
		if !slices.Equal(sstablesOf(fs), sstablesOf(disk)) {
			t.Errorf("without %s, SSTables were deleted", name)
		}
	}
}

func TestAReplayDoesNotSkipAnAcknowledgedWriteThatNeedsADamagedFile(t *testing.T) {
	disk := vfs.NewCrashableMem()
	n := nodetest.OpenWith(t, tinyOptions(disk))
	_, err := n.CreateTable(t.Context(), twoFamilies("t"), nil)
	must(t, err)
	increment := model.Write{Key: "k", Mutations: []model.Mutation{model.Increment("b", "count", 1)}}
	must(t, errors.Join(write(t.Context(), n, "t", increment), n.Flush(t.Context(), "t")))
	victim := sstablesOf(disk)[0]
	must(t, errors.Join(write(t.Context(), n, "t", increment), n.Close()))

	count := func() (value string, err error) {
		n := nodetest.OpenWith(t, tinyOptions(disk))
		_, err = n.Read(t.Context(), "t", model.Read{}, func(row model.Row) error {
			value = row.Cells[0].Value
			return nil
		})
		must(t, n.Close())
		return value, err
	}
	must(t, disk.Rename(victim, "aside"))
	if _, err := count(); !errors.Is(err, model.ErrCorrupt) {
		t.Errorf("without the file, a read gave %v", err)
	}
	must(t, disk.Rename("aside", victim))
	if value, err := count(); value != "2" || err != nil {
		t.Errorf("with the file put back, the count is %q, %v", value, err)
	}
}

func TestALogThatIsOlderThanTheSSTablesDeletesNone(t *testing.T) {
	disk := buildDisk(t, false)
	old := copyDisk(t, disk, func(_ string, data []byte) []byte { return data })
	n := nodetest.OpenWith(t, tinyOptions(disk))
	must(t, errors.Join(n.Compact(t.Context(), "one"), n.Close()))
	mixed := copyDisk(t, disk, func(name string, data []byte) []byte {
		if !strings.Contains(name, "sstables/") {
			return nil
		}
		return data
	})
	must(t, mixed.MkdirAll(dataDir+"/log", 0o700))
	for _, name := range listFiles(old) {
		if !strings.Contains(name, "sstables/") {
			must(t, vfs.CopyAcrossFS(old, name, mixed, name))
		}
	}

	n = nodetest.OpenWith(t, tinyOptions(mixed))
	if _, err := readCounts(t.Context(), n, "one"); !errors.Is(err, model.ErrCorrupt) {
		t.Errorf("a read gave %v", err)
	}
	for _, name := range sstablesOf(disk) {
		if _, err := mixed.Stat(name); err != nil {
			t.Error(err)
		}
	}
}
