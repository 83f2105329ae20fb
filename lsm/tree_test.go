package lsm_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

func ignore(model.Row) error { return nil }

func TestSplitAtTheMiddleKey(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: small})
	h.fill(0, 1000)
	h.flushAndWait()
	h.fill(1000, 2000)
	view := must(h.View(model.Range{}))
	key, found, err := h.MiddleKey()
	if !found || err != nil || key < rowKey(700) || key > rowKey(1300) {
		t.Fatalf("got %q, %t, %v", key, found, err)
	}
	var right *lsm.Tree
	h.check(h.Split(h.next(), rowKey(500), nil, func(_, manifest lsm.Manifest) error {
		right = h.open(manifest)
		if _, err := h.Read(t.Context(), model.Read{Keys: []string{rowKey(500)}}, ignore); !errors.Is(err, lsm.ErrMoved) {
			t.Errorf("with the right half open, the left one answered for it: %v", err)
		}
		return nil
	}))
	if left := float64(h.Size()) / float64(h.Size()+right.Size()); left < 0.2 || left > 0.3 {
		t.Errorf("the left half has %.2f of the bytes", left)
	}
	h.wantRows(h.Tree, 500)
	h.Drop()
	h.wantRows(right, 1500)
	right.Drop()

	if stats := must(view.Read(t.Context(), model.Read{}, ignore)); stats.RowsSeen != 2000 {
		t.Errorf("the view has %d rows", stats.RowsSeen)
	}
	if view.Close(); len(h.files()) != 0 {
		t.Errorf("files %v are left", h.files())
	}
}

func (h *harness) fillWideRow(key string, from, to int) {
	for ; from < to; from += 1000 {
		var mutations []model.Mutation
		for i := from; i < min(from+1000, to); i++ {
			mutations = append(mutations, model.Set("a", column(i), "a value of a column"))
		}
		h.write(key, mutations...)
	}
}

func column(i int) string { return fmt.Sprintf("column%08d", i) }

func TestOneWideRowHasNoMiddleKey(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: small})
	h.fillWideRow("row", 0, 5000)
	h.flushAndWait()
	h.fillWideRow("row", 5000, 6000)
	if key, found, err := h.MiddleKey(); found || err != nil {
		t.Errorf("got %q, %v", key, err)
	}
}

func TestReadsCostWhatTheyTouch(t *testing.T) {
	const width = 100_000
	h := newHarness(t, lsm.Options{Tuning: lsm.Tuning{BlockBytes: 1024, FileBytes: 256 << 10}})
	h.fillWideRow("wide", 0, width)
	h.fillWideRow("trimmed", 0, width)
	for range width / 10 {
		h.write("versions", model.Set("a", "q", "a version"))
	}
	h.write("wide", model.Set("b", "q", "apart"))
	h.flushAndWait()
	h.write("trimmed", model.DeleteColumns("a", model.Range{Start: column(5), End: column(width - 5)}))

	middle := []model.Columns{{Family: "a", Qualifiers: model.Range{Start: column(width / 2), End: column(width/2 + 10)}}}
	for name, read := range map[string]model.Read{
		"slice":            {Keys: []string{"wide"}, Columns: middle},
		"reversed slice":   {Keys: []string{"wide"}, Columns: middle, ReverseColumns: true},
		"first":            {Keys: []string{"wide"}, ColumnLimit: 10},
		"last":             {Keys: []string{"wide"}, ColumnLimit: 10, ReverseColumns: true},
		"across a trim":    {Keys: []string{"trimmed"}},
		"back over a trim": {Keys: []string{"trimmed"}, ReverseColumns: true},
		"newest versions":  {Keys: []string{"versions"}, Versions: 10},
		"older versions":   {Keys: []string{"versions"}, Versions: 10, Times: model.TimeRange{End: h.now + width/20}},
	} {
		if stats := must(h.Read(t.Context(), read, ignore)); stats.CellsSeen != 10 || stats.BytesRead > 5000 {
			t.Errorf("%s: %+v", name, stats)
		}
	}
	read := model.Read{Ranges: []model.Range{{}}, Columns: []model.Columns{{Family: "b"}}}
	if stats := must(h.Read(t.Context(), read, ignore)); stats.CellsSeen != 1 || stats.BytesRead > 100 {
		t.Errorf("the other family: %+v", stats)
	}
}

func TestWideRowsComeInPieces(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.fillWideRow("row", 0, 10_000)
	for i := range 5 {
		h.write("row", model.Set("b", column(i), strings.Repeat("v", 600<<10)))
	}
	var sizes []int
	must(h.Read(t.Context(), model.Read{Keys: []string{"row"}}, func(row model.Row) error {
		if sizes = append(sizes, len(row.Cells)); row.Partial != (len(sizes) < 5) {
			t.Errorf("piece %d has Partial %t", len(sizes), row.Partial)
		}
		return nil
	}))
	if want := []int{4096, 4096, 1810, 2, 1}; !slices.Equal(sizes, want) {
		t.Errorf("got pieces of %v, want %v", sizes, want)
	}
}

