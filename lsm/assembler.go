package lsm

import (
	"context"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/filter"
)

const (
	pieceBytes = 1 << 20
	// progressRows is how many rejected rows in a stretch earn a report of progress.
	progressRows = 4096
	// checkSteps is how often a read looks at its context.
	checkSteps = 128
)

// assembler turns the chosen cells of each row into what the caller sees: it applies the column limit, the filter and
// the row limit, and cuts wide rows into pieces.
type assembler struct {
	ctx         context.Context
	yield       func(model.Row) error
	program     *filter.Program
	pieceCells  int
	rowsLeft    int // 0 for no limit
	columnLimit int
	newestOnly  bool
	progress    bool
	// condition marks the read for a test in a condition. One cell decides it, and a sampling filter must go by the tree's
	// clock, not by chance.
	condition bool
	hold      hold
	turn      turn

	stats           model.ReadStats
	steps, rejected int

	// The current row.
	key        string
	cells      []model.Cell // not yet yielded; scanners append to it
	bytes      int          // of cells
	unfiltered []model.Cell
	used       int // the most that cells has held
	columns    int
	last       model.Cell // of the last column that was counted
	seen       bool
}

func (a *assembler) start(ctx context.Context, read *model.Read, program *filter.Program, yield func(model.Row) error) {
	a.ctx, a.yield, a.program = ctx, yield, program
	a.rowsLeft, a.columnLimit, a.progress = read.Limit, read.ColumnLimit, read.Progress
	a.newestOnly = read.Versions == 0 || read.Versions == 1
}

func (a *assembler) clearAssembler() {
	clear(a.cells[:min(a.used, cap(a.cells))])
	clear(a.unfiltered)
	a.hold.release()
	a.turn.release()
	*a = assembler{cells: a.cells[:0], unfiltered: a.unfiltered[:0]}
}

// AwaitRoom implements layer.Room.
func (a *assembler) AwaitRoom(bytes int) error { return a.turn.take(a.ctx, bytes) }

// startRow reports false if none of the row's cells is wanted.
func (a *assembler) startRow(key string) bool {
	if a.turn.held > 0 {
		clear(a.cells[:min(a.used, cap(a.cells))])
		a.turn.release()
	}
	a.key, a.cells, a.bytes, a.columns, a.seen = key, a.cells[:0], 0, 0, false
	return a.program == nil || a.program.StartRow(key)
}

// mostCells returns how many more cells are worth asking for at once.
func (a *assembler) mostCells() int {
	if a.columnLimit > 0 && a.newestOnly {
		return a.columnLimit - a.columns
	}
	return defaultPieceCells
}

// took handles the cells that were appended from start on. It reports false if the rest of the row is not wanted.
func (a *assembler) took(start int) (wanted bool, err error) {
	if err := a.step(); err != nil {
		return false, err
	}
	a.used = max(a.used, len(a.cells))
	wanted = a.columnLimit == 0 || a.limitColumns(start)
	if len(a.cells) == start {
		return wanted, nil
	}
	a.seen = true
	if a.program == nil {
		a.stats.CellsSeen += int64(len(a.cells) - start)
	} else if more, err := a.runFilter(start); err != nil {
		return false, err
	} else if !more {
		wanted = false
	}
	if a.condition {
		return wanted && len(a.cells) == 0, nil
	}
	return wanted, a.yieldPieces(start)
}

func (a *assembler) step() error {
	if a.steps++; a.steps%checkSteps == 0 {
		return a.ctx.Err()
	}
	return nil
}

// limitColumns drops the cells past the column limit, and reports false if no more can be within it.
func (a *assembler) limitColumns(start int) bool {
	last := &a.last
	for i := start; i < len(a.cells); i++ {
		if cell := &a.cells[i]; a.columns == 0 || cell.Qualifier != last.Qualifier || cell.Family != last.Family {
			if a.columns == a.columnLimit {
				a.cells = a.cells[:i]
				return false
			}
			a.columns++
			last = cell
		}
	}
	a.last = *last
	return a.columns < a.columnLimit || !a.newestOnly
}

func (a *assembler) runFilter(start int) (more bool, err error) {
	a.unfiltered, a.cells = append(a.unfiltered[:0], a.cells[start:]...), a.cells[:start]
	for i := range a.unfiltered {
		a.stats.CellsSeen++
		if a.cells, more, err = a.program.Push(&a.unfiltered[i], a.cells); !more {
			break
		}
	}
	return more, err
}

// yieldPieces measures the cells from start on, and yields each piece that is full and has a cell after it.
func (a *assembler) yieldPieces(start int) error {
	cells, bytes, from := a.cells, a.bytes, 0
	for i := start; i < len(cells); i++ {
		if bytes >= pieceBytes || i-from >= a.pieceCells {
			a.hold.take()
			if err := a.AwaitRoom(bytes); err != nil {
				return err
			}
			if err := a.yield(model.Row{Key: a.key, Cells: cells[from:i:i], Partial: true}); err != nil {
				return err
			}
			from, bytes = i, 0
		}
		bytes += cells[i].Size()
	}
	if a.bytes = bytes; from > 0 {
		a.cells = a.cells[:copy(a.cells, a.cells[from:])]
	}
	return nil
}

func (a *assembler) endRow() error {
	if a.program != nil {
		start := len(a.cells)
		var err error
		if a.cells, err = a.program.EndRow(a.cells); err != nil {
			return err
		}
		if err := a.yieldPieces(start); err != nil {
			return err
		}
	}
	if a.seen {
		a.stats.RowsSeen++
	}
	if len(a.cells) == 0 {
		return a.reject()
	}
	a.rejected = 0
	if err := a.AwaitRoom(a.bytes); err != nil {
		return err
	}
	if err := a.yield(model.Row{Key: a.key, Cells: a.cells}); err != nil {
		return err
	}
	if a.rowsLeft--; a.rowsLeft == 0 {
		return errLimit
	}
	return nil
}

func (a *assembler) reject() error {
	if a.rejected++; a.progress && a.rejected >= progressRows && model.ValidateKey(a.key) == nil {
		a.rejected = 0
		if err := a.yield(model.Row{Key: a.key}); err != nil {
			return err
		}
	}
	return a.step()
}
