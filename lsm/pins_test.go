package lsm_test

import (
	"errors"
	"fmt"
	"iter"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"weak"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

const (
	pinnedRows   = 400
	pinnedBudget = 4 << 20
)

// overwrite gives every row a new value of 2 kB in place, and deletes the row of the round's number.
func (h *harness) overwrite(round int) {
	for i := range pinnedRows {
		h.write(rowKey(i), model.Set("a", "q", fmt.Sprintf("%d %s", round, strings.Repeat("v", 2000))).At(1000))
	}
	h.write(rowKey(pinnedRows-1-round), model.DeleteRow())
}

// slowScan reads one row, and returns a function that reads the rest and counts those that have the round's value.
func (h *harness) slowScan(round int) (finish func() (int, error)) {
	var err error
	next, stop := iter.Pull(func(yield func(string) bool) {
		read := model.Read{Ranges: []model.Range{{}}, Reverse: round%2 == 1}
		_, err = h.Read(h.t.Context(), read, func(row model.Row) error {
			yield(row.Cells[0].Value)
			return nil
		})
	})
	h.t.Cleanup(stop)
	value, more := next()
	return func() (rows int, _ error) {
		for ; more; value, more = next() {
			if strings.HasPrefix(value, fmt.Sprint(round, " ")) {
				rows++
			} else {
				h.t.Errorf("scan %d saw %.10q", round, value)
			}
		}
		return rows, err
	}
}

func TestSlowScansKeepTheirInstantWithoutKeepingTheirMemtables(t *testing.T) {
	for _, flushed := range []bool{true, false} {
		t.Run(fmt.Sprint("flushed=", flushed), func(t *testing.T) {
			h := newHarness(t, lsm.Options{Dir: t.TempDir(), FS: vfs.Default, MemtableBytes: pinnedBudget, CacheBytes: pinnedBudget})
			h.overwrite(0)
			h.flushAndWait() // so that deletes need tombstones
			runtime.GC()
			before := liveHeap()
			var scans []func() (int, error)
			for round := range 30 { // their snapshots have 25 MB
				h.overwrite(round)
				if scans = append(scans, h.slowScan(round)); flushed {
					h.flushAndWait()
				}
			}
			h.idle()
			runtime.GC()
			if grown := liveHeap() - before; grown > 4*pinnedBudget {
				t.Errorf("the scans hold %.0f bytes", grown)
			}
			for round, finish := range scans {
				if rows, err := finish(); rows != pinnedRows-1 || err != nil {
					t.Errorf("scan %d read %d rows, with the error %v", round, rows, err)
				}
			}
			h.check(h.Compact(t.Context()))
			for clear(scans); len(h.files()) > 1 && t.Context().Err() == nil; {
				runtime.GC() // the temporary files go with their last reader
			}
		})
	}
}

func TestATreeLetsGoOfAnEntryOnceItIsFlushed(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.fill(0, 10)
	h.flushAndWait()
	for name, mutations := range map[string]func(text string) []model.Mutation{
		"set": func(text string) []model.Mutation { return []model.Mutation{model.Set("a", text[:1], text)} },
		"delete": func(text string) []model.Mutation {
			return []model.Mutation{model.DeleteColumn("a", text[:1]), model.DeleteRow()}
		},
		"append": func(text string) []model.Mutation {
			return []model.Mutation{model.Set("a", text[:1], text), model.Append("b", text[:1], text[:1])}
		},
		"refused": func(text string) []model.Mutation {
			return []model.Mutation{model.Set("a", text[:1], text), model.Increment("a", text[:1], 1)}
		},
	} {
		entry := []byte(rowKey(1) + strings.Repeat("v", 100_000))
		text, kept := codec.Borrow(entry), weak.Make(&entry[0])
		writes := []model.Write{{Key: text[:len(rowKey(1))], Mutations: mutations(text), Token: text[:3] + name}}
		h.check(h.Apply(h.next(), writes, make([]model.WriteResult, 1)))
		h.flushAndWait()
		runtime.GC() // what a sync.Pool holds takes two collections
		if runtime.GC(); kept.Value() != nil {
			t.Errorf("the entry of a %s is still in memory", name)
		}
	}
}

// fillableFS returns a file system that creates no file while full is set.
func fillableFS() (_ vfs.FS, full *atomic.Bool) {
	full = new(atomic.Bool)
	return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpCreate {
			return syscall.ENOSPC
		}
		return nil
	})), full
}

func TestASlowScanFailsIfItsMemtableCannotBeSpilled(t *testing.T) {
	fs, full := fillableFS()
	h := newHarness(t, lsm.Options{FS: fs, MemtableBytes: pinnedBudget, CacheBytes: 1 << 20})
	full.Store(true)
	h.overwrite(0)
	finish := h.slowScan(0)
	h.overwrite(1)
	h.idle()
	if rows, err := finish(); !errors.Is(err, model.ErrUnavailable) {
		t.Errorf("the scan read %d rows, with the error %v", rows, err)
	}
	h.wantRows(h.Tree, pinnedRows-1)
}

func TestAFailedSpillSparesAFamilyThatHasNotChanged(t *testing.T) {
	fs, full := fillableFS()
	h := newHarness(t, lsm.Options{FS: fs, MemtableBytes: pinnedBudget, CacheBytes: 1 << 20})
	full.Store(true)
	overwriteB := func() {
		for i := range pinnedRows {
			h.write(rowKey(i), model.Set("b", "q", strings.Repeat("v", 2000)).At(1000))
		}
	}
	h.write("quiet", model.Set("a", "q", "v"))
	overwriteB()
	view := must(h.View(model.Range{}))
	defer view.Close()
	overwriteB()
	h.idle()
	if _, err := view.Read(t.Context(), model.Read{}, func(model.Row) error { return nil }); !errors.Is(err, model.ErrUnavailable) {
		t.Errorf("the slow read got %v", err)
	}
	h.wantRows(h.Tree, pinnedRows+1)
}
