package memtable

import (
	"slices"
	"strings"
)

// mostRemembered is the most cells in a row whose order is remembered.
const mostRemembered = 128

// cellSorter sorts the cells of one row after another. A program mostly gives every row's columns in the same order, so the
// sorter first tries what sorted the last row. That takes one comparison for each cell.
type cellSorter struct {
	order []uint8 // for each place in the last sorted row, where its cell came from
}

// sort works in place. Of cells with the same key it keeps the last.
func (s *cellSorter) sort(cells []Cell) []Cell {
	ascending := true
	for i := 1; i < len(cells) && ascending; i++ {
		ascending = cells[i-1].Qualifier < cells[i].Qualifier
	}
	if ascending || (len(cells) <= mostRemembered && s.sortDistinct(cells)) {
		return cells
	}
	slices.SortStableFunc(cells, compareCells)
	kept := cells[:0]
	for i := range cells {
		if i+1 == len(cells) || compareCells(cells[i], cells[i+1]) != 0 {
			kept = append(kept, cells[i])
		}
	}
	return kept
}

// sortDistinct changes nothing and reports false if two cells have the same qualifier.
func (s *cellSorter) sortDistinct(cells []Cell) bool {
	if !s.sorts(cells) {
		s.order = s.order[:0]
		for i := range cells {
			s.order = append(s.order, uint8(i))
		}
		slices.SortFunc(s.order, func(a, b uint8) int { return strings.Compare(cells[a].Qualifier, cells[b].Qualifier) })
		if !s.sorts(cells) {
			return false
		}
	}
	given := append(make([]Cell, 0, chunkCells), cells...)
	for i, from := range s.order {
		cells[i] = given[from]
	}
	return true
}

func (s *cellSorter) sorts(cells []Cell) bool {
	sorts := len(s.order) == len(cells)
	for i := 1; i < len(cells) && sorts; i++ {
		sorts = cells[s.order[i-1]].Qualifier < cells[s.order[i]].Qualifier
	}
	return sorts
}
