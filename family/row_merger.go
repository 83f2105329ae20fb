package family

import (
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// mostRowBytes bounds the values that a rowMerger holds.
const mostRowBytes = 1 << 20

// rowMerger takes all that each layer has of a row, and then merges the cells. Where the layers alternate, as they do in a row that
// was written again and again, that is many times quicker than moving from cursor to cursor for each cell.
type rowMerger struct {
	cells []model.Cell
	parts []rowPart // from new to old
	wide  string    // the last row that had too much
}

// rowPart is the cells of one layer that are still to be merged.
type rowPart struct{ from, to int }

func (r *rowMerger) gaveUp(row string) bool { return row == r.wide }

// take appends the rest of the row at the merge's head, and moves the inputs past it. If that has more than most cells or
// mostRowBytes, it appends none and leaves the inputs where they were.
func (r *rowMerger) take(m *Merge, cells []model.Cell, most int) []model.Cell {
	start, bytes := *m.order[0].head, 0
	r.cells, r.parts = r.cells[:0], r.parts[:0]
	defer func() { clear(r.cells) }()
	for _, in := range m.inputs {
		from := len(r.cells)
		for in.head != nil && !layer.Differ(in.head.Row, start.Row) {
			if len(r.cells) == most || bytes > mostRowBytes {
				r.wide = start.Row
				m.Seek(start)
				return cells
			}
			taken, head := in.cursor.Take(r.cells, nil, most-len(r.cells))
			for i := len(r.cells); i < len(taken); i++ {
				bytes += len(taken[i].Value)
			}
			r.cells = taken
			m.moved(in, head)
		}
		if from < len(r.cells) {
			r.parts = append(r.parts, rowPart{from, len(r.cells)})
		}
	}
	for m.err == nil && len(r.parts) > 0 {
		cells = r.appendColumn(cells)
	}
	return cells
}

// appendColumn moves the first column's versions out of the parts. Of two with one timestamp it keeps the newer layer's.
func (r *rowMerger) appendColumn(cells []model.Cell) []model.Cell {
	qualifier := r.cells[r.parts[0].from].Qualifier
	for _, part := range r.parts[1:] {
		if other := r.cells[part.from].Qualifier; layer.Differ(other, qualifier) && other < qualifier {
			qualifier = other
		}
	}
	first, left := len(cells), r.parts[:0]
	for _, part := range r.parts {
		for ; part.from < part.to && !layer.Differ(r.cells[part.from].Qualifier, qualifier); part.from++ {
			cell, at := &r.cells[part.from], len(cells)
			for at > first && cells[at-1].Timestamp < cell.Timestamp {
				at--
			}
			switch {
			case at > first && cells[at-1].Timestamp == cell.Timestamp:
			case at == len(cells):
				cells = layer.AppendCell(cells, cell.Family, qualifier, cell.Timestamp, cell.Value)
			default:
				cells = slices.Insert(cells, at, *cell)
			}
		}
		if part.from < part.to {
			left = append(left, part)
		}
	}
	r.parts = left
	return cells
}
