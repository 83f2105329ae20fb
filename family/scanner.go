package family

import (
	"sort"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// Selection chooses cells within a family's rows.
type Selection struct {
	Qualifiers []model.Range // sorted and disjoint; with none, all
	Times      model.TimeRange
	Versions   int        // the most of a column, or model.AllVersions
	Reverse    bool       // qualifiers in descending order
	Room       layer.Room // may be nil
}

// A Take decodes cells before it knows that they are wanted, so batches start small and grow while they are.
const (
	firstBatchCells = 32
	maxBatchCells   = 1024
)

// Scanner reads what a user sees of one family, row by row. It is ready after Reset, and must not be copied.
//
// The rows that it offers are a superset of those with cells, so one may turn out to be empty.
type Scanner struct {
	merge    Merge
	versions VersionFilter
	access   layer.Access
	reverse  bool
	head     *layer.Key
	layered  int // rows that were in several layers, since Reset

	row   string
	limit layer.Key
	batch int
	// In reverse, the columns before upper are still to come, and so is the rest of the column at it if inColumn.
	upper    layer.Key
	inColumn bool
}

// Reset points the scanner at a stack, as it is seen at the time now.
func (s *Scanner) Reset(stack *Stack, now int64, selection Selection) {
	s.access = layer.Access{Family: stack.Family.Name, Qualifiers: selection.Qualifiers, Runs: len(stack.Runs()), Room: selection.Room}
	s.merge.Reset(stack.Layers, &s.access)
	s.versions.Reset(Retention{Rule: &stack.Family.Rule, Now: now}, selection.Times, selection.Versions)
	s.reverse, s.head, s.layered = selection.Reverse, nil, 0
}

// Release lets go of the stack.
func (s *Scanner) Release() { s.merge.Reset(nil, nil) }

// Cost returns what reading has cost since Reset.
func (s *Scanner) Cost() layer.Cost { return s.access.Cost }

// Crossed returns how many tombstones the scanner has had to step over since Reset.
func (s *Scanner) Crossed() int { return s.merge.crossed }

// Layered returns how many rows the scanner has had to put together from several layers since Reset.
func (s *Scanner) Layered() int { return s.layered }

// Err returns the first failure. After one, the scanner acts as if the family had ended.
func (s *Scanner) Err() error { return s.merge.Err() }

// SeekRows makes NextRow offer the rows from this one on. If until is not empty, the caller means to read up to that row.
func (s *Scanner) SeekRows(row, until string) {
	s.access.Row, s.access.Until = "", until
	s.seek(row)
}

func (s *Scanner) seek(row string) {
	start := layer.RowStart(row)
	if len(s.access.Qualifiers) > 0 {
		start.Qualifier = s.access.Qualifiers[0].Start
	}
	s.head = s.merge.Seek(start)
}

// SeekOnly is SeekRows for a read of just this row, whose layer.HashRow is hash.
func (s *Scanner) SeekOnly(row string, hash uint64) {
	s.access.Row, s.access.RowHash, s.access.Until = row, hash, ""
	s.seek(row)
}

// NextRow offers the next row in ascending order.
func (s *Scanner) NextRow() (row string, found bool) {
	if s.head == nil {
		return "", false
	}
	return s.head.Row, true
}

// RowBefore offers the last row before key, or one that is up to skip rows earlier in each layer. To read it, call SeekRows.
func (s *Scanner) RowBefore(key layer.Key, skip int) (row string, found bool) {
	s.access.Row, s.head = "", nil
	before, found := s.merge.Before(key, skip)
	return before.Row, found
}

// StartRow begins to read a row. It reports false unless that is the one that NextRow offers.
func (s *Scanner) StartRow(row string) bool {
	if s.head == nil || s.head.Row != row {
		return false
	}
	s.row, s.batch = row, firstBatchCells
	if second := s.merge.second; second != nil && !layer.Differ(second.Row, row) {
		s.layered++
	}
	s.versions.StartRow()
	if s.reverse {
		s.upper, s.inColumn = layer.RowEnd(row), false
		if ranges := s.access.Qualifiers; len(ranges) > 0 && ranges[len(ranges)-1].End != "" {
			s.upper.Qualifier = ranges[len(ranges)-1].End
		}
	}
	return true
}

// Take appends up to most of the row's next cells, perhaps none. It does a bounded amount of work.
func (s *Scanner) Take(cells []model.Cell, most int) (_ []model.Cell, more bool) {
	if s.reverse {
		return s.takeReversed(cells, most)
	}
	var limit *layer.Key
	if ranges := s.access.Qualifiers; len(ranges) > 0 {
		i := rangeEndingAfter(ranges, s.head.Qualifier)
		if i == len(ranges) {
			return cells, false
		}
		if s.head.Qualifier < ranges[i].Start {
			s.head = s.merge.Skip(layer.ColumnStart(s.row, ranges[i].Start))
			return cells, s.inRow()
		}
		if ranges[i].End != "" {
			s.limit = layer.ColumnStart(s.row, ranges[i].End)
			limit = &s.limit
		}
		if ranges[i].Single() {
			most = s.mostOfColumn(most)
		}
	}
	return s.take(cells, limit, most), s.inRow()
}

func (s *Scanner) take(cells []model.Cell, limit *layer.Key, most int) []model.Cell {
	start := len(cells)
	cells, s.head = s.versions.Take(&s.merge, s.row, cells, limit, min(most, s.batch))
	if len(cells)-start == s.batch {
		s.batch = min(2*s.batch, maxBatchCells)
	}
	return cells
}

// mostOfColumn lowers the size of a batch that lies within one column.
func (s *Scanner) mostOfColumn(most int) int {
	if s.versions.most != model.AllVersions && s.versions.times.End == 0 {
		return min(most, s.versions.most)
	}
	return most
}

func (s *Scanner) takeReversed(cells []model.Cell, most int) (_ []model.Cell, more bool) {
	if !s.inColumn {
		before, found := s.merge.Before(s.upper, 0)
		if !found || before.Row != s.row {
			return cells, false
		}
		if ranges := s.access.Qualifiers; len(ranges) > 0 {
			if i := rangeEndingAfter(ranges, before.Qualifier); i == len(ranges) || before.Qualifier < ranges[i].Start {
				if i > 0 {
					s.upper.Qualifier = ranges[i-1].End
				}
				return cells, i > 0
			}
		}
		s.upper.Qualifier, s.limit = before.Qualifier, layer.ColumnEnd(s.row, before.Qualifier)
		s.head = s.merge.Seek(s.upper)
	}
	if s.head != nil && s.head.Less(&s.limit) {
		cells = s.take(cells, &s.limit, s.mostOfColumn(most))
	}
	s.inColumn = s.head != nil && s.head.Less(&s.limit)
	return cells, true
}

func rangeEndingAfter(ranges []model.Range, qualifier string) int {
	return sort.Search(len(ranges), func(i int) bool { return ranges[i].End == "" || qualifier < ranges[i].End })
}

func (s *Scanner) inRow() bool { return s.head != nil && !layer.Differ(s.head.Row, s.row) }

// LeaveRow makes NextRow offer a later row than this one, however much of it was read.
func (s *Scanner) LeaveRow(row string) {
	switch {
	case s.reverse && s.row == row:
		s.head = s.merge.Seek(layer.RowEnd(row))
	case s.head != nil && !layer.Differ(s.head.Row, row):
		s.head = s.merge.Skip(layer.RowEnd(row))
	default:
		return
	}
	for s.head != nil && s.head.Row == row {
		_, s.head = s.merge.Take(nil, nil, 1)
	}
}
