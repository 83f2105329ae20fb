package scan

import (
	"cmp"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable"
)

// rowWalker lists the rows of a cursor whose heads are cells, within sorted, disjoint ranges.
type rowWalker struct {
	cursor layer.Cursor
	ranges []model.Range
	row    string
	found  bool
}

func newRowWalker(cursor layer.Cursor, ranges []model.Range) *rowWalker {
	w := &rowWalker{cursor: cursor, ranges: ranges}
	w.skipToRanges(cursor.Seek(layer.RowStart(ranges[0].Start)))
	return w
}

func (w *rowWalker) next() { w.skipToRanges(w.cursor.Seek(layer.RowEnd(w.row))) }

func (w *rowWalker) skipToRanges(head *layer.Key) {
	for w.found = false; head != nil && len(w.ranges) > 0; {
		switch {
		case w.ranges[0].Contains(head.Row):
			w.row, w.found = head.Row, true
			return
		case head.Row < w.ranges[0].Start:
			head = w.cursor.Seek(layer.RowStart(w.ranges[0].Start))
		default:
			w.ranges = w.ranges[1:]
		}
	}
}

// drivingRowGroups returns the row groups that may own a row in a range.
func (s *Scan) drivingRowGroups(keys model.Range) (rowGroups []*rowGroup) {
	for _, f := range s.families[:s.drivers] {
		for p := range f.rowGroupsBetween(keys.Start, layer.Rows(keys).End.Row) {
			if keys.End == "" || p.first < keys.End {
				rowGroups = append(rowGroups, p)
			}
		}
	}
	return rowGroups
}

// readLoose yields the rows in a range that no row group owns, in order.
func (r *reader) readLoose(keys model.Range) error {
	ranges, rowGroups := clip(r.ranges, keys), r.drivingRowGroups(keys)
	if len(rowGroups) == 0 {
		return r.readRanges(ranges)
	}
	var walkers []*rowWalker
	for _, f := range r.families[:r.drivers] {
		for _, s := range f.stores {
			var wanted []model.Range
			for _, loose := range clip(s.loose, keys) {
				wanted = append(wanted, clip(ranges, loose)...)
			}
			if len(wanted) > 0 {
				walkers = append(walkers, newRowWalker(s.cursor(&r.access), wanted))
			}
		}
	}
	m := r.newMerger()
	for rows := nextRows(walkers, nil); len(rows) > 0; rows = nextRows(walkers, rows[:0]) {
		unowned, err := r.unowned(rows)
		if err != nil {
			return r.failed(err)
		}
		if err := cmp.Or(r.ctx.Err(), m.addKeys(unowned, false)); err != nil {
			return err
		}
	}
	for _, w := range walkers {
		if err := w.cursor.Err(); err != nil {
			return r.failed(err)
		}
	}
	return m.flush()
}

// nextRows appends the next of the walkers' rows, each once.
func nextRows(walkers []*rowWalker, rows []string) []string {
	for len(rows) < maxMergedRows {
		var least *rowWalker
		for _, w := range walkers {
			if w.found && (least == nil || w.row < least.row) {
				least = w
			}
		}
		if least == nil {
			break
		}
		rows = append(rows, least.row)
		for _, w := range walkers {
			if w.found && w.row == rows[len(rows)-1] {
				w.next()
			}
		}
	}
	return rows
}

// unowned returns those of the sorted rows that are in no driving row group.
func (r *reader) unowned(rows []string) (unowned []string, err error) {
	keys, left := column.NewStrings(rows), column.FullBitmap(len(rows))
	for _, p := range r.drivingRowGroups(model.Range{Start: rows[0], End: model.After(rows[len(rows)-1])}) {
		if o, err := r.open(p); err != nil {
			return nil, err
		} else if o.rows > 0 {
			held, err := o.keys()
			if err != nil {
				return nil, err
			}
			h := overlap{openGroup: o, Shared: sstable.Intersect(keys, held)}
			h.subtractFrom(left)
		}
	}
	for i := range left.All() {
		unowned = append(unowned, rows[i])
	}
	return unowned, nil
}
