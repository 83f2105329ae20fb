package lsm_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

var soonIdle = lsm.Tuning{IdleDelay: time.Millisecond}

// eventually waits for what a timer sets off.
func (h *harness) eventually(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("it never happened that %s", what)
		}
	}
}

func (h *harness) runs() int { return len(h.published.Load().Families[0].Layers) }

func TestAnIdleTreeComesDownToItsLiveSize(t *testing.T) {
	for name, change := range map[string]func(h *harness, row int){
		"overwrites": func(h *harness, row int) { h.fill(row, row+1) },
		"deletes":    func(h *harness, row int) { h.write(rowKey(row), model.DeleteRow()) },
		"shorter values": func(h *harness, row int) {
			h.write(rowKey(row), model.Set("a", "q", ""), model.Set("b", "q", ""))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, lsm.Options{Tuning: soonIdle})
			h.alter(model.FamilyChange{Name: "a", MaxVersions: new(1)})
			h.alter(model.FamilyChange{Name: "b", MaxVersions: new(1)})
			h.fill(0, 2000)
			for _, row := range rand.New(rand.NewPCG(1, 2)).Perm(2000)[:1400] {
				if row%300 == 0 || len(h.files()) == 0 {
					h.flushAndWait()
				}
				change(h, row)
			}
			h.flushAndWait()
			// A copy says what the live size is. It is closed at once, or its files would count as shared.
			copied := must(h.engine.Open(*h.published.Load(), lsm.Hooks{Publish: func(lsm.Manifest) error { return nil }}))
			h.check(copied.Compact(t.Context()))
			live := copied.Size()
			copied.Drop()
			h.eventually("the disk came down", func() bool { return float64(h.Size()) <= 1.3*float64(live) })
		})
	}
}

func TestIdleTreesKeepTheFilesThatTheyShare(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: lsm.Tuning{IdleDelay: time.Hour}})
	for range 2 {
		h.fill(0, 500)
		h.flushAndWait()
	}
	h.Close()
	h.engine = must(lsm.OpenEngine(lsm.Options{FS: h.options.FS, Dir: h.options.Dir, Tuning: lsm.Tuning{IdleDelay: 50 * time.Millisecond}}))
	h.Tree = h.open(*h.published.Load())
	clone := h.open(*h.published.Load())
	time.Sleep(150 * time.Millisecond)
	if h.idle(); h.runs() != 2 {
		t.Error("shared files were merged")
	}
	clone.Drop()
	h.eventually("the files were merged once they were not shared", func() bool { return h.runs() == 1 })
}

func TestTheFrontOfAQueueIsOneTombstone(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.fill(0, 5000)
	h.flushAndWait()
	for row := 0; row < 500; row += 2 { // as two consumers might
		h.write(rowKey(row+1), model.DeleteRow())
		h.write(rowKey(row), model.DeleteRow())
	}
	h.write(rowKey(7), model.Set("a", "q", "again"))
	h.write(rowKey(600), model.DeleteRow())
	h.wantRows(h.Tree, 4500)
	h.flushAndWait()
	if newest := h.published.Load().Families[0].Layers[0].Files[0]; newest.Tombstones != 2 {
		t.Errorf("there are %d tombstones", newest.Tombstones)
	}
	h.wantRows(h.Tree, 4500)
}

func TestReadsHaveTheTombstonesInTheirWayClearedAway(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.fill(0, 3000)
	h.flushAndWait()
	for row := range 200 {
		h.write(rowKey(2*row), model.DeleteRow())
	}
	// A loss counts only while it is over a share of a core, so the reads must be dense with tombstones even on a slow machine.
	front := model.Read{Ranges: []model.Range{{End: rowKey(400)}}}
	h.eventually("the deleted rows left the files", func() bool {
		for range 20 {
			must(h.Read(t.Context(), front, func(model.Row) error { return nil }))
		}
		layers := h.published.Load().Families[0].Layers
		return len(layers) == 1 && layers[0].Files[0].Rows == 2800
	})
	h.wantRows(h.Tree, 2800)
}
