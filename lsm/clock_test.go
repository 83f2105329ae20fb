package lsm_test

import (
	"testing"
	"time"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

const day = 24 * time.Hour

// pass lets time go by in steps that are too small to be taken for a leap.
func (h *harness) pass(duration time.Duration) {
	for ; duration > 0; duration -= time.Hour {
		h.now += min(duration, time.Hour).Microseconds()
		h.apply()
	}
}

// Two replicas apply one log, and only one of them compacts and restarts while the clock is wrong.
func TestRewindingTheClockBringsBackTheSameRowsOnEveryReplica(t *testing.T) {
	for name, test := range map[string]struct {
		ttl, wrongFor time.Duration
		leaps         int // of a year each, with wrongFor after each
		want          int // of 10 rows that are 2 hours older than the leap, and 10 that are just before it
	}{
		"at once":                      {30 * day, 0, 1, 20},
		"within a day":                 {30 * day, 23 * time.Hour, 1, 20},
		"after a day":                  {30 * day, 25 * time.Hour, 1, 0},
		"when some have truly expired": {3 * time.Hour, 2 * time.Hour, 1, 10},
		"after three leaps in a day":   {30 * day, 7 * time.Hour, 3, 20},
		"after a fourth":               {30 * day, time.Hour, 4, 0},
	} {
		for _, compacts := range []bool{false, true} {
			h := newHarness(t, lsm.Options{})
			h.alter(model.FamilyChange{Name: "a", TTL: &test.ttl})
			h.alter(model.FamilyChange{Name: "b", Action: model.FamilyDrop})
			for i := range 20 {
				if h.write(rowKey(i), model.Set("a", "q", "v")); i == 9 {
					h.pass(2 * time.Hour)
				}
			}
			const year = 365 * day
			for range test.leaps {
				h.now += year.Microseconds()
				h.check(h.DeleteRange(h.next(), model.Only("no such row")))
				h.pass(test.wrongFor)
			}
			h.wantRows(h.Tree, 0)
			if compacts {
				h.check(h.Compact(t.Context()))
				h.Close()
				h.Tree = h.open(*h.published.Load())
			}
			h.now -= int64(test.leaps) * year.Microseconds()
			h.check(h.RewindClock(h.next()))
			for range 2 {
				if got := must(h.countRows(h.Tree)); got != test.want || h.Clock() != h.now {
					t.Errorf("%s, compacting %t: %d rows, with the clock %d ahead", name, compacts, got, h.Clock()-h.now)
				}
				h.check(h.Compact(t.Context()))
			}
		}
	}
}

func TestALeapDelaysDeletionByNoMoreThanTheAgeLimit(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.alter(model.FamilyChange{Name: "a", TTL: new(10 * time.Minute)})
	h.write("row", model.Set("a", "q", "v"))
	h.flushAndWait()
	h.now += (2 * day).Microseconds()
	h.apply()
	if h.flushAndWait(); len(h.files()) != 1 {
		t.Fatalf("right after the leap the files are %v", h.files())
	}
	h.pass(11 * time.Minute)
	if h.idle(); len(h.files()) != 0 {
		t.Errorf("files %v are left", h.files())
	}
}
