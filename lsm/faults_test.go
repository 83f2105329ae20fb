package lsm_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

func TestAFullDiskLosesNothing(t *testing.T) {
	var full atomic.Bool
	h := newHarness(t, lsm.Options{MemtableBytes: 32 << 10, FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpFileWrite {
			return syscall.ENOSPC
		}
		return nil
	}))})
	full.Store(true)
	rows := 0
	var err error
	for ; err == nil; err = h.WaitForRoom(t.Context()) {
		h.fill(rows, rows+1)
		rows++
	}
	if flushErr := h.Flush(t.Context()); !errors.Is(err, model.ErrDiskFull) || !errors.Is(flushErr, model.ErrDiskFull) {
		t.Fatalf("a writer got %v, and Flush %v", err, flushErr)
	}
	h.wantRows(h.Tree, rows)

	full.Store(false)
	h.idle() // the retries need no prompting
	h.flushAndWait()
	h.Close()
	h.Tree = h.open(*h.published.Load())
	h.wantRows(h.Tree, rows)
}

func TestEachFailedFileOperationLosesNothing(t *testing.T) {
	for failing := int64(1); ; failing++ {
		var countdown atomic.Int64
		h := newHarness(t, lsm.Options{FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind != errorfs.OpRemove && op.Kind != errorfs.OpFileClose && countdown.Add(-1) == 0 {
				return errorfs.ErrInjected
			}
			return nil
		}))})
		h.fill(0, 20)
		h.flushAndWait()
		h.fill(10, 30)
		countdown.Store(failing)
		err := h.Compact(t.Context())
		if countdown.Swap(0) > 0 {
			return
		}
		if err != nil && !errors.Is(err, errorfs.ErrInjected) {
			t.Fatalf("operation %d: %v", failing, err)
		}
		h.wantRows(h.Tree, 30)
		h.check(h.Compact(t.Context()))
		if h.wantRows(h.Tree, 30); len(h.files()) != 2 {
			t.Fatalf("operation %d left %v", failing, h.files())
		}
	}
}

func TestTheFilesOfAFailedPublishStayUntilOneSucceeds(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	var refuse atomic.Bool
	refuse.Store(true)
	h.Close()
	h.Tree = must(h.engine.Open(*h.published.Load(), lsm.Hooks{Publish: func(m lsm.Manifest) error {
		if refuse.Load() {
			h.published.Store(&m) // as when only the acknowledgement is lost
			return errorfs.ErrInjected
		}
		return nil
	}}))
	h.fill(0, 10)
	if err := h.Flush(t.Context()); !errors.Is(err, errorfs.ErrInjected) {
		t.Fatal(err)
	}
	stored := h.open(*h.published.Load())
	h.wantRows(stored, 10)
	stored.Drop()
	refuse.Store(false)
	if h.flushAndWait(); len(h.files()) != 2 {
		t.Errorf("files %v", h.files())
	}
}

func TestDamageIsReportedAndNamed(t *testing.T) {
	for name, damage := range map[string]func(fs vfs.FS, path string) error{
		"missing": vfs.FS.Remove,
		"emptied": func(fs vfs.FS, path string) error { return must(fs.Create(path, "")).Close() },
		"flipped": func(fs vfs.FS, path string) error {
			_, err := must(fs.OpenReadWrite(path, "")).WriteAt([]byte("damage"), 20)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, lsm.Options{})
			h.fill(0, 10)
			h.flushAndWait()
			h.check(damage(h.options.FS, "/tables/00000001.sst"))
			var errs []error
			for _, read := range []model.Read{
				{Keys: []string{rowKey(1)}}, {Keys: []string{rowKey(1)}, ReverseColumns: true},
				{Ranges: []model.Range{{}}}, {Ranges: []model.Range{{}}, Reverse: true},
			} {
				_, err := h.Read(t.Context(), read, func(row model.Row) error { return errors.New("yielded a row") })
				errs = append(errs, err)
			}
			conditional := []model.Write{{Key: rowKey(1), If: model.IfMissing("a", "q"), Mutations: []model.Mutation{model.DeleteRow()}}}
			errs = append(errs, h.Verify(t.Context(), io.Discard), h.Compact(t.Context()), h.Apply(h.next(), conditional, make([]model.WriteResult, 1)))
			for i, err := range errs {
				if !errors.Is(err, model.ErrCorrupt) || !strings.Contains(err.Error(), "00000001.sst") {
					t.Errorf("call %d: %v", i, err)
				}
			}
			if got := h.damage.Load(); got != int64(len(errs)) {
				t.Errorf("%d reports of damage", got)
			}
		})
	}
}

func TestExportAndImport(t *testing.T) {
	from, to := newHarness(t, lsm.Options{Tuning: small}), newHarness(t, lsm.Options{})
	from.fill(0, 500)
	from.SetMeta(from.next(), []byte("meta"))
	from.flushAndWait()
	export := must(from.Export())
	from.Drop()
	var stream bytes.Buffer
	must(export.WriteTo(&stream))
	if export.Close(); len(from.files()) != 0 {
		t.Errorf("the export kept %v", from.files())
	}

	flipped := bytes.Clone(stream.Bytes())
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{flipped, stream.Bytes()[:stream.Len()-1]} {
		if _, err := to.engine.Import(export.Manifest, bytes.NewReader(damaged)); !errors.Is(err, model.ErrCorrupt) || len(to.files()) != 0 {
			t.Fatalf("got %v, and the files %v", err, to.files())
		}
	}
	imported := must(to.engine.Import(export.Manifest, &stream))
	tree := to.open(imported.Manifest)
	defer tree.Close()
	imported.Close()
	if to.wantRows(tree, 500); string(imported.Manifest.Meta) != "meta" || imported.Manifest.Index != from.index {
		t.Errorf("got %+v", imported.Manifest)
	}
}
