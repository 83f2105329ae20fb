package lsm_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tartandb/tartan/lsm"
	"github.com/tartandb/tartan/model"
)

// scatter makes one layer of changes to so many rows. A few are too wide or too large for a reverse read's window.
func (h *harness) scatter(random *rand.Rand, rows int) {
	for range rows / (1 + random.IntN(20)) {
		row := random.IntN(rows)
		switch key, family := rowKey(row), []string{"a", "a", "b"}[random.IntN(3)]; random.IntN(300) {
		case 0:
			h.check(h.DeleteRange(h.next(), model.Range{Start: rowKey(row * random.IntN(2)), End: rowKey(row + 1 + random.IntN(200))}))
		case 1:
			h.fillWideRow(key, 0, 1500)
		case 2:
			h.write(key, model.Set(family, "large", strings.Repeat("v", 100<<10)))
		case 3, 4, 5, 6, 7, 8, 9:
			h.write(key, model.DeleteRow())
		default:
			h.now++
			h.write(key, model.Set(family, column(random.IntN(3)), column(random.IntN(10))))
		}
	}
}

func TestAReverseReadIsAForwardOneFromItsEnd(t *testing.T) {
	const rows = 1500
	for seed := range uint64(12) {
		random, h := rand.New(rand.NewPCG(seed, 0)), newHarness(t, lsm.Options{Tuning: lsm.Tuning{BlockBytes: 2048, FileBytes: 32 << 10, GroupRows: 100}})
		h.alter(model.FamilyChange{Name: "a", Layout: new([]model.Layout{model.LayoutRow, model.LayoutColumn}[seed%2])})
		for range 3 {
			h.flushAndWait()
			h.scatter(random, rows)
		}
		for _, read := range []model.Read{
			{}, {Versions: model.AllVersions}, {ReverseColumns: true}, {ColumnLimit: 2},
			{Columns: []model.Columns{{Family: "a", Qualifiers: model.Only(column(1))}}},
			{Filter: model.Filter{Kind: model.FilterValueRegex, Pattern: ".*[123]"}},
		} {
			start := random.IntN(rows)
			for _, keys := range []model.Range{{}, {Start: rowKey(start), End: rowKey(start + 1 + random.IntN(500))}} {
				read.Ranges, read.Reverse, read.Limit = []model.Range{keys}, false, 0
				want, forward := h.collect(read)
				slices.Reverse(want)
				read.Reverse = true
				got, backward := h.collect(read)
				read.Limit = 1 + random.IntN(100)
				limited, _ := h.collect(read)
				if !slices.EqualFunc(got, want, sameRow) || !slices.EqualFunc(limited, want[:min(read.Limit, len(want))], sameRow) ||
					forward.RowsSeen != backward.RowsSeen || forward.CellsSeen != backward.CellsSeen {
					t.Fatalf("seed %d, %+v: %d rows and %+v, or %d with the limit; want %d and %+v", seed, read, len(got), backward, len(limited), len(want), forward)
				}
			}
		}
	}
}

func TestAReverseReadKeepsTheRowsJustAfterADeletedStart(t *testing.T) {
	const rows = 40
	h := newHarness(t, lsm.Options{})
	h.fill(0, rows)
	h.flushAndWait()
	for first := 1; first < rows; first++ {
		h.check(h.DeleteRange(h.next(), model.Range{End: rowKey(first)}))
		if got, _ := h.collect(model.Read{Ranges: []model.Range{{}}, Reverse: true}); len(got) != rows-first {
			t.Errorf("got %d rows from row %d on", len(got), first)
		}
	}
}

func sameRow(a, b model.Row) bool { return a.Key == b.Key && slices.Equal(a.Cells, b.Cells) }

// collect needs rows that come in one piece.
func (h *harness) collect(read model.Read) (rows []model.Row, stats model.ReadStats) {
	stats = must(h.Read(h.t.Context(), read, func(row model.Row) error {
		rows = append(rows, model.Row{Key: row.Key, Cells: slices.Clone(row.Cells)})
		return nil
	}))
	return rows, stats
}
