package scan

import (
	"cmp"
	"slices"

	"github.com/tartandb/tartan/model"
	"github.com/tartandb/tartan/model/layer"
	"github.com/tartandb/tartan/sstable/column"
)

// Batches of merged rows start small, so that a query with a LIMIT reads little, and grow.
const (
	firstMergedRows = 128
	maxMergedRows   = 4096
	maxMergedBytes  = 4 << 20
)

// mergedRows is a batch that came through the ordinary merge.
type mergedRows struct {
	rowKeys []string
	found   []int32 // the rows that have a wanted cell
	columns []sparseValues
	bytes   int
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
	slices.SortFunc(m.order, func(a, b int) int {
		return cmp.Or(cmp.Compare(columns[a].Family, columns[b].Family), cmp.Compare(columns[a].Qualifier, columns[b].Qualifier))
	})
	for _, i := range m.order {
		m.selection = append(m.selection, model.Column(columns[i].Family, columns[i].Qualifier))
	}
	return m
}

func (m *merger) read(read model.Read, yield func(model.Row) error) error {
	stats, err := m.view.Read(m.ctx, read, yield)
	m.counts.BytesRead += stats.BytesRead
	return err
}

// add appends a row, or more cells of the last one.
func (m *merger) add(key string, cells []model.Cell) error {
	if b := m.batch; len(b.rowKeys) == 0 || b.rowKeys[len(b.rowKeys)-1] != key {
		if len(b.rowKeys) >= m.most || b.bytes >= maxMergedBytes {
			if err := m.flush(); err != nil {
				return err
			}
		}
		m.batch.rowKeys = append(m.batch.rowKeys, key)
		m.batch.bytes += len(key)
	}
	b, order := m.batch, m.order
	row := len(b.rowKeys) - 1
	if len(cells) > 0 {
		b.found = append(b.found, int32(row))
	}
	for i := range cells {
		cell := Column{cells[i].Family, cells[i].Qualifier}
		for m.request.Columns[order[0]] != cell {
			order = order[1:]
		}
		for ; len(order) > 0 && m.request.Columns[order[0]] == cell; order = order[1:] {
			b.columns[order[0]].add(row, cells[i].Value)
		}
		b.bytes += len(cells[i].Value)
	}
	return nil
}

func (m *merger) flush() error {
	b := m.batch
	if len(b.rowKeys) == 0 {
		return nil
	}
	m.batch, m.most = &mergedRows{columns: make([]sparseValues, len(b.columns))}, min(4*m.most, maxMergedRows)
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
	var doubtful []string
	for row, key := range b.rowKeys {
		if !live.Has(row) {
			doubtful = append(doubtful, key)
		}
	}
	if len(doubtful) == 0 || !m.wantsEmptyRows() {
		return live, nil
	}
	return live, m.read(model.Read{Keys: doubtful, ColumnLimit: 1}, func(row model.Row) error {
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
	} else {
		err = m.addExisting(ranges)
	}
	if err != nil {
		return err
	}
	return m.flush()
}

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
