package lsm_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
)

// keptEntry is a log that keeps the body of a load's entry, and applies nothing.
type keptEntry struct {
	now  int64
	body string
}

func (e *keptEntry) Now() int64 { return e.now }

func (e *keptEntry) Ingest(_ context.Context, body []string) error {
	e.body = strings.Join(body, "")
	return nil
}

func (e *keptEntry) Write(context.Context, []model.Write) error { return errors.ErrUnsupported }

// loadEntry returns the body of an entry that gives each of pinnedRows rows 1 kB of noise in both families.
func (h *harness) loadEntry() string {
	var writes []model.Write
	noise, value := rand.NewChaCha8([32]byte{}), make([]byte, 1000)
	for i := range pinnedRows {
		must(noise.Read(value))
		writes = append(writes, model.Write{Key: rowKey(i), Mutations: []model.Mutation{
			model.Set("a", "q", "0 "+string(value)), model.Set("b", "q", string(value)),
		}})
	}
	entry := &keptEntry{now: h.now}
	block := model.Block{First: rowKey(0), Last: rowKey(pinnedRows - 1), Data: string(codec.AppendWrites(nil, writes))}
	h.check(h.Load(h.t.Context(), entry, model.Range{}, []model.Block{block}))
	return entry.body
}

func TestALoadDoesNotWaitForTheReaderOfAQuery(t *testing.T) {
	h := newHarness(t, lsm.Options{WorkBytes: 32 << 20})
	if !h.engine.WorkMemory().TryReserve(2 << 20) {
		t.Fatal("there is no room for a result")
	}
	if h.loadEntry() == "" || h.engine.WorkMemory().Add(0) != 2<<20 {
		t.Errorf("the load made no entry, or left %d bytes counted", h.engine.WorkMemory().Add(0))
	}
}

func TestALoadThatNeedsADamagedFile(t *testing.T) {
	for name, test := range map[string]struct {
		alone, salvage bool
		refusal, err   error
	}{
		"stops a replica that has peers": {err: model.ErrCorrupt},
		"fails alone on a lone replica":  {alone: true, refusal: model.ErrCorrupt},
		"is kept by a salvage":           {alone: true, salvage: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, lsm.Options{Salvage: test.salvage, FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind == errorfs.OpOpen {
					return model.ErrCorrupt
				}
				return nil
			}))})
			h.write(rowKey(7), model.Set("a", "q", "future").At(h.now+5000))
			h.flushAndWait()
			at := h.next()
			at.Alone = test.alone
			refusal, err := h.Ingest(at, h.loadEntry())
			if !errors.Is(err, test.err) || (err == nil && !errors.Is(refusal, test.refusal)) || h.damage.Load() == 0 {
				t.Fatalf("got the refusal %v and the error %v, with %d reports of damage", refusal, err, h.damage.Load())
			}
			if test.refusal != nil && h.published.Load().Index != at.Index {
				t.Error("a replay could apply the load that was refused")
			}
			if loaded := len(h.published.Load().Families) == 2; loaded != test.salvage {
				t.Errorf("the load was stored: %v", loaded)
			}
		})
	}
}

// scanALoad starts a slow scan between a load and its flush, which it then awaits. It calls flushed once the files are written.
func (h *harness) scanALoad(flushed func()) (finish func() (int, error)) {
	var stall sync.Mutex
	h.Close()
	h.Tree = must(h.engine.Open(*h.published.Load(), lsm.Hooks{Publish: func(m lsm.Manifest) error {
		stall.Lock()
		defer stall.Unlock()
		flushed()
		return h.publish(m)
	}}))
	stall.Lock()
	h.check(errors.Join(h.Ingest(h.next(), h.loadEntry())))
	finish = h.slowScan(0)
	stall.Unlock()
	h.flushAndWait()
	return finish
}

func TestASlowScanDoesNotKeepALoadInMemory(t *testing.T) {
	h := newHarness(t, lsm.Options{Dir: t.TempDir(), FS: vfs.Default, MemtableBytes: pinnedBudget, CacheBytes: 1 << 18})
	finish := h.scanALoad(func() {})
	if files := h.files(); len(files) != 4 {
		t.Errorf("the files are %v; want one flushed and one spilled for each family", files)
	}
	if rows, err := finish(); rows != pinnedRows || err != nil {
		t.Errorf("the scan read %d rows, with the error %v", rows, err)
	}
	for len(h.files()) > 2 {
		runtime.GC() // the temporary files go with their last reader
	}
}

func TestASlowScanFailsIfItsLoadCannotBeSpilled(t *testing.T) {
	fs, full := fillableFS()
	h := newHarness(t, lsm.Options{FS: fs, MemtableBytes: pinnedBudget, CacheBytes: 1 << 18})
	finish := h.scanALoad(func() { full.Store(true) })
	if rows, err := finish(); !errors.Is(err, model.ErrUnavailable) || errors.Is(err, model.ErrCorrupt) {
		t.Errorf("the scan read %d rows, with the error %v", rows, err)
	}
	h.wantRows(h.Tree, pinnedRows)
}
