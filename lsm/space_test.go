package lsm_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

var small = lsm.Tuning{BlockBytes: 256, FileBytes: 8 << 10}

func TestSpaceComesBackUnasked(t *testing.T) {
	for name, test := range map[string]struct {
		remove func(*harness)
		share  float64 // of the bytes that may be left
	}{
		"key range": {func(h *harness) { h.check(h.DeleteRange(h.next(), model.Range{Start: rowKey(200)})) }, 0.15},
		"rows one by one": {func(h *harness) {
			for i := range 1000 {
				h.write(rowKey(2*i), model.DeleteRow())
			}
			h.StartFlush()
		}, 0.6},
		"dropped family": {func(h *harness) { h.alter(model.FamilyChange{Name: "b", Action: model.FamilyDrop}) }, 0.55},
		"expiry": {func(h *harness) {
			h.alter(model.FamilyChange{Name: "b", TTL: new(time.Hour)})
			h.flushAndWait()
			h.pass(2 * time.Hour)
		}, 0.55},
		"dropped tree": {func(h *harness) { h.Drop() }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, lsm.Options{Tuning: small})
			h.fill(0, 2000)
			h.flushAndWait()
			before := h.diskBytes()
			test.remove(h)
			if h.idle(); float64(h.diskBytes()) > test.share*float64(before) {
				t.Errorf("%d of %d bytes are left", h.diskBytes(), before)
			}
		})
	}
}

func (h *harness) diskBytes() (bytes int64) {
	for _, name := range h.files() {
		bytes += must(h.options.FS.Stat(h.options.Dir + "/" + name)).Size()
	}
	return bytes
}

func TestANewLayoutIsWrittenUnasked(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.fill(0, 500)
	h.flushAndWait()
	h.alter(model.FamilyChange{Name: "a", Layout: new(model.LayoutColumn)})
	h.idle()
	if usage := must(h.Usage()); len(usage[0].Columns) != 1 || len(usage[1].Columns) != 0 {
		t.Errorf("got %+v", usage)
	}
}

func TestSequentialKeysAreNeverRewritten(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: lsm.Tuning{FileBytes: 16 << 10}})
	for i := range 30 {
		h.fill(200*i, 200*(i+1))
		h.flushAndWait()
	}
	if written, runs := h.engine.Metrics().CompactedBytes, len(h.published.Load().Families[0].Layers); written != 0 || runs != 1 {
		t.Errorf("compaction wrote %d bytes and left %d runs", written, runs)
	}
	h.wantRows(h.Tree, 6000)
}

func TestReadsHaveTheRunsThatTheyVisitMerged(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	for range 3 {
		h.fill(0, 200)
		h.flushAndWait()
	}
	runs := func(family int) int { return len(h.published.Load().Families[family].Layers) }
	before := runs(0)
	for i := 0; i < 100_000 && runs(0) > 1; i++ {
		read := model.Read{Keys: []string{rowKey(i % 200)}, Columns: []model.Columns{{Family: "a"}}}
		must(h.Read(t.Context(), read, func(model.Row) error { return nil }))
		h.idle()
	}
	if before != 3 || runs(0) != 1 || runs(1) != 3 {
		t.Errorf("of %d runs, the family that was read has %d and the other %d", before, runs(0), runs(1))
	}
	h.wantRows(h.Tree, 200)
}

func TestOverwritesKeepMemoryAndSpaceBounded(t *testing.T) {
	const budget, rows = 64 << 10, 1000
	h := newHarness(t, lsm.Options{MemtableBytes: budget, Tuning: small})
	h.alter(model.FamilyChange{Name: "a", MaxVersions: new(1), Compression: new(model.CompressionNone)})
	random, value := rand.New(rand.NewPCG(1, 2)), strings.Repeat("v", 200)
	for range 15 * rows {
		h.write(rowKey(random.IntN(rows)), model.Set("a", "q", value))
		if used := h.engine.Metrics().MemtableBytes; used > budget+1000 {
			t.Fatalf("memtables take %d bytes", used)
		}
	}
	h.flushAndWait()
	atRest := h.diskBytes()
	if h.check(h.Compact(t.Context())); atRest > 3*h.diskBytes() {
		t.Errorf("%d live bytes took %d", h.diskBytes(), atRest)
	}
}

// Under this rule a version goes once it is both old and not the newest. This one is never both: the version above it is
// deleted before it grows old. A merge of the runs below the delete sees both, and must keep it all the same.
func TestAMergeOfOlderRunsKeepsAVersionThatRoseInRank(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: lsm.Tuning{BlockBytes: 256}})
	h.alter(model.FamilyChange{Name: "a", Rule: &model.Rule{AllOf: []model.Rule{{MaxVersions: 1}, {TTL: time.Hour}}}})
	h.write("row", model.Set("a", "q", "kept").At(h.now), model.Set("a", "q", "deleted").At(h.now+1))
	h.fill(0, 500)
	h.flushAndWait()
	h.write("row", model.DeleteVersion("a", "q", h.now+1))
	h.pass(2 * time.Hour)
	h.flushAndWait()

	m := *h.published.Load()
	m.Families[0].Layers[1].Files[0].Shape++ // stale, so rewritten
	m.Families[0].Layers[0].Files[0].OwnBytes = 1e6
	before := h.engine.Metrics().Compactions
	h.Close()
	h.Tree = h.open(m)
	h.idle()
	var value string
	must(h.Read(t.Context(), model.Read{Keys: []string{"row"}}, func(row model.Row) error {
		value, _ = row.Value("a", "q")
		return nil
	}))
	if runs := len(h.published.Load().Families[0].Layers); value != "kept" || runs != 2 || h.engine.Metrics().Compactions == before {
		t.Errorf("got %q from %d runs", value, runs)
	}
}
