package backup

import (
	"cmp"
	"errors"
	"iter"
	"strings"

	"github.com/tartandb/tartan/model"
)

// Differences are rows too, but hold only the cells that are new or have another value, and a deletion for each cell that is gone.
// They are found and applied by walking two sorted streams side by side, so a row of any width takes no memory.
//
//	before        a:x@1=old  a:y@1=same
//	now                      a:y@1=same  a:z@5=new
//	differences   a:x@1 deleted          a:z@5=new

// deleted is the Label of a deletion.
const deleted = "deleted"

// differences returns what turns the rows before into those of now.
func differences(before, now rowSource) rowSource {
	return merge(now, before, func(current, old *model.Cell) *model.Cell {
		switch {
		case current == nil:
			return &model.Cell{Family: old.Family, Qualifier: old.Qualifier, Timestamp: old.Timestamp, Label: deleted}
		case old != nil && old.Value == current.Value:
			return nil
		}
		return current
	})
}

const (
	keepDeletions  = true // for differences over differences
	applyDeletions = false
)

// overlay returns rows with differences laid over them.
func overlay(under, over rowSource, keepDeletions bool) rowSource {
	return merge(under, over, func(old, newer *model.Cell) *model.Cell {
		if newer != nil && newer.Label == deleted && !keepDeletions {
			return nil
		}
		return cmp.Or(newer, old)
	})
}

// merge yields what choose makes of each cell that is in either source. The cell of a source that lacks it is nil.
func merge(left, right rowSource, choose func(left, right *model.Cell) *model.Cell) rowSource {
	return func(yield func(model.Row) error) error {
		out, other := gatherer{yield: yield}, newCellCursor(right)
		defer other.stop()
		err := left(func(row model.Row) error {
			for i := range row.Cells {
				cell := &row.Cells[i]
				order := other.compare(row.Key, cell)
				for ; order < 0 && out.err == nil; order = other.compare(row.Key, cell) {
					out.add(other.row.Key, choose(nil, other.take()))
				}
				if order == 0 {
					out.add(row.Key, choose(cell, other.take()))
				} else {
					out.add(row.Key, choose(cell, nil))
				}
			}
			return cmp.Or(other.err, out.err)
		})
		for err == nil && out.err == nil && other.more() {
			out.add(other.row.Key, choose(nil, other.take()))
		}
		if err = cmp.Or(err, other.err); err == nil {
			out.flush()
		}
		return cmp.Or(err, out.err)
	}
}

// cellCursor steps through the cells of a rowSource.
type cellCursor struct {
	next func() (model.Row, bool)
	stop func()
	row  model.Row // with the cells that have not been taken
	err  error     // of the source, which then has no more
}

var errStopped = errors.New("no more rows are wanted")

func newCellCursor(source rowSource) *cellCursor {
	c := &cellCursor{}
	c.next, c.stop = iter.Pull(func(yield func(model.Row) bool) {
		c.err = source(func(row model.Row) error {
			if !yield(row) {
				return errStopped
			}
			return nil
		})
	})
	return c
}

func (c *cellCursor) more() bool {
	for len(c.row.Cells) == 0 {
		var found bool
		if c.row, found = c.next(); !found {
			return false
		}
	}
	return true
}

// compare orders the next cell against another. With none left, it is the greater.
func (c *cellCursor) compare(key string, cell *model.Cell) int {
	if !c.more() {
		return 1
	}
	if order := strings.Compare(c.row.Key, key); order != 0 {
		return order
	}
	own := &c.row.Cells[0]
	return cmp.Or(strings.Compare(own.Family, cell.Family), strings.Compare(own.Qualifier, cell.Qualifier), cmp.Compare(cell.Timestamp, own.Timestamp))
}

// take returns the cell that more or compare found. It is borrowed until the next call of either.
func (c *cellCursor) take() *model.Cell {
	cell := &c.row.Cells[0]
	c.row.Cells = c.row.Cells[1:]
	return cell
}

// gatherer joins cells into rows, or into pieces of wide ones.
type gatherer struct {
	yield func(model.Row) error
	row   model.Row
	bytes int
	err   error
}

// add passes over a nil cell.
func (g *gatherer) add(key string, cell *model.Cell) {
	if cell == nil {
		return
	}
	if key != g.row.Key || g.bytes >= partBytes {
		g.flush()
	}
	g.row.Key, g.row.Cells, g.bytes = key, append(g.row.Cells, *cell), g.bytes+cell.Size()
}

func (g *gatherer) flush() {
	if len(g.row.Cells) > 0 && g.err == nil {
		g.err = g.yield(g.row)
	}
	g.row.Cells, g.bytes = g.row.Cells[:0], 0
}
