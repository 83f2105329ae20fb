package node_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/internal/nodetest"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/node"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, err error, code model.Code, fragment string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), fragment) {
		t.Fatalf("got error %v, want %s with %q", err, code, fragment)
	}
}

// eventually waits for a state that background work should reach.
func eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(30 * time.Second)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			if *showLogs {
				_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			}
			t.Fatal(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func createTable(t testing.TB, store model.Store, name string, splits ...string) {
	t.Helper()
	_, err := store.CreateTable(t.Context(), model.Table{Name: name, Families: []model.Family{{Name: "f"}}}, splits)
	must(t, err)
}

func rowKey(i int) string { return fmt.Sprintf("row%05d", i) }

func rowKeys(from, to, step int) (keys []string) {
	for i := from; i < to; i += step {
		keys = append(keys, rowKey(i))
	}
	return keys
}

func writeAll(t testing.TB, store model.Store, table string, writes ...model.Write) error {
	results, err := store.Write(t.Context(), table, writes)
	for _, result := range results {
		if result.Err != nil {
			return result.Err
		}
	}
	return err
}

func putRows(t testing.TB, store model.Store, table string, keys []string, value string) {
	t.Helper()
	var writes []model.Write
	for _, key := range keys {
		writes = append(writes, model.Write{Key: key, Mutations: []model.Mutation{model.Set("f", "q", value)}})
	}
	err := writeAll(t, store, table, writes...)
	if errors.Is(err, model.ErrOutcomeUnknown) { // a busy machine can make a node look dead, and a put can be repeated
		err = writeAll(t, store, table, writes...)
	}
	must(t, err)
}

func readKeys(t testing.TB, store model.Store, table string, read model.Read) (keys []string, err error) {
	_, err = store.Read(t.Context(), table, read, func(row model.Row) error {
		keys = append(keys, row.Key)
		return nil
	})
	return keys, err
}

func wantKeys(t testing.TB, store model.Store, table string, read model.Read, want []string) {
	t.Helper()
	got, err := readKeys(t, store, table, read)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("read %d keys, want %d: %.200v", len(got), len(want), fmt.Sprint(got))
	}
}

func sstables(t testing.TB, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "sstables", "*"))
	must(t, err)
	return files
}

func TestReadsAndWritesCrossRegionsAndOutliveARestart(t *testing.T) {
	options := node.Options{Dir: t.TempDir()}
	n := nodetest.OpenWith(t, options)
	createTable(t, n, "t", rowKey(25), rowKey(50))
	keys := rowKeys(0, 100, 1)
	putRows(t, n, "t", keys, "v")
	must(t, n.Split(t.Context(), "t", rowKey(75)))
	must(t, n.Split(t.Context(), "t", rowKey(75)))
	must(t, n.DeleteRange(t.Context(), "t", model.Range{Start: rowKey(40), End: rowKey(60)}))
	keys = slices.Delete(keys, 40, 60)
	must(t, n.Close())

	n = nodetest.OpenWith(t, options)
	wantKeys(t, n, "t", model.Read{}, keys)
	wantKeys(t, n, "t", model.Read{Limit: 30}, keys[:30])
	wantKeys(t, n, "t", model.Read{Keys: []string{rowKey(99), rowKey(45), rowKey(1)}}, []string{rowKey(1), rowKey(99)})
	slices.Reverse(keys)
	wantKeys(t, n, "t", model.Read{Reverse: true, Limit: 70}, keys[:70])
	wantKeys(t, n, "t", model.Read{Reverse: true, Ranges: []model.Range{{End: rowKey(25)}}}, keys[55:])
	regions, err := n.Regions(t.Context(), "t")
	must(t, err)
	if len(regions) != 4 || regions[3].Range.Start != rowKey(75) || regions[3].Leader != n.ID() {
		t.Fatalf("regions: %+v", regions)
	}
	must(t, n.CheckReplicas(t.Context(), "t"))
}

