package lsm_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// versions lists a row's cells from new to old, as "value@microseconds after base".
func (h *harness) versions(key string, base int64) (cells []string) {
	must(h.Read(h.t.Context(), model.Read{Keys: []string{key}, Versions: model.AllVersions}, func(row model.Row) error {
		for _, cell := range row.Cells {
			cells = append(cells, fmt.Sprintf("%s@%d", cell.Value, cell.Timestamp-base))
		}
		return nil
	}))
	return cells
}

// The first write of each case is applied 500 microseconds into the millisecond that starts at base.
func TestWhereASetIsStored(t *testing.T) {
	const base, hour = int64(1e15), int64(3600e6)
	set := func(value string) model.Mutation { return model.Set("a", "q", value) }
	rounded := func(value string, offset int64) model.Mutation { return set(value).At(base + offset).Rounded() }
	for name, c := range map[string]struct {
		writes []model.Mutation
		want   []string
	}{
		"rounded after the server's":  {[]model.Mutation{set("a"), rounded("b", 0)}, []string{"b@501", "a@500"}},
		"the server's after rounded":  {[]model.Mutation{rounded("a", 0), set("b")}, []string{"b@501", "a@0"}},
		"rounded twice":               {[]model.Mutation{rounded("a", 0), rounded("b", 0)}, []string{"b@0"}},
		"rounded and repeated":        {[]model.Mutation{set("a"), rounded("b", 0), rounded("b", 0)}, []string{"b@501", "a@500"}},
		"taking turns":                {[]model.Mutation{set("a"), rounded("b", 0), set("c"), rounded("d", 0)}, []string{"d@503", "c@502", "b@501", "a@500"}},
		"at the millisecond's end":    {[]model.Mutation{set("a").At(base + 999), rounded("b", 0), rounded("c", 0)}, []string{"c@999"}},
		"an earlier millisecond":      {[]model.Mutation{set("a"), rounded("b", -1000)}, []string{"a@500", "b@-1000"}},
		"an exact time":               {[]model.Mutation{set("a"), set("b").At(base)}, []string{"a@500", "b@0"}},
		"a backfill":                  {[]model.Mutation{set("a").At(base - 2*hour + 1), rounded("b", -2*hour)}, []string{"a@-7199999999", "b@-7200000000"}},
		"over the future":             {[]model.Mutation{set("a").At(base + 5000), set("b"), set("c")}, []string{"c@5002", "b@5001", "a@5000"}},
		"with a client that is ahead": {[]model.Mutation{rounded("a", 5000), set("b"), rounded("c", 5000)}, []string{"c@5002", "b@5001", "a@5000"}},
		"over a deleted future":       {[]model.Mutation{set("a").At(base + 5000), model.DeleteRow(), set("b")}, []string{"b@502"}},
	} {
		for _, flushed := range []bool{false, true} {
			h := newHarness(t, lsm.Options{})
			h.now = base + 500
			for _, m := range c.writes {
				if h.write("row", m); flushed {
					h.check(h.Flush(t.Context()))
				}
			}
			if got := h.versions("row", base); !slices.Equal(got, c.want) {
				t.Errorf("%s, flushed %t: got %v, want %v", name, flushed, got, c.want)
			}
		}
	}
}

func TestSetsAtTheEndOfTimeStayInRange(t *testing.T) {
	const last = model.MaxTimestamp / 1000 * 1000
	h := newHarness(t, lsm.Options{})
	h.write("row", model.Set("a", "q", "a").At(last+1), model.Set("a", "q", "b").At(last).Rounded())
	h.write("row", model.Set("a", "r", "c").At(model.MaxTimestamp), model.Set("a", "r", "d"))
	if got, want := h.versions("row", last), []string{"b@2", "a@1", fmt.Sprint("d@", model.MaxTimestamp-last)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASetReadsAFileOnlyIfThatHasALaterCell(t *testing.T) {
	var opened atomic.Int64
	h := newHarness(t, lsm.Options{FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpOpen {
			opened.Add(1)
			return model.ErrCorrupt
		}
		return nil
	}))})
	h.write("row", model.Set("a", "q", "present"), model.Set("b", "q", "future").At(h.now+5000))
	h.check(h.Flush(t.Context()))
	h.write("row", model.Set("a", "q", "future").At(h.now+5000), model.Set("a", "q", "over it"))
	if h.write("another row", model.Set("b", "q", "present")); opened.Load() != 0 {
		t.Fatalf("%d files were opened", opened.Load())
	}

	at, results := h.next(), make([]model.WriteResult, 1)
	at.Alone = true
	h.check(h.Apply(at, []model.Write{{Key: "row", Mutations: []model.Mutation{model.Set("a", "half", ""), model.Set("b", "q", "")}}}, results))
	if h.idle(); !errors.Is(results[0].Err, model.ErrCorrupt) {
		t.Fatalf("a set over a future cell in a damaged file got %v", results[0].Err)
	}
	if flushed := h.published.Load().Families[0].Layers[0].Files[0].Cells; flushed != 2 {
		t.Errorf("family a gained %d cells, so the failed write left one", flushed)
	}
}

func TestABinaryIncrementRefusesOnlyDecimalText(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	for value, want := range map[string]error{
		"10000000": model.ErrFailedPrecondition, "-1234567": model.ErrFailedPrecondition, "00000007": model.ErrFailedPrecondition,
		"\x00\x00\x00\x00\x00\x00\x001": nil, "\x001234567": nil, "1000000\x00": nil, "\xff\xff\xff\xff\xff\xff\xff\xff": nil,
	} {
		h.write("row", model.Set("a", "q", value))
		results := make([]model.WriteResult, 1)
		h.check(h.Apply(h.next(), []model.Write{{Key: "row", Mutations: []model.Mutation{model.IncrementInt64("a", "q", 1)}}}, results))
		if !errors.Is(results[0].Err, want) {
			t.Errorf("%q: got %v, want %v", value, results[0].Err, want)
		}
	}
}

// While a cluster's version rises, leaders may propose entries of either version.
func TestARetryIsKnownAcrossVersions(t *testing.T) {
	for _, oldFirst := range []bool{false, true} {
		h := newHarness(t, lsm.Options{})
		for _, old := range []bool{oldFirst, !oldFirst} {
			at, results := h.next(), make([]model.WriteResult, 1)
			if old {
				at.Version = 1
			}
			h.check(h.Apply(at, []model.Write{{Key: "row", Token: "t", Mutations: []model.Mutation{model.Increment("a", "q", 1)}}}, results))
			if h.check(results[0].Err); results[0].Cells[0].Value != "1" {
				t.Errorf("got %+v", results[0])
			}
		}
	}
}

func TestManyWritesToOneRowAreNotAnsweredBeforeTheirTime(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	writes := slices.Repeat([]model.Write{{Key: "row"}}, 50_000) // refused, which takes well under a microsecond
	results := make([]model.WriteResult, len(writes))
	start := time.Now()
	h.check(h.Apply(h.next(), writes, results))
	if ahead := time.Duration(h.Clock()-h.now)*time.Microsecond - time.Since(start); ahead > time.Millisecond {
		t.Errorf("the clock is %s ahead", ahead)
	}
}
