package reference

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/model"
)

// order is the order of a row's cells.
func order(a, b model.Cell) int {
	return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Qualifier, b.Qualifier), cmp.Compare(b.Timestamp, a.Timestamp))
}

// orderReversed is the order under model.Read.ReverseColumns.
func orderReversed(a, b model.Cell) int {
	a.Qualifier, b.Qualifier = b.Qualifier, a.Qualifier
	return order(a, b)
}

func sameColumn(a, b model.Cell) bool { return a.Family == b.Family && a.Qualifier == b.Qualifier }

// where returns a new slice of the cells that pass a test.
func where(cells []model.Cell, keep func(model.Cell) bool) []model.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c model.Cell) bool { return !keep(c) })
}

// newerVersions counts the cells of the same column that stand before cells[i].
func newerVersions(cells []model.Cell, i int) int {
	first := i
	for first > 0 && sameColumn(cells[first-1], cells[i]) {
		first--
	}
	return i - first
}

// firstVersions keeps the first n cells of each column.
func firstVersions(cells []model.Cell, n int) []model.Cell {
	var kept []model.Cell
	for i, cell := range cells {
		if newerVersions(cells, i) < n {
			kept = append(kept, cell)
		}
	}
	return kept
}

// firstColumns keeps the cells of the first n columns.
func firstColumns(cells []model.Cell, n int) []model.Cell {
	for i := range cells {
		if newerVersions(cells, i) == 0 {
			if n--; n < 0 {
				return cells[:i]
			}
		}
	}
	return cells
}

// put returns a new slice with cell in its place, instead of any version with its timestamp.
func put(cells []model.Cell, cell model.Cell) []model.Cell {
	cells = append(where(cells, func(c model.Cell) bool { return order(c, cell) != 0 }), cell)
	slices.SortFunc(cells, order)
	return cells
}