func TestABadWriteFailsAlone(t *testing.T) {
	n := nodetest.Open(t)
	createTable(t, n, "t")
	results, err := n.Write(t.Context(), "t", []model.Write{
		{Key: "a", Mutations: []model.Mutation{model.Set("f", "q", "v"), model.Set("nope", "q", "v")}},
		{Key: "b", Mutations: []model.Mutation{model.Set("f", "q", "v")}},
		{Key: strings.Repeat("k", model.MaxKeyBytes+1), Mutations: []model.Mutation{model.DeleteRow()}},
	})
	must(t, err)
	wantCode(t, results[0].Err, model.ErrNotFound, `no family "nope"`)
	wantCode(t, results[2].Err, model.ErrTooLarge, "row key")
	misspelt := model.Write{Key: "b", If: model.IfMissing("g", "q"), Mutations: []model.Mutation{model.DeleteRow()}}
	wantCode(t, writeAll(t, n, "t", misspelt), model.ErrNotFound, `no family "g"`)
	wantKeys(t, n, "t", model.Read{}, []string{"b"})
	wantCode(t, writeAll(t, n, "absent", model.Write{Key: "a"}), model.ErrNotFound, `no table "absent"`)
}

func TestADroppedTableFreesItsFilesAndItsName(t *testing.T) {
	dir := t.TempDir()
	n := nodetest.OpenWith(t, node.Options{Dir: dir})
	createTable(t, n, "t", "m")
	putRows(t, n, "t", []string{"a", "z"}, "v")
	must(t, n.Flush(t.Context(), "t"))
	_, err := n.CreateTable(t.Context(), model.Table{Name: "t"}, nil)
	wantCode(t, err, model.ErrAlreadyExists, `"t"`)
	if len(sstables(t, dir)) != 2 {
		t.Fatalf("files after a flush: %v", sstables(t, dir))
	}
	must(t, n.DropTable(t.Context(), "t"))
	eventually(t, func() error { return noSSTables(t, dir) })
	createTable(t, n, "t")
	wantKeys(t, n, "t", model.Read{}, nil)
}

func noSSTables(t testing.TB, dir string) error {
	if files := sstables(t, dir); len(files) > 0 {
		return fmt.Errorf("files remain: %v", files)
	}
	return nil
}

func TestALargeRegionSplitsUnderWrites(t *testing.T) {
	n := nodetest.OpenWith(t, node.Options{SplitBytes: 256 << 10, ElectionTimeout: 50 * time.Millisecond})
	createTable(t, n, "t")
	written := 0
	eventually(t, func() error {
		putRows(t, n, "t", rowKeys(written, written+100, 1), rand.Text()+strings.Repeat(rand.Text(), 40))
		written += 100
		regions, err := n.Regions(t.Context(), "t")
		if err == nil && len(regions) < 3 {
			err = fmt.Errorf("only %d regions", len(regions))
		}
		return err
	})
	wantKeys(t, n, "t", model.Read{}, rowKeys(0, written, 1))
}

func TestTheDirectoryIsLockedAndPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	n := nodetest.OpenWith(t, node.Options{Dir: dir})
	createTable(t, n, "t")
	putRows(t, n, "t", []string{"a"}, "v")
	must(t, n.Flush(t.Context(), "t"))
	_, err := node.Open(node.Options{Dir: dir})
	wantCode(t, err, model.ErrFailedPrecondition, "in use")
	must(t, n.Close())
	must(t, filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return err
	}))
	must(t, node.Verify(t.Context(), dir))
}

func TestRecoverKeepsATableThatTheCatalogHadNotHeardOf(t *testing.T) {
	options := node.Options{Dir: t.TempDir(), ElectionTimeout: time.Hour} // no upkeep runs
	n := nodetest.OpenWith(t, options)
	createTable(t, n, "t")
	putRows(t, n, "t", []string{"a"}, "v")
	must(t, n.ForgetInCatalog(t.Context(), "t"))
	must(t, n.Close())
	must(t, node.Recover(options.Dir))
	wantKeys(t, nodetest.OpenWith(t, options), "t", model.Read{}, []string{"a"})
}
