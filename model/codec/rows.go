package codec

import (
	"slices"

	"github.com/tartandb/tartan/model"
)

const (
	rowPartial = 1 << 0
	cellLabel  = 1 << 4 // in a cell's header
)

// RowEncoder packs rows into batches, each of which decodes alone. The zero value is ready.
type RowEncoder struct {
	batch   []byte
	history history
}

// Add appends a row to the batch.
func (e *RowEncoder) Add(row model.Row) {
	e.batch = append(AppendText(e.batch, row.Key), flag(row.Partial, rowPartial))
	e.batch = e.history.appendCells(e.batch, row.Cells)
	e.history.endCells(row.Cells)
}

// Len is the number of bytes in the batch.
func (e *RowEncoder) Len() int { return len(e.batch) }

// Take returns the batch, which the caller then owns, and starts a new one.
func (e *RowEncoder) Take() []byte {
	batch := e.batch
	e.Reset(nil)
	return batch
}

// Reset starts a new batch, which will be appended to dst. The bytes in dst count towards Len.
func (e *RowEncoder) Reset(dst []byte) {
	e.batch = dst
	e.history.reset()
}

// RowDecoder unpacks batches of rows. The zero value is ready.
type RowDecoder struct {
	cells   []model.Cell
	history history
}

// Decode calls yield for each row in a batch, and returns its error as it is. Row.Cells is reused after yield returns.
func (d *RowDecoder) Decode(data string, yield func(model.Row) error) error {
	d.history.reset()
	r := NewReader(data)
	for r.Len() > 0 {
		row := model.Row{Key: r.Text(), Partial: r.flags(rowPartial) != 0}
		d.cells = d.history.readCells(r, d.cells[:0])
		if r.Err() != nil {
			return r.Err()
		}
		if r.Len() > 0 {
			d.history.endCells(d.cells)
		}
		row.Cells = d.cells
		if err := yield(row); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) appendCells(dst []byte, cells []model.Cell) []byte {
	dst = appendCount(dst, len(cells))
	for i := range cells {
		cell := &cells[i]
		dst = h.append(dst, flag(cell.Label != "", cellLabel), column{cell.Family, cell.Qualifier}, cell.Timestamp)
		dst = AppendText(dst, cell.Value)
		if cell.Label != "" {
			dst = AppendText(dst, cell.Label)
		}
	}
	return dst
}

// trustedCount is the most items that a decoder makes room for before it has seen them.
const trustedCount = 1024

func (h *history) readCells(r *Reader, cells []model.Cell) []model.Cell {
	count := r.Count()
	cells = slices.Grow(cells, min(count, trustedCount))
	for ; count > 0 && r.Err() == nil; count-- {
		header := r.flags(headerShared | cellLabel)
		h.read(r, header)
		cells = append(cells, model.Cell{})
		cell := &cells[len(cells)-1]
		cell.Family, cell.Qualifier, cell.Timestamp, cell.Value = h.last.family, h.last.qualifier, h.timestamp, r.Text()
		if header&cellLabel != 0 {
			cell.Label = r.Text()
		}
	}
	return cells
}

func (h *history) endCells(cells []model.Cell) {
	if h.endRow() {
		h.above = slices.Grow(h.above, len(cells))
		for i := range cells {
			h.remember(cells[i].Family, cells[i].Qualifier)
		}
	}
}
