package lsm

import (
	"errors"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Cursors are quick only forwards. So a reverse read steps back over a stretch of rows, reads those forwards into a window, and
// yields them from the last. Stretches double in length, so that a read which ends early has wasted little:
//
//	rows       a b c d e f g
//	stretches  [a b c d] [e f] [g]    taken from the right, to give g, f e, and d c b a
//
// A stretch of one row needs no window, so it may be of any width. Each time that a window overflows, later stretches are held
// to half of that length.

const (
	mostSkippedRows = 63
	windowCells     = 1024
	windowBytes     = 128 << 10
)

var errWindowFull = errors.New("the rows do not fit in a window")

// window holds the chosen cells of adjacent rows, before any filter.
type window struct {
	rows  []windowRow
	cells []model.Cell
	bytes int // of values
}

type windowRow struct {
	key   string
	start int // in cells
}

func (w *window) empty() {
	clear(w.rows)
	clear(w.cells)
	w.rows, w.cells, w.bytes = w.rows[:0], w.cells[:0], 0
}

// overflows counts the cells that were appended from start on.
func (w *window) overflows(start int) bool {
	for i := start; i < len(w.cells); i++ {
		w.bytes += len(w.cells[i].Value)
	}
	return len(w.cells) > windowCells || w.bytes > windowBytes
}

func (r *reader) readDescending(keys model.Range) error {
	skip, most := 0, mostSkippedRows
	if r.columnLimit > 0 { // a window would take every column
		most = 0
	}
	for {
		start, found := r.rowBefore(layer.Rows(keys).End, skip)
		if !found {
			return r.failure
		}
		err := r.readStretch(model.Range{Start: max(start, keys.Start), End: keys.End}, skip == 0)
		switch {
		case errors.Is(err, errWindowFull):
			skip, most = skip/2, skip/2
		case err != nil || start <= keys.Start:
			return err
		default:
			keys.End, skip = start, min(2*skip+1, most)
		}
	}
}

// rowBefore returns the last of the rows that the scanners step back to. After a failure it finds none.
func (r *reader) rowBefore(key layer.Key, skip int) (last string, found bool) {
	for _, s := range r.scanners {
		row, has := s.RowBefore(key, skip)
		if r.check(s) != nil {
			return "", false
		}
		if has {
			last, found = max(last, row), true
		}
	}
	return last, found
}

func (r *reader) readStretch(keys model.Range, oneRow bool) error {
	if oneRow {
		return r.eachRow(keys, r.readRow)
	}
	r.window.empty()
	if err := r.eachRow(keys, r.addToWindow); err != nil {
		return err
	}
	end := len(r.window.cells)
	for _, row := range slices.Backward(r.window.rows) {
		wanted, err := r.wants(row.key)
		if wanted && err == nil {
			r.cells = append(r.cells, r.window.cells[row.start:end]...)
			_, err = r.took(0)
		}
		if err != nil {
			return err
		}
		if err := r.endRow(); err != nil {
			return err
		}
		end = row.start
	}
	return nil
}

func (r *reader) addToWindow(key string) error {
	w := &r.window
	w.rows = append(w.rows, windowRow{key, len(w.cells)})
	for _, s := range r.scanners {
		for more := s.StartRow(key); more; {
			start := len(w.cells)
			if w.cells, more = s.Take(w.cells, windowCells); !more && r.check(s) != nil {
				return r.failure
			}
			if w.overflows(start) {
				return errWindowFull
			}
			if err := r.step(); err != nil {
				return err
			}
		}
	}
	return nil
}
