package sstable

import (
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// rowsCursor is the layer.Cursor of a sorted section. At the start of a block its head comes from the index, so it
// reads no block until a cell of it is wanted.
type rowsCursor struct {
	reader *Reader
	root   *rootIndex // nil for an empty section
	access *layer.Access

	page            *pageIndex // page number pageAt, or nil if it has not been fetched
	pageAt, blockAt int
	cells           blockCursor
	onCell          bool        // cells stands on the next cell; otherwise that is the first of block blockAt
	held            *indexEntry // of the block in cells, if any
	excerptOf       string      // if not empty, cells has only this row of its block
	head            layer.Key   // the first key of a block
	fetcher         blockFetcher
	err             error
}

func (c *rowsCursor) reset(reader *Reader, root *rootIndex, access *layer.Access) {
	c.reader, c.root, c.access = reader, root, access
	c.page, c.onCell, c.held, c.excerptOf, c.err = nil, false, nil, "", nil
	c.fetcher.reset()
}

func (c *rowsCursor) Err() error { return c.err }

func (c *rowsCursor) Seek(key layer.Key) *layer.Key {
	if c.root == nil || c.err != nil {
		return nil
	}
	// A read of one row may still look into another, and keep what it finds there for its next.
	if c.excerptOf != "" && (c.excerptOf != c.access.Row || c.excerptOf != key.Row) {
		c.forgetExcerpt()
	}
	if c.onCell && c.cells.key.Less(&key) {
		if next, startsRow, found := c.nextBlock(); !found || (key.Less(&next) && (!startsRow || next.Row != key.Row)) {
			return c.moved(c.cells.advance(&key))
		}
	}
	if c.onCell = false; c.holds(&key) {
		return c.moved(c.cells.seek(&key))
	}
	if page, _ := c.root.find(&key); !c.openPage(page) {
		return nil
	}
	var startsBefore bool
	if c.blockAt, startsBefore = c.page.find(&key); !startsBefore {
		c.head = c.page.first(c.blockAt)
		return &c.head
	}
	if !c.openBlock(c.onlyRow(key.Row)) {
		return nil
	}
	return c.moved(c.cells.seek(&key))
}

func (c *rowsCursor) Take(cells []model.Cell, limit *layer.Key, most int) ([]model.Cell, *layer.Key) {
	if !c.onCell {
		if !c.openPage(c.pageAt) || !c.openBlock(c.onlyRow(c.head.Row)) {
			return cells, nil
		}
		if !c.cells.enter(0) || c.cells.key != c.page.first(c.blockAt) {
			c.cells.broken = true
			return cells, c.moved(false)
		}
	}
	if limit != nil && layer.Differ(limit.Row, c.cells.key.Row) {
		limit = nil
	}
	cells, more := c.cells.take(cells, c.access.Family, limit, most)
	return cells, c.moved(more)
}

func (c *rowsCursor) Before(key layer.Key, skip int) (layer.Key, bool) {
	if c.root == nil || c.err != nil {
		return layer.Key{}, false
	}
	c.forgetExcerpt()
	if c.onCell = false; !c.holds(&key) {
		pages := c.root.countBefore(&key)
		if pages == 0 || !c.openPage(pages-1) {
			return layer.Key{}, false
		}
		if c.blockAt = c.page.countBefore(&key) - 1; !c.openBlock("") {
			return layer.Key{}, false
		}
	}
	last := c.cells.before(&key, skip)
	if c.cells.broken || !last.Less(&key) {
		c.err = c.reader.damaged(c.held.at, errMalformed)
	}
	return last, c.err == nil
}

// holds reports whether key lies well within the block that the cursor is in, so that the index need not be searched.
func (c *rowsCursor) holds(key *layer.Key) bool {
	if c.page == nil || c.held != &c.page.entries[c.blockAt] || !new(c.page.first(c.blockAt)).Less(key) {
		return false
	}
	next, _, found := c.nextBlock()
	return !found || key.Row < next.Row
}

// onlyRow returns the row if the read wants no other, and otherwise "". A tombstone over a row may be filed under a later one.
func (c *rowsCursor) onlyRow(row string) string {
	if row != c.access.Row || c.root == c.reader.tombstones {
		return ""
	}
	return row
}

// forgetExcerpt makes the cursor fetch its block again if it has only one row of it.
func (c *rowsCursor) forgetExcerpt() {
	if c.excerptOf != "" {
		c.held, c.onCell, c.excerptOf = nil, false, ""
	}
}

// moved returns the head after a move within the block.
func (c *rowsCursor) moved(onCell bool) *layer.Key {
	if c.onCell = onCell; onCell {
		return &c.cells.key
	}
	if c.cells.broken {
		c.err = c.reader.damaged(c.held.at, errMalformed)
		return nil
	}
	if c.cells.huge() { // a merge has many cursors, and this one may now wait for long
		c.cells.block, c.held = block{}, nil
	}
	var found bool
	if c.head, _, found = c.nextBlock(); !found {
		return nil
	}
	if c.blockAt++; c.blockAt == len(c.page.entries) {
		c.page, c.pageAt, c.blockAt = nil, c.pageAt+1, 0
	}
	return &c.head
}

// nextBlock describes the block after the current one.
func (c *rowsCursor) nextBlock() (first layer.Key, startsRow, found bool) {
	switch {
	case c.blockAt+1 < len(c.page.entries):
		return c.page.first(c.blockAt + 1), c.page.entries[c.blockAt+1].startsRow, true
	case c.pageAt+1 < len(c.root.entries):
		return c.root.first(c.pageAt + 1), c.root.entries[c.pageAt+1].startsRow, true
	}
	return layer.Key{}, false, false
}

func (c *rowsCursor) openPage(i int) bool {
	if c.page == nil || c.pageAt != i {
		c.page, c.err = c.reader.page(c.root, i, c.access)
		c.pageAt = i
	}
	return c.err == nil
}

// openBlock may open just one row of the block, if that is not empty.
func (c *rowsCursor) openBlock(row string) bool {
	if entry := &c.page.entries[c.blockAt]; entry != c.held {
		c.access.BytesRead += entry.at.size
		c.cells.block, c.excerptOf, c.err = c.fetcher.fetch(c.reader, c.page, c.blockAt, row, c.access)
		c.held, c.cells.segment, c.cells.broken = entry, 0, false
		if c.err != nil && c.root != c.reader.tombstones { // a tombstone may reach any row
			c.err = layer.Affecting(c.blockRows(), c.err)
		}
	}
	return c.err == nil
}

// blockRows returns the rows that the cursor's block may hold.
func (c *rowsCursor) blockRows() model.Range {
	rows := model.Range{Start: c.page.first(c.blockAt).Row, End: c.reader.Rows.End}
	if next, startsRow, found := c.nextBlock(); found && startsRow {
		rows.End = next.Row
	} else if found {
		rows.End = model.After(next.Row)
	}
	return rows
}
