package group

import (
	"math/bits"

	"github.com/tartandb/tartan/query/vector"
)

const (
	maxCells = 1 << 18
	maxCode  = 1 << 61 // so that the ends of an axis cannot overflow
	// rowsPerCell is how many rows must have come for each cell before a grid is used, since filling a cell costs far
	// more than hashing a row.
	rowsPerCell = 16
)

// grid has a cell for every combination of the keys' codes, which holds its group. It lasts for as long as the batches'
// codes mean the same and stay inside it.
type grid struct {
	axes   []axis // by series of codes
	size   int
	rows   int     // since the axes last changed
	groups []int32 // by cell, or -1; empty until the grid is used
}

// axis covers a key's codes from low up to null, which is the place of its NULL rows.
type axis struct {
	meaning   meaning
	low, null int64
}

// suits is told of each batch, and reports whether to use the grid for it.
func (g *grid) suits(codes []vector.Series, rows int) bool {
	axes, size, same := make([]axis, len(codes)), int64(1), len(g.axes) == len(codes)
	for i := range codes {
		s := &codes[i]
		if s.Magnitude() > maxCode {
			return false
		}
		margin := int64(1) << bits.Len64(uint64(s.High-s.Low)) >> 3
		axes[i] = axis{meaning: meaningOf(s), low: s.Low - margin, null: s.High + margin + 1}
		size = min(size*min(axes[i].null-axes[i].low+1, maxCells+1), maxCells+1)
		same = same && axes[i].meaning.lasting && axes[i].meaning == g.axes[i].meaning && s.Low >= g.axes[i].low && s.High < g.axes[i].null
	}
	if !same {
		g.axes, g.size, g.rows, g.groups = axes, int(size), 0, g.groups[:0]
	}
	if g.rows += rows; g.size > maxCells || g.size*rowsPerCell > g.rows {
		return false
	}
	if len(g.groups) == 0 {
		int32s.extend(&g.groups, g.size)
		for i := range g.groups {
			g.groups[i] = -1
		}
	}
	return true
}

// cells returns the cell of each entry of a window, plus origin. A hole gets the cell of the first row.
func (g *grid) cells(w *vector.Window, codes []vector.Series) (cells []int64, origin int64) {
	for i, a := range g.axes {
		next, radix := codes[i].Values(w), a.null-a.low+1
		w.Set(next, codes[i].Null, a.null)
		if origin = origin*radix + a.low; i == 0 {
			cells = next
		} else {
			shiftIn(cells, next, radix)
		}
	}
	w.Plug(cells, cells[w.First()])
	return cells, origin
}
