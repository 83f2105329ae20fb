package sstable

import (
	"fmt"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// rowsWriter writes a sorted section: row blocks and their index.
type rowsWriter struct {
	frames      *frameWriter
	blockBytes  int
	compression model.Compression

	block, page, root     blockBuilder
	blockEntry, pageEntry childStart
	last                  layer.Key
	started               bool
	rowStart              int // the size of the block when the current row began
}

// add appends cells of one row. It panics unless they sort after all before them.
func (w *rowsWriter) add(row string, cells []model.Cell) {
	sameRow := w.started && row == w.last.Row
	if !sameRow {
		w.startRow(row)
	}
	for i := range cells {
		cell := &cells[i]
		if sameRow && w.last.CompareInRow(cell.Qualifier, cell.Timestamp) >= 0 {
			panic(fmt.Sprintf("sstable: column %s of row %s is out of order", model.Quote(cell.Qualifier), model.Quote(row)))
		}
		// A large value gets a block of its own, so that reading its neighbours does not fetch it.
		huge := len(cell.Value) >= layer.HugeValueBytes
		if huge || w.block.size()+len(cell.Value) > w.blockBytes+w.blockBytes/2 {
			w.finishBlock()
		}
		w.last.Qualifier, w.last.Timestamp = cell.Qualifier, cell.Timestamp
		if w.block.empty() {
			w.blockEntry = childStart{first: w.last, startsRow: !sameRow}
		}
		w.block.add(row, sameRow, cell.Qualifier, cell.Timestamp, cell.Value)
		if sameRow = true; huge {
			w.finishBlock()
		}
	}
}

// startRow ends the block if another row like the last would overfill it, so that most rows lie in one block.
func (w *rowsWriter) startRow(row string) {
	if w.started && row < w.last.Row {
		panic(fmt.Sprintf("sstable: row %s is out of order", model.Quote(row)))
	}
	if size := w.block.size(); size+(size-w.rowStart)+frameSuffixBytes > w.blockBytes {
		w.finishBlock()
	}
	w.last.Row, w.started, w.rowStart = row, true, w.block.size()
}

func (w *rowsWriter) finishBlock() {
	if w.block.empty() {
		return
	}
	if huge := codec.Bytes(w.block.huge); len(huge) > 0 {
		w.blockEntry.at = w.frames.writeHuge(huge, w.block.finish(), w.compression)
	} else {
		w.blockEntry.at = w.frames.write(w.block.finish(), w.compression)
	}
	w.rowStart = 0
	if w.page.empty() {
		w.pageEntry = w.blockEntry
	}
	w.blockEntry.addTo(&w.page)
	if w.page.segments == pageBlocks || w.page.size() > 8*w.blockBytes {
		w.finishPage()
	}
}

func (w *rowsWriter) finishPage() {
	if !w.page.empty() {
		w.pageEntry.at = w.frames.write(w.page.finish(), model.CompressionNone)
		w.pageEntry.addTo(&w.root)
	}
}

// finish records the section in the footer, unless it is empty.
func (w *rowsWriter) finish(sections footer, id sectionID) {
	w.finishBlock()
	w.finishPage()
	if !w.root.empty() {
		sections[id] = string(w.root.finish())
	}
}
