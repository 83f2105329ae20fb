package scan

import (
	"math"
	"slices"
	"sync"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/memtable"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

const (
	// memtableGroupRows is about how many rows of a memtable make a row group.
	memtableGroupRows = 2048
	// trialRows is how many rows show that a row group is likely to be full, and what its columns will need.
	trialRows = 64
)

// memtableCuts returns sorted keys that cut the wanted part of a memtable into row groups.
func (p *planner) memtableCuts(snapshot *memtable.Snapshot) (cuts []string) {
	if snapshot.Chunks() <= memtableGroupRows {
		return nil
	}
	if p.hull != (model.Range{}) {
		// Sampling walks the whole memtable, which a narrow range should not pay for.
		rows := newRowWalker(memtableCursor(snapshot, &p.access), []model.Range{p.hull})
		for count := 0; count < memtableGroupRows/8 && rows.found; count++ {
			rows.next()
		}
		if !rows.found {
			return nil
		}
	}
	snapshot.Sample(snapshot.Chunks()/memtableGroupRows+1, func(row string, _ int64) { cuts = append(cuts, row) })
	return cuts
}

// memtableRows is the wanted cells of a slice of a memtable, in the shape of a group. It is read on first use.
type memtableRows struct {
	ranges []model.Range

	once           sync.Once
	keys           *column.Strings  // nil if there is no row
	columns        []memtableColumn // for each of the family's wanted qualifiers
	times          []int64          // for each row, the oldest of the cells that were read
	partial        column.Bitmap    // the rows that lack one of the qualifiers
	oldest, newest int64
	err            error // of a memtable that was spilled

	shares sync.Map // by *rowGroup, the sstable.Shared rows, since both of the two ask for them
}

type memtableColumn struct {
	sparseValues
	once   sync.Once
	vector *column.Vector
}

func (m *memtableRows) load(snapshot *memtable.Snapshot, qualifiers []string) {
	m.columns, m.oldest = make([]memtableColumn, len(qualifiers)), math.MaxInt64
	cursor := memtableCursor(snapshot, &layer.Access{})
	var keys []string
	var partial []int32
	cells := make([]memtable.Cell, len(qualifiers))
	for _, within := range m.ranges {
		for head := cursor.Seek(layer.RowStart(within.Start)); head != nil && within.Contains(head.Row); {
			row, oldest := len(keys), head.Timestamp // of the cell that shows that the row exists
			keys = append(keys, head.Row)
			head = cursor.Pick(qualifiers, cells)
			if !m.addRow(row, oldest, cells) {
				partial = append(partial, int32(row))
			}
			if len(keys) == trialRows {
				keys = slices.Grow(keys, memtableGroupRows)
				m.reserve(memtableGroupRows / trialRows)
			}
		}
	}
	if m.err = cursor.Err(); len(keys) > 0 {
		m.keys, m.partial = column.NewStrings(keys), column.NewBitmap(len(keys))
	}
	for _, row := range partial {
		m.partial.Set(int(row))
	}
}

// reserve makes room in each column for so many times what it has.
func (m *memtableRows) reserve(times int) {
	for i := range m.columns {
		c := &m.columns[i]
		c.rows, c.values = slices.Grow(c.rows, times*len(c.rows)), slices.Grow(c.values, times*len(c.values))
	}
}

// addRow takes what memtable.Cursor.Pick found, and reports whether that is every column.
func (m *memtableRows) addRow(row int, oldest int64, cells []memtable.Cell) (complete bool) {
	complete = true
	for i := range cells {
		if cell := &cells[i]; cell.Timestamp == memtable.Absent {
			complete = false
		} else {
			m.columns[i].add(row, cell.Value)
			oldest, m.newest = min(oldest, cell.Timestamp), max(m.newest, cell.Timestamp)
		}
	}
	m.oldest, m.times = min(m.oldest, oldest), append(m.times, oldest)
	return complete
}

func (m *memtableRows) vector(i int) *column.Vector {
	c := &m.columns[i]
	c.once.Do(func() {
		touch(c.values)
		c.vector = c.build(m.keys.Len())
	})
	return c.vector
}

// touch brings the start of values that lie all over the heap into the processor's cache, where parsing them would wait for each.
//
//go:noinline
func touch(values []string) (sum byte) {
	for _, value := range values {
		if value != "" {
			sum += value[0]
		}
	}
	return sum
}
