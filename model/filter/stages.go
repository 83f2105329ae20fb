package filter

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/tartandb/tartan/model"
)

// item is a cell on its way through the stages.
type item struct {
	model.Cell
	source int // the position in the row of the cell that this is a copy of
}

func sortBySource(cells []item) {
	slices.SortStableFunc(cells, func(a, b item) int { return a.source - b.source })
}

// stage is one compiled filter. It takes a row in batches, with all copies of a cell in the same batch.
type stage interface {
	// start begins the Program's current row.
	start()
	// apply may overwrite cells. The caller may overwrite the result, which is valid until the next apply.
	apply(cells []item) []item
	// spent reports that no further cell of this row can come out or reach a sink.
	spent() bool
}

// stateless is part of a stage that treats each cell alike, wherever in the row it stands.
type stateless struct{}

func (stateless) start()      {}
func (stateless) spent() bool { return false }

// selection keeps the cells that pass a test.
type selection struct {
	stateless
	keeps func(*model.Cell) bool
}

func (s *selection) apply(cells []item) []item { return keep(cells, s.keeps) }

func keep(cells []item, keeps func(*model.Cell) bool) []item {
	kept := 0
	for i := range cells {
		if keeps(&cells[i].Cell) {
			if kept != i {
				cells[kept] = cells[i]
			}
			kept++
		}
	}
	return cells[:kept]
}

// transform changes every cell.
type transform struct {
	stateless
	change func(*model.Cell)
}

func (t *transform) apply(cells []item) []item {
	for i := range cells {
		t.change(&cells[i].Cell)
	}
	return cells
}

// sink sends cells straight to the result.
type sink struct {
	stateless
	program *Program
}

func (s *sink) apply(cells []item) []item {
	p := s.program
	if len(p.tail.links) > 0 {
		p.sources = p.pushed // sunk cells wait for the end of the row
	}
	p.sunk = p.gather(p.sunk, cells)
	return nil
}

// gate passes all of a row or none of it.
type gate struct {
	opens func() bool
	open  bool
}

func (g *gate) start()      { g.open = g.opens() }
func (g *gate) spent() bool { return !g.open }

func (g *gate) apply(cells []item) []item {
	if !g.open {
		return nil
	}
	return cells
}

// draw returns a number in [0, 1) that depends only on its arguments, so that every replica samples alike.
func draw(seed, sampler uint64, key string) float64 {
	input := binary.BigEndian.AppendUint64(make([]byte, 0, 128), seed)
	input = binary.BigEndian.AppendUint64(input, sampler)
	sum := sha256.Sum256(append(input, key...))
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

// window keeps the cells of a row from position first up to but not including end.
type window struct {
	first, end, seen int
}

func (w *window) start()      { w.seen = 0 }
func (w *window) spent() bool { return w.seen >= w.end }

func (w *window) apply(cells []item) []item {
	position := func(n int) int { return min(max(n-w.seen, 0), len(cells)) }
	kept := cells[position(w.first):position(w.end)]
	w.seen += len(cells)
	return kept
}

// versions keeps the first cells of each column.
type versions struct {
	limit, seen       int
	family, qualifier string
}

func (v *versions) start()                    { v.seen = 0 }
func (v *versions) spent() bool               { return false }
func (v *versions) apply(cells []item) []item { return keep(cells, v.keeps) }

func (v *versions) keeps(cell *model.Cell) bool {
	if cell.Qualifier != v.qualifier || cell.Family != v.family {
		v.family, v.qualifier, v.seen = cell.Family, cell.Qualifier, 0
	}
	v.seen++
	return v.seen <= v.limit
}
