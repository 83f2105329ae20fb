package scan

import (
	"errors"
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/internal/sched"
	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
)

// This file is the slow path: it reads rows through lsm.View's ordinary merge, and builds vectors of their values.
//
// A row that has none of the wanted columns still counts, unless the request says otherwise: count(*) must see it, with
// NULLs. Reading only the wanted columns would miss it, so rows are found first, or looked for again in every family.

// Batches of merged rows start small, so that a query with a LIMIT reads little, and grow.
const (
	firstMergedRows = 128
	maxMergedRows   = 4096
	maxMergedBytes  = 4 << 20
)

// mergedRows is a batch that came through the ordinary merge.
type mergedRows struct {
	rowKeys []string
	found   []int32 // the rows that have a wanted cell, unless all are known to exist
	columns []sparseValues
	bytes   int
}

// reset empties the batch and keeps its memory.
func (m *mergedRows) reset() {
	m.rowKeys, m.found, m.bytes = slices.Delete(m.rowKeys, 0, len(m.rowKeys)), m.found[:0], 0
	for i, c := range m.columns {
		m.columns[i] = sparseValues{c.rows[:0], slices.Delete(c.values, 0, len(c.values))}
	}
}

func (m *mergedRows) vector(col int) (*column.Vector, error) {
	return m.columns[col].build(len(m.rowKeys)), nil
}
func (m *mergedRows) keys() (*column.Vector, error) {
	return column.Sorted(column.NewStrings(m.rowKeys)), nil
}
func (m *mergedRows) stats(int) *column.Stats { return nil }

// merger turns the rows of the ordinary merge into batches.
type merger struct {
	*reader
	selection []model.Columns
	order     []int // the request's columns, in the order of a row's cells
	batch     *mergedRows
	most      int
	// exist says that every key that is added is that of a row, whether or not it has a wanted cell.
	exist bool
}

func (r *reader) newMerger() *merger {
	columns := r.request.Columns
	m := &merger{reader: r, most: firstMergedRows, batch: &mergedRows{columns: make([]sparseValues, len(columns))}}
	for i := range columns {
		m.order = append(m.order, i)
	}
	slices.SortFunc(m.order, func(a, b int) int { return columns[a].compare(columns[b]) })
	for _, i := range m.order {
		m.selection = append(m.selection, model.Column(columns[i].Family, columns[i].Qualifier))
	}
	return m
}

func (m *merger) read(read model.Read, yield func(model.Row) error) error {
	stats, err := m.view.Merge(m.ctx, read, yield)
	m.counts.BytesRead += stats.BytesRead
	return err
}

// add appends a row, or more cells of the last one. It passes over cells that are not wanted.
func (m *merger) add(key string, cells []model.Cell) error {
	if b := m.batch; len(b.rowKeys) == 0 || b.rowKeys[len(b.rowKeys)-1] != key {
		if len(b.rowKeys) >= m.most || b.bytes >= maxMergedBytes {
			if err := m.flush(); err != nil {
				return err
			}
		}
		if m.batch.rowKeys = append(m.batch.rowKeys, key); len(m.batch.rowKeys)%firstMergedRows == 0 {
			sched.GiveWay()
		}
		m.batch.bytes += len(key)
	}
	b := m.batch
	row := len(b.rowKeys) - 1
	if len(cells) > 0 && !m.exist {
		b.found = append(b.found, int32(row))
	}
	for order := m.order; len(order) > 0 && len(cells) > 0; {
		switch wanted, cell := &m.request.Columns[order[0]], &cells[0]; {
		case cell.Qualifier == wanted.Qualifier && cell.Family == wanted.Family:
			b.columns[order[0]].add(row, cell.Value)
			b.bytes, order = b.bytes+len(cell.Value), order[1:]
			if len(order) == 0 || m.request.Columns[order[0]] != *wanted {
				cells = cells[1:]
			}
		case wanted.compare(Column{cell.Family, cell.Qualifier}) > 0:
			cells = cells[1:]
		default:
			order = order[1:]
		}
	}
	return nil
}

func (m *merger) flush() error {
	b := m.batch
	if len(b.rowKeys) == 0 {
		return nil
	}
	m.most = min(4*m.most, maxMergedRows)
	if m.request.Ordered { // its batches may have to wait for others
		m.batch = &mergedRows{columns: make([]sparseValues, len(b.columns))}
	} else {
		defer b.reset()
	}
	live, err := m.liveRows(b)
	if err != nil {
		return err
	}
	m.counts.RowsScanned += int64(live.Count())
	m.counts.RowsMerged += int64(live.Count())
	return m.emit(m.newBatch(len(b.rowKeys), live, b))
}

