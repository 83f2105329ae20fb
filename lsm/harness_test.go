package lsm_test

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tartandb/tartan/internal/version"
	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// harness is one tree with the families a and b.
type harness struct {
	*lsm.Tree
	t         testing.TB
	options   lsm.Options
	engine    *lsm.Engine
	published atomic.Pointer[lsm.Manifest]
	damage    atomic.Int64
	index     uint64
	now       int64
}

func newHarness(t testing.TB, options lsm.Options) *harness {
	if options.Dir == "" {
		options.Dir = "/tables"
		if options.FS == nil {
			options.FS = vfs.NewMem()
		}
	}
	h := &harness{t: t, options: options, engine: must(lsm.OpenEngine(options)), now: 1e15}
	h.published.Store(&lsm.Manifest{Schema: must(model.Table{Name: "t", Families: []model.Family{{Name: "a"}, {Name: "b"}}}.Created(1))})
	h.Tree = h.open(*h.published.Load())
	t.Cleanup(func() {
		h.Close()
		h.check(h.engine.Close())
	})
	return h
}

func (h *harness) open(m lsm.Manifest) *lsm.Tree {
	return must(h.engine.Open(m, lsm.Hooks{Publish: h.publish, Damaged: func(error) { h.damage.Add(1) }}))
}

func (h *harness) publish(m lsm.Manifest) error {
	h.published.Store(&m)
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (h *harness) check(err error) {
	if err != nil {
		h.t.Helper()
		h.t.Fatal(err)
	}
}

func (h *harness) next() lsm.Position {
	h.index++
	return lsm.Position{Index: h.index, Time: h.now, Version: version.Newest}
}

func (h *harness) apply(writes ...model.Write) {
	results := make([]model.WriteResult, len(writes))
	h.check(h.WaitForRoom(h.t.Context()))
	h.check(h.Apply(h.next(), writes, results))
	for _, result := range results {
		h.check(result.Err)
	}
}

func (h *harness) write(key string, mutations ...model.Mutation) {
	h.apply(model.Write{Key: key, Mutations: mutations})
}

func rowKey(i int) string { return fmt.Sprintf("row%06d", i) }

// fill writes a cell in each family of the rows from up to to.
func (h *harness) fill(from, to int) {
	for i := from; i < to; i++ {
		value := fmt.Sprintf("%x", uint64(i+1)*0x9e3779b97f4a7c15)
		h.write(rowKey(i), model.Set("a", "q", value), model.Set("b", "q", value))
	}
}

func (h *harness) alter(change model.FamilyChange) {
	h.check(h.SetSchema(h.next(), must(h.Schema().Altered(model.Alteration{Families: []model.FamilyChange{change}}))))
}

// idle waits for the background work that is under way.
func (h *harness) idle() {
	for h.engine.Metrics().Backlog > 0 {
		runtime.Gosched()
	}
}

func (h *harness) flushAndWait() {
	h.check(h.Flush(h.t.Context()))
	h.idle()
}

func (h *harness) files() []string { return must(h.options.FS.List(h.options.Dir)) }

func (h *harness) countRows(tree *lsm.Tree) (rows int, err error) {
	_, err = tree.Read(h.t.Context(), model.Read{Ranges: []model.Range{tree.Range()}}, func(model.Row) error {
		rows++
		return nil
	})
	return rows, err
}

func (h *harness) wantRows(tree *lsm.Tree, want int) {
	if got, err := h.countRows(tree); got != want || err != nil {
		h.t.Helper()
		h.t.Fatalf("got %d rows and the error %v, want %d rows", got, err, want)
	}
}