func TestAFruitlessScanReportsProgressAndCanBeCanceled(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.fill(0, 5000)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reported []model.Row
	read := model.Read{Ranges: []model.Range{{}}, Progress: true, Filter: model.Filter{Kind: model.FilterValueRegex, Pattern: "none"}}
	_, err := h.Read(ctx, read, func(row model.Row) error {
		reported = append(reported, row)
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || len(reported) != 1 || reported[0].Key != rowKey(4095) || reported[0].Cells != nil {
		t.Errorf("got %v after %v", err, reported)
	}
}

func TestAppendPastTheLimitChangesNothing(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: lsm.Tuning{FlushBytes: 1 << 30}, MemtableBytes: 1 << 30})
	h.write("row", model.Set("a", "q", strings.Repeat("v", model.MaxValueBytes)))
	results := make([]model.WriteResult, 1)
	h.check(h.Apply(h.next(), []model.Write{{Key: "row", Mutations: []model.Mutation{model.Set("b", "q", ""), model.Append("a", "q", "v")}}}, results))
	if stats := must(h.Read(t.Context(), model.Read{Keys: []string{"row"}}, ignore)); !errors.Is(results[0].Err, model.ErrTooLarge) || stats.CellsSeen != 1 {
		t.Errorf("got %v, and %d cells", results[0].Err, stats.CellsSeen)
	}
}

func TestAppendsCannotMultiplyALargeValueWithoutBound(t *testing.T) {
	h := newHarness(t, lsm.Options{Tuning: lsm.Tuning{FlushBytes: 1 << 30}, MemtableBytes: 1 << 30})
	h.write("row", model.Set("a", "q", strings.Repeat("v", model.MaxRequestBytes/3-100)))
	one := []model.Mutation{model.Append("a", "q", "v")}
	results := make([]model.WriteResult, 2)
	h.check(h.Apply(h.next(), []model.Write{{Key: "row", Mutations: slices.Repeat(one, 1000)}, {Key: "row", Mutations: one}}, results))
	if !errors.Is(results[0].Err, model.ErrTooLarge) || !errors.Is(results[1].Err, model.ErrBusy) {
		t.Errorf("got %v and %v", results[0].Err, results[1].Err)
	}
	h.write("row", one...)
}

func TestAReadCatchesUpWithWritesThatNobodyWatched(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	for round := range 3 {
		for i := range 10 {
			h.now += 10e6
			h.fill(10*round+i, 10*round+i+1)
		}
		view := must(h.View(model.Range{}))
		if view.Close(); view.Clock() != h.Clock() {
			t.Errorf("a view is at %d, and the tree at %d", view.Clock(), h.Clock())
		}
		h.wantRows(h.Tree, 10*(round+1))
	}
}

func TestFlushPublishesEntriesThatWroteNothing(t *testing.T) {
	h := newHarness(t, lsm.Options{})
	h.Skip(7)
	if h.flushAndWait(); h.published.Load().Index != 7 || len(h.files()) != 0 {
		t.Errorf("got %+v", h.published.Load())
	}
}

// Each entry moves a unit between two rows, so every instant has the same total.
func TestReadsSeeOneInstantThroughFlushesAndCompactions(t *testing.T) {
	const rows = 20
	h := newHarness(t, lsm.Options{CacheBytes: 1, MemtableBytes: 16 << 10, Tuning: lsm.Tuning{BlockBytes: 64, FileBytes: 500, FlushBytes: 4000}})
	h.alter(model.FamilyChange{Name: "a", MaxVersions: new(2)})
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for _, reverse := range []bool{false, true} {
		readers.Go(func() {
			for ctx.Err() == nil {
				total := 0
				_, err := h.Read(t.Context(), model.Read{Ranges: []model.Range{{}}, Reverse: reverse}, func(row model.Row) error {
					for _, cell := range row.Cells {
						total += must(strconv.Atoi(cell.Value))
					}
					return nil
				})
				if total != 0 || err != nil {
					t.Errorf("a scan summed to %d; error %v", total, err)
					return
				}
			}
		})
	}
	for i := range 1500 {
		h.apply(model.Write{Key: rowKey(i % rows), Mutations: []model.Mutation{model.Increment("a", "q", 1)}},
			model.Write{Key: rowKey(i * 7 % rows), Mutations: []model.Mutation{model.Increment("b", "q", -1)}})
	}
	if h.flushAndWait(); h.engine.Metrics().Compactions == 0 {
		t.Error("nothing was compacted")
	}
}

// Reading a row's columns backwards looks into the row before it, which the same read may want next.
func TestUncachedRowsAreWholeWhenReadBackwards(t *testing.T) {
	h := newHarness(t, lsm.Options{CacheBytes: 1, MemtableBytes: 1})
	h.alter(model.FamilyChange{Name: "a", Layout: new(model.LayoutColumn)})
	var writes []model.Write
	for i := range 200 {
		writes = append(writes, model.Write{Key: rowKey(i), Mutations: []model.Mutation{
			model.Set("a", "", "old").At(1), model.Set("a", "", "new").At(2), model.Set("a", "q", "1"), model.Set("a", "r", "2"),
		}})
	}
	h.apply(writes...)
	h.flushAndWait()
	read := model.Read{Keys: []string{rowKey(7), rowKey(8)}, Versions: model.AllVersions, Reverse: true, ReverseColumns: true}
	var cells []int
	must(h.Read(t.Context(), read, func(row model.Row) error {
		cells = append(cells, len(row.Cells))
		return nil
	}))
	if !slices.Equal(cells, []int{4, 4}) {
		t.Errorf("the rows have %v cells", cells)
	}
}