// liveRows looks in every family for the rows that have no wanted cell, if such rows count.
func (m *merger) liveRows(b *mergedRows) (column.Bitmap, error) {
	if m.exist {
		return column.FullBitmap(len(b.rowKeys)), nil
	}
	live := column.NewBitmap(len(b.rowKeys))
	for _, row := range b.found {
		live.Set(int(row))
	}
	var unconfirmed []string
	for row, key := range b.rowKeys {
		if !live.Has(row) {
			unconfirmed = append(unconfirmed, key)
		}
	}
	if len(unconfirmed) == 0 || !m.wantsEmptyRows() {
		return live, nil
	}
	return live, m.read(model.Read{Keys: unconfirmed, ColumnLimit: 1}, func(row model.Row) error {
		at, _ := slices.BinarySearch(b.rowKeys, row.Key)
		live.Set(at)
		return nil
	})
}

// addKeys adds the rows with these sorted keys. If they are dense, reading all that lies between them is quicker.
func (m *merger) addKeys(keys []string, dense bool) error {
	read := model.Read{Keys: keys, Columns: m.selection}
	if dense && len(keys) > 0 {
		read.Keys, read.Ranges = nil, clip(m.ranges, model.Range{Start: keys[0], End: model.After(keys[len(keys)-1])})
	}
	// addEmpty adds the keys before end, none of which has a wanted cell.
	addEmpty := func(end string) (err error) {
		for ; len(keys) > 0 && keys[0] < end && err == nil; keys = keys[1:] {
			err = m.add(keys[0], nil)
		}
		return err
	}
	if len(m.selection) > 0 && len(keys) > 0 {
		err := m.read(read, func(row model.Row) error {
			if err := addEmpty(row.Key); err != nil || len(keys) == 0 || keys[0] != row.Key {
				return err
			}
			if !row.Partial {
				keys = keys[1:]
			}
			return m.add(row.Key, row.Cells)
		})
		if err != nil {
			return err
		}
	}
	return addEmpty(layer.Rows(model.Range{}).End.Row)
}

// readKeys yields those of the sorted keys that are rows.
func (r *reader) readKeys(keys []string, dense bool) error {
	m := r.newMerger()
	if err := m.addKeys(keys, dense); err != nil {
		return err
	}
	return m.flush()
}

// readRanges yields every row in the ranges.
func (r *reader) readRanges(ranges []model.Range) (err error) {
	m := r.newMerger()
	if m.exist = true; !r.wantsEmptyRows() {
		err = m.read(model.Read{Ranges: ranges, Columns: m.selection}, func(row model.Row) error { return m.add(row.Key, row.Cells) })
	} else if ranges, err = m.addNarrow(ranges); err == nil && len(ranges) > 0 {
		err = m.addExisting(ranges)
	}
	if err != nil {
		return err
	}
	return m.flush()
}

// addNarrow reads whole rows, which takes one pass where addExisting takes two. It stops at the first row that has much
// besides the wanted cells, and returns the ranges that are left.
func (m *merger) addNarrow(ranges []model.Range) (left []model.Range, err error) {
	const spareCells, mostBytes = 24, 8 << 10
	if len(m.selection) == 0 {
		return ranges, nil
	}
	limit := len(m.selection) + spareCells
	err = m.read(model.Read{Ranges: ranges, ColumnLimit: limit}, func(row model.Row) error {
		bytes := 0
		for i := range row.Cells {
			bytes += len(row.Cells[i].Value)
		}
		if row.Partial || len(row.Cells) == limit || bytes > mostBytes {
			left = clip(ranges, model.Range{Start: row.Key})
			return errWide
		}
		return m.add(row.Key, row.Cells)
	})
	if left != nil {
		err = nil
	}
	return left, err
}

var errWide = errors.New("the row is wide")

// addExisting finds rows by one cell each, so that a wide row costs no more than its wanted columns.
func (m *merger) addExisting(ranges []model.Range) error {
	var keys []string
	err := m.read(model.Read{Ranges: ranges, ColumnLimit: 1}, func(row model.Row) (err error) {
		if keys = append(keys, row.Key); len(keys) >= m.most {
			keys, err = keys[:0], m.addKeys(keys, true)
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.addKeys(keys, true)
}
